"""Which turns of resent chats have been stored, by hashes alone.

If it is lost, only a history whose beginning was cut off can be stored a second time.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from pyramid.store.database import Database

# "Thanks" has been said thousands of times. A chat that is being continued is among the latest.
_MOST_NAMESAKES = 50


class SeenTurn(NamedTuple):
    id: str
    conversation: str
    words: str


class Turns:
    def __init__(self, db: Database) -> None:
        self.db = db

    def get(self, id: str) -> SeenTurn | None:
        row = self.db.row("SELECT * FROM turns WHERE id = ?", id)
        return SeenTurn(*row) if row else None

    def saying(self, words: str, conversation: str | None) -> list[SeenTurn]:
        """The turns with these words, latest first."""
        sql = """SELECT * FROM turns WHERE words = ?1 AND conversation = coalesce(?2, conversation)
            ORDER BY rowid DESC LIMIT ?3"""
        return [SeenTurn(*row) for row in self.db.rows(sql, words, conversation, _MOST_NAMESAKES)]

    def latest(self, conversation: str, count: int) -> list[SeenTurn]:
        """Oldest first."""
        sql = "SELECT * FROM turns WHERE conversation = ? ORDER BY rowid DESC LIMIT ?"
        return [SeenTurn(*row) for row in reversed(self.db.rows(sql, conversation, count))]

    def add(self, turns: Iterable[SeenTurn]) -> None:
        with self.db.transaction():
            self.db.run_many("INSERT OR IGNORE INTO turns VALUES (?, ?, ?)", turns)
