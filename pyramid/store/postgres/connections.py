"""A process's connections to one database.

A thread keeps one connection for as long as it holds a lock or a transaction. So if the connection is lost,
the lock and the uncommitted work go together, and a worker that was cut off can't commit a job that another
has taken up.
"""

from __future__ import annotations

import os
import re
import selectors
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import Any
from weakref import WeakSet

import psycopg
from psycopg.conninfo import conninfo_to_dict

from pyramid.errors import PyramidError, UnavailableError
from pyramid.store.postgres.dialect import loaded
from pyramid.text.limits import KEY_LIMIT

# What belongs to the whole home is stored under this space number, which no space has.
HOME = 0
_CONNECT_SECONDS = 5
_WAIT_SECONDS = 60
# Tables are shared by all spaces, so no query is served well by reading one whole, or by compiling it.
# The keepalives free the locks of a machine that has vanished, within half a minute.
_SESSION = """SELECT set_config('search_path', 'pyramid, ' || current_setting('search_path'), false);
    SET enable_seqscan = off; SET jit = off; SET client_min_messages = error; SET lock_timeout = '300s';
    SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"""


class Row(tuple[Any, ...]):
    """Read by place or by name, as SQLite's rows are."""

    places: dict[str, int]

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self.places[key] if isinstance(key, str) else key)

    def keys(self) -> list[str]:
        return list(self.places)


@cache
def _row_type(names: tuple[str, ...]) -> type[Row]:
    return type("Row", (Row,), {"places": {name: place for place, name in enumerate(names)}})


@dataclass(eq=False)
class Session:
    connection: psycopg.Connection[Any]
    # The space that the views show.
    space: int | None = None
    # The locks that the open transaction has taken.
    writing: set[tuple[int, int]] = field(default_factory=set)
    in_transaction: bool = False
    users: int = 0

    def run(self, sql: str, values: Sequence[object] | None = None) -> list[Row]:
        cursor = self.connection.execute(sql, values or None)
        result = cursor.pgresult
        if result is None or not result.nfields:
            return []
        names = tuple((result.fname(place) or b"").decode() for place in range(result.nfields))
        # `SELECT *` leaves this column out in SQLite. It is the last of every view.
        names = names[:-1] if names[-1] == "rowid" and len(names) > 2 else names
        kind = _row_type(names)
        return [kind(map(_plain, row[: len(names)])) for row in cursor.fetchall()]

    def show(self, space: int) -> None:
        if space != self.space:
            self.run("SELECT set_config('pyramid.space', $1, false)", [str(space)])
            self.space = space


def _plain(value: object) -> object:
    if type(value) is Decimal:
        return int(value) if value == int(value) else float(value)
    return loaded(value)


class Pool:
    def __init__(self, url: str, size: int) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            raise PyramidError(
                "database_url must look like postgresql://user:password@host:5432/name."
            ) from None
        self._options = {"connect_timeout": _CONNECT_SECONDS, "application_name": "pyramid", **given}
        self.name = f"PostgreSQL at {given.get('host', 'localhost')}/{given.get('dbname', '')}"
        self._size = size
        self._idle: list[Session] = []
        # One fewer, since an idle one may be passed over.
        self._free = threading.Semaphore(size - 1)
        self._local = threading.local()
        self._choosing = threading.Lock()
        self.users: WeakSet[object] = WeakSet()

    @contextmanager
    def session(self, space: int | None = None) -> Iterator[Session]:
        """The thread's own connection while any of these is open. They need not close in order."""
        try:
            session = getattr(self._local, "session", None) or self._lease(space)
            session.users += 1
            try:
                yield session
            finally:
                session.users -= 1
                if not session.users:
                    self._give_back(session)
        except psycopg.Error as error:
            raise self._explain(error) from None

    def _lease(self, space: int | None) -> Session:
        if not self._free.acquire(timeout=_WAIT_SECONDS):
            raise UnavailableError(f"All {self._size} connections are busy. Raise database_connections.")
        try:
            self._local.session = session = self._take(space)
        except BaseException:
            self._free.release()
            raise
        return session

    def _give_back(self, session: Session) -> None:
        self._local.session = None
        if session.connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            self._idle.append(session)
        else:
            session.connection.close()
        self._free.release()

    def leave(self, user: object) -> None:
        """With its last user gone, it holds no connection: a program may open many databases in its life."""
        with self._choosing:
            self.users.discard(user)
            while self._idle and not self.users:
                self._idle.pop().connection.close()

    def _take(self, space: int | None) -> Session:
        while session := self._spare(space):
            if _is_quiet(session.connection):
                return session
            session.connection.close()
        options: dict[str, Any] = {**self._options, "client_encoding": "utf8"}
        connection = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **options)
        connection.execute(_SESSION)
        return Session(connection)

    def _spare(self, space: int | None) -> Session | None:
        """One that is set to the space already saves a trip. Every request asks the home, so one stays with that."""
        with self._choosing:
            fitting = [each for each in self._idle if space in (None, each.space)]
            others = [each for each in self._idle if each.space != HOME and space != HOME]
            found = fitting or others or self._idle[1:]
            if found:
                self._idle.remove(found[-1])
            return found[-1] if found else None

    def _explain(self, error: psycopg.Error) -> PyramidError:
        # Only the first line: the details quote stored values.
        said = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
        if isinstance(error, psycopg.errors.ProgramLimitExceeded) and "index row" in said:
            return PyramidError(f"A name is too long. {KEY_LIMIT}")
        if isinstance(error, psycopg.errors.ForeignKeyViolation):
            return PyramidError("This space was removed. Open it again to start a new one.")
        kind = UnavailableError if isinstance(error, psycopg.OperationalError) else PyramidError
        return kind(f"{self.name}: {re.sub('^connection (?:failed|is bad): ', '', said)}.")


def _is_quiet(connection: psycopg.Connection[Any]) -> bool:
    """A server says nothing to an idle connection unless it is closing it, as on a restart."""
    with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return not selector.select(0)


_pools: dict[tuple[int, str], Pool] = {}


def pool_for(url: str, size: int) -> Pool:
    """One for each process, since a connection must not cross a fork."""
    key = (os.getpid(), url)
    return _pools.get(key) or _pools.setdefault(key, Pool(url, max(size, 3)))
