"""Evidence recall on LoCoMo: the share of a question's evidence turns among the first hits.

python scripts/benchmarks/recall/locomo.py DATA [--deep] [--homes DIR] [--model NAME]
"""

from __future__ import annotations

import argparse
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from corpora import found, heading, home_of, locomo, means, row, searching

CUTS = (5, 10, 40)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="locomo.json, or its folder")
    parser.add_argument("--homes", type=Path, help="keep the homes here, and use them again")
    parser.add_argument("--model", help="the embedding_model setting")
    parser.add_argument("--deep", action="store_true", help="measure deep=True instead")
    options = parser.parse_args()

    scores: dict[str, list[list[float]]] = defaultdict(list)
    seconds: dict[str, list[float]] = defaultdict(list)
    for corpus in locomo(options.data):
        with home_of(corpus, options.homes, options.model) as memory:
            for layer in ("message",) if options.deep else ("message", None):
                search, name = searching(memory, layer, options.deep), f"layer={layer}, deep={options.deep}"
                for question in corpus.questions:
                    start = time.perf_counter()
                    results = search(question.text, max(CUTS))
                    took = time.perf_counter() - start
                    for group in (name, question.kind, corpus.name) if layer else (name,):
                        scores[group].append(found(question, results, CUTS))
                        seconds[group].append(took)
    heading("Questions", "Count", *(f"At {cut}" for cut in CUTS), "p50 ms")
    for group in sorted(scores, key=lambda group: (not group.startswith("layer"), group)):
        row(group, len(scores[group]), *means(scores[group]), f"{median(seconds[group]) * 1000:.1f}")


if __name__ == "__main__":
    main()
