"""Which turns of resent chats have been stored, by hashes alone.

If it is lost, only a history whose beginning was cut off can be stored a second time.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pyramid.store.sqlite import SqliteDatabase

if TYPE_CHECKING:
    from sqlite3 import Connection

_SCHEMA = """
CREATE TABLE IF NOT EXISTS turns (id TEXT PRIMARY KEY, conversation TEXT NOT NULL, words TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS turns_by_words ON turns (words, conversation);
"""
# "Thanks" has been said thousands of times. A chat that is being continued is among the latest.
_MOST_NAMESAKES = 50


class SeenTurn(NamedTuple):
    id: str
    conversation: str
    words: str


class Turns:
    def __init__(self, folder: Path) -> None:
        self.db = SqliteDatabase(folder / "turns.db", prepare=_create)
        self.db.use_wal()

    def get(self, id: str) -> SeenTurn | None:
        row = self.db.row("SELECT * FROM turns WHERE id = ?", id)
        return SeenTurn(*row) if row else None

    def saying(self, words: str, conversation: str | None) -> list[SeenTurn]:
        """The turns with these words, latest first."""
        sql = "SELECT * FROM turns WHERE words = ?1 AND (?2 IS NULL OR conversation = ?2) ORDER BY rowid DESC LIMIT ?3"
        return [SeenTurn(*row) for row in self.db.rows(sql, words, conversation, _MOST_NAMESAKES)]

    def add(self, turns: Iterable[SeenTurn]) -> None:
        with self.db.transaction():
            self.db.run_many("INSERT OR IGNORE INTO turns VALUES (?, ?, ?)", turns)


def _create(connection: Connection) -> None:
    connection.executescript(_SCHEMA)
