"""The index as queries see it. Its arrays stay in memory, and one look at the file tells whether they are current."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyramid.store.database import Database
from pyramid.store.entries import ROWS, sizes
from pyramid.store.pages import Copy
from pyramid.store.postings import Postings, Seqs, Term, postings_from
from pyramid.store.vectors import Closeness, Vector
from pyramid.text.names import slug

CURSORS = ("messages", "changes", "erasures")


@dataclass(frozen=True)
class View:
    version: object
    # By sequence number, slot and order of arrival. They change in place, so read them within `Reader.held`.
    turns: NDArray[Any]
    atoms: NDArray[Any]
    texts: NDArray[Any]
    links: NDArray[Any]
    sizes: dict[str, int]
    # How far it has followed each of CURSORS.
    cursors: tuple[int, ...]
    model: str
    has_unembedded: bool
    has_beginnings: bool
    # Everyone who has spoken, under the first word of their name's slug.
    speakers: dict[str, list[str]]


class Reader(ABC):
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._build: object = None
        self._view: View | None = None
        self._copies: dict[str, Copy] = {}
        self._speakers: tuple[object, dict[str, list[str]]] = (None, {})

    @abstractmethod
    def occurrences(self, stem: str) -> Seqs:
        """A text's slot for each time that it has the stem, in ascending order."""

    @abstractmethod
    def closeness(self, view: View, vector: Vector) -> Closeness: ...

    def postings(self, view: View, term: Term) -> Postings:
        found = [self.occurrences(stem) for stem in term]
        each = found[0] if len(found) == 1 else np.sort(np.concatenate([np.zeros(0, np.int64), *found]))
        return postings_from(each, view.texts[: view.sizes["texts"] + 1])

    def current(self) -> View:
        with self.held() as view:
            return view

    def afresh(self) -> View:
        """With arrays of its own, for a caller within a transaction."""
        return type(self)(self._db)._read()  # noqa: SLF001 (of its own class)

    @contextmanager
    def held(self) -> Iterator[View]:
        """Threads take turns."""
        with self._lock:
            if self._view is None or self._db.setting("version") != self._view.version:
                with self._db.snapshot():
                    if (build := self._db.setting("build")) != self._build:
                        self._build, self._view, self._copies = build, None, {}
                    self._view = self._read()
            yield self._view

    def _read(self) -> View:
        """`_view` is still the one before, if that was of the same build."""
        db = self._db
        turns, atoms, texts, links = (self._array(name, row) for name, row in ROWS.items())
        return View(
            *(db.setting("version"), turns, atoms, texts, links),
            sizes=sizes(db),
            cursors=tuple(map(db.setting, CURSORS)),
            model=db.setting("model", ""),
            has_unembedded=bool(db.value("SELECT 1 FROM unembedded LIMIT 1")),
            has_beginnings=bool(db.setting("beginnings")),
            speakers=self._named(),
        )

    def _array(self, name: str, row: np.dtype[Any], length: int | None = None) -> NDArray[Any]:
        if name not in self._copies:
            self._copies[name] = Copy(name, row)
        return self._copies[name].current(self._db, length)

    def _named(self) -> dict[str, list[str]]:
        state = (self._build, self._db.value("SELECT max(rowid) FROM speakers"))
        if state != self._speakers[0]:
            found: dict[str, list[str]] = {}
            for name in self._db.column("SELECT name FROM speakers ORDER BY name"):
                found.setdefault(slug(name).split("-")[0], []).append(name)
            self._speakers = (state, found)
        return self._speakers[1]
