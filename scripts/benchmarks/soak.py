"""Writers and workers are killed at random and the disk fills up. Is every acknowledged message there, once?

With --small-disk, the home goes on that file system and it is really filled. Without, the processes are started
with a limit on file size, which fails their writes in the same places. POSIX only.
"""

from __future__ import annotations

import argparse
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from chatter import turns

from pyramid import Memory, PyramidError

_WORKERS = 2
_FULL_SECONDS = 4.0


def write(home: str, name: str, pause: float) -> None:
    """Append for ever, and print each message's tag once `append` has returned. "!" marks a refusal."""
    while True:
        try:
            with Memory(home, background=False) as memory:
                for number, (role, text) in enumerate(turns(random.randrange(10**9))):
                    tag = f"{name}-{os.urandom(6).hex()}"
                    # Every other message has an id, and is sent twice, as a client that retries would.
                    for _ in range(1 + number % 2):
                        memory.append(
                            f"{text} #{tag}",
                            role=role,
                            conversation=name,
                            external_id=tag if number % 2 else None,
                        )
                    os.write(1, f"{tag}\n".encode())
                    time.sleep(pause)
        except PyramidError:
            os.write(1, b"!\n")
            time.sleep(0.2)


class Crowd:
    def __init__(self, home: Path, writers: int, pause: float) -> None:
        writer = [sys.executable, __file__, "--pause", str(pause), "--write", str(home)]
        self.commands = [[*writer, f"w{number}"] for number in range(writers)]
        self.commands += [[sys.executable, "-m", "pyramid", "--home", str(home), "watch"]] * _WORKERS
        self.size_limit = resource.RLIM_INFINITY
        self.output = b""
        self._from, self._to = os.pipe()
        os.set_blocking(self._from, False)
        self.processes = [self._start(command) for command in self.commands]

    def _start(self, command: list[str]) -> subprocess.Popen[bytes]:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (self.size_limit, self.size_limit))

        return subprocess.Popen(command, stdout=self._to, stderr=self._to, preexec_fn=limit)

    def kill(self, place: int) -> None:
        self.processes[place].kill()
        self.processes[place].wait()
        self.processes[place] = self._start(self.commands[place])

    def wait(self, seconds: float) -> None:
        time.sleep(seconds)
        with suppress(BlockingIOError):
            while True:
                self.output += os.read(self._from, 1 << 16)

    def stop(self) -> None:
        for process in self.processes:
            process.kill()
            process.wait()
        self.wait(0)


def fill_disk(crowd: Crowd, home: Path, really: bool) -> None:
    ballast = home.parent / "ballast"
    if really:
        with suppress(OSError), ballast.open("wb", buffering=0) as stream:
            while stream.write(bytes(1 << 16)):
                pass
    else:
        crowd.size_limit = 100_000
        for place in range(len(crowd.processes)):
            crowd.kill(place)
    refusals, deadline = crowd.output.count(b"!\n"), time.monotonic() + 300
    while crowd.output.count(b"!\n") == refusals and time.monotonic() < deadline:
        crowd.wait(0.2)
    crowd.wait(_FULL_SECONDS)
    ballast.unlink(missing_ok=True)
    crowd.size_limit = resource.RLIM_INFINITY
    for place in range(0 if really else len(crowd.processes)):
        crowd.kill(place)


def soak(home: Path, options: argparse.Namespace) -> list[str]:
    chance = random.Random(options.seed)
    Memory(home, background=False).close()
    crowd = Crowd(home, options.writers, options.pause)
    try:
        for kill in range(options.kills):
            crowd.wait(chance.uniform(0.1, 0.7))
            # A third of the kills hit a worker.
            worker = chance.random() < 1 / 3
            crowd.kill(-1 - chance.randrange(_WORKERS) if worker else chance.randrange(options.writers))
            if kill == options.kills // 2:
                fill_disk(crowd, home, really=bool(options.small_disk))
    finally:
        crowd.stop()
    lines = crowd.output.decode().splitlines()
    acknowledged = {line for line in lines if line.startswith("w") and "-" in line and " " not in line}
    with Memory(home, background=False) as memory:
        distilled = memory.status().atoms
        memory.process()
        stored = Counter(message.text.rpartition("#")[2] for message in memory.log())
        faults = memory.check()
        faults += [
            f"{atom.id} was taken for a hand edit"
            for atom in memory.atoms(status=None)
            if atom.origin == "typed"
        ]
        faults += [f"{atom.id} was taken for deleted" for atom in memory.atoms(status="retracted")]
    faults += [f"{tag} was acknowledged and is lost" for tag in acknowledged - stored.keys()]
    faults += [f"{tag} is stored {count} times" for tag, count in stored.items() if count > 1]
    faults += ["no write was refused, so the disk was never full"] * ("!" not in lines)
    faults += ["no message was acknowledged"] * (not acknowledged)
    faults += [f"a process crashed:\n{crowd.output.decode().partition('Traceback')[2][:2000]}"] * (
        b"Traceback" in crowd.output
    )
    print(
        f"{options.kills} kills; {len(acknowledged):,} messages acknowledged, {stored.total():,} stored, "
        f"{lines.count('!')} writes refused; {distilled:,} current atoms made under fire; {len(faults)} faults"
    )
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writers", type=int, default=8)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pause", type=float, default=0.1, help="seconds between a writer's messages")
    parser.add_argument("--small-disk", metavar="DIR", help="a folder on a file system that may be filled")
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        write(options.write[0], options.write[1], options.pause)
    folder = Path(tempfile.mkdtemp(dir=options.small_disk))
    if faults := soak(folder / "home", options):
        sys.exit("\n".join([*faults, f"The home is kept in {folder}."]))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
