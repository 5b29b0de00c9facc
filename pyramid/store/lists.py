"""Lists that a person pages through. Each reads one page, however large the space is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from pyramid.store.database import IN_LIST, Row, as_list
from pyramid.store.space import Store
from pyramid.text.times import from_micros, micros


class Conversation(NamedTuple):
    name: str
    messages: int
    at: datetime


class Saved(NamedTuple):
    """A version without its text."""

    number: int
    by: str
    at: datetime


def conversations(store: Store, limit: int) -> list[Conversation]:
    """The one with the latest message first, and the files of projects after all that people said."""
    projects = [f"{name}/" for name in store.memory_db.column("SELECT DISTINCT project FROM ingested")]
    files = "".join("instr(conversation, ?) = 1, " for _ in projects)
    sql = f"""SELECT conversation, count(*), max(at_us) FROM messages GROUP BY conversation
        ORDER BY {files}3 DESC, 1 LIMIT ?"""
    rows = store.messages_db.rows(sql, *projects, limit)
    return [Conversation(row[0], row[1], from_micros(row[2])) for row in rows]


def place_in_conversation(store: Store, id: str) -> int:
    sql = """SELECT count(*) FROM messages own JOIN messages other ON other.conversation = own.conversation
        WHERE own.id = ? AND (other.at_us < own.at_us OR (other.at_us = own.at_us AND other.seq < own.seq))"""
    return int(store.messages_db.value(sql, id))


def latest_changes(
    store: Store, actions: Sequence[str] | None, by: str | None, limit: int, offset: int
) -> list[Row]:
    filters = {f"action {IN_LIST}": actions and as_list(actions), "by = ?": by}
    given = {sql: value for sql, value in filters.items() if value}
    sql = f"SELECT * FROM changes WHERE {' AND '.join(given) or 'TRUE'} ORDER BY seq DESC LIMIT ? OFFSET ?"
    return store.memory_db.rows(sql, *given.values(), limit, offset)


def changes_of(store: Store, atoms: Iterable[str]) -> list[Row]:
    return store.memory_db.rows(f"SELECT * FROM changes WHERE atom {IN_LIST} ORDER BY seq", as_list(atoms))


def latest_atoms(store: Store, limit: int, offset: int) -> list[str]:
    """By when each began to hold. What was retracted never did."""
    sql = "SELECT id FROM atoms WHERE status != 'retracted' ORDER BY from_us DESC, seq DESC LIMIT ? OFFSET ?"
    return store.memory_db.column(sql, limit, offset)


def held_at(store: Store, owners: Sequence[str], moment: datetime, most: int) -> list[str]:
    """The personal atoms that held at a time: of each type, the weightiest and the latest."""
    # One pass over the table. Through the index, each of a person's atoms would be a lookup of its own.
    sql = f"""SELECT id, type, strength, from_us FROM atoms WHERE +owner_key {IN_LIST} AND +personal = 1
        AND from_us <= ?2 AND (until_us IS NULL OR until_us > ?2) AND +status != 'retracted'"""
    by_type: dict[str, list[Row]] = {}
    for row in store.memory_db.rows(sql, as_list(owners), micros(moment)):
        by_type.setdefault(row[1], []).append(row)
    return [
        row[0]
        for rows in by_type.values()
        for best in (sorted(rows, key=lambda row: row[2]), sorted(rows, key=lambda row: row[3]))
        for row in best[-most:]
    ]


def saved_versions(store: Store, document: str) -> list[Saved]:
    sql = "SELECT number, by, at_us FROM versions WHERE document = ? ORDER BY number"
    return [Saved(row[0], row[1], from_micros(row[2])) for row in store.memory_db.rows(sql, document)]


def version_text(store: Store, document: str, number: int) -> str | None:
    sql = "SELECT text FROM versions WHERE document = ? AND number = ?"
    text: str | None = store.memory_db.value(sql, document, number)
    return text


def most_named(store: Store, containing: str) -> list[tuple[str, int]]:
    """The keys of names, with how many atoms have ever had each. A project's have their wiki, unless asked for."""
    sql = "SELECT key, count(*) FROM mentions GROUP BY key HAVING instr(key, ?) > 0 ORDER BY 1"
    counts = Counter({row[0]: row[1] for row in store.memory_db.rows(sql, containing)})
    if not containing:
        counts -= Counter(
            store.memory_db.column("SELECT key FROM standings s CROSS JOIN mentions m ON m.atom = s.atom")
        )
    return counts.most_common()
