"""Every stored row of a space, out and back in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from pyramid.errors import PyramidError
from pyramid.store.migrations import KINDS_OF_OLD_ATOMS
from pyramid.store.space import Store

# In the order they are written: a row comes after the atom or document that it belongs to.
TABLES = (
    "erased_atoms",
    "shares",
    "atoms",
    "sources",
    "changes",
    "atom_keys",
    "mentions",
    "rulings",
    "conflicts",
    "documents",
    "versions",
    "lines",
    "named",
    "syntheses",
    "held_back",
    "llm_jobs",
    "standings",
    "links",
    "ingested",
    "readings",
    "unjudged",
    "updates",
    "dropped",
    "compositions",
)
_OF_DOCUMENTS = ("documents", "versions", "lines")
# The columns that an export of an earlier format lacks.
_LATER_COLUMNS = {
    "atoms": ("kind", "facet", "ending"),
    "sources": ("needs",),
    "held_back": ("claim",),
    "llm_jobs": ("rank", "lease_us", "erasure", "shown"),
}
_PAGE = 1_000


def every_row(store: Store) -> Iterator[tuple[str, dict[str, Any]]]:
    for table in TABLES:
        last = 0
        sql = f"SELECT rowid AS place, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {_PAGE}"
        while rows := store.memory_db.rows(sql, last):
            last = rows[-1]["place"]
            for row in map(dict, rows):
                yield table, {name: value for name, value in row.items() if name not in ("place", "seq")}


def wipe(store: Store) -> None:
    """Empty the space, but for what erasure must go on knowing. The caller holds both transactions."""
    for table in (*TABLES[2:], "jobs", "matters", "gists"):
        store.memory_db.run(f"DELETE FROM {table}")
    store.memory_db.run("DELETE FROM meta WHERE key != 'copies' AND key NOT LIKE 'index: %'")
    for table in ("additions", "titles"):
        store.messages_db.run(f"DELETE FROM {table}")
    for table in ("messages", "erasures", "work"):
        store.messages_db.run(f"DELETE FROM {table}")
        store.messages_db.set_last_number(table, 0)


class RowLoader:
    """Into a space with no atoms or documents, every row. Into any other, the atoms that it lacks."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.whole = not (store.atoms.counts() or store.documents.every())
        self._added: set[str] = set()
        self._columns = {t: set(store.memory_db.columns(t)) for t in TABLES}

    def load(self, table: str, row: Mapping[str, Any]) -> None:
        row = {**dict.fromkeys(_LATER_COLUMNS.get(table, ())), **row}
        if row.keys() != self._columns[table] - {"seq"} or not all(
            isinstance(v, str | int | float | None) for v in row.values()
        ):
            raise PyramidError(f'a record of "{table}" does not have the fields that an export writes')
        if not self.whole and table not in (*TABLES[:2], "ingested", "readings"):
            if table == "atoms" and self._store.atoms.is_free(row["id"]):
                self._added.add(row["id"])
                row |= {"scenario": None, "typed_in": None}
                # A paragraph comes without the file that it stood in.
                row |= {"kind": "statement", "prose": 0} if row["origin"] == "typed" else {}
            elif table in _OF_DOCUMENTS or not self._belongs_to_added(row):
                return
            row |= {"document": None} if table == "changes" else {}
        self._store.memory_db.insert(table, row, "INSERT OR IGNORE")

    def _belongs_to_added(self, row: Mapping[str, Any]) -> bool:
        return row.get("atom") in self._added or {row.get("older"), row.get("newer")} <= self._added

    def upgrade(self) -> None:
        """Fill in what an export of an earlier format lacks."""
        self._store.memory_db.run(KINDS_OF_OLD_ATOMS)

    def erased_but_present(self) -> list[str]:
        return self._store.memory_db.column("SELECT id FROM atoms WHERE id IN (SELECT id FROM erased_atoms)")
