"""Copying a database row for row from one store to the other: numbers, seals, cursors and queues included."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from itertools import islice

from pyramid.store.database import Database
from pyramid.store.sqlite import SqliteDatabase
from pyramid.text.limits import KEY_BYTES

_PAGE = 1_000
# Each store numbers these rows its own way.
_UNNUMBERED = {"jobs": "id", "accesses": "id"}


def tables_of(db: SqliteDatabase, name: str) -> list[str]:
    tables = db.column("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")
    unused = ("meta",) if name == "messages" else ()
    return [each for each in tables if not each.startswith(("_", "sqlite_")) and each not in unused]


def copy(source: Database, target: Database, tables: list[str]) -> None:
    """The caller holds a transaction on each."""
    for table in tables:
        columns = _columns(source, table)
        if "seq" in columns:
            highest = int(source.value(f"SELECT max(seq) FROM {table}") or 0)
            target.set_last_number(table, max(source.last_number(table), highest))
        sql = f"INSERT INTO {table} ({_listed(columns)}) VALUES ({', '.join('?' * len(columns))})"
        rows = _rows(source, table)
        while page := list(islice(rows, _PAGE)):
            target.run_many(sql, page)


def fingerprint(db: Database, tables: list[str]) -> str | None:
    """Equal for two stores that hold the same rows, in any order. None if there are none."""
    total = count = 0
    for table in tables:
        for row in _rows(db, table):
            total += int.from_bytes(hashlib.sha256(repr((table, row)).encode()).digest())
            count += 1
    return f"{count} {total:x}" if count else None


def too_long_for_postgres(db: SqliteDatabase) -> str | None:
    """The id of a message whose names would not fit an index there."""
    sql = "SELECT id FROM messages WHERE length(CAST(conversation || coalesce(external_id, '') AS BLOB)) > ?"
    id: str | None = db.value(sql, KEY_BYTES)
    return id


def refuse_messages(db: SqliteDatabase, why: str) -> None:
    """A process that still has the old file open must not go on writing to it."""
    db.run(
        f"""CREATE TRIGGER IF NOT EXISTS closed BEFORE INSERT ON messages
        BEGIN SELECT RAISE(ABORT, '{why}'); END"""
    )


def _columns(db: Database, table: str) -> list[str]:
    return sorted(each for each in db.columns(table) if each != _UNNUMBERED.get(table))


def _listed(columns: list[str]) -> str:
    return ", ".join(f'"{each}"' for each in columns)


def _rows(db: Database, table: str) -> Iterator[tuple[object, ...]]:
    columns, last = _columns(db, table), 0
    order = "seq" if "seq" in columns else "rowid"
    # The index is made anew, and on PostgreSQL its cursors share this table.
    wanted = "key NOT LIKE 'index: %'" if table == "meta" else "TRUE"
    sql = f"SELECT {order} AS place, {_listed(columns)} FROM {table} WHERE {order} > ? AND {wanted}"
    while rows := db.rows(f"{sql} ORDER BY {order} LIMIT {_PAGE}", last):
        last = rows[-1][0]
        yield from (tuple(row)[1:] for row in rows)
