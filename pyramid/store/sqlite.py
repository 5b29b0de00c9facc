"""One SQLite file: a connection per thread, transactions, and errors that name their cause."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pyramid.errors import PyramidError
from pyramid.store.database import Database, Row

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


class _Connection(driver.Connection):
    """Unlike its base, this can be weakly referenced, so a thread's connection closes when it ends."""


class SqliteDatabase(Database):
    def __init__(
        self, path: Path, *, durable: bool = False, prepare: Callable[[driver.Connection], None] | None = None
    ) -> None:
        self.path = path
        self._durable = durable
        self._prepare = prepare
        self._local = threading.local()
        self._open: weakref.WeakSet[_Connection] = weakref.WeakSet()
        self._closed = False

    @property
    def connection(self) -> driver.Connection:
        if self._closed:
            raise PyramidError("This Memory is closed. Open a new one.")
        # A connection must not cross a fork, and closing the inherited one would drop the child's locks.
        connections: dict[int, _Connection] = self._local.__dict__.setdefault("by_process", {})
        if (connection := connections.get(os.getpid())) is None:
            connection = connections[os.getpid()] = self._connect()
        return connection

    def _connect(self) -> _Connection:
        with self.explained():
            connection = driver.connect(
                str(self.path),
                BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                factory=_Connection,
            )
            connection.row_factory = driver.Row
            connection.execute(f"PRAGMA synchronous={'FULL' if self._durable else 'NORMAL'}")
            connection.execute(f"PRAGMA fullfsync={int(self._durable)}")
            connection.execute("PRAGMA secure_delete=ON")
            if self._prepare:
                self._prepare(connection)
        self._open.add(connection)
        return connection

    def rows(self, sql: str, *values: object) -> list[Row]:
        try:
            return self.connection.execute(sql, values).fetchall()
        except driver.Error as error:
            raise self._explain(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.explained():
            self.connection.executemany(sql, rows)

    def insert(self, table: str, row: dict[str, object], verb: str = "INSERT") -> int:
        columns = ", ".join(f'"{name}"' for name in row)
        sql = f"{verb} INTO {table} ({columns}) VALUES ({', '.join('?' * len(row))})"
        with self.explained():
            return self.connection.execute(sql, tuple(row.values())).lastrowid or 0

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
        connection = self.connection
        if connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            if connection.in_transaction:
                connection.rollback()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self.run("BEGIN")
        try:
            self.value("SELECT count(*) FROM meta")
            yield
        finally:
            self.connection.rollback()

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
        try:
            return [
                f"{self.path.name}: {line}" for line in self.column("PRAGMA integrity_check") if line != "ok"
            ]
        except PyramidError as error:
            return [str(error)]

    def close(self) -> None:
        self._closed = True
        for connection in list(self._open):
            connection.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except driver.Error as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> PyramidError:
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
