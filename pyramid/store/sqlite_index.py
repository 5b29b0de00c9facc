"""The search index in a SQLite file: FTS5 and sqlite-vec."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from pyramid.store import entries, pages, vectors
from pyramid.store.database import IN_LIST, as_list
from pyramid.store.index import INDEXED_LAYERS, LAYOUT, QUEUE_SCHEMA, Index, word_tables
from pyramid.store.reader import Reader
from pyramid.store.sqlite import SqliteDatabase
from pyramid.text.names import make_id


class SqliteIndex(Index):
    def __init__(self, path: Path) -> None:
        db = SqliteDatabase(path, prepare=self._load_vector_extension)
        super().__init__(db, Reader(db))
        if self._outdated():
            db.use_wal()
            with db.transaction():
                if self._outdated():
                    self.clear()

    def _load_vector_extension(self, connection: Any) -> None:
        try:
            import sqlite_vec

            connection.enable_load_extension(True)
            sqlite_vec.load(connection)
            connection.enable_load_extension(False)
        except Exception:
            self.holds_vectors = False

    def _outdated(self) -> bool:
        has_meta = self.db.value("SELECT 1 FROM sqlite_master WHERE name = 'meta'")
        return not has_meta or self.db.setting("layout") != LAYOUT

    def clear(self) -> None:
        with self.db.transaction():
            # Virtual tables first: each takes its own inner tables along.
            for kind in ("CREATE VIRTUAL TABLE%", "CREATE TABLE%"):
                sql = "SELECT name FROM sqlite_master WHERE sql LIKE ? AND name NOT LIKE 'sqlite%'"
                for table in self.db.column(sql, kind):
                    self.db.run(f'DROP TABLE "{table}"')
            self.db.run("CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)")
            for sql in (
                QUEUE_SCHEMA,
                *pages.SCHEMA,
                *entries.SCHEMA,
                *word_tables("message"),
                *word_tables("atom"),
            ):
                self.db.run(sql)
            self.db.set("layout", LAYOUT)
            self.db.set("build", make_id("i"))

    def differing(self, layer: str, texts: Mapping[int, str]) -> set[int]:
        stored = self._texts(layer, texts)
        return {seq for seq, text in texts.items() if text != stored.get(seq)}

    def seqs(self, layer: str) -> set[int]:
        return set(self.db.column(f"SELECT rowid FROM {layer}_words"))

    def scrub(self) -> bool:
        """FTS5 keeps deleted words in its segments until they are merged."""
        for layer in INDEXED_LAYERS:
            self.db.run(f"INSERT INTO {layer}_words ({layer}_words) VALUES ('optimize')")
        return self.db.scrub()

    def _texts(self, layer: str, seqs: Iterable[int]) -> dict[int, str]:
        rows = self.db.rows(f"SELECT rowid, text FROM {layer}_words WHERE rowid {IN_LIST}", as_list(seqs))
        return {row[0]: row[1] for row in rows}

    def _add_texts(self, layer: str, texts: Mapping[int, str]) -> None:
        self.db.run_many(f"INSERT INTO {layer}_words (rowid, text) VALUES (?, ?)", texts.items())

    def _remove_texts(self, layer: str, seqs: Collection[int]) -> None:
        present = self.db.column(f"SELECT rowid FROM {layer}_words WHERE rowid {IN_LIST}", as_list(seqs))
        rows = [(seq,) for seq in present]
        self.db.run_many(f"DELETE FROM {layer}_words WHERE rowid = ?", rows)
        self.db.run_many(f"DELETE FROM unembedded WHERE layer = '{layer}' AND seq = ?", rows)
        if self.model and self.holds_vectors:
            vectors.remove_vectors(self.db, layer, present)

    def _restart_vectors(self, dimensions: int) -> None:
        for layer in INDEXED_LAYERS:
            vectors.create_vectors(self.db, layer, dimensions)

    def _write_vectors(self, layer: str, given: Mapping[int, vectors.Vector]) -> None:
        vectors.write_vectors(self.db, layer, given)
