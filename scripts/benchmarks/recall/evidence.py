"""Evidence recall on every data set, beside BM25 and with each stage of the ranking left out.

python scripts/benchmarks/recall/evidence.py DATA [--homes DIR] [--development] [--ablation] [--deep] [--model NAME]
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from corpora import Corpus, Search, bm25, found, heading, home_of, row, searching
from data_sets import RARE_WORDS, data_sets

from pyramid import Memory
from pyramid.recall import candidates
from pyramid.recall.weights import WEIGHTS

# The kinds of question that are also shown apart.
_APART = {
    "category 1": "scattered",
    "scattered": "scattered",
    "event_ordering": "order",
    "summarization": "summaries",
}
_UPPER_LAYERS = ("atoms", "scenario", "entity")

Homes = Sequence[tuple[str, Corpus, Memory]]


def measured(homes: Homes, search_of: Callable[[Corpus, Memory], Search]) -> dict[str, list[float]]:
    """A rare word's reply must be first. Other evidence must be among ten hits."""
    shares = defaultdict(list)
    for name, corpus, memory in homes:
        search = search_of(corpus, memory)
        for question in (each for each in corpus.questions if each.evidence):
            (share,) = found(question, search(question.text, 10), [1 if name == RARE_WORDS else 10])
            for group in (name, *([f"{name}, {_APART[question.kind]}"] if question.kind in _APART else ())):
                shares[group].append(share)
    return dict(sorted(shares.items()))


def without(homes: Homes, stages: Sequence[str]) -> dict[str, list[float]]:
    nothing = {name: (0.0,) * len(each) for name, each in WEIGHTS.items() if name.partition(":")[0] in stages}
    spread = 0.0 if "spread" in stages else candidates.SPREAD
    candidates.weights_of.cache_clear()
    with patch.dict(WEIGHTS, nothing), patch.object(candidates, "SPREAD", spread):
        return measured(homes, lambda _, memory: searching(memory))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--homes", type=Path, help="keep the homes here, and use them again")
    parser.add_argument("--development", action="store_true", help="the data that the weights are fitted to")
    parser.add_argument("--ablation", action="store_true")
    parser.add_argument("--deep", action="store_true")
    parser.add_argument("--model", help="the embedding_model setting")
    options = parser.parse_args()
    with ExitStack() as stack:
        homes = [
            (name, corpus, stack.enter_context(home_of(corpus, options.homes, options.model)))
            for name, corpora in data_sets(options.data, not options.development).items()
            for corpus in corpora
        ]
        rows = {
            "BM25": measured(homes, lambda corpus, _: bm25(corpus)),
            "Messages": measured(homes, lambda _, memory: searching(memory)),
            "All layers": measured(homes, lambda _, memory: searching(memory, None)),
        }
        if options.deep:
            rows["Deep"] = measured(homes, lambda _, memory: searching(memory, deep=True))
        stages = sorted({"spread", *(name.partition(":")[0] for name in WEIGHTS)})
        for left_out in (*([each] for each in stages), _UPPER_LAYERS) if options.ablation else ():
            rows[f"Without {', '.join(left_out)}"] = without(homes, left_out)
    heading("Search", *(f"{name} ({len(each)})" for name, each in rows["BM25"].items()))
    for name, shares in rows.items():
        row(name, *(f"{mean(each):.3f}" for each in shares.values()))


if __name__ == "__main__":
    main()
