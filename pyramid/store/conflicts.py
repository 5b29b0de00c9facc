"""Pairs of atoms that may not both hold."""

from __future__ import annotations

from collections.abc import Iterable

from pyramid.store.database import IN_LIST, Database, as_list
from pyramid.store.rows import StoredConflict
from pyramid.text.names import make_id
from pyramid.text.times import micros, now

DISPUTED = "in conflict"
_COLUMNS = "c.id, c.older, c.newer, c.reason, c.resolution, c.note"
_OPEN = """FROM conflicts c JOIN atoms o ON o.id = c.older JOIN atoms n ON n.id = c.newer
    WHERE c.resolution IS NULL AND o.status = 'current' AND n.status = 'current'"""


class Conflicts:
    def __init__(self, db: Database) -> None:
        self.db = db

    def open(self, older: str, newer: str, reason: str) -> None:
        """A pair is raised once: a person's resolution stands."""
        row = {"id": _id(older, newer), "older": older, "newer": newer, "reason": reason}
        self.db.insert("conflicts", {**row, "at_us": micros(now())}, "INSERT OR IGNORE")

    def withdraw(self, ids: Iterable[str]) -> None:
        self.db.run(f"DELETE FROM conflicts WHERE id {IN_LIST}", as_list(ids))

    def involving(self, atoms: Iterable[str]) -> list[StoredConflict]:
        sql = f"SELECT {_COLUMNS} FROM conflicts c WHERE older {IN_LIST} OR newer {IN_LIST}"
        return [StoredConflict(*row) for row in self.db.rows(sql, *[as_list(atoms)] * 2)]

    def remarks(self, atoms: Iterable[str]) -> dict[str, str]:
        """What a line should say beside each side of a conflict: that it is open, or a person's note on it."""
        atoms = list(atoms)
        noted = [each for each in self.involving(atoms) if each.resolution == "annotate"]
        found = {side: f"note: {each.note}" for each in noted for side in (each.older, each.newer)}
        return found | {
            side: DISPUTED for each in self.unresolved(atoms) for side in (each.older, each.newer)
        }

    def one(self, id: str) -> StoredConflict | None:
        row = self.db.row(f"SELECT {_COLUMNS} FROM conflicts c WHERE id = ?", id)
        return StoredConflict(*row) if row else None

    def every(self) -> list[StoredConflict]:
        return [
            StoredConflict(*row) for row in self.db.rows(f"SELECT {_COLUMNS} FROM conflicts c ORDER BY rowid")
        ]

    def ever_disputed(self, seqs: Iterable[int]) -> list[str]:
        """The ids of those atoms that are in some conflict, open or not."""
        sql = f"""SELECT id FROM atoms a WHERE EXISTS (SELECT 1 FROM conflicts) AND seq {IN_LIST} AND (EXISTS
            (SELECT 1 FROM conflicts WHERE older = a.id) OR EXISTS (SELECT 1 FROM conflicts WHERE newer = a.id))"""
        return self.db.column(sql, as_list(seqs))

    def unresolved(self, among: Iterable[str] | None = None) -> list[StoredConflict]:
        if among is None:
            rows = self.db.rows(f"SELECT {_COLUMNS} {_OPEN} ORDER BY c.rowid")
        else:
            sql = f"SELECT {_COLUMNS} {_OPEN} AND (c.older {IN_LIST} OR c.newer {IN_LIST}) ORDER BY c.rowid"
            rows = self.db.rows(sql, *[as_list(among)] * 2)
        return [StoredConflict(*row) for row in rows]

    def resolve(self, id: str, resolution: str | None, note: str | None) -> None:
        self.db.run("UPDATE conflicts SET resolution = ?, note = ? WHERE id = ?", resolution, note, id)


def _id(first: str, second: str) -> str:
    return make_id("c", *sorted((first, second)))
