"""Evidence recall on chats between a user and an assistant, against BM25. The evidence is model-labelled.

python scripts/benchmarks/recall/chats.py LONGMEMEVAL_FOLDER MEMORYBANK_FOLDER [--deep] [--multilingual] [--homes DIR]
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path

from corpora import Corpus, bm25, heading, home_of, longmemeval, means, memorybank, row, score, searching

CUTS = (1, 5, 10)
MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"


def compare(name: str, corpora: list[Corpus], homes: Path | None, deep: bool, multilingual: bool) -> None:
    scores: dict[str, list[list[float]]] = defaultdict(list)
    for corpus in corpora:
        scores["BM25"] += score(corpus, bm25(corpus), CUTS)
        with home_of(corpus, homes) as memory:
            scores["recall, messages"] += score(corpus, searching(memory), CUTS)
            scores["recall, all layers"] += score(corpus, searching(memory, None), CUTS)
            if deep:
                scores["deep, messages"] += score(corpus, searching(memory, deep=True), CUTS)
        if multilingual:
            with home_of(corpus, homes, MULTILINGUAL) as memory:
                scores["multilingual model, messages"] += score(corpus, searching(memory), CUTS)
    for system, each in scores.items():
        row(name, len(each), system, *means(each))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("longmemeval", type=Path)
    parser.add_argument("memorybank", type=Path)
    parser.add_argument("--homes", type=Path, help="keep the homes here, and use them again")
    parser.add_argument("--deep", action="store_true", help="add deep=True for English")
    parser.add_argument("--multilingual", action="store_true", help="add the multilingual model for Chinese")
    options = parser.parse_args()
    heading("Data", "Questions", "Search", *(f"At {cut}" for cut in CUTS))
    compare("LongMemEval sample", longmemeval(options.longmemeval), options.homes, options.deep, False)
    compare("MemoryBank, Chinese", memorybank(options.memorybank), options.homes, False, options.multilingual)


if __name__ == "__main__":
    main()
