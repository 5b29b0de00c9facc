"""Which reader has read each message that a person said."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pyramid.store.database import IN_LIST, Database, as_list


@dataclass(frozen=True)
class StoredReading:
    message: str
    reader: str
    # The language whose trained reader has yet to read it, if that was not at hand.
    awaits: str | None = None
    # The message that began a role-play or the like which goes on after this one, and how many it has lasted.
    frame: str | None = None
    framed: int = 0


class Readings:
    def __init__(self, db: Database) -> None:
        self.db = db

    def put(self, reading: StoredReading) -> None:
        self.db.insert("readings", dict(vars(reading)), "REPLACE")

    def get(self, messages: Iterable[str]) -> dict[str, StoredReading]:
        sql = f"SELECT message, reader, awaits, frame, framed FROM readings WHERE message {IN_LIST}"
        return {row[0]: StoredReading(*row) for row in self.db.rows(sql, as_list(messages))}

    def remove(self, messages: Iterable[str]) -> None:
        self.db.run(f"DELETE FROM readings WHERE message {IN_LIST}", as_list(messages))

    def note_dropped(self, message: str, atom: str) -> None:
        self.db.insert("dropped", {"message": message, "atom": atom}, "INSERT OR IGNORE")

    def dropped(self, messages: Iterable[str]) -> set[str]:
        """The atoms that rested on these messages before they were read again."""
        return set(self.db.column(f"SELECT atom FROM dropped WHERE message {IN_LIST}", as_list(messages)))

    def count(self) -> int:
        return int(self.db.value("SELECT count(*) FROM readings"))

    def awaiting(self, language: str) -> list[str]:
        return self.db.column("SELECT message FROM readings WHERE awaits = ? ORDER BY rowid", language)

    def count_awaiting(self, language: str) -> int:
        return int(self.db.value("SELECT count(*) FROM readings WHERE awaits = ?", language))
