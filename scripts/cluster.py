"""Start PostgreSQL, two servers and two workers on this machine, and run until interrupted.

With --load it instead puts them under load from many spaces, kills each in turn, crashes and restarts PostgreSQL,
and then checks every acknowledged write and every atom.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from random import Random
from statistics import median, quantiles
from typing import Any

import psycopg
from postgres import Postgres, free_port

from pyramid import Memory

PARTS = ("server-1", "server-2", "worker-1", "worker-2")
_CLIENTS = 8
_STATEMENTS = (
    "I live in {}.",
    "My sister works in {}.",
    "I visited {} last summer.",
    "What is there to see in {}?",
)
_PLACES = ("Lisbon", "Graz", "Oslo", "Riga", "Porto", "Ghent", "Turin", "Leeds")
_RECALL_SHARE = 0.1
_DOWN_SECONDS = 2.0


class Cluster:
    def __init__(self, folder: Path, port: int | None) -> None:
        self.folder, self.database = folder, Postgres(folder / "postgres")
        self.ports = [port, port + 1] if port else [free_port(), free_port()]
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def pyramid(self, part: str, *arguments: str) -> subprocess.Popen[bytes]:
        """Each part has a folder of its own, as it would on a machine of its own."""
        return subprocess.Popen(
            [sys.executable, "-m", "pyramid", "--home", str(self.folder / part), *arguments],
            env={**os.environ, "PYRAMID_DATABASE_URL": self.database.url(), "PYRAMID_WORKING_COPY": "false"},
            stdout=subprocess.PIPE,
            stderr=(self.folder / f"{part}.log").open("ab"),
        )

    def start(self, part: str) -> None:
        if part.startswith("worker"):
            self._processes[part] = self.pyramid(part, "worker")
            return
        port = self.ports[PARTS.index(part)]
        server = self._processes[part] = self.pyramid(
            part, "serve", "--port", str(port), "--no-worker", "--json"
        )
        if not (server.stdout and server.stdout.readline()):
            sys.exit((self.folder / f"{part}.log").read_text())

    def kill(self, part: str) -> None:
        process = self._processes.pop(part)
        process.kill()
        process.wait()

    @contextmanager
    def running(self) -> Iterator[str]:
        """Yields a token with every right."""
        self.database.start()
        try:
            token = self.pyramid("owner", "token", "create").communicate()[0].decode().strip()
            for part in PARTS:
                self.start(part)
            yield token
        finally:
            for part in list(self._processes):
                self.kill(part)
            self.database.stop()


class Client:
    """It turns to the other server when one fails, as a load balancer would."""

    def __init__(self, ports: list[int], token: str) -> None:
        self._links = [HTTPConnection("127.0.0.1", port, timeout=60) for port in ports]
        self._headers = {"Authorization": f"Bearer {token}"}

    def call(self, route: str, **body: object) -> Any:
        while True:
            link = self._links[0]
            with suppress(OSError, HTTPException):
                link.request("POST", f"/v1/{route}", json.dumps(body), self._headers)
                reply = link.getresponse()
                data = reply.read()
                if reply.status == 200:
                    return json.loads(data)
                if reply.status != 503:
                    raise RuntimeError(f"{route}: {reply.status} {data!r}")
            link.close()
            self._links.reverse()
            time.sleep(0.05)


@dataclass
class Load:
    spaces: int
    acknowledged: list[tuple[str, str]] = field(default_factory=list)
    seconds: dict[str, list[float]] = field(default_factory=lambda: {"messages": [], "recall": []})

    def send(self, client: Client, random: Random, recalls: float = 0.0) -> None:
        space, place = f"user-{random.randrange(self.spaces)}", random.choice(_PLACES)
        route, began = "recall" if random.random() < recalls else "messages", time.perf_counter()
        if route == "recall":
            client.call(route, query=f"Who is in {place}?", space=space)
        else:
            text, id = random.choice(_STATEMENTS).format(place), f"{random.getrandbits(64):x}"
            self.acknowledged.append(
                (space, client.call(route, text=text, external_id=id, space=space)["id"])
            )
        self.seconds[route].append(time.perf_counter() - began)

    def report(self, title: str, elapsed: float) -> None:
        for route, times in self.seconds.items():
            if len(times) > 1:
                p99 = quantiles(times, n=100)[-1]
                print(
                    f"{title}, {route}: {len(times):,} at {len(times) / elapsed:.0f} a second, "
                    f"median {median(times) * 1000:.1f} ms, p99 {p99 * 1000:.1f} ms",
                    flush=True,
                )
            times.clear()


@contextmanager
def clients(cluster: Cluster, token: str, load: Load, title: str, pause: float) -> Iterator[None]:
    stop = threading.Event()

    def run(number: int) -> None:
        client, random = Client(cluster.ports[:: 1 if number % 2 else -1], token), Random(f"{title} {number}")
        while not stop.wait(pause):
            load.send(client, random, _RECALL_SHARE)

    threads = [threading.Thread(target=run, args=(number,)) for number in range(_CLIENTS)]
    began = time.monotonic()
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    load.report(title, time.monotonic() - began)


def number(cluster: Cluster, sql: str) -> int:
    with psycopg.connect(cluster.database.url()) as connection:
        return int((connection.execute(sql).fetchone() or [0])[0])


def drain(cluster: Cluster) -> float:
    began = time.monotonic()
    while number(cluster, "SELECT count(*) FROM pyramid_data.counters WHERE due IS NOT NULL"):
        time.sleep(1)
    return time.monotonic() - began


def verify(cluster: Cluster, load: Load) -> int:
    """A job applied twice would leave an atom with two steps of history for one of its sources."""
    faults: Counter[str] = Counter(lost=0, doubled=0, waiting=0, applied_twice=0, other=0)
    expected: dict[str, set[str]] = {}
    for space, id in load.acknowledged:
        expected.setdefault(space, set()).add(id)
    settings = {"database_url": cluster.database.url(), "working_copy": False}
    for space, ids in expected.items():
        with Memory(cluster.folder / "owner", space=space, background=False, settings=settings) as memory:
            stored, atoms = {message.id for message in memory.log()}, memory.atoms(status=None)
            cited = Counter((source.message, source.start) for atom in atoms for source in atom.sources)
            steps = [step for atom in atoms for step in memory.trace(atom.id).history]
            made = Counter(step.message for step in steps if step.action in ("extracted", "repeated"))
            faults.update(
                lost=len(ids - stored),
                doubled=len(stored - ids),
                waiting=memory.status().waiting,
                applied_twice=sum(count > 1 for count in (*cited.values(), *made.values())),
                other=len(memory.check()),
            )
    print(f"{len(load.acknowledged):,} acknowledged writes in {len(expected):,} spaces: {dict(faults)}")
    return faults.total()


def append_directly(cluster: Cluster) -> None:
    """From Python, with no server between."""
    load, random = Load(1), Random(2)
    settings = {"database_url": cluster.database.url(), "working_copy": False}
    with Memory(cluster.folder / "owner", space="direct", background=False, settings=settings) as memory:
        started = time.monotonic()
        for _ in range(1_000):
            text, began = random.choice(_STATEMENTS).format(random.choice(_PLACES)), time.perf_counter()
            memory.append(text)
            load.seconds["messages"].append(time.perf_counter() - began)
            time.sleep(0.005)
    load.report("one client, Memory.append", time.monotonic() - started)


def put_under_load(cluster: Cluster, token: str, spaces: int, seconds: float) -> int:
    alone, load, client, random = Load(1), Load(spaces), Client(cluster.ports, token), Random(1)
    for title, count in (("warming up", 100), ("one client, one space", 1_000)):
        began = time.monotonic()
        for _ in range(count):
            alone.send(client, random)
            time.sleep(0.005)
        alone.report(title, time.monotonic() - began)
    append_directly(cluster)
    drain(cluster)
    load.acknowledged += alone.acknowledged
    with clients(cluster, token, load, f"{_CLIENTS} clients, {spaces:,} spaces", pause=0):
        time.sleep(seconds)
    with clients(cluster, token, load, "while each part is killed", pause=0.25):
        for part in PARTS:
            cluster.kill(part)
            time.sleep(_DOWN_SECONDS)
            cluster.start(part)
            time.sleep(_DOWN_SECONDS)
        cluster.database.stop("immediate")
        time.sleep(_DOWN_SECONDS)
        cluster.database.start()
        time.sleep(2 * _DOWN_SECONDS)
    left = "SELECT sum(last) FROM pyramid_data.counters WHERE name = 'messages'"
    done = "SELECT sum(value::bigint) FROM pyramid_data.meta WHERE key = 'queued'"
    backlog = number(cluster, left) - number(cluster, done)
    waiting = number(cluster, "SELECT count(DISTINCT space) FROM pyramid_data.counters WHERE due IS NOT NULL")
    print(
        f"The workers finished the last {backlog:,} messages, in {waiting:,} spaces, in {drain(cluster):.0f} s"
    )
    size = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
    print(f"Tables and indexes: {number(cluster, size) / number(cluster, left) / 1000:.1f} kB a message")
    return verify(cluster, load)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the data here (default: a temporary folder)")
    parser.add_argument("--port", type=int, help="of the first server (default: any that is free)")
    parser.add_argument("--load", action="store_true")
    parser.add_argument("--spaces", type=int, default=1_000)
    parser.add_argument("--seconds", type=float, default=20, help="of full load")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        folder = options.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        # PostgreSQL may run as another user, who must get through to its own folder.
        folder.chmod(0o711)
        cluster = Cluster(folder.absolute(), options.port)
        token = stack.enter_context(cluster.running())
        if options.load:
            return min(put_under_load(cluster, token, options.spaces, options.seconds), 1)
        print(*(f"Server: http://127.0.0.1:{port}" for port in cluster.ports), f"Token: {token}", sep="\n")
        print(
            f"export PYRAMID_DATABASE_URL={cluster.database.url()}\nLogs are in {folder}. Ctrl-C stops.",
            flush=True,
        )
        threading.Event().wait()
    return 0


if __name__ == "__main__":
    sys.exit(main())
