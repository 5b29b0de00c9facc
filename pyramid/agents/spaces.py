"""The spaces of one home that a long-lived process has open, and the one worker process that serves them."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Literal, Self

from pyramid.agents.recollection import AgentMemory
from pyramid.background import Background
from pyramid.home import Layout, find_layout

# What a call does to a space. "admin" erases, rebuilds or copies it whole.
Right = Literal["read", "write", "admin"]
# Opens a space that the caller was found to have a right to. It may wait for the disk.
Opener = Callable[[], AgentMemory]

# Each holds a few open files per thread. One that is dropped closes when its last request ends.
_MOST_OPEN = 32
_OPEN_FILES = 10_000


class Spaces:
    def __init__(self, layout: Layout, default: str) -> None:
        """`layout` is that of `default`, the space of requests that name none."""
        self.layout, self.default = layout, default
        layout.create()
        _allow_open_files()
        self._open: dict[str, AgentMemory] = {}
        self._lock = threading.Lock()
        self._folder = lru_cache(maxsize=4096)(lambda name: find_layout(layout.home, name, {}).space)
        self._background = Background(layout)

    def opener(self, name: str) -> Opener:
        """Refuses a bad name now, and leaves the opening to the caller's thread."""
        self._folder(name)
        return lambda: self.open(name)

    def open(self, name: str) -> AgentMemory:
        memory = self._open.get(name) or AgentMemory(self.layout.home, space=name, background=False)
        with self._lock:
            memory = self._open[name] = self._open.pop(name, memory)
            if len(self._open) > _MOST_OPEN:
                del self._open[next(iter(self._open))]
        self._background.include(self._folder(name))
        return memory

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The databases are left to close with the process: a thread may still be reading one.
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
