"""Messages by conversation, and the titles that exports gave them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from pyramid.store.database import IN_LIST, Database, as_list

# Whatever else is stored, such as edits and a project's files, is no conversation of anyone's.
_CHAT = "kind = 'said'"


class Extent(NamedTuple):
    id: str
    messages: int
    started: datetime
    ended: datetime


class Conversations:
    def __init__(self, db: Database) -> None:
        self.db = db

    def latest(self, limit: int | None, offset: int) -> list[Extent]:
        sql = f"""SELECT conversation, count(*) FROM messages WHERE {_CHAT} GROUP BY conversation
            ORDER BY max(at_us) DESC, 1 LIMIT ? OFFSET ?"""
        rows = self.db.rows(sql, -1 if limit is None else limit, offset)
        return [Extent(row[0], row[1], self._edge(row[0], "ASC"), self._edge(row[0], "DESC")) for row in rows]

    def _edge(self, id: str, order: str) -> datetime:
        sql = f"SELECT at FROM messages WHERE conversation = ? AND {_CHAT} ORDER BY at_us {order} LIMIT 1"
        return datetime.fromisoformat(self.db.value(sql, id))

    def exists(self, id: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM messages WHERE conversation = ? LIMIT 1", id))

    def said(self, id: str, role: str, limit: int, from_the_end: bool = False) -> dict[str, str]:
        """Texts by the ids of their messages."""
        order = "DESC" if from_the_end else "ASC"
        sql = f"""SELECT id, text FROM messages WHERE conversation = ? AND role = ? AND {_CHAT}
            ORDER BY at_us {order}, seq {order} LIMIT ?"""
        return {row[0]: row[1] for row in self.db.rows(sql, id, role, limit)}

    def starting_with(self, prefix: str) -> list[str]:
        sql = "SELECT DISTINCT conversation FROM messages WHERE conversation >= ? AND conversation < ?"
        return self.db.column(sql, prefix, f"{prefix}\U0010ffff")

    def saying(self, words: str, limit: int) -> list[str]:
        """Those in which a person wrote these words, in whatever case the database can ignore."""
        sql = f"""SELECT DISTINCT conversation FROM messages
            WHERE role = 'user' AND {_CHAT} AND instr(lower(text), lower(?)) > 0 LIMIT ?"""
        return self.db.column(sql, words, limit)

    def titles(self, ids: Iterable[str] | None = None) -> dict[str, str]:
        where, values = ("", ()) if ids is None else (f"WHERE conversation {IN_LIST}", (as_list(ids),))
        return {
            row[0]: row[1] for row in self.db.rows(f"SELECT conversation, title FROM titles {where}", *values)
        }

    def entitle(self, titles: Mapping[str, str]) -> None:
        with self.db.transaction():
            for id, title in titles.items():
                if self.exists(id):
                    self.db.insert("titles", {"conversation": id, "title": title}, "REPLACE")

    def drop_titles(self, ids: Iterable[str]) -> None:
        self.db.run(f"DELETE FROM titles WHERE conversation {IN_LIST}", as_list(ids))
