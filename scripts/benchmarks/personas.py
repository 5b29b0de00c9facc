"""What an agent is given of whole histories. It writes each history and its files out, for a judge.

python scripts/benchmarks/personas.py DATA OUT --locomo 3 4 --beam 3 9 15 19 [--chats FILE...] [--homes DIR]

In a file of chats, `# 2026-01-04 09:12` starts a conversation, and each further line is `U: …`, `A: …` or `Name: …`.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "recall"))

from atoms import holds
from corpora import Corpus, Turn, beam, home_of, locomo

from pyramid import Memory

_BUDGET = 800
_SHOWN_CHARACTERS = {"user": 900, "assistant": 200}
_LINKS = re.compile(r" ?\[(?:source|a-\w+)\](?:\([^)]*\))?| ?<!--.*?-->|<a id=.*?</a>")


def chats(file: Path) -> Corpus:
    turns: list[Turn] = []
    for part in file.read_text(encoding="utf-8").split("# 20")[1:]:
        began, *lines = filter(None, f"20{part}".splitlines())
        for number, (who, _, text) in enumerate(line.partition(": ") for line in lines):
            at = datetime.fromisoformat(f"{began}Z") + timedelta(minutes=number)
            role, speaker = "assistant" if who == "A" else "user", None if who in "UA" else who
            turns.append(Turn(str(len(turns)), text, role, speaker, "group" if speaker else began, at))
    return Corpus(file.stem, turns, [])


def followed(folder: Path, memory: Memory) -> Counter[str]:
    """By BEAM's own labels: its standing instructions at startup, and its preferences for their questions."""
    asked = json.loads((folder / "probing_questions.json").read_text(encoding="utf-8"))
    resting_on = {message.external_id: [message.id] for message in memory.log()}
    for atom in memory.atoms():
        for source in atom.sources:
            resting_on[source.external_id].append(atom.id)
    counts: Counter[str] = Counter()
    for kind in ("instruction", "preference"):
        for each in asked[f"{kind}_following"]:
            given = memory.context(query=each["question"] if kind == "preference" else None)
            ids = {id for source in each["source_chat_ids"] for id in resting_on[str(source)]}
            lines = [line for line in given.splitlines() if line.rpartition("[")[2][:-1] in ids]
            found = holds(each[f"{kind}_being_tested"], " ".join(lines))
            counts.update({f"{kind}s": 1, f"{kind}s given": found})
    return counts


def write_out(folder: Path, corpus: Corpus, memory: Memory) -> None:
    def files(pattern: str) -> str:
        texts = (path.read_text(encoding="utf-8") for path in sorted(memory.path.glob(pattern)))
        return "\n".join(text.partition("\n## Sources")[0] for text in texts)

    speakers = dict.fromkeys(turn.speaker for turn in corpus.turns if turn.role == "user")
    said = (
        f"{turn.at.date()} {turn.speaker or turn.role}: {turn.text[: _SHOWN_CHARACTERS[turn.role]]}"
        for turn in corpus.turns
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in {
        "history": "\n".join(said),
        "context": "\n".join(memory.context(budget=_BUDGET, subject=each) for each in speakers),
        "personas": files("personas/*.md"),
        "scenarios": files("scenarios/**/*.md"),
    }.items():
        (folder / f"{name}.md").write_text(_LINKS.sub("", text), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--locomo", type=int, nargs="*", default=[], help="dialogues, counted from 0")
    parser.add_argument("--beam", nargs="*", default=[], help="chats, by their folders' names")
    parser.add_argument("--chats", type=Path, nargs="*", default=[])
    parser.add_argument("--homes", type=Path, help="keep the homes here, and use them again")
    options = parser.parse_args()
    dialogues = locomo(options.data / "locomo/locomo.json")
    folders = {f"beam-{name}": options.data / "beam" / name for name in options.beam}
    counts: Counter[str] = Counter()
    for corpus in (
        *map(chats, options.chats),
        *(dialogues[n] for n in options.locomo),
        *map(beam, folders.values()),
    ):
        with home_of(corpus, options.homes) as memory:
            write_out(options.out / corpus.name, corpus, memory)
            if corpus.name in folders:
                counts.update(followed(folders[corpus.name], memory))
    print(*(f"BEAM: {number} {name}" for name, number in counts.items()), sep="\n")


if __name__ == "__main__":
    main()
