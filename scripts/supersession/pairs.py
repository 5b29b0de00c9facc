"""Scores the judge on pairs of messages, each read by the extractor first.

python scripts/supersession/pairs.py scripts/supersession/held-out.txt [--show]
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pyramid.distill.extraction import Extractor
from pyramid.distill.supersession import Claim, Verdict, judge, keys
from pyramid.models.catalog import load_embedder
from pyramid.records import OWNER, Message

# Any two days serve; they only resolve "last week" and the like.
DAYS = (datetime(2026, 1, 12, tzinfo=UTC), datetime(2026, 7, 20, tzinfo=UTC))
GRAVEST_FIRST = (Verdict.REPLACES, Verdict.SAME, Verdict.CONFLICT)


def read_pairs(path: Path) -> Iterator[tuple[str, list[str]]]:
    label = ""
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif " | " in line and not line.startswith("#"):
            yield label, line.split(" | ")


def outcome(earlier: list[Claim], later: list[Claim]) -> str:
    if not earlier or not later:
        return "not extracted"
    verdicts = {judge(old, new).verdict for old in earlier for new in later if keys(old) & keys(new)}
    return next((verdict for verdict in GRAVEST_FIRST if verdict in verdicts), Verdict.COMPATIBLE).value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--show", action="store_true", help="print the pairs that went wrong")
    arguments = parser.parse_args()
    extractor = Extractor(load_embedder())
    counts: Counter[tuple[str, str]] = Counter()
    for label, texts in read_pairs(arguments.pairs):
        messages = [Message("m", text, "user", OWNER, "c", at) for text, at in zip(texts, DAYS, strict=True)]
        sides = [
            [Claim(each.text, each.subject, each.type) for each in extractor.extract([(message, None)])]
            for message in messages
        ]
        result = outcome(*sides)
        counts[label, result] += 1
        if arguments.show and (label == "change") != (result == "replaces") and result != label:
            shown = [[claim.text for claim in side] or text for side, text in zip(sides, texts, strict=True)]
            print(label, result, *shown)
    for (label, result), count in sorted(counts.items()):
        print(f"{label:12}{result:15}{count}")


if __name__ == "__main__":
    main()
