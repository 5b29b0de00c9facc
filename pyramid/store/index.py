"""The disposable search index: words and vectors of messages and atoms, under their sequence numbers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyramid.store import entries, pages, vectors
from pyramid.store.database import IN_LIST, Database, as_list
from pyramid.store.entries import Entry
from pyramid.store.reader import Reader
from pyramid.text.names import make_id
from pyramid.text.words import indexable

INDEXED_LAYERS = ("message", "atom")
TOKENIZER = "porter unicode61 remove_diacritics 2"
# An index with another layout is dropped and rebuilt, so change this with the tables, `indexable` or the traits.
LAYOUT = f"2: {TOKENIZER}, CJK characters and pairs"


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
        self.reader = Reader(self.db)
        self._stemmer = Database(Path(":memory:"), prepare=_create_stemmer)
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
            for sql in (*pages.SCHEMA, *entries.SCHEMA, *_word_tables("message"), *_word_tables("atom")):
                self.db.run(sql)
            self.db.set("layout", LAYOUT)
            self.db.set("build", make_id("i"))

    @property
    def model(self) -> str | None:
        """The model and size of the stored vectors."""
        return str(self.db.setting("model", "")) or None

    def use_model(self, name: str, dimensions: int) -> str:
        """Vectors of different models don't compare, so a change of model queues every text again."""
        if self.model == (model := f"{name}/{dimensions}"):
            return model
        with self.db.transaction():
            if self.model != model:
                for layer in INDEXED_LAYERS:
                    vectors.create_vectors(self.db, layer, dimensions)
                    sql = f"REPLACE INTO unembedded (layer, seq) SELECT ?, rowid FROM {layer}_words"
                    self.db.run(sql, layer)
                self.db.set("model", model)
                self.db.set("dimensions", dimensions)
                self.db.set("build", make_id("i"))
        return model

    def put(self, layer: str, given: Mapping[int, Entry]) -> None:
        if not given:
            return
        texts = {seq: indexable(entry.text) for seq, entry in given.items()}
        stored = self.texts(layer, texts)
        changed = {seq: text for seq, text in texts.items() if text != stored.get(seq)}
        self._remove_texts(layer, changed.keys() & stored.keys())
        self.db.run_many(f"INSERT INTO {layer}_words (rowid, text) VALUES (?, ?)", sorted(changed.items()))
        self.db.run_many(
            "REPLACE INTO unembedded (layer, seq) VALUES (?, ?)", ((layer, seq) for seq in changed)
        )
        entries.write_entries(self.db, layer, given, {seq: len(text.split()) for seq, text in texts.items()})

    def remove(self, layer: str, seqs: Collection[int]) -> None:
        if seqs:
            self._remove_texts(layer, seqs)
            entries.remove_entries(self.db, layer, seqs)

    def _remove_texts(self, layer: str, seqs: Collection[int]) -> None:
        rows = [(seq,) for seq in seqs]
        self.db.run_many(f"DELETE FROM {layer}_words WHERE rowid = ?", rows)
        self.db.run_many(f"DELETE FROM unembedded WHERE layer = '{layer}' AND seq = ?", rows)
        if self.model and self.holds_vectors:
            vectors.remove_vectors(self.db, layer, seqs)

    def keep_speakers(self, names: Iterable[str]) -> None:
        """Drop every other name, here and from the memory of each process."""
        if self.db.rows(f"DELETE FROM speakers WHERE name NOT {IN_LIST} RETURNING 1", as_list(names)):
            self.db.set("build", make_id("i"))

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

    def put_vectors(self, embedded: Mapping[Unembedded, vectors.Vector | None]) -> None:
        """None takes a text off the queue without a vector."""
        sql = f"DELETE FROM unembedded WHERE ticket {IN_LIST} RETURNING ticket"
        valid = set(self.db.column(sql, as_list(text.ticket for text in embedded)))
        for layer in INDEXED_LAYERS:
            wanted = {
                text.seq: vector
                for text, vector in embedded.items()
                if text.layer == layer and text.ticket in valid and vector is not None
            }
            vectors.write_vectors(self.db, layer, wanted)

    def stems(self, words: Sequence[str]) -> list[list[str]]:
        """What the tokenizer makes of each word. No query is ever read as FTS5 syntax."""
        found: list[list[str]] = [[] for _ in words]
        self._stemmer.run("BEGIN")
        try:
            self._stemmer.run_many("INSERT INTO query_words (rowid, text) VALUES (?, ?)", enumerate(words))
            # As bytes, because the stemmer can cut a word in the middle of a character.
            for place, stem in self._stemmer.rows("SELECT doc, CAST(term AS BLOB) FROM query_stems"):
                found[place].append(stem.decode(errors="ignore"))
        finally:
            self._stemmer.run("ROLLBACK")
        return found

    def scrub(self) -> bool:
        """FTS5 keeps deleted words in its segments until they are merged."""
        for layer in INDEXED_LAYERS:
            self.db.run(f"INSERT INTO {layer}_words ({layer}_words) VALUES ('optimize')")
        return self.db.scrub()


def _word_tables(name: str) -> tuple[str, str]:
    return (
        f"CREATE VIRTUAL TABLE {name}_words USING fts5(text, tokenize='{TOKENIZER}', columnsize=0)",
        f"CREATE VIRTUAL TABLE {name}_stems USING fts5vocab({name}_words, instance)",
    )


def _create_stemmer(connection: Any) -> None:
    for sql in _word_tables("query"):
        connection.execute(sql)
