"""Whole histories with and without a model that works through `pyramid work`, written out for a blind judge.

python scripts/benchmarks/llm/side_by_side.py build DATA OUT --locomo 3 4 --beam 15 --logs FOLDER
python scripts/benchmarks/llm/side_by_side.py report DATA OUT --locomo 3 4 --beam 15 --logs FOLDER

Between the two, an agent does the work of each home in OUT/llm/.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[1] / "recall"))

from atoms import coverage, write_lines
from corpora import Corpus, append, beam, locomo

from pyramid import Memory

_LOGS, _SAMPLE = 10, 100
_SHOWN_CHARACTERS = {"user": 1_500, "assistant": 500}
_LINKS = re.compile(r" ?\[(?:source|a-\w+)\](?:\([^)]*\))?| ?<!--.*?-->|<a id=.*?</a>| ?\[\^a-\w+\]")


def build(out: Path, name: str, source: Corpus | list[Path]) -> None:
    """The model starts from the very home that it is compared with."""
    with Memory(out / "plain" / name, background=False) as memory:
        if isinstance(source, Corpus):
            for turn in source.turns:
                append(memory, turn)
        else:
            memory.import_files(source)
        memory.process()
    home = shutil.copytree(out / "plain" / name, out / "llm" / name)
    (home / "config.toml").write_text('llm_model = "agent"\nllm_daily_tokens = 100_000_000\n')
    with Memory(home, background=False) as memory:
        print(name, memory.redistil())


def report(out: Path, name: str, dialogue: dict[str, object] | None) -> None:
    """Which of the two is A is drawn for each history, and printed."""
    ways = random.Random(name).sample(["plain", "llm"], 2)
    for letter, way in zip("AB", ways, strict=True):
        folder = out / "judged" / name
        with Memory(out / way / name, background=False) as memory:
            atoms, said = memory.atoms(), [each for each in memory.log() if each.role in _SHOWN_CHARACTERS]
            sample = random.Random(1).sample(atoms, min(_SAMPLE, len(atoms)))
            listed = (
                {
                    "atom": a.text,
                    "said": str(a.sources[0].at.date()),
                    "quotes": [s.quote[:300] for s in a.sources[:3]],
                }
                for a in sample
            )
            write_lines(folder / letter / "atoms.jsonl", listed)
            for kind in ("personas", "scenarios"):
                (folder / letter / f"{kind}.md").write_text(
                    "\n".join(_pages(memory.path / kind)), encoding="utf-8"
                )
            lines = (f"{m.at.date()} {m.speaker}: {m.text[: _SHOWN_CHARACTERS[m.role]]}" for m in said)
            (folder / "history.md").write_text("\n".join(lines), encoding="utf-8")
            print(f"{name}, {way} ({letter}): {len(said)} messages, {len(atoms)} atoms", end="")
            if dialogue:
                counts = coverage(dialogue, memory)
                print(f", answers {counts['answered']} of {counts['asked']}", end="")
            jobs = memory._store.llm_jobs.latest(-1)
            tokens = sum(job.input_tokens for job in jobs), sum(job.output_tokens for job in jobs)
            print(f", {len(jobs)} requests, {tokens[0]:,} tokens in and {tokens[1]:,} out")


def _pages(folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("*.md")):
        yield _LINKS.sub("", path.read_text(encoding="utf-8").partition("\n## Sources")[0])


def _began(log: Path) -> str:
    return str(
        min(
            each["timestamp"]
            for each in map(json.loads, log.read_bytes().splitlines())
            if each.get("timestamp")
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=("build", "report"))
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--locomo", type=int, nargs="*", default=[])
    parser.add_argument("--beam", nargs="*", default=[])
    parser.add_argument("--logs", type=Path, help="a folder of coding logs, of which the last ten are taken")
    options = parser.parse_args()
    file = options.data / "locomo" / "locomo.json"
    labelled, dialogues = json.loads(file.read_bytes()), locomo(file)
    sources: dict[str, Corpus | list[Path]] = {f"locomo-{n}": dialogues[n] for n in options.locomo}
    sources |= {f"beam-{n}": beam(options.data / "beam" / n) for n in options.beam}
    sources |= {"coding": sorted(options.logs.glob("*.jsonl"), key=_began)[-_LOGS:]} if options.logs else {}
    for name, source in sources.items():
        if options.step == "build":
            build(options.out, name, source)
        else:
            report(options.out, name, labelled[int(name[7:])] if name.startswith("locomo") else None)


if __name__ == "__main__":
    main()
