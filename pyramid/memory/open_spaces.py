"""The memories that a long-lived process keeps open: those that it used last, within a bound on open files."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from pyramid.home.layout import Layout
from pyramid.memory.blank import BlankMemory, is_blank
from pyramid.memory.memory import Memory

_MOST_FILES = 250
# In PostgreSQL a space holds no file or connection, only the small arrays of its index.
_MOST_SHARED = 2_000
_ALLOWED_FILES = 10_000
_LOCKS = 256


class OpenSpaces:
    """One that is dropped closes when the last request that uses it ends."""

    def __init__(self) -> None:
        _allow_open_files()
        # By name, the longest unused first.
        self._kept: dict[str, Memory] = {}
        self._lock = threading.Lock()
        self._opening = [threading.Lock() for _ in range(_LOCKS)]

    @cached_property
    def _blank(self) -> Memory:
        """Stands for every space that does not exist."""
        return BlankMemory()

    def open(self, home: Layout, name: str, makes: bool, opener: Callable[[], Memory]) -> Memory:
        """Requests that come together open it once: SQLite would keep the files of each opening."""
        if memory := self._get(name):
            return memory
        if not makes and is_blank(home.named(name)):
            return self._blank
        with self._opening[hash(name) % _LOCKS]:
            if memory := self._get(name):
                return memory
            memory = opener()
            # Its mark may have been lost in a power cut, or its folder may have been copied in.
            memory._store.call_for_work()
            return self._keep(name, memory)

    def _get(self, name: str) -> Memory | None:
        """None too if the space has been removed since it was opened."""
        memory = self._kept.get(name)
        if memory is None:
            return None
        if memory._store.backend.is_current():
            return self._keep(name, memory)
        self.drop(name)
        return None

    def _keep(self, name: str, memory: Memory) -> Memory:
        with self._lock:
            # These are held until the lock is free, as closing their files takes a moment.
            dropped = [self._kept.pop(name, None)]
            self._kept[name] = memory
            while len(self._kept) > 1 and self._is_overfull(memory._store.backend.is_shared):
                dropped.append(self._kept.pop(next(iter(self._kept))))
        return memory

    def drop(self, name: str) -> None:
        with self._lock:
            _closing = self._kept.pop(name, None)

    def clear(self) -> None:
        with self._lock:
            _closing, self._kept = self._kept, {}

    def _is_overfull(self, is_shared: bool) -> bool:
        if is_shared:
            return len(self._kept) > _MOST_SHARED
        return sum(each._store.open_files() for each in self._kept.values()) > _MOST_FILES


def _allow_open_files() -> None:
    """macOS starts a process with 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _ALLOWED_FILES if hard == resource.RLIM_INFINITY else min(_ALLOWED_FILES, hard)
        if 0 <= soft < wanted:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
