"""What FTS5's tokenizer makes of text, for both stores. No query is ever read as FTS5 syntax."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pyramid.store.sqlite import SqliteDatabase
from pyramid.text.inflections import beginnings
from pyramid.text.words import indexable

TOKENIZER = "porter unicode61 remove_diacritics 2"
TABLES = (
    f"CREATE VIRTUAL TABLE words USING fts5(text, tokenize='{TOKENIZER}', columnsize=0)",
    "CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)",
)
BEGINNINGS = "\n\x1e"


def indexed(text: str) -> str:
    more = " ".join(beginnings(text))
    return f"{indexable(text)}{BEGINNINGS}{more}" if more else indexable(text)


def stems_of(texts: Sequence[str]) -> list[list[str]]:
    stemmer, found = _stemmer(), [list[str]() for _ in texts]
    with stemmer.undone():
        stemmer.run_many("INSERT INTO words (rowid, text) VALUES (?, ?)", enumerate(texts))
        # As bytes, because the stemmer can cut a word in the middle of a character.
        for place, stem in stemmer.rows("SELECT doc, CAST(term AS BLOB) FROM stems"):
            found[place].append(stem.decode(errors="ignore"))
    return found


@lru_cache(maxsize=20_000)
def stems_of_word(word: str) -> tuple[str, ...]:
    return tuple(stems_of([word])[0])


@cache
def _stemmer() -> SqliteDatabase:
    def create(connection: Any) -> None:
        for sql in TABLES:
            connection.execute(sql)

    return SqliteDatabase(Path(":memory:"), prepare=create)
