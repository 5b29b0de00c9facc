"""One space's share of the database, behaving as one of its SQLite files does, and the locks between machines."""

from __future__ import annotations

import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import psycopg

from pyramid.errors import LockBusyError, PyramidError
from pyramid.store.database import Database, Row
from pyramid.store.locks import WAIT_SECONDS, Lock
from pyramid.store.postgres.connections import HOME, Pool, Session
from pyramid.store.postgres.dialect import translate
from pyramid.store.postgres.leases import is_leased
from pyramid.store.postgres.schema import Schema

_FIRST_POLL_SECONDS = 0.002
_LONGEST_POLL_SECONDS = 0.05


def _lock_number(name: str) -> int:
    return zlib.crc32(name.encode()) >> 1


class PostgresDatabase(Database):
    """`name` is "messages", "memory", "index" or "home". As in SQLite, each has one writer at a time."""

    def __init__(self, pool: Callable[[], Pool], schema: Schema, space: int, name: str) -> None:
        self._pool, self._schema, self.space, self.name = pool, schema, space, name
        self._closed = False

    @contextmanager
    def session(self) -> Iterator[Session]:
        if self._closed:
            raise PyramidError("This Memory is closed. Open a new one.")
        with self._pool().session() as session:
            yield session

    def rows(self, sql: str, *values: object) -> list[Row]:
        statement = translate(sql)
        with self.session() as session:
            return session.run(statement.sql, statement.bound(values), self.space)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        statement = translate(sql)
        if bound := [statement.bound(row) for row in rows]:
            with self.session() as session, session.showing(self.space):
                session.connection.cursor().executemany(statement.sql, bound)

    def insert(self, table: str, row: dict[str, object], verb: str = "INSERT") -> int:
        form = self._schema.tables[table]
        names = [f'"{name}"' for name in row]
        sql = f"INSERT INTO pyramid_data.{table} ({', '.join(names)}) VALUES ({', '.join('?' * len(row))})"
        if verb == "REPLACE":
            key = ", ".join(f'"{name}"' for name in form.key)
            changed = [*(name for name in names if name not in key), *["rowid"] * (not form.numbered)]
            sql += f" ON CONFLICT (space, {key}) DO UPDATE SET {', '.join(f'{n} = excluded.{n}' for n in changed)}"
        elif verb != "INSERT":
            sql += " ON CONFLICT DO NOTHING"
        return int(self.value(f"{sql} RETURNING {form.numbered or 0}", *row.values()) or 0)

    def insert_unhurried(self, table: str, row: dict[str, object]) -> None:
        sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        self.run(f"{sql} RETURNING set_config('synchronous_commit', 'off', true)", *row.values())

    def columns(self, table: str) -> list[str]:
        return self._schema.tables[table].columns

    def last_number(self, table: str) -> int:
        sql = "SELECT last FROM pyramid_data.counters WHERE space = ? AND name = ?"
        return int(self.value(sql, self.space, table) or 0)

    def set_last_number(self, table: str, number: int) -> None:
        self.run("SELECT number(?, ?, ?, NULL)", self.space, table, number)
        sql = "UPDATE pyramid_data.counters SET last = ? WHERE space = ? AND name = ?"
        self.run(sql, number, self.space, table)

    def _setting_key(self, key: str) -> str:
        return key if self.name == "memory" else f"{self.name}: {key}"

    @contextmanager
    def transaction(self) -> Iterator[None]:
        lock = (self.space, _lock_number(self.name))
        taking = f"SELECT pg_advisory_xact_lock({lock[0]}, {lock[1]})"
        with self.session() as session:
            if session.in_transaction:
                if lock not in session.writing:
                    session.connection.execute(taking, prepare=False)
                    session.writing.add(lock)
                yield
                return
            with _open(session, f"BEGIN; {taking}"):
                session.writing.add(lock)
                yield
                self._pool().leases.confirm(session)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self.session() as session:
            if session.in_transaction:
                yield
                return
            with _open(session, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"):
                yield

    def home_lock(self, name: str) -> Lock:
        """One lock for all spaces."""
        return PostgresLock(self._pool, HOME, name)

    def close(self) -> None:
        self._closed = True


@contextmanager
def _open(session: Session, beginning: str) -> Iterator[None]:
    session.in_transaction = True
    try:
        session.connection.execute(beginning, prepare=False)
        yield
        if session.connection.execute("COMMIT", prepare=False).statusmessage != "COMMIT":
            raise PyramidError("A change was rolled back, after an error in the database.")
    except BaseException:
        with suppress(psycopg.Error):
            session.connection.execute("ROLLBACK", prepare=False)
        raise
    finally:
        session.in_transaction, session.space = False, None
        session.writing.clear()


class PostgresLock(Lock):
    """The server releases it when its holder's connection ends. Behind a pooler, it is a lease."""

    def __init__(self, pool: Callable[[], Pool], space: int, name: str) -> None:
        self._pool, self._name = pool, name
        self._key = (space, _lock_number(f"{name} lock"))

    @contextmanager
    def held(self, wait: float = WAIT_SECONDS) -> Iterator[None]:
        deadline, pause = time.monotonic() + wait, _FIRST_POLL_SECONDS
        with ExitStack() as holding:
            while not self._take(holding):
                if time.monotonic() >= deadline:
                    raise LockBusyError(
                        f"Another process has held the {self._name} lock for {wait:g} seconds."
                    )
                time.sleep(pause := min(pause * 1.5, _LONGEST_POLL_SECONDS))
            yield

    def _take(self, holding: ExitStack) -> bool:
        """After a failed try the connection goes back to the pool, so that waiters can't starve the holder."""
        pool = self._pool()
        if pool.leases.has(self._key):
            return True
        with ExitStack() as trying:
            session = trying.enter_context(pool.session())
            if session.is_pooled:
                if is_taken := pool.leases.take(session, self._key):
                    holding.callback(pool.leases.release, self._key)
                return is_taken
            if not session.run("SELECT pg_try_advisory_lock($1, $2)", self._key)[0][0]:
                return False
            trying.callback(self._release, session)
            if is_leased(session, self._key):
                return False
            holding.push(trying.pop_all())
            return True

    def _release(self, session: Session) -> None:
        try:
            session.run("SELECT pg_advisory_unlock($1, $2)", self._key)
        except psycopg.Error:
            session.connection.close()
