"""Each atom's vector for what its talk was about, by which it is filed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pyramid.store.database import IN_LIST, Database, as_list
from pyramid.store.rows import SHARED


class Filed(NamedTuple):
    atom: str
    scenario: str
    # None if it has none by this model.
    vector: bytes | None


class Gists:
    def __init__(self, db: Database) -> None:
        self.db = db

    def latest(self, owners: Sequence[str] | None, model: str, limit: int) -> list[Filed]:
        """A person's own filed atoms or, with no `owners`, those of everyone's shared plans. Oldest first."""
        whose = f"+owner_key {IN_LIST} AND coalesce(facet, '') != '{SHARED}'" if owners else "facet = ?"
        sql = f"""SELECT a.id, a.scenario, g.vector FROM atoms a LEFT JOIN gists g ON g.atom = a.id AND g.model = ?
            WHERE {whose} AND +scenario IS NOT NULL AND +status != 'retracted'
            ORDER BY a.seq DESC LIMIT ?"""
        rows = self.db.rows(sql, model, as_list(owners) if owners else SHARED, limit)
        return [Filed(row[0], row[1], row[2] and bytes(row[2])) for row in reversed(rows)]

    def put(self, model: str, vectors: Mapping[str, bytes]) -> None:
        for atom, vector in vectors.items():
            self.db.insert("gists", {"atom": atom, "model": model, "vector": vector}, "REPLACE")

    def clear(self) -> None:
        self.db.run("DELETE FROM gists")
