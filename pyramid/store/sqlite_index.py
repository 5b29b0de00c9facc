"""The search index in a SQLite file: FTS5, and a table of vectors."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pyramid.store import entries, pages, stems, vectors
from pyramid.store.database import IN_LIST, Database, as_list
from pyramid.store.index import LAYOUT, QUEUE_SCHEMA, Index
from pyramid.store.postings import Postings, Seqs, Term, postings_from
from pyramid.store.reader import Reader, View
from pyramid.store.sqlite import SqliteDatabase

# Up to so many texts, a process holds every vector, which takes 12 MB, and compares them all.
HELD_VECTORS = 8_192
# Postings are kept from query to query: at most so many, of 8 bytes each, and while so few texts are new.
_HELD_POSTINGS = 6_000_000
_FOLLOWED_TEXTS = 500
_POSTINGS_OVERHEAD = 100


class _SqliteReader(Reader):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._postings: dict[Term, Postings] = {}
        self._held = 0
        self._matrix: vectors.Matrix | None = None
        # The vectors or the signs, and the view for which they were read.
        self._vectors: tuple[View, NDArray[np.float32] | NDArray[np.uint64]] | None = None

    def occurrences(self, stem: str) -> Seqs:
        # One string is several times faster to fetch and parse than a row for each.
        listed = self._db.value("SELECT group_concat(doc) FROM stems WHERE term = ?", stem)
        return np.fromstring(listed or "", np.int64, sep=",")

    def postings(self, view: View, term: Term) -> Postings:
        if term not in self._postings:
            if self._held > _HELD_POSTINGS:
                self._postings, self._held = {}, 0
            self._postings[term] = super().postings(view, term)
            self._held += len(self._postings[term].slots) + _POSTINGS_OVERHEAD
        return self._postings[term]

    def _read(self) -> View:
        before, view = self._view, super()._read()
        self._matrix = self._matrix if before and len(view.texts) <= HELD_VECTORS else None
        last = before.sizes["texts"] if before and before.sizes["removed"] == view.sizes["removed"] else None
        if last is None or view.sizes["texts"] - last > _FOLLOWED_TEXTS:
            self._postings, self._held = {}, 0
        elif self._postings and view.sizes["texts"] > last:
            self._follow(view, last)
        return view

    def _follow(self, view: View, last: int) -> None:
        """Add the texts after that slot to the postings that are held."""
        rows = self._db.rows("SELECT rowid, text FROM words WHERE rowid > ?", last)
        new: dict[str, list[int]] = {}
        for row, found in zip(rows, stems.stems_of([row[1] for row in rows]), strict=True):
            for stem in found:
                new.setdefault(stem, []).append(row[0])
        for term in [each for each in self._postings if not new.keys().isdisjoint(each)]:
            slots = np.sort([slot for stem in term for slot in new.get(stem, ())])
            self._postings[term] = self._postings[term].extended(postings_from(slots, view.texts))

    def closeness(self, view: View, vector: vectors.Vector) -> vectors.Closeness:
        is_small = len(view.texts) <= HELD_VECTORS
        if self._vectors is None or self._vectors[0] is not view:
            self._vectors = view, self._read_vectors(view, len(vector), is_small)
        held = self._vectors[1]
        if is_small:
            return vectors.Exact(held.view(np.float32), vector)
        return vectors.BySigns(self._db, held.view(np.uint64), vector)

    def _read_vectors(
        self, view: View, size: int, is_small: bool
    ) -> NDArray[np.float32] | NDArray[np.uint64]:
        with self._db.snapshot():
            # Another process may have added texts since the view was read.
            length = max(pages.stored_length(self._db, vectors.SIGNS), len(view.texts))
            if not is_small:
                return self._array(vectors.SIGNS, vectors.signs_row(size), length)[: len(view.texts)]
            self._matrix = self._matrix or vectors.Matrix(size)
            return self._matrix.current(self._db, length)[: len(view.texts)]


class SqliteIndex(Index):
    def __init__(self, path: Path) -> None:
        db = SqliteDatabase(path)
        super().__init__(db, _SqliteReader(db))
        if self._outdated():
            db.use_wal()
            with db.transaction():
                if self._outdated():
                    self.clear()

    def _outdated(self) -> bool:
        has_meta = self.db.value("SELECT 1 FROM sqlite_master WHERE name = 'meta'")
        return not has_meta or self.db.setting("layout") != LAYOUT

    def clear(self) -> None:
        with self.db.transaction():
            # Earlier layouts had tables of an extension, without which they can't be dropped in the usual way.
            self.db.run("PRAGMA writable_schema = ON")
            self.db.run("DELETE FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%USING vec0%'")
            self.db.run("PRAGMA writable_schema = RESET")
            # Virtual tables first: each takes its own inner tables along.
            for kind in ("CREATE VIRTUAL TABLE%", "CREATE TABLE%"):
                sql = "SELECT name FROM sqlite_master WHERE sql LIKE ? AND name NOT LIKE 'sqlite%'"
                for table in self.db.column(sql, kind):
                    self.db.run(f'DROP TABLE "{table}"')
            self.db.run("CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)")
            for sql in (QUEUE_SCHEMA, vectors.SCHEMA, *pages.SCHEMA, *entries.SCHEMA, *stems.TABLES):
                self.db.run(sql)
            self._begin_afresh()

    def differing(self, texts: Mapping[int, str]) -> set[int]:
        rows = self.db.rows(f"SELECT rowid, text FROM words WHERE rowid {IN_LIST}", as_list(texts))
        return texts.keys() - {row[0] for row in rows if row[1] == texts[row[0]]}

    def slots(self) -> set[int]:
        return set(self.db.column("SELECT rowid FROM words"))

    def scrub(self) -> bool:
        """FTS5 keeps deleted words in its segments until they are merged."""
        self.db.run("INSERT INTO words (words) VALUES ('optimize')")
        return self.db.scrub()

    def _add_texts(self, texts: Mapping[int, str]) -> None:
        self.db.run_many("INSERT INTO words (rowid, text) VALUES (?, ?)", texts.items())

    def _remove_texts(self, slots: Collection[int]) -> None:
        self.db.run_many("DELETE FROM words WHERE rowid = ?", ((each,) for each in slots))
        vectors.remove_vectors(self.db, slots)

    def _restart_vectors(self) -> None:
        vectors.clear_vectors(self.db)

    def _write_vectors(self, given: Mapping[int, vectors.Vector]) -> None:
        vectors.write_vectors(self.db, given)
