"""One SQLite file: its connections, transactions, and errors that name their cause."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pyramid.errors import PyramidError, RemovedError
from pyramid.store.database import Database, Row
from pyramid.store.sqlite_pool import Pool

if TYPE_CHECKING:
    import sqlite3 as driver
else:
    # The same choice as sqlite-utils makes: two drivers on one file in one process lose commits.
    try:
        import pysqlite3 as driver
    except ImportError:
        import sqlite3 as driver

SQLITE_VERSION: str = driver.sqlite_version
# Long enough to outwait a VACUUM of a large home.
BUSY_SECONDS = 60
# How long erasure waits for other processes' readers to leave the write-ahead log.
SCRUB_SECONDS = 20
# What the file of a removed space answers to a write.
REMOVED = "this space was removed"


Prepare = Callable[[driver.Connection], None]


def _connect(path: Path, durable: bool, prepare: Prepare | None) -> driver.Connection:
    connection = driver.connect(str(path), BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    connection.row_factory = driver.Row
    connection.execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
    connection.execute(f"PRAGMA fullfsync={int(durable)}")
    connection.execute("PRAGMA secure_delete=ON")
    if prepare:
        prepare(connection)
    return connection


class SqliteDatabase(Database):
    def __init__(self, path: Path, *, durable: bool = False, prepare: Prepare | None = None) -> None:
        self.path = path
        # Called before a change is committed, in case this process dies, and after, in case a worker came between.
        self.announce: Callable[[], None] = lambda: None
        self._connect = partial(_connect, path, durable, prepare)
        # By process. A connection must not cross a fork, and closing the inherited one would drop the child's locks.
        self._pools: dict[int, Pool] = {}
        self._closed = False

    def _pool(self) -> Pool:
        if self._closed:
            raise PyramidError("This Memory is closed. Open a new one.")
        return self._pools.get(os.getpid()) or self._pools.setdefault(os.getpid(), Pool(self._connect))

    @contextmanager
    def connected(self) -> Iterator[driver.Connection]:
        """Within this, all of the thread's statements go through one connection."""
        try:
            with self._pool().lent() as connection:
                yield connection
        except driver.Error as error:
            raise self._explain(error) from error

    def open_files(self) -> int:
        """The file and its log for each connection, and the log's index."""
        return 0 if self._closed else 2 * len(self._pool().kept) + 1

    def rows(self, sql: str, *values: object) -> list[Row]:
        # This is `connected` written out, as it runs for every statement.
        pool = self._pool()
        try:
            if own := pool.own():
                return own.execute(sql, values).fetchall()
            connection = pool.take()
            try:
                return connection.execute(sql, values).fetchall()
            finally:
                pool.give_back(connection)
        except driver.Error as error:
            raise self._explain(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction(), self.connected() as connection:
            connection.executemany(sql, rows)

    def insert(self, table: str, row: dict[str, object], verb: str = "INSERT") -> int:
        columns = ", ".join(f'"{name}"' for name in row)
        sql = f"{verb} INTO {table} ({columns}) VALUES ({', '.join('?' * len(row))})"
        with self.transaction(), self.connected() as connection:
            return connection.execute(sql, tuple(row.values())).lastrowid or 0

    def columns(self, table: str) -> list[str]:
        return self.column("SELECT name FROM pragma_table_info(?)", table)

    def last_number(self, table: str) -> int:
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0)

    def set_last_number(self, table: str, number: int) -> None:
        self.run("DELETE FROM sqlite_sequence WHERE name = ?", table)
        self.run("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", table, number)

    def format(self) -> int:
        return int(self.value("PRAGMA user_version")) if self.path.exists() else 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Locks at once: a deferred transaction can fail at its first write without waiting."""
        pool = self._pool()
        if (own := pool.own()) and own.in_transaction:
            yield
            return
        if not pool.writing.acquire(timeout=BUSY_SECONDS):
            raise self._explain(driver.OperationalError("database is locked"))
        try:
            with self.undone("BEGIN IMMEDIATE") as connection:
                before = connection.total_changes
                yield
                if has_changed := connection.total_changes != before:
                    self.announce()
                self.run("COMMIT")
        finally:
            pool.writing.release()
        if has_changed:
            self.announce()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self.undone():
            self.value("SELECT count(*) FROM meta")
            yield

    @contextmanager
    def undone(self, beginning: str = "BEGIN") -> Iterator[driver.Connection]:
        """A transaction that is rolled back unless it is committed within."""
        with self.connected() as connection:
            self.run(beginning)
            try:
                yield connection
            finally:
                if connection.in_transaction:
                    connection.rollback()

    def use_wal(self) -> None:
        # This pragma fails without waiting if another process is creating the same file.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                return self.run("PRAGMA journal_mode=WAL")
            except PyramidError as error:
                if "locked" not in str(error.__cause__) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def flush(self) -> None:
        try:
            with Path(f"{self.path}-wal").open("rb+") as log:
                os.fsync(log.fileno())
        except (FileNotFoundError, PermissionError):
            pass

    def scrub(self) -> bool:
        """Rewrite the file and empty its log, so no deleted bytes remain. False if a reader prevented it."""
        with self.connected():
            self.run("VACUUM")
            deadline = time.monotonic() + SCRUB_SECONDS
            self.run("PRAGMA busy_timeout=1000")
            try:
                while self.value("PRAGMA wal_checkpoint(TRUNCATE)") != 0:
                    if time.monotonic() > deadline:
                        return False
                    time.sleep(0.02)
                return True
            finally:
                self.run(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")

    def faults(self) -> list[str]:
        """On a new connection: in a used one, FTS5 may check the file against its own outdated cache."""
        with closing(SqliteDatabase(self.path)) as fresh:
            try:
                lines = fresh.column("PRAGMA integrity_check")
            except PyramidError as error:
                return [str(error)]
        return [f"{self.path.name}: {line}" for line in lines if line != "ok"]

    def close(self) -> None:
        for connection in () if self._closed else self._pool().kept:
            connection.close()
        self._closed = True

    def _explain(self, error: Exception) -> PyramidError:
        if str(error) == REMOVED:
            return RemovedError(f"{self.path}: {error}.")
        advice = ""
        if "full" in str(error) or "I/O" in str(error):
            advice = " Check that the disk has room; what was stored before is intact."
        elif "locked" in str(error):
            advice = f" Another process has held it for {BUSY_SECONDS} seconds."
        elif "malformed" in str(error) or "not a database" in str(error):
            advice = (
                " Run `pyramid reindex`."
                if self.path.name == "index.db"
                else " Restore a backup into a new home."
            )
        return PyramidError(f"{self.path}: {error}.{advice}")
