"""Write latency, startup time, edit latency and throughput, through the public interface. Run on a quiet machine."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from chatter import turns

from pyramid import Memory

_COMMAND = str(Path(sys.executable).with_name("pyramid"))
_APPENDS = 3_000
_TURNS_PER_CONVERSATION = 20


def spread(seconds: Sequence[float]) -> str:
    ordered = sorted(each * 1000 for each in seconds)
    tail = f"p99 {ordered[int(len(ordered) * 0.99)]:.2f} ms, " if len(ordered) >= 100 else ""
    return f"median {statistics.median(ordered):.2f} ms, {tail}max {ordered[-1]:.1f} ms of {len(ordered):,}"


def throughput(folder: Path, count: int) -> Path:
    start = datetime(2025, 1, 1, tzinfo=UTC)
    with (folder / "chat.jsonl").open("w") as file:
        for number, (role, text) in enumerate(islice(turns(1), count)):
            at = (start + timedelta(minutes=30 * number)).isoformat()
            record = {
                "conversation": f"c{number // _TURNS_PER_CONVERSATION}",
                "role": role,
                "at": at,
                "content": text,
            }
            file.write(json.dumps(record) + "\n")
    began = time.perf_counter()
    command = [_COMMAND, "--home", str(folder / "home"), "import", str(folder / "chat.jsonl")]
    _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"import of {count:,} messages: {time.perf_counter() - began:.0f} s, peak {megabytes:.0f} MB, status {status}"
    )
    return folder / "home"


def cold_context(home: Path) -> None:
    seconds = []
    for _ in range(30):
        began = time.perf_counter()
        subprocess.run([_COMMAND, "--home", home, "context"], check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - began)
    print(f"cold `pyramid context`: {spread(seconds)}")


def edits(home: Path) -> None:
    seconds = []
    with Memory(home) as memory:
        time.sleep(2)
        for number in range(10):
            began, since = time.perf_counter(), datetime.now(UTC)
            with (home / "personas/user.md").open("a") as file:
                file.write(f"- Collects stamps from Country{number}\n")
            while not memory.atoms(changed_since=since):
                time.sleep(0.01)
            seconds.append(time.perf_counter() - began)
            time.sleep(1)
    print(f"save until the watcher has read it: {spread(seconds)}")


def appends(home: Path, own_worker: bool, seed: int) -> None:
    other = (
        None
        if own_worker
        else subprocess.Popen([_COMMAND, "--home", home, "watch"], stderr=subprocess.DEVNULL)
    )
    try:
        with Memory(home, background=own_worker) as memory:
            chat = turns(seed)
            for role, text in islice(chat, 2_000):
                memory.append(text, role=role)
            backlog = memory.status().waiting
            while memory.status().waiting == backlog:
                time.sleep(0.1)
            seconds = []
            for role, text in islice(chat, _APPENDS):
                began = time.perf_counter()
                memory.append(text, role=role)
                seconds.append(time.perf_counter() - began)
                time.sleep(0.002)
            where = "its own worker" if own_worker else "`pyramid watch`"
            print(f"append beside {where}: {spread(seconds)}; {memory.status().waiting:,} still waiting")
    finally:
        if other:
            other.terminate()
            other.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as folder:
        home = throughput(Path(folder), parser.parse_args().messages)
        cold_context(home)
        edits(home)
        appends(home, own_worker=True, seed=2)
        appends(home, own_worker=False, seed=3)


if __name__ == "__main__":
    main()
