"""The search index on PostgreSQL: a full-text index of stems, and pgvector.

Words are stemmed as they are for SQLite, and ranked by the same code, so both stores give the same hits.
"""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import islice

import numpy as np

from pyramid.errors import LockBusyError
from pyramid.store.database import IN_LIST, as_list
from pyramid.store.entries import sizes
from pyramid.store.index import LAYER, LAYOUT, Index
from pyramid.store.postgres.database import PostgresDatabase
from pyramid.store.postgres.dialect import array
from pyramid.store.postings import Mask, Scores, Seqs
from pyramid.store.reader import Reader, View
from pyramid.store.stems import stems_of
from pyramid.store.vectors import Closeness, Vector

_HERE = f"space = ? AND layer = '{LAYER}'"
# A word's weight has all but stopped growing by this many mentions in one text.
_COUNTED = 6
# A tsvector holds a megabyte.
_MOST_LEXEMES = 40_000
# Up to this many vectors, comparing all is about as quick as a graph search, and exact. A space gets an HNSW
# index of its own when it passes this: one graph for all spaces would be searched mostly in the wrong ones.
EXACT_VECTORS = 10_000
_MOST_SEARCHED = 1_000
_MOST_DIMENSIONS = 4_000


def _lexemes(space: int, stem: str, mentions: int) -> list[str]:
    """One for each mention. Each is a hash with its space, so a search reads no other space's entries."""
    code = hashlib.blake2b(f"{space} {stem}".encode(), digest_size=8).hexdigest()
    return [f"{code}{number}" for number in range(min(mentions, _COUNTED))]


def _literal(vector: Vector) -> str:
    return f"[{','.join(f'{value:.4g}' for value in vector.tolist())}]"


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=12).digest()


class _PostgresCloseness(Closeness):
    def __init__(self, db: PostgresDatabase, texts: int, vector: Vector) -> None:
        self._db, self._texts, self._size, self._vector = db, texts, len(vector), _literal(vector)

    def of(self, slots: Seqs) -> Scores:
        sql = f"SELECT seq, 1 - (embedding <=> ?::halfvec) FROM pyramid_data.vectors WHERE {_HERE} AND seq {IN_LIST}"
        found = {
            row[0]: row[1]
            for row in self._db.rows(sql, self._vector, self._db.space, as_list(slots.tolist()))
        }
        return np.nan_to_num(np.array([found.get(slot, 0) for slot in slots.tolist()], np.float32))

    def nearest(self, count: int, among: Mask | None) -> Seqs:
        only = [] if among is None else [as_list(np.flatnonzero(among).tolist())]
        allowed = self._texts if among is None else int(among.sum())
        found = self._by_graph(count, only) if allowed > EXACT_VECTORS else []
        slots = np.array(found if len(found) >= count else self._exact(count, only), np.int64)
        return slots[slots <= self._texts]

    def _exact(self, count: int, only: list[str]) -> list[int]:
        sql = f"""SELECT seq FROM pyramid_data.vectors WHERE {_HERE}
            {f"AND seq {IN_LIST}" * len(only)} ORDER BY embedding <=> ?::halfvec, seq DESC LIMIT ?"""
        return self._db.column(sql, self._db.space, *only, self._vector, count)

    def _by_graph(self, count: int, only: list[str]) -> list[int]:
        """From pgvector 0.8, the scan goes on until enough rows have passed the filter, or 20,000 were seen."""
        settings = """SELECT set_config('hnsw.ef_search', ?, true), CASE WHEN extversion NOT LIKE '0.7.%'
            THEN set_config('hnsw.iterative_scan', 'strict_order', true) END
            FROM pg_extension WHERE extname = 'vector'"""
        # The planner needs the index's own words, and would take the primary key for a bare `seq`.
        sql = f"""SELECT seq FROM pyramid_data.vectors WHERE space = {self._db.space} AND layer = '{LAYER}'
            {f"AND seq * 1 {IN_LIST}" * len(only)}
            ORDER BY embedding::halfvec({self._size}) <=> ?::halfvec({self._size}) LIMIT {count}"""
        with self._db.snapshot():
            self._db.run(settings, str(min(3 * count, _MOST_SEARCHED)))
            return self._db.column(sql, *only, self._vector)


class _PostgresReader(Reader):
    _db: PostgresDatabase

    def occurrences(self, stem: str) -> Seqs:
        sql = """SELECT string_agg(seq::text, ',') FROM unnest(?::text[]) lexeme
            JOIN pyramid_data.texts ON stems @@ lexeme::tsquery"""
        listed = self._db.value(sql, array(_lexemes(self._db.space, stem, _COUNTED)))
        return np.sort(np.fromstring(listed or "", np.int64, sep=","))

    def closeness(self, view: View, vector: Vector) -> Closeness:
        return _PostgresCloseness(self._db, view.sizes["texts"], vector)


class PostgresIndex(Index):
    db: PostgresDatabase

    def __init__(self, db: PostgresDatabase, is_owners: bool) -> None:
        """The owner's space is the one that tends to grow, so it has its HNSW index from the start."""
        super().__init__(db, _PostgresReader(db))
        self._graph_above = 0 if is_owners else EXACT_VECTORS
        self._has_graph = False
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
            self._begin_afresh()

    def differing(self, texts: Mapping[int, str]) -> set[int]:
        sql = f"SELECT seq, hash FROM pyramid_data.texts WHERE {_HERE} AND seq {IN_LIST}"
        rows = self.db.rows(sql, self.db.space, as_list(texts))
        return texts.keys() - {row[0] for row in rows if row[1] == _hash(texts[row[0]])}

    def slots(self) -> set[int]:
        return set(self.db.column(f"SELECT seq FROM pyramid_data.texts WHERE {_HERE}", self.db.space))

    def scrub(self) -> bool:
        return True

    def _add_texts(self, texts: Mapping[int, str]) -> None:
        space, rows = self.db.space, []
        for (slot, text), stems in zip(texts.items(), stems_of(list(texts.values())), strict=True):
            lexemes = (each for stem, n in Counter(stems).items() for each in _lexemes(space, stem, n))
            rows.append((space, LAYER, slot, _hash(text), " ".join(islice(lexemes, _MOST_LEXEMES))))
        self.db.run_many("INSERT INTO pyramid_data.texts VALUES (?, ?, ?, 0, ?, ?::tsvector)", rows)

    def _remove_texts(self, slots: Collection[int]) -> None:
        for table in ("texts", "vectors"):
            sql = f"DELETE FROM pyramid_data.{table} WHERE {_HERE} AND seq {IN_LIST}"
            self.db.run(sql, self.db.space, as_list(slots))

    def _restart_vectors(self) -> None:
        self._drop_graphs()
        self.db.run("DELETE FROM pyramid_data.vectors WHERE space = ?", self.db.space)

    def _write_vectors(self, given: Mapping[int, Vector]) -> None:
        rows = ((self.db.space, LAYER, slot, _literal(vector)) for slot, vector in given.items())
        self.db.run_many("INSERT INTO pyramid_data.vectors VALUES (?, ?, ?, ?::halfvec)", rows)

    def settle(self) -> None:
        size = self.db.setting("dimensions")
        if (
            not self._has_graph
            and 0 < size <= _MOST_DIMENSIONS
            and sizes(self.db)["texts"] > self._graph_above
        ):
            # Two builds on one table deadlock, and an unfinished one looks broken. The next write tries again.
            with suppress(LockBusyError), self.db.home_lock("graph").held(0):
                self._build_graph(f"vectors_{self.db.space}_{LAYER}", size)
                self._has_graph = True

    def _build_graph(self, name: str, size: int) -> None:
        sql = "SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass(?)"
        if not self.db.value(sql, f"pyramid_data.{name}"):
            # Concurrently, so that other spaces go on writing. A build that was cut off leaves an invalid one.
            with self.db.session() as session:
                session.run(f"DROP INDEX CONCURRENTLY IF EXISTS pyramid_data.{name}")
                session.run(
                    f"""CREATE INDEX CONCURRENTLY {name} ON pyramid_data.vectors
                    USING hnsw ((embedding::{session.vectors}.halfvec({size})) {session.vectors}.halfvec_cosine_ops)
                    WHERE space = {self.db.space} AND layer = '{LAYER}'"""
                )

    def _drop_graphs(self) -> None:
        """Earlier layouts had one for messages and one for atoms."""
        self._has_graph = False
        for layer in (LAYER, "message", "atom"):
            self.db.run(f"DROP INDEX IF EXISTS pyramid_data.vectors_{self.db.space}_{layer}")
