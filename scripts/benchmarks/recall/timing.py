"""Times recall on one home, for the queries on standard input. It uses only what every release has."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from pyramid import Memory
from pyramid.records import ATOM_TYPES

# Of the queries, every so many is kept for the later timings, so that each is asked only once.
_STRIDE = 12


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def main() -> None:
    queries = json.load(sys.stdin)
    with Memory(sys.argv[1], background=False) as memory:
        memory.recall("Anything, to load the model and the index")
        times = [milliseconds(partial(memory.recall, q)) for n, q in enumerate(queries) if n % _STRIDE > 2]
        figures = {"p50 ms": median(times), "p99 ms": quantiles(times, n=100)[-1]}
        for first, name, filtered in (
            (0, "as_of", partial(memory.recall, as_of="2024-06-01")),
            (1, "types", partial(memory.recall, types=ATOM_TYPES)),
        ):
            figures[name] = median(milliseconds(partial(filtered, q)) for q in queries[first :: 3 * _STRIDE])
        times = []
        for query in queries[2::_STRIDE]:
            memory.append(
                "One more turn, which the next query has to index and embed.", conversation="timing"
            )
            times.append(milliseconds(partial(memory.recall, query)))
    status = Path("/proc/self/status").read_text().splitlines()
    peak = next(int(line.split()[1]) / 1024 for line in status if line.startswith("VmHWM"))
    print(json.dumps(figures | {"After an append": median(times), "Peak MB": peak}))


if __name__ == "__main__":
    main()
