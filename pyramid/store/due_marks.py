"""Which spaces of a home in SQLite have work waiting. A mark is an empty file, whose time says when it is due.

Marks are kept once a crew has made their folders. In any other home, adding one does nothing.
"""

from __future__ import annotations

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from pyramid.home.layout import Layout
from pyramid.store.locks import FileLock

LOCAL_WORK, LLM_WORK = "local", "llm"
# No work: the spaces that have failed jobs, so that counting those need not open every space.
FAILED = "failed"
_KINDS = (LOCAL_WORK, LLM_WORK, FAILED)
# So many locks stand for all the spaces. A space's own folder may be removed while its lock is held.
_LOCKS = 512


class Marks:
    def __init__(self, layout: Layout, kind: str) -> None:
        self._folder = layout.default.db / "due" / kind
        self._waiting, self._taken = self._folder / "waiting", self._folder / "taken"

    def create(self) -> None:
        for each in (self._waiting, self._taken):
            each.mkdir(parents=True, exist_ok=True)

    def are_kept(self) -> bool:
        return self._taken.is_dir()

    def add(self, space: str, in_seconds: float = 0) -> None:
        """Of two times the earlier stands, so a busy space is not put off for ever."""
        mark, due = self._waiting / space, time.time() + in_seconds
        with suppress(OSError):
            with suppress(FileNotFoundError):
                if mark.stat().st_mtime <= due:
                    return
            mark.touch()
            os.utime(mark, (due, due))

    def waiting(self) -> list[tuple[float, str]]:
        """When each space is due, the earliest first."""
        found = []
        for each in self._waiting.iterdir():
            with suppress(FileNotFoundError):
                found.append((each.stat().st_mtime, each.name))
        return sorted(found)

    def taken(self) -> list[str]:
        return [each.name for each in self._taken.iterdir()]

    def take(self, space: str) -> bool:
        """The caller holds the space's lock. What is written from now on makes a new mark."""
        with suppress(FileNotFoundError):
            (self._waiting / space).replace(self._taken / space)
            return True
        return False

    def done(self, space: str) -> None:
        (self._taken / space).unlink(missing_ok=True)

    def remove(self, space: str) -> None:
        self.take(space)
        self.done(space)

    def put_back(self) -> None:
        """What a worker had taken when it was killed."""
        for space in self.taken():
            self.add(space)
            self.done(space)

    def lock(self, space: str) -> FileLock:
        return FileLock(self._folder / f"{zlib.crc32(space.encode()) % _LOCKS}.lock")


@contextmanager
def without_visits(layout: Layout) -> Iterator[None]:
    """For removing a space. The crew stays out of it meanwhile, and no mark keeps its name."""
    kept = [marks for kind in _KINDS if (marks := Marks(layout, kind)).are_kept()]
    with ExitStack() as locks:
        for marks in kept:
            locks.enter_context(marks.lock(layout.space).held())
        yield
        for marks in kept:
            marks.remove(layout.space)
