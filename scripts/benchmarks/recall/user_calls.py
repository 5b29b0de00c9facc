"""The calls of an app with many users, timed. `users.py` makes them on Memory Pyramid, and runs this for mem0.

python user_calls.py USERS FOLDER MODEL_FOLDER DATA
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from random import Random
from statistics import median, quantiles

from contenders import LIMIT, NO_TELEMETRY, Mem0
from corpora import Turn, heading, locomo, row

Call = Callable[[], object]
_ACTIVE, _CALLS, _COLD_CALLS = 20, 2_000, 300


class Workload:
    """Every user says one turn of a real dialogue. A few active ones go on, and ask its questions."""

    def __init__(
        self,
        data: Path,
        users: int,
        add: Callable[[Turn, str], object],
        recall: Callable[[str, int, str], object],
    ) -> None:
        corpus = locomo(data / "locomo")[0]
        self.ids = [f"auth0|{number}" for number in range(users)]
        self._turns, self._questions = cycle(corpus.turns), cycle(corpus.questions)
        self._add, self._recall, self._chance = add, recall, Random(0)

    def adds(self, ids: Sequence[str]) -> list[Call]:
        return [partial(self._add, next(self._turns), id) for id in ids]

    def recalls(self, ids: Sequence[str]) -> list[Call]:
        return [partial(self._recall, next(self._questions).text, LIMIT, id) for id in ids]

    def some(self, count: int, among: int | None = None) -> list[str]:
        return self._chance.choices(self.ids[:among], k=count)

    def run(self, finish: Call) -> None:
        """`finish` waits for the work that the adds left."""
        heading("Call", "Median, ms", "p99", "A second", "A second, until all is searchable by meaning")
        report("A new user's first add", self.adds(self.ids), finish)
        for what, calls, after in (("Add", self.adds, finish), ("Recall", self.recalls, None)):
            report(f"{what}, any user", calls(self.some(_COLD_CALLS)), after)
            for call in calls(self.ids[:_ACTIVE]):
                call()
            report(f"{what}, {_ACTIVE} active users", calls(self.some(_CALLS, _ACTIVE)), after)


def timed(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def report(what: str, calls: Sequence[Call], finish: Call | None) -> None:
    times = [timed(call) for call in calls]
    tail, rate = quantiles(times, n=100, method="inclusive")[-1], len(times) / sum(times)
    whole = round(len(times) / (sum(times) + timed(finish))) if finish else ""
    row(what, f"{median(times) * 1000:.1f}", f"{tail * 1000:.1f}", round(rate), whole)


if __name__ == "__main__":
    os.environ.update(NO_TELEMETRY)
    peer = Mem0(Path(sys.argv[2]))
    Workload(Path(sys.argv[4]), int(sys.argv[1]), peer.write, peer.search).run(lambda: None)
