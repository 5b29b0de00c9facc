"""The audit log: which token asked for what, in which space. It holds ids and names of routes, never words."""

from __future__ import annotations

from datetime import datetime

from pyramid.home.rights import Access
from pyramid.store.database import Database
from pyramid.text.times import from_micros, micros


class Accesses:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, access: Access) -> None:
        row = {**vars(access), "ids": " ".join(access.ids), "at_us": micros(access.at)}
        row["needed"], row["space_name"] = row.pop("right"), row.pop("space")
        del row["at"]
        self.db.insert_unhurried("accesses", row)

    def latest(
        self, token: str | None, space: str | None, since: datetime | None, limit: int | None, offset: int
    ) -> list[Access]:
        filters = {"token = ?": token, "space_name = ?": space, "at_us >= ?": since and micros(since)}
        given = {sql: value for sql, value in filters.items() if value is not None}
        sql = f"""SELECT at_us, token, action, space_name, needed, allowed, ids FROM accesses
            WHERE {" AND ".join(given) or "TRUE"} ORDER BY at_us DESC, id DESC LIMIT ? OFFSET ?"""
        return [
            Access(
                from_micros(at).astimezone(), token, action, space, right, bool(allowed), tuple(ids.split())
            )
            for at, token, action, space, right, allowed, ids in self.db.rows(
                sql, *given.values(), -1 if limit is None else limit, offset
            )
        ]

    def strike(self, space: str) -> None:
        """The entries stay, without the name of their space."""
        self.db.run("UPDATE accesses SET space_name = '(erased)', ids = '' WHERE space_name = ?", space)

    def drop_before(self, moment: datetime) -> int:
        return len(self.db.rows("DELETE FROM accesses WHERE at_us < ? RETURNING 1", micros(moment)))
