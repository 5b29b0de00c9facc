"""What many users cost in one home: time for each call, memory, open files and idle CPU. Linux only.

python scripts/benchmarks/users.py HOME [--users 10000]

Users that the home lacks are made with one message each. The timed calls run while the worker distils those.
"""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from statistics import median, quantiles

from pyramid import Memories

_CALLS, _ACTIVE, _IDLE_SECONDS = 600, 8, 10


def report(what: str, calls: list[Callable[[], object]]) -> None:
    times = []
    for call in calls:
        start = time.perf_counter()
        call()
        times.append((time.perf_counter() - start) * 1000)
    tail = quantiles(times, n=100, method="inclusive")[-1]
    print(
        f"{what}: median {median(times):.1f} ms, p99 {tail:.1f} ms, {len(times) / sum(times) * 1000:.0f} a second"
    )


def processes() -> list[Path]:
    children = (id for each in Path("/proc/self/task").glob("*/children") for id in each.read_text().split())
    return [Path("/proc", id) for id in ("self", *children)]


def seconds_of_cpu() -> float:
    fields = ((each / "stat").read_text().rpartition(")")[2].split() for each in processes())
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--users", type=int, default=10_000)
    options = parser.parse_args()
    chance, ids = Random(0), [f"auth0|{number}" for number in range(options.users)]
    with Memories(options.home) as memories:

        def add(id: str) -> None:
            memories[id].add(f"I bought {chance.randrange(2, 99)} tulip bulbs for the garden.")

        def recall(id: str) -> None:
            memories[id].recall("What did I buy?")

        if new := [id for id in ids if id not in memories]:
            report("A user's first add", [partial(add, id) for id in new])
        report("Add, a user who is not open", [partial(add, id) for id in chance.choices(ids, k=_CALLS // 6)])
        for what, call in (("Add", add), ("Recall", recall)):
            for id in ids[:_ACTIVE]:
                call(id)
            report(
                f"{what}, active users", [partial(call, id) for id in chance.choices(ids[:_ACTIVE], k=_CALLS)]
            )
        report(
            "Recall, a user who is not open",
            [partial(recall, id) for id in chance.choices(ids, k=_CALLS // 6)],
        )
        print(f"Open files, with the worker: {sum(len([*(each / 'fd').iterdir()]) for each in processes())}")
        while any((options.home / "db" / "due").glob("*/*/*")):
            time.sleep(1)
        before = seconds_of_cpu()
        time.sleep(_IDLE_SECONDS)
        print(f"Idle: {(seconds_of_cpu() - before) / _IDLE_SECONDS:.1%} of a core")
        lines = (line for each in processes() for line in (each / "status").read_text().splitlines())
        print(
            f"Peak memory, with the worker: {sum(int(e.split()[1]) for e in lines if 'VmHWM' in e) // 1024} MB"
        )


if __name__ == "__main__":
    main()
