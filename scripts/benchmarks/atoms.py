"""What the reader keeps and the judge replaces, over whole histories and through the public interface.

python scripts/benchmarks/atoms.py DATA --locomo 3 4 --beam 3 9 15 19 [--homes DIR] [--lists DIR]

DATA has `locomo/locomo.json` and `beam/N/`. With `--lists`, a sample of atoms and every replacement are written
there, each with the words around it, for a judge that has not seen the code.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent / "recall"))

from corpora import Corpus, beam, home_of, locomo

from pyramid import Atom, Memory

HERE = Path(__file__).parent
_SMALL_WORDS = (
    "a an the of to in on at for and or but with by from is are was were be been it its his her their"
)
_SMALL = {*_SMALL_WORDS.split(), *("they", "he", "she", "i", "my", "we", "our", "you", "your")}
_SMALL |= {"that", "this", "as", "so", "not", "s"}
_HELD_SHARE = 0.6
_PLANTED_TOGETHER = 5
_SAMPLE = 200
_PROMPT_CHARACTERS = 1_500


def rows(name: str) -> list[list[str]]:
    lines = (HERE / name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


def holds(answer: object, text: str) -> bool:
    def stems(words: str) -> set[str]:
        found = set(re.findall("[a-z0-9]+", words.lower())) - _SMALL
        return {re.sub("(?:ing|ed|es|s)$", "", word)[:6] for word in found}

    wanted = stems(str(answer))
    return bool(wanted) and len(wanted & stems(text)) >= _HELD_SHARE * len(wanted)


def coverage(dialogue: dict[str, Any], memory: Memory) -> Counter[str]:
    """By LoCoMo's own labels: its factual questions, and the turns in which its authors' model found a fact."""
    parts = dialogue["conversation"]
    said = {
        t["dia_id"]: t["text"] for name in parts if re.fullmatch(r"session_\d+", name) for t in parts[name]
    }
    atoms = memory.atoms(status=None, not_status="retracted")
    made = [(source.external_id, atom.text) for atom in atoms for source in atom.sources]
    factual = set(re.findall(r"D\d+:\d+", json.dumps(dialogue["observation"])))
    counts = Counter(statements=len(made), on_fact=sum(id in factual for id, _ in made))
    counts.update(kept=sum(len(text.split()) for text in {each.text for each in atoms}))
    counts.update(said=sum(len(text.split()) for text in said.values()))
    for question in (each for each in dialogue["qa"] if each["category"] in (1, 4)):
        evidence = set(re.findall(r"D\d+:\d+", str(question["evidence"]))) & said.keys()
        if holds(question["answer"], " ".join(said[id] for id in evidence)):
            found = holds(question["answer"], " ".join(text for id, text in made if id in evidence))
            counts.update(asked=1, answered=found)
    return counts


def newer_first(corpus: Corpus, memory: Memory) -> Iterator[bool]:
    for question in (each for each in corpus.questions if each.outdated):
        hits = memory.recall(question.text, limit=40, layer="message")
        ids = (hit.sources[0].external_id for hit in hits)
        yield (
            next((id for id in ids if id in question.evidence | question.outdated), None) in question.evidence
        )


def planted(corpus: Corpus, speaker: str | None, home: Path, changes: Sequence[list[str]]) -> Iterator[bool]:
    """Into a copy of the home: the older words a third of the way through its history, the newer at two thirds."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(home, Path(folder, "home"))
        with Memory(Path(folder, "home"), background=False) as memory:
            for side in (0, 1):
                for number, change in enumerate(changes):
                    at = corpus.turns[len(corpus.turns) * (side + 1) // 3 + number].at
                    name = f"planted {number} {side}"
                    memory.append(change[2 + side], speaker=speaker, conversation=name, at=at)
                memory.process()
            atoms = memory.atoms(status=None)
            where = {atom.id: {source.conversation for source in atom.sources} for atom in atoms}
            for number in range(len(changes)):
                older = (atom for atom in atoms if f"planted {number} 0" in where[atom.id])
                yield any(f"planted {number} 1" in where.get(atom.superseded_by or "", ()) for atom in older)


def plain_sentences() -> Counter[str]:
    right: Counter[str] = Counter()
    sentences = rows("languages.tsv")
    with tempfile.TemporaryDirectory() as folder, Memory(folder, background=False) as memory:
        ids = [
            memory.append(row[2], speaker=f"P{n}", conversation=f"c{n}").id for n, row in enumerate(sentences)
        ]
        memory.process()
        kept = {source.message for atom in memory.atoms(status=None) for source in atom.sources}
    for id, (language, wanted, _) in zip(ids, sentences, strict=True):
        right[language] += (id in kept) == (wanted == "keep")
    return right


def described(memory: Memory, atom: Atom) -> dict[str, object]:
    source = atom.sources[0]
    around = [each for each in memory.trace(source.message).messages if each.at <= source.at]
    place = next(n for n, each in enumerate(around) if each.id == source.message)
    before = [f"{each.speaker}: …{each.text[-200:]}" for each in around[max(place - 1, 0) : place]]
    message = around[place].text[max(source.start - 250, 0) : source.end + 150]
    return {"atom": atom.text, "said": str(source.at.date()), "before": before, "message": message}


def write_lists(folder: Path, homes: Sequence[Memory]) -> None:
    every = [(memory, atom) for memory in homes for atom in memory.atoms(status=None)]
    by_id = {(memory.path, atom.id): atom for memory, atom in every}
    sample = [described(*each) for each in random.Random(1).sample(every, min(_SAMPLE, len(every)))]
    replaced = [
        {"older": described(memory, atom), "newer": described(memory, by_id[memory.path, atom.superseded_by])}
        for memory, atom in every
        if atom.superseded_by
    ]
    write_lines(folder / "atoms.jsonl", sample)
    write_lines(folder / "replacements.jsonl", replaced)


def write_instructions(folder: Path, logs: Path) -> None:
    """Each prompt of a coding agent's logs, with the instructions that were drawn from it."""
    with tempfile.TemporaryDirectory() as home, Memory(home, background=False) as memory:
        memory.import_files(logs)
        memory.process()
        drawn = [
            (s.message, atom.text)
            for atom in memory.atoms(types=["instruction"], status=None)
            for s in atom.sources
        ]
        prompts = [each for each in memory.log() if each.role == "user" and each.kind == "said"]
    write_lines(
        folder / "prompts.jsonl",
        (
            {
                "prompt": each.text[:_PROMPT_CHARACTERS],
                "instructions": [text for id, text in drawn if id == each.id],
            }
            for each in prompts
        ),
    )
    print(f"Coding logs: {len(drawn)} instructions in {len(prompts)} prompts")


def write_lines(file: Path, records: Iterable[object]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(
        "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records), encoding="utf-8"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--locomo", type=int, nargs="*", default=[], help="dialogues, counted from 0")
    parser.add_argument("--beam", nargs="*", default=[], help="chats, by their folders' names")
    parser.add_argument("--changes", help="plant these: changes.tsv, or changes-development.tsv while tuning")
    parser.add_argument("--languages", action="store_true", help="also judge the sentences of languages.tsv")
    parser.add_argument("--homes", type=Path, help="keep the homes here, and use them again")
    parser.add_argument("--lists", type=Path)
    parser.add_argument("--logs", type=Path, help="a folder of coding logs, whose prompts go into --lists")
    options = parser.parse_args()
    if options.logs:
        write_instructions(options.lists or parser.error("--logs needs --lists"), options.logs)
    file = options.data / "locomo" / "locomo.json"
    labelled, dialogues = json.loads(file.read_text(encoding="utf-8")), locomo(file)
    friends, chats = (
        [dialogues[n] for n in options.locomo],
        [beam(options.data / "beam" / n) for n in options.beam],
    )
    with ExitStack() as stack:
        homes = {each.name: stack.enter_context(home_of(each, options.homes)) for each in (*friends, *chats)}
        if total := sum(
            (coverage(labelled[n], homes[dialogues[n].name]) for n in options.locomo), Counter[str]()
        ):
            print(
                f"LoCoMo: answers {total['answered'] / total['asked']:.3f} of {total['asked']}, "
                f"kept {total['kept'] / total['said']:.3f}, on fact {total['on_fact'] / total['statements']:.3f}"
            )
        if updates := [first for chat in chats for first in newer_first(chat, homes[chat.name])]:
            print(f"BEAM: the newer message is first for {sum(updates)} of {len(updates)} updates")
        states = [memory.status() for memory in homes.values()]
        print(
            *(
                f"{sum(getattr(s, name) for s in states)} {name}"
                for name in ("atoms", "superseded", "conflicts")
            )
        )
        if options.lists and homes:
            write_lists(options.lists, list(homes.values()))
        if options.changes:
            changes = rows(options.changes)
            retired: list[bool] = []
            speakers = [(c, s) for c in (*friends, *chats) for s in dict.fromkeys(t.speaker for t in c.turns)]
            for start, (corpus, speaker) in zip(range(0, len(changes), _PLANTED_TOGETHER), cycle(speakers)):
                retired += planted(
                    corpus, speaker, homes[corpus.name].path, changes[start : start + _PLANTED_TOGETHER]
                )
            by_wording = Counter(change[1] for change, done in zip(changes, retired, strict=True) if done)
            print(f"Planted: {sum(retired)} of {len(changes)} retire the old fact: {dict(by_wording)}")
    if options.languages:
        print(f"Plain sentences judged right, of 40 each: {dict(plain_sentences())}")


if __name__ == "__main__":
    main()
