"""A process's connections to one database.

Nothing rests on a connection's state: every transaction sets its own space, so a pooler may hand each to
another server connection. Without a pooler, a thread keeps one connection for as long as it holds a lock. So if
that is lost, the lock and the uncommitted work go together.
"""

from __future__ import annotations

import os
import re
import selectors
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import Any
from weakref import WeakSet

import psycopg
from psycopg.conninfo import conninfo_to_dict

from pyramid.errors import PyramidError, RemovedError, UnavailableError
from pyramid.store.postgres.dialect import loaded
from pyramid.store.postgres.leases import Leases
from pyramid.text.limits import KEY_LIMIT

# What belongs to the whole home is stored under this space number, which no space has.
HOME = 0
_CONNECT_SECONDS = 5
_WAIT_SECONDS = 60
# Tables are shared by all spaces, so no query is served well by reading one whole, or by compiling it.
_SETTINGS = """SELECT set_config('pyramid.space', $1, true), set_config('search_path', $2, true),
    set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
    set_config('client_min_messages', 'error', true), set_config('lock_timeout', '300s', true)"""
# They free the locks of a machine that has vanished, within half a minute.
_KEEPALIVES = "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
_ABOUT = """SELECT pg_backend_pid(), coalesce(
    (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'), 'public')"""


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
    is_pooled: bool
    # Where pgvector is, quoted as need be.
    vectors: str
    # The space that the open transaction is set to, and the locks that it has taken.
    space: int | None = None
    writing: set[tuple[int, int]] = field(default_factory=set)
    in_transaction: bool = False
    users: int = 0

    @contextmanager
    def showing(self, space: int) -> Iterator[None]:
        """What is sent within this sees that space. It goes in one trip and one transaction with the setting."""
        if self.space == space:
            yield
            return
        with self.connection.pipeline():
            self.connection.execute(_SETTINGS, [str(space), f"pyramid, {self.vectors}"])
            yield
        self.space = space if self.in_transaction else None

    def run(self, sql: str, values: Sequence[object] | None = None, space: int | None = None) -> list[Row]:
        """With no `space`, the views can't be used."""
        with nullcontext() if space is None else self.showing(space):
            cursor = self.connection.execute(sql, values or None)
        result = cursor.pgresult
        if result is None or not result.nfields:
            return []
        names = tuple((result.fname(place) or b"").decode() for place in range(result.nfields))
        # `SELECT *` leaves this column out in SQLite. It is the last of every view.
        names = names[:-1] if names[-1] == "rowid" and len(names) > 2 else names
        kind = _row_type(names)
        return [kind(map(_plain, row[: len(names)])) for row in cursor.fetchall()]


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
        self._free = threading.Semaphore(size)
        self._local = threading.local()
        self._choosing = threading.Lock()
        self.users: WeakSet[object] = WeakSet()
        self.leases = Leases(self.session)

    @contextmanager
    def session(self) -> Iterator[Session]:
        """The thread's own connection while any of these is open. They need not close in order."""
        try:
            session = getattr(self._local, "session", None) or self._borrow()
            session.users += 1
            try:
                yield session
            finally:
                session.users -= 1
                if not session.users:
                    self._give_back(session)
        except psycopg.Error as error:
            raise self._explain(error) from None

    def _borrow(self) -> Session:
        if not self._free.acquire(timeout=_WAIT_SECONDS):
            raise UnavailableError(f"All {self._size} connections are busy. Raise database_connections.")
        try:
            self._local.session = session = self._take()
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

    def _take(self) -> Session:
        while session := self._spare():
            if _is_quiet(session.connection):
                return session
            session.connection.close()
        options: dict[str, Any] = {**self._options, "client_encoding": "utf8"}
        connection = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **options)
        ((process, vectors),) = connection.execute(_ABOUT)
        # A pooler answers for many server processes, so it makes up the one that it names.
        if is_pooled := process != connection.info.backend_pid:
            connection.prepare_threshold = None
        else:
            connection.execute(_KEEPALIVES)
        return Session(connection, is_pooled, vectors)

    def _spare(self) -> Session | None:
        with self._choosing:
            return self._idle.pop() if self._idle else None

    def _explain(self, error: psycopg.Error) -> PyramidError:
        # Only the first line: the details quote stored values.
        said = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
        if isinstance(error, psycopg.errors.ProgramLimitExceeded) and "index row" in said:
            return PyramidError(f"A name is too long. {KEY_LIMIT}")
        if isinstance(error, psycopg.errors.ForeignKeyViolation):
            return RemovedError("This space was removed. Open it again to start a new one.")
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
