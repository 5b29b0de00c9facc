"""The messages that belong to a project. It stands beside L0, so that importing again can add it to old ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pyramid.records import Message, Work
from pyramid.store.database import IN_LIST, Database, Row, as_list
from pyramid.text.owners import owner_of

CALL, RESULT, FAILURE, CORRECTION = "call", "result", "failure", "correction"
# A file or a record, which is part of no conversation with an agent.
SOURCE = "source"


class Entry(NamedTuple):
    message: Message
    work: Work


class WorkLog:
    def __init__(self, db: Database) -> None:
        self.db = db

    def note(self, message: str, conversation: str, work: Work) -> None:
        """The first word on a message stands."""
        if work.project and not self.db.value("SELECT 1 FROM work WHERE message = ?", message):
            self.db.insert("work", {"message": message, "conversation": conversation, **vars(work)})

    def note_sources(self, name: str, project: str) -> None:
        """Of all that `ingest` took under this name."""
        sql = """SELECT id, conversation FROM messages WHERE conversation > ? AND conversation < ?
            AND kind IN ('document', 'code', 'commit') AND id NOT IN (SELECT message FROM work)"""
        with self.db.transaction():
            for id, conversation in self.db.rows(sql, f"{name}/", f"{name}0"):
                self.note(id, conversation, Work(project, part=SOURCE))

    def of(self, messages: Iterable[str]) -> dict[str, Work]:
        rows = self.db.rows(f"SELECT * FROM work WHERE message {IN_LIST}", as_list(messages))
        return {row["message"]: _work(row) for row in rows}

    def every(self) -> Iterator[tuple[str, Work]]:
        return ((row["message"], _work(row)) for row in self.db.rows("SELECT * FROM work ORDER BY seq"))

    def last_seq(self) -> int:
        return self.db.last_number("work")

    def has_every_message(self) -> bool:
        """Whether the space holds nothing but agents' turns."""
        turns = self.db.value(f"SELECT count(*) FROM work WHERE part != '{SOURCE}'")
        return bool(turns == self.db.value("SELECT count(*) FROM messages"))

    def news(self, after: int, last: int) -> dict[str, set[str]]:
        """By conversation, the messages that were noted between two numbers."""
        sql = f"SELECT conversation, message FROM work WHERE seq > ? AND seq <= ? AND part != '{SOURCE}' ORDER BY seq"
        found: dict[str, set[str]] = {}
        for conversation, message in self.db.rows(sql, after, last):
            found.setdefault(conversation, set()).add(message)
        return found

    def projects(self) -> list[str]:
        return self.db.column("SELECT project FROM work GROUP BY 1 ORDER BY max(seq) DESC")

    def by_recency(self, branch: str | None = None) -> list[tuple[str, str]]:
        """Each conversation and its project, the one with the latest message first."""
        sql = f"""SELECT conversation, project FROM (SELECT conversation, project, max(seq) AS last FROM work
            WHERE part != '{SOURCE}' AND branch = coalesce(?, branch) GROUP BY 1, 2) seen
            ORDER BY (SELECT max(at_us) FROM messages WHERE conversation = seen.conversation) DESC, last DESC"""
        return [(row[0], row[1]) for row in self.db.rows(sql, branch)]

    def latest(self, limit: int, owner: str | None = None, branch: str | None = None) -> list[str]:
        return [id for id, project in self.by_recency(branch) if owner in (None, owner_of(project))][:limit]

    def has_calls_after(self, message_seq: int) -> bool:
        sql = f"SELECT 1 FROM messages m JOIN work w ON w.message = m.id WHERE m.seq > ? AND part = '{CALL}' LIMIT 1"
        return bool(self.last_seq() and self.db.value(sql, message_seq))

    def messages_in(self, conversation: str) -> list[str]:
        return self.db.column("SELECT message FROM work WHERE conversation = ?", conversation)

    def drop_branches(self, goes: Callable[[str], bool]) -> None:
        for branch in filter(goes, self.db.column("SELECT DISTINCT branch FROM work")):
            self.db.run("UPDATE work SET branch = '' WHERE branch = ?", branch)


def _work(row: Row) -> Work:
    return Work(row["project"], row["branch"], row["part"], row["call"])
