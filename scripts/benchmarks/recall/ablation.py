"""What each ranking stage buys on LoCoMo, by leaving it out, and what its own arithmetic costs.

python scripts/benchmarks/recall/ablation.py DATA [--homes DIR]
"""

from __future__ import annotations

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from unittest.mock import patch

from corpora import bm25, heading, home_of, locomo, means, row, score, searching

from pyramid.recall.matches import Scores
from pyramid.recall.pool import Pool
from pyramid.recall.stages import STAGES

CUTS = (5, 10, 40)
Stage = Callable[[Pool], Scores]


def timed(stage: Stage, seconds: list[float]) -> Stage:
    def run(pool: Pool) -> Scores:
        start = time.perf_counter()
        scores = stage(pool)
        seconds.append(time.perf_counter() - start)
        return scores

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="locomo.json, or its folder")
    parser.add_argument("--homes", type=Path, help="keep the homes here, and use them again")
    options = parser.parse_args()
    corpora = locomo(options.data)
    seconds: dict[str, list[float]] = defaultdict(list)
    heading("Ranking", *(f"At {cut}" for cut in CUTS), "The stage's ms")
    with ExitStack() as stack:

        def opened(model: str | None) -> Callable[[dict[str, Stage]], list[str]]:
            homes = [(each, stack.enter_context(home_of(each, options.homes, model))) for each in corpora]

            def measure(stages: dict[str, Stage]) -> list[str]:
                with patch.dict(STAGES, stages, clear=True):
                    return means(
                        s for corpus, memory in homes for s in score(corpus, searching(memory), CUTS)
                    )

            return measure

        measure = opened(None)
        row("All stages", *measure({name: timed(stage, seconds[name]) for name, stage in STAGES.items()}), "")
        for name in list(STAGES):
            others = {other: stage for other, stage in STAGES.items() if other != name}
            row(f"Without {name}", *measure(others), f"{median(seconds[name]) * 1000:.2f}")
        row("Only words and meaning", *measure({name: STAGES[name] for name in ("words", "meaning")}), "")
        row("With no embedding model", *opened("none")(dict(STAGES)), "")
    row("BM25 alone", *means(s for corpus in corpora for s in score(corpus, bm25(corpus), CUTS)), "")


if __name__ == "__main__":
    main()
