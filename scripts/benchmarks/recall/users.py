"""What many users cost in one home: time for each call, memory, open files and idle CPU. Linux only.

python scripts/benchmarks/recall/users.py DATA [--users 10000] [--mem0 PEERS/bin/python]

With PYRAMID_DATABASE_URL set to an empty database, it measures PostgreSQL. `peers.py` says how to make PEERS.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

from peers import run, share_model
from user_calls import Workload

from pyramid import Memories
from pyramid.home.layout import find_layout
from pyramid.memory.home import Home

_THREADS, _REQUESTS, _BUSY_USERS, _IDLE_SECONDS = 16, 1_000, 200, 10


def processes() -> list[Path]:
    children = (id for each in Path("/proc/self/task").glob("*/children") for id in each.read_text().split())
    return [Path("/proc", id) for id in ("self", *children)]


def seconds_of_cpu() -> float:
    fields = ((each / "stat").read_text().rpartition(")")[2].split() for each in processes())
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


def open_files() -> int:
    return sum(len([*(each / "fd").iterdir()]) for each in processes())


def crowd(work: Workload) -> None:
    """Each request recalls and then adds, as a chat app's does."""
    ids = work.some(_REQUESTS, _BUSY_USERS)
    start, most = time.perf_counter(), 0
    with ThreadPoolExecutor(_THREADS) as threads:
        requests = [
            threads.submit(lambda calls: [call() for call in calls], pair)
            for pair in zip(work.recalls(ids), work.adds(ids), strict=True)
        ]
        while wait(requests, 0.05).not_done:
            most = max(most, open_files())
    rate = len([each.result() for each in requests]) / (time.perf_counter() - start)
    print(
        f"\n{_THREADS} threads, {_BUSY_USERS} users: {rate:.0f} requests a second, at most {most} open files"
    )


def measure(folder: Path, data: Path, users: int) -> None:
    with Memories(folder) as memories, closing(Home(find_layout(folder, "default", {}))) as home:

        def finish() -> None:
            while any(folder.glob("db/due/local/*/*")) or home.backlog().spaces:
                time.sleep(0.25)

        work = Workload(
            data,
            users,
            lambda turn, id: memories[id].add(turn.text),
            lambda query, limit, id: memories[id].recall(query, limit=limit),
        )
        work.run(finish)
        crowd(work)
        finish()
        before = seconds_of_cpu()
        time.sleep(_IDLE_SECONDS)
        print(f"Idle: {(seconds_of_cpu() - before) / _IDLE_SECONDS:.1%} of a core")
        lines = (line for each in processes() for line in (each / "status").read_text().splitlines())
        app, worker = (int(each.split()[1]) // 1024 for each in lines if "VmHWM" in each)
        print(f"Peak memory: {app} MB in the app, {worker} MB in its worker")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--users", type=int, default=10_000)
    parser.add_argument("--mem0", metavar="PYTHON", help="an interpreter that has mem0, to time it too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        print("Memory Pyramid, with its worker:")
        measure(scratch / "home", options.data, options.users)
        if options.mem0:
            share_model(model := scratch / "model")
            runner = Path(__file__).with_name("user_calls.py")
            output, _ = run(
                options.mem0, runner, options.users, scratch / "mem0", model, options.data, home=scratch
            )
            print(f"\nmem0:\n{output}")


if __name__ == "__main__":
    main()
