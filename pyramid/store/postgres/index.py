"""The search index on PostgreSQL: a full-text index of stems, and pgvector.

Words are stemmed as they are for SQLite, and ranked by the same code, so both stores give the same hits.
"""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from pyramid.errors import LockBusyError
from pyramid.store import entries
from pyramid.store.database import IN_LIST, as_list
from pyramid.store.index import INDEXED_LAYERS, LAYOUT, Index
from pyramid.store.postgres.database import PostgresDatabase
from pyramid.store.postgres.dialect import array
from pyramid.store.reader import Layer, Reader, Seqs, Shortlist
from pyramid.store.vectors import Vector
from pyramid.text.names import make_id

# A word's weight has all but stopped growing by this many mentions in one text.
_COUNTED = 6
# A tsvector holds a megabyte.
_PART_LEXEMES = 20_000
# Up to this many vectors, comparing all is about as quick as a graph search, and exact. A space gets an HNSW
# index of its own when it passes this: one graph for all spaces would be searched mostly in the wrong ones.
EXACT_VECTORS = 10_000
_MOST_SEARCHED = 1_000
_MOST_DIMENSIONS = 4_000


def _lexemes(space: int, layer: str, stem: str, mentions: int) -> list[str]:
    """One for each mention. Each is a hash with its space, so a search reads no other space's entries."""
    code = hashlib.blake2b(f"{space} {layer} {stem}".encode(), digest_size=8).hexdigest()
    return [f"{code}{number}" for number in range(min(mentions, _COUNTED))]


def _literal(vector: Vector) -> str:
    return f"[{','.join(f'{value:.4g}' for value in vector.tolist())}]"


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=12).digest()


@dataclass(frozen=True)
class PostgresLayer(Layer):
    _db: PostgresDatabase

    def occurrences(self, stem: str) -> Seqs:
        sql = """SELECT string_agg(seq::text, ',') FROM unnest(?::text[]) lexeme
            JOIN pyramid_data.texts ON stems @@ lexeme::tsquery"""
        listed = self._db.value(sql, array(_lexemes(self._db.space, self.name, stem, _COUNTED)))
        return np.sort(np.fromstring(listed or "", np.int64, sep=","))

    def cosines(self, vector: Vector, seqs: Iterable[int]) -> dict[int, float]:
        sql = f"""SELECT seq, 1 - (embedding <=> ?::halfvec) FROM pyramid_data.vectors
            WHERE space = ? AND layer = ? AND seq {IN_LIST}"""
        rows = self._db.rows(sql, _literal(vector), self._db.space, self.name, as_list(seqs))
        return {row[0]: row[1] if np.isfinite(row[1]) else 0.0 for row in rows}

    def nearest_to(self, vector: Vector) -> Shortlist:
        return partial(self._nearest, vector)

    def _nearest(self, vector: Vector, count: int, among: NDArray[np.bool_] | None) -> Seqs:
        allowed = self.count if among is None else int(among.sum())
        found = self._by_graph(vector, count, among) if allowed > EXACT_VECTORS else []
        return np.array(found if len(found) >= count else self._exact(vector, count, among), np.int64)

    def _exact(self, vector: Vector, count: int, among: NDArray[np.bool_] | None) -> list[int]:
        only = [] if among is None else [as_list(np.flatnonzero(among).tolist())]
        sql = f"""SELECT seq FROM pyramid_data.vectors WHERE space = ? AND layer = ?
            {f"AND seq {IN_LIST}" * len(only)} ORDER BY embedding <=> ?::halfvec, seq DESC LIMIT ?"""
        return self._db.column(sql, self._db.space, self.name, *only, _literal(vector), count)

    def _by_graph(self, vector: Vector, count: int, among: NDArray[np.bool_] | None) -> list[int]:
        """From pgvector 0.8, the scan goes on until enough rows have passed the filter, or 20,000 were seen."""
        size, only = len(vector), [] if among is None else [as_list(np.flatnonzero(among).tolist())]
        settings = """SELECT set_config('hnsw.ef_search', ?, true), CASE WHEN extversion NOT LIKE '0.7.%'
            THEN set_config('hnsw.iterative_scan', 'strict_order', true) END
            FROM pg_extension WHERE extname = 'vector'"""
        # The planner needs the index's own words, and would take the primary key for a bare `seq`.
        sql = f"""SELECT seq FROM pyramid_data.vectors WHERE space = {self._db.space} AND layer = '{self.name}'
            {f"AND seq * 1 {IN_LIST}" * len(only)}
            ORDER BY embedding::halfvec({size}) <=> ?::halfvec({size}) LIMIT {count}"""
        with self._db.snapshot():
            self._db.run(settings, str(min(3 * count, _MOST_SEARCHED)))
            return self._db.column(sql, *only, _literal(vector))


class _PostgresReader(Reader):
    _db: PostgresDatabase

    def _layer(self, name: str, with_vectors: bool) -> Layer:
        plain = super()._layer(name, False)
        return PostgresLayer(
            name, plain.entries, with_vectors, None, plain.count, plain.mean_length, self._db
        )


class PostgresIndex(Index):
    db: PostgresDatabase

    def __init__(self, db: PostgresDatabase, is_owners: bool) -> None:
        """The owner's space is the one that tends to grow, so it has its HNSW indexes from the start."""
        super().__init__(db, _PostgresReader(db))
        self._graphs_above = 0 if is_owners else EXACT_VECTORS
        self._graphs: set[str] = set()
        if db.setting("layout") != LAYOUT:
            with db.transaction():
                if db.setting("layout") != LAYOUT:
                    self.clear()

    def clear(self) -> None:
        db = self.db
        with db.transaction():
            self._drop_graphs()
            for table in ("texts", "vectors", "unembedded", "pages", "last_turns", "speakers"):
                db.run(f"DELETE FROM pyramid_data.{table} WHERE space = ?", db.space)
            db.run("DELETE FROM meta WHERE key LIKE 'index: %'")
            db.set("layout", LAYOUT)
            db.set("build", make_id("i"))

    def differing(self, layer: str, texts: Mapping[int, str]) -> set[int]:
        sql = f"SELECT seq, hash FROM pyramid_data.texts WHERE space = ? AND layer = ? AND seq {IN_LIST}"
        stored = {row[0]: row[1] for row in self.db.rows(sql, self.db.space, layer, as_list(texts))}
        return {seq for seq, text in texts.items() if stored.get(seq) != _hash(text)}

    def seqs(self, layer: str) -> set[int]:
        sql = "SELECT seq FROM pyramid_data.texts WHERE space = ? AND layer = ?"
        return set(self.db.column(sql, self.db.space, layer))

    def scrub(self) -> bool:
        return True

    def _add_texts(self, layer: str, texts: Mapping[int, str]) -> None:
        space, rows = self.db.space, []
        for (seq, text), stems in zip(texts.items(), self.stems(list(texts.values())), strict=True):
            lexemes = (each for stem, n in Counter(stems).items() for each in _lexemes(space, layer, stem, n))
            parts = list(iter(lambda: " ".join(islice(lexemes, _PART_LEXEMES)), ""))  # noqa: B023 (used at once)
            rows += [(space, layer, seq, n, _hash(text), part) for n, part in enumerate(parts or [""])]
        self.db.run_many("INSERT INTO pyramid_data.texts VALUES (?, ?, ?, ?, ?, ?::tsvector)", rows)

    def _remove_texts(self, layer: str, seqs: Collection[int]) -> None:
        for table in ("texts", "vectors", "unembedded") if seqs else ():
            sql = f"DELETE FROM pyramid_data.{table} WHERE space = ? AND layer = ? AND seq {IN_LIST}"
            self.db.run(sql, self.db.space, layer, as_list(seqs))

    def _restart_vectors(self, dimensions: int) -> None:
        self._drop_graphs()
        self.db.run("DELETE FROM pyramid_data.vectors WHERE space = ?", self.db.space)

    def _write_vectors(self, layer: str, given: Mapping[int, Vector]) -> None:
        rows = ((self.db.space, layer, seq, _literal(vector)) for seq, vector in given.items())
        self.db.run_many("INSERT INTO pyramid_data.vectors VALUES (?, ?, ?, ?::halfvec)", rows)

    def settle(self) -> None:
        size = self.db.setting("dimensions")
        for layer in INDEXED_LAYERS if 0 < size <= _MOST_DIMENSIONS else ():
            name = f"vectors_{self.db.space}_{layer}"
            if name in self._graphs or entries.count(self.db, layer) <= self._graphs_above:
                continue
            # Two builds on one table deadlock, and an unfinished one looks broken. The next write tries again.
            with suppress(LockBusyError), self.db.home_lock("graph").held(0):
                self._build_graph(name, layer, size)
                self._graphs.add(name)

    def _build_graph(self, name: str, layer: str, size: int) -> None:
        sql = "SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass(?)"
        if not self.db.value(sql, f"pyramid_data.{name}"):
            # Concurrently, so that other spaces go on writing. A build that was cut off leaves an invalid one.
            with self.db.session() as session:
                session.run(f"DROP INDEX CONCURRENTLY IF EXISTS pyramid_data.{name}")
                session.run(
                    f"""CREATE INDEX CONCURRENTLY {name} ON pyramid_data.vectors
                    USING hnsw ((embedding::{session.vectors}.halfvec({size})) {session.vectors}.halfvec_cosine_ops)
                    WHERE space = {self.db.space} AND layer = '{layer}'"""
                )

    def _drop_graphs(self) -> None:
        self._graphs = set()
        for layer in INDEXED_LAYERS:
            self.db.run(f"DROP INDEX IF EXISTS pyramid_data.vectors_{self.db.space}_{layer}")
