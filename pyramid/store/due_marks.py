"""Which spaces of a home in SQLite have work waiting. A mark is an empty file, whose time says when it is due."""

from __future__ import annotations

import os
import time
import zlib
from contextlib import suppress

from pyramid.home.layout import Layout
from pyramid.store.locks import FileLock

LOCAL_WORK, LLM_WORK = "local", "llm"
# So many locks stand for all the spaces. A space's own folder may be removed while its lock is held.
_LOCKS = 64


class Marks:
    def __init__(self, layout: Layout, kind: str) -> None:
        self._folder = layout.default.db / "due" / kind
        self._waiting, self._taken = self._folder / "waiting", self._folder / "taken"
        for each in (self._waiting, self._taken):
            each.mkdir(parents=True, exist_ok=True)

    def add(self, space: str, in_seconds: float = 0) -> None:
        """One that is there keeps its time, so a busy space is not put off for ever."""
        with suppress(FileExistsError, FileNotFoundError):
            (self._waiting / space).touch(exist_ok=False)
            if in_seconds:
                os.utime(self._waiting / space, (time.time() + in_seconds,) * 2)

    def due(self, for_seconds: float) -> list[str]:
        """Those that have been due for that long, the longest first."""
        found, latest = [], time.time() - for_seconds
        for each in self._waiting.iterdir():
            with suppress(FileNotFoundError):
                found.append((each.stat().st_mtime, each.name))
        return [space for at, space in sorted(found) if at <= latest]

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
        for each in self._taken.iterdir():
            with suppress(FileNotFoundError):
                each.replace(self._waiting / each.name)

    def lock(self, space: str) -> FileLock:
        return FileLock(self._folder / f"{zlib.crc32(space.encode()) % _LOCKS}.lock")
