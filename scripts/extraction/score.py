"""Measure the extractor against model-made labels for held-out messages of four public data sets.

python scripts/extraction/score.py DATA               precision and recall
python scripts/extraction/score.py DATA --messages    the sample, for counting its durable facts
python scripts/extraction/score.py DATA --atoms       the sample's atoms that have no label yet
python scripts/extraction/score.py DATA --speed       the time to extract 10,000 messages

`labels.json` holds no text. For each message, by its position, it gives `facts`, the number of durable facts
stated, and `atoms`. That maps a digest of each atom's text to null if the atom is wrong or not worth keeping,
and otherwise to the numbers of the facts that it catches.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any

from datasets import READERS, Turn, turns

from pyramid.distill.extraction import Extractor
from pyramid.models.catalog import load_embedder
from pyramid.records import Statement

LABELS = Path(__file__).parent / "labels.json"
SEED = 11
# Messages scored from each data set.
SIZE = 55
# The sizes of the draws from the held-out part that were read for faults to fix. One of SIZE followed them.
SPENT_DRAWS = (75, 75, 120)
TIMED_MESSAGES, BATCH = 10_000, 100


def sample(data: Path, name: str) -> list[Turn]:
    """Held-out messages that were never read, or any held-out ones where too few of those are left."""
    held_out = unread = turns(data, name, held_out=True)
    seen = {message.text for message, _ in turns(data, name, held_out=False)}
    for size in SPENT_DRAWS:
        seen |= {message.text for message, _ in Random(SEED).sample(unread, min(len(unread), size))}
        unread = [turn for turn in unread if turn[0].text not in seen]
    pool = unread if len(unread) >= SIZE else held_out
    spent = {message.text for message, _ in Random(SEED + 1).sample(pool, SIZE)}
    return Random(SEED + 2).sample([turn for turn in pool if turn[0].text not in spent], SIZE)


def digest(statement: Statement) -> str:
    return hashlib.sha256(statement.text.encode()).hexdigest()[:6]


def tally(chosen: list[Turn], extractor: Extractor, labels: dict[str, Any]) -> Counter[str]:
    """An atom with no label counts as wrong, so a change to the extractor can't raise the score unseen."""
    counts: Counter[str] = Counter()
    for turn in chosen:
        label = labels[turn[0].id]
        digests = [digest(statement) for statement in extractor.extract([turn])]
        good = [label["atoms"][each] for each in digests if label["atoms"].get(each) is not None]
        counts.update(
            messages=1,
            atoms=len(digests),
            good=len(good),
            unlabelled=sum(each not in label["atoms"] for each in digests),
            facts=label["facts"],
            caught=len({fact for facts in good for fact in facts}),
        )
    return counts


def report(name: str, counts: Counter[str]) -> str:
    def share(part: str, whole: str) -> str:
        return f"{counts[part]}/{counts[whole]} ({counts[part] / max(counts[whole], 1):.0%})"

    return (
        f"{name:12} {counts['messages']} messages, precision {share('good', 'atoms')}, "
        f"recall {share('caught', 'facts')}, {counts['unlabelled']} atoms unlabelled"
    )


def seconds_to_extract(data: Path, extractor: Extractor) -> float:
    pool = [turn for name in READERS for part in (False, True) for turn in turns(data, name, held_out=part)]
    chosen = list(islice(cycle(pool), TIMED_MESSAGES))
    began = time.perf_counter()
    for start in range(0, len(chosen), BATCH):
        extractor.extract(chosen[start : start + BATCH])
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--no-model", action="store_true", help="judge by n-grams alone")
    for flag in ("--messages", "--atoms", "--speed"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    extractor = Extractor(None if options.no_model else load_embedder())
    print(extractor.name)
    if options.speed:
        print(f"{TIMED_MESSAGES:,} messages in {seconds_to_extract(options.data, extractor):.1f} s")
        return
    samples = {name: drawn for name in READERS if (drawn := sample(options.data, name))}
    chosen = [turn for each in samples.values() for turn in each]
    labels = json.loads(LABELS.read_bytes()) if LABELS.exists() else {}
    if options.messages:
        for message, previous in chosen:
            print(message.id, repr(previous.text[-80:] if previous else ""), repr(message.text), sep="\t")
    elif options.atoms:
        for found in extractor.extract(chosen):
            if digest(found) not in labels.get(found.message.id, {}).get("atoms", {}):
                print(found.message.id, digest(found), found.text, sep="\t")
    else:
        tallies = {name: tally(each, extractor, labels) for name, each in samples.items()}
        for name, counts in {**tallies, "all": sum(tallies.values(), Counter[str]())}.items():
            print(report(name, counts))


if __name__ == "__main__":
    main()
