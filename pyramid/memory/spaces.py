"""The spaces of one home that a long-lived process has open, and the one worker process that serves them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Self

from pyramid.home.layout import Layout, space_folder
from pyramid.home.rights import Right
from pyramid.memory.blank import BlankMemory
from pyramid.memory.memory import Memory
from pyramid.memory.open_spaces import OpenSpaces
from pyramid.worker.background import Background

# Opens a space that the caller was found to have a right to. It may wait for the disk.
Opener = Callable[[], Memory]


class Spaces:
    def __init__(self, layout: Layout, default: str, *, is_server: bool = False, worker: bool = True) -> None:
        """`layout` is that of `default`, the space of requests that name none.

        A server's worker visits every space that has work. Any other stays with the spaces that are in use.
        """
        self._is_server = is_server
        self.layout, self.default = layout, default
        layout.create()
        self._open = OpenSpaces()
        self._background = Background(layout, fleet=is_server) if worker else None

    def opener(self, name: str, right: Right = "write") -> Opener:
        """Refuses a bad name now, and leaves the opening to the caller's thread."""
        space_folder(name)
        return lambda: self.open(name, right)

    def open(self, name: str, right: Right = "write") -> Memory:
        # A server on PostgreSQL starts no working copy of the other spaces.
        bare = {"working_copy": False} if self._is_server and name != self.default else {}
        opener = partial(Memory, self.layout.home, space=name, background=False, settings=bare)
        memory = self._open.open(self.layout, name, right != "read", opener)
        if isinstance(memory, BlankMemory):
            return memory
        if self._background and not self._is_server:
            self._background.include(space_folder(name))
        if right == "read":
            # The watcher would, in a moment. A caller who has just saved a file expects it now.
            memory._read_edits()
        return memory

    def has_work(self, name: str) -> bool:
        return self.open(name)._store.has_work()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The databases are left to close with the process: a thread may still be reading one.
        if self._background:
            self._background.stop()
