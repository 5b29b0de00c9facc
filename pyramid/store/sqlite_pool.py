"""One process's connections to one SQLite file. Threads take turns with a few, so open files don't grow with them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite3 import Connection

_MOST = 4
_LOOK_AGAIN_SECONDS = 0.02


class Pool:
    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._opening = threading.Lock()
        self.kept: list[Connection] = []
        # By thread, those that are lent for more than one statement.
        self._lent: dict[int, Connection] = {}
        # Writers queue here and hold no connection meanwhile, which leaves the others to readers.
        self.writing = threading.Lock()

    def own(self) -> Connection | None:
        return self._lent.get(threading.get_ident())

    def take(self) -> Connection:
        try:
            return self._idle.get_nowait()
        except Empty:
            with self._opening:
                if len(self.kept) < _MOST:
                    self.kept.append(self._connect())
                    return self.kept[-1]
        # One that is out for a single statement is soon back. The others' holders may be waiting for this thread.
        while not {*self.kept} <= {*self._lent.values()}:
            with suppress(Empty):
                return self._idle.get(timeout=_LOOK_AGAIN_SECONDS)
        return self._connect()

    def give_back(self, connection: Connection) -> None:
        if connection in self.kept:
            self._idle.put(connection)
        else:
            connection.close()

    @contextmanager
    def lent(self) -> Iterator[Connection]:
        if own := self.own():
            yield own
            return
        thread = threading.get_ident()
        connection = self._lent[thread] = self.take()
        try:
            yield connection
        finally:
            del self._lent[thread]
            self.give_back(connection)
