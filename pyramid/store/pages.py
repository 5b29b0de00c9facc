"""Arrays with a row per sequence number, stored in pages so that a process reads again only what changed."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyramid.store.database import Database

# One more message rewrites about 35 KB, and a million load in 4,000 reads.
PAGE_ROWS = 256
SCHEMA = (
    "CREATE TABLE pages (stamp INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, number INTEGER, data BLOB, "
    "UNIQUE (name, number))",
    "CREATE INDEX pages_by_age ON pages (name, stamp)",
)
_PAGES_PER_READ = 256


class Draft:
    """The pages of one array that a transaction is changing. A row that was never written is all zeros."""

    def __init__(self, db: Database, name: str, row: np.dtype[Any]) -> None:
        self._db, self._name, self._row = db, name, row
        self._pages: dict[int, NDArray[Any]] = {}
        self._stored: dict[int, bytes] = {}

    def __getitem__(self, seq: int) -> Any:
        """A view of the row: assigning to its fields changes the page."""
        return self._page(seq)[seq % PAGE_ROWS]

    def __setitem__(self, seq: int, value: object) -> None:
        self._page(seq)[seq % PAGE_ROWS] = value

    def _page(self, seq: int) -> NDArray[Any]:
        if (number := seq // PAGE_ROWS) not in self._pages:
            data = self._db.value("SELECT data FROM pages WHERE name = ? AND number = ?", self._name, number)
            self._stored[number] = bytes(data or PAGE_ROWS * self._row.itemsize)
            self._pages[number] = np.frombuffer(bytearray(self._stored[number]), self._row)
        return self._pages[number]

    def save(self) -> None:
        now = ((number, page.tobytes()) for number, page in self._pages.items())
        changed = [(self._name, number, data) for number, data in now if data != self._stored[number]]
        # A new row has a new stamp, which is how other processes learn of it.
        self._db.run_many("DELETE FROM pages WHERE name = ? AND number = ?", (each[:2] for each in changed))
        self._db.run_many("INSERT INTO pages (name, number, data) VALUES (?, ?, ?)", changed)


class Copy:
    """One array in this process's memory. Rows of plain numbers are kept by column, which scans faster."""

    def __init__(self, name: str, row: np.dtype[Any]) -> None:
        self._name, self._row = name, row
        self._array = np.zeros(PAGE_ROWS, row, order="F")
        self._stamp = 0

    def current(self, db: Database, length: int | None = None) -> NDArray[Any]:
        """A `length` must be whole pages, and cover all that are stored."""
        length = length or stored_length(db, self._name)
        if length > len(self._array):
            # Room to spare, so that a growing memory isn't copied for each new page.
            grown = np.zeros(length + length // 8, self._row, order="F")
            grown[: len(self._array)] = self._array
            self._array = grown
        sql = "SELECT stamp, number, data FROM pages WHERE name = ? AND stamp > ? ORDER BY stamp LIMIT ?"
        while pages := db.rows(sql, self._name, self._stamp, _PAGES_PER_READ):
            for _, number, data in pages:
                self._array[number * PAGE_ROWS : (number + 1) * PAGE_ROWS] = np.frombuffer(data, self._row)
            self._stamp = pages[-1]["stamp"]
            if len(pages) < _PAGES_PER_READ:
                break
        return self._array[:length]


def stored_length(db: Database, name: str) -> int:
    return (int(db.value("SELECT max(number) FROM pages WHERE name = ?", name) or 0) + 1) * PAGE_ROWS
