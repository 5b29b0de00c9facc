"""What a space has copied into others, so that erasing an original can reach its copies."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import astuple, dataclass

from pyramid.store.database import IN_LIST, Database, as_list


@dataclass(frozen=True)
class Tie:
    # A message, atom or document here; and the folder of another space, with a message there.
    original: str
    target: str
    copy: str


class Shares:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, ties: Iterable[Tie]) -> None:
        self.db.run_many(
            "INSERT OR IGNORE INTO shares (original, target, copy) VALUES (?, ?, ?)", map(astuple, ties)
        )

    def of(self, originals: Iterable[str]) -> list[Tie]:
        sql = f"SELECT original, target, copy FROM shares WHERE original {IN_LIST}"
        return [Tie(*row) for row in self.db.rows(sql, as_list(originals))]

    def every(self) -> list[Tie]:
        return [Tie(*row) for row in self.db.rows("SELECT original, target, copy FROM shares")]
