"""How many right proposals verification holds back, and how many wrong ones it lets pass.

python scripts/benchmarks/llm/verification.py propose HOME FILE...    hands in the files' proposals as a model's
python scripts/benchmarks/llm/verification.py count HOME FILE...      once an agent has done the second looks
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pyramid import Memory

Case = dict[str, Any]


def propose(memory: Memory, cases: Sequence[Case]) -> None:
    for number, case in enumerate(cases):
        for place, turn in enumerate(case["turns"]):
            at = datetime.fromisoformat(case["at"]) + timedelta(minutes=place)
            memory.append(
                turn["text"], role=turn["role"], speaker=turn.get("speaker"), conversation=str(number), at=at
            )
    # All are taken before any is handed in, so that no second look comes between them.
    pieces = list(iter(memory.next_work, None))
    for piece in pieces:
        shown = json.loads(piece.prompt.splitlines()[-2])["conversations"]
        atoms = [atom for each in shown for atom in _atoms(each["messages"], cases)]
        memory.submit_work(piece.id, {"atoms": atoms, "junk": []})


def _atoms(lines: Sequence[Case], cases: Sequence[Case]) -> Iterator[Case]:
    aliases = {(line.get("text") or line["context"])[:200]: line["id"] for line in lines}
    case = max(cases, key=lambda each: sum(turn["text"][:200] in aliases for turn in each["turns"]))
    for proposal in case["proposals"]:
        quotes = [
            # Tool output is not shown, so a model could only pin it on another message.
            {"message": aliases.get(case["turns"][turn]["text"][:200], lines[0]["id"]), "words": words}
            for turn, words in proposal["quotes"]
        ]
        yield {**proposal, "quotes": quotes, "worth": 2}


def count(memory: Memory, cases: Sequence[Case]) -> None:
    stored = {
        (source.conversation, atom.text.removesuffix(" (inferred)"))
        for atom in memory.atoms(status=None)
        for source in atom.sources
    }
    reasons = {each.text: each.reason for each in memory.proposals()}
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for number, case in enumerate(cases):
        for proposal in case["proposals"]:
            is_right, passed = not proposal["fault"], (str(number), proposal["text"]) in stored
            counts.update((each, is_right, passed) for each in (case["language"], "all"))
            if passed != is_right:
                print(
                    f"{proposal['fault'] or 'right'}: {proposal['text']} {reasons.get(proposal['text'], '')}"
                )
    for name in sorted({name for name, _, _ in counts}):
        right, wrong = ((counts[name, side, not side], counts[name, side, side]) for side in (True, False))
        print(
            f"{name}: {right[0]} of {sum(right)} right ones held back, {wrong[0]} of {sum(wrong)} wrong ones passed"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=("propose", "count"))
    parser.add_argument("home", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    cases = [json.loads(line) for file in options.files for line in file.read_bytes().splitlines()]
    options.home.mkdir(parents=True, exist_ok=True)
    (options.home / "config.toml").write_text('llm_model = "agent"\nllm_batch_messages = 1000\n')
    with Memory(options.home, background=False) as memory:
        {"propose": propose, "count": count}[options.step](memory, cases)


if __name__ == "__main__":
    main()
