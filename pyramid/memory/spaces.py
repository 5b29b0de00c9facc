"""The spaces of one home that a long-lived process has open, and the one worker process that serves them."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Self

from pyramid.home.layout import Layout, find_layout
from pyramid.home.rights import Right
from pyramid.memory.blank import BlankMemory, is_blank
from pyramid.memory.memory import Memory
from pyramid.worker.background import Background, has_work

# Opens a space that the caller was found to have a right to. It may wait for the disk.
Opener = Callable[[], Memory]

# Each holds a few open files per thread. One that is dropped closes when its last request ends.
_MOST_OPEN = 32
# On PostgreSQL an open space holds no file or connection, only the small arrays of its index.
_MOST_OPEN_SHARED = 2_000
_OPEN_FILES = 10_000


class Spaces:
    def __init__(self, layout: Layout, default: str, *, is_server: bool = False, worker: bool = True) -> None:
        """`layout` is that of `default`, the space of requests that name none.

        A server on PostgreSQL starts no working copy of the other spaces, and its worker serves them all.
        """
        is_shared = bool(layout.settings.database_url)
        self._is_stateless = is_server and is_shared
        self._most = _MOST_OPEN_SHARED if is_shared else _MOST_OPEN
        self.layout, self.default = layout, default
        layout.create()
        _allow_open_files()
        self._open: dict[str, Memory] = {}
        self._lock = threading.Lock()
        self._folder = lru_cache(maxsize=4096)(lambda name: find_layout(layout.home, name, {}).space)
        self._background = Background(layout, fleet=self._is_stateless) if worker else None

    def opener(self, name: str, right: Right = "write") -> Opener:
        """Refuses a bad name now, and leaves the opening to the caller's thread."""
        self._folder(name)
        return lambda: self.open(name, right)

    @cached_property
    def _blank(self) -> Memory:
        return BlankMemory()

    def open(self, name: str, right: Right = "write") -> Memory:
        memory = self._open.get(name)
        if memory is None or not memory._store.backend.is_current():
            if right == "read" and is_blank(find_layout(self.layout.home, name, {})):
                return self._blank
            bare = {"working_copy": False} if self._is_stateless and name != self.default else {}
            memory = Memory(self.layout.home, space=name, background=False, settings=bare)
        with self._lock:
            self._open.pop(name, None)
            self._open[name] = memory
            if len(self._open) > self._most:
                del self._open[next(iter(self._open))]
        if self._background and not self._is_stateless:
            self._background.include(self._folder(name))
        if right == "read":
            # The watcher would, in a moment. A caller who has just saved a file expects it now.
            memory._read_edits()
        return memory

    def has_work(self, name: str) -> bool:
        return has_work(self.open(name)._store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The databases are left to close with the process: a thread may still be reading one.
        if self._background:
            self._background.stop()


def _allow_open_files() -> None:
    """macOS starts a process with 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if 0 <= soft < wanted:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
