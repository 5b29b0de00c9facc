"""The disposable search index: words and vectors of messages and atoms, under their sequence numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyramid.store.database import IN_LIST, Database, as_list
from pyramid.text.names import make_id
from pyramid.text.words import indexable

INDEXED_LAYERS = ("message", "atom")
TOKENIZER = "porter unicode61 remove_diacritics 2"
# An index with another layout is dropped and rebuilt, so change this with the tables or with `indexable`.
LAYOUT = f"1: {TOKENIZER}, CJK characters and pairs"
# The most neighbours that sqlite-vec returns.
_MAX_NEIGHBOURS = 4096


@dataclass(frozen=True)
class Unembedded:
    """A text that awaits its vector. Its ticket is withdrawn if the text changes or goes meanwhile."""

    ticket: int
    layer: str
    seq: int


class Index:
    def __init__(self, path: Path) -> None:
        self.holds_vectors = True
        self.db = Database(path, prepare=self._load_vector_extension)
        if self._outdated():
            self.db.use_wal()
            with self.db.transaction():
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
            self.db.run(
                "CREATE TABLE unembedded "
                "(ticket INTEGER PRIMARY KEY AUTOINCREMENT, layer TEXT, seq INTEGER, UNIQUE (layer, seq))"
            )
            for layer in INDEXED_LAYERS:
                self.db.run(f"CREATE VIRTUAL TABLE {layer}_words USING fts5(text, tokenize='{TOKENIZER}')")
            self.db.set("layout", LAYOUT)
            self.db.set("build", make_id("i"))

    @property
    def model(self) -> str | None:
        """The model and size of the stored vectors."""
        return str(self.db.setting("model", "")) or None

    def use_model(self, name: str, dimensions: int) -> None:
        """Vectors of different models don't compare, so a change of model queues every text again."""
        if self.model == (model := f"{name}/{dimensions}"):
            return
        with self.db.transaction():
            for layer in INDEXED_LAYERS:
                self.db.run(f"DROP TABLE IF EXISTS {layer}_vectors")
                self.db.run(
                    f"CREATE VIRTUAL TABLE {layer}_vectors "
                    f"USING vec0(vector float[{dimensions}] distance_metric=cosine, chunk_size=256)"
                )
                self.db.run(f"REPLACE INTO unembedded (layer, seq) SELECT ?, rowid FROM {layer}_words", layer)
            self.db.set("model", model)

    def put(self, layer: str, texts: Mapping[int, str]) -> None:
        stored = self.texts(layer, texts)
        changed = {seq: text for seq, raw in texts.items() if (text := indexable(raw)) != stored.get(seq)}
        self.remove(layer, changed.keys() & stored.keys())
        self.db.run_many(f"INSERT INTO {layer}_words (rowid, text) VALUES (?, ?)", changed.items())
        self.db.run_many(
            "REPLACE INTO unembedded (layer, seq) VALUES (?, ?)", ((layer, seq) for seq in changed)
        )

    def remove(self, layer: str, seqs: Iterable[int]) -> None:
        rows = [(seq,) for seq in seqs]
        self.db.run_many(f"DELETE FROM {layer}_words WHERE rowid = ?", rows)
        self.db.run_many(f"DELETE FROM unembedded WHERE layer = '{layer}' AND seq = ?", rows)
        if self.model and self.holds_vectors:
            self.db.run_many(f"DELETE FROM {layer}_vectors WHERE rowid = ?", rows)

    def texts(self, layer: str, seqs: Iterable[int]) -> dict[int, str]:
        rows = self.db.rows(f"SELECT rowid, text FROM {layer}_words WHERE rowid {IN_LIST}", as_list(seqs))
        return {row[0]: row[1] for row in rows}

    def seqs(self, layer: str) -> set[int]:
        return set(self.db.column(f"SELECT rowid FROM {layer}_words"))

    def unembedded(self, limit: int) -> list[Unembedded]:
        rows = self.db.rows("SELECT ticket, layer, seq FROM unembedded ORDER BY ticket LIMIT ?", limit)
        return [Unembedded(*row) for row in rows]

    def count_unembedded(self) -> int:
        return int(self.db.value("SELECT count(*) FROM unembedded"))

    def put_vector(self, text: Unembedded, vector: bytes | None) -> None:
        if self.db.rows("DELETE FROM unembedded WHERE ticket = ? RETURNING 1", text.ticket) and vector:
            self.db.run(f"INSERT INTO {text.layer}_vectors (rowid, vector) VALUES (?, ?)", text.seq, vector)

    def keyword_matches(
        self, layer: str, terms: Sequence[str], limit: int, among: Iterable[int] | None
    ) -> dict[int, float]:
        """BM25 scores, higher for better. Each term is quoted, so none is read as FTS5 syntax."""
        if not terms:
            return {}
        match = " OR ".join('"' + term.replace('"', '""') + '"' for term in terms)
        only, values = ("", []) if among is None else (f"AND +rowid {IN_LIST}", [as_list(among)])
        table = f"{layer}_words"
        sql = (
            f"SELECT rowid, -bm25({table}) FROM {table} WHERE {table} MATCH ? {only} ORDER BY 2 DESC, 1 DESC"
        )
        return {row[0]: row[1] for row in self.db.rows(f"{sql} LIMIT ?", match, *values, limit)}

    def vector_matches(
        self, layer: str, vector: bytes, limit: int, among: Iterable[int] | None
    ) -> dict[int, float]:
        only, values = ("", []) if among is None else (f"AND rowid {IN_LIST}", [as_list(among)])
        sql = f"SELECT rowid, distance FROM {layer}_vectors WHERE vector MATCH ? AND k = ? {only}"
        rows = self.db.rows(sql, vector, min(limit, _MAX_NEIGHBOURS), *values)
        return {row[0]: 1 - row[1] for row in rows if row[1] is not None}

    def scrub(self) -> bool:
        """FTS5 keeps deleted words in its segments until they are merged."""
        for layer in INDEXED_LAYERS:
            self.db.run(f"INSERT INTO {layer}_words ({layer}_words) VALUES ('optimize')")
        return self.db.scrub()
