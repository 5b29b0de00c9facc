"""What the store asks of a database. Its SQL keeps to what SQLite and PostgreSQL share: see postgres/dialect.py."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

# Matches a column against a list that `as_list` made, however long it is.
IN_LIST = "IN (SELECT value FROM json_each(?))"

Row = Any


def as_list(values: Iterable[object]) -> str:
    return json.dumps(list(values))


class Database(ABC):
    @abstractmethod
    def rows(self, sql: str, *values: object) -> list[Row]: ...

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def insert(self, table: str, row: dict[str, object], verb: str = "INSERT") -> int:
        """`verb` may be "REPLACE" or "INSERT OR IGNORE". Returns the row's number, if its table numbers them."""

    @abstractmethod
    def columns(self, table: str) -> list[str]: ...

    @abstractmethod
    def last_number(self, table: str) -> int:
        """The highest number that a table has ever given a row."""

    @abstractmethod
    def set_last_number(self, table: str, number: int) -> None: ...

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """Waits until it is the only writer. Within another, it joins that one."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Reads within this see the data as it was on entry, and hold up no writer."""

    @abstractmethod
    def close(self) -> None: ...

    def insert_unhurried(self, table: str, row: dict[str, object]) -> None:
        """It outlives a crash of this process, but the caller doesn't wait for the disk."""
        self.insert(table, row)

    def flush(self) -> None:  # noqa: B027 (a server has done this by the time it acknowledges a commit)
        """Put recent commits on disk, so that what is derived from them can't outlive them in a power cut."""

    def scrub(self) -> bool:
        """Remove deleted bytes, where that is in our hands. False if a reader prevented it."""
        return True

    def open_files(self) -> int:
        return 0

    def faults(self) -> list[str]:
        return []

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def value(self, sql: str, *values: object) -> Any:
        return next(iter(self.column(sql, *values)), None)

    def run(self, sql: str, *values: object) -> None:
        self.rows(sql, *values)

    def setting(self, key: str, default: Any = 0) -> Any:
        """A value from the `meta` table, such as a cursor."""
        found = self.value("SELECT value FROM meta WHERE key = ?", self._setting_key(key))
        return default if found is None else json.loads(found)

    def set(self, key: str, value: object) -> None:
        self.insert("meta", {"key": self._setting_key(key), "value": json.dumps(value)}, "REPLACE")

    def unset(self, key: str) -> None:
        self.run("DELETE FROM meta WHERE key = ?", self._setting_key(key))

    def _setting_key(self, key: str) -> str:
        return key
