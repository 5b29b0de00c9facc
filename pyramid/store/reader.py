"""The index as one query sees it: a snapshot of the file, with its arrays held in memory between queries."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyramid.store import vectors
from pyramid.store.database import Database
from pyramid.store.entries import ENTRY
from pyramid.store.pages import Copy, stored_length
from pyramid.text.names import slug

Seqs = NDArray[np.int64]


@dataclass(frozen=True)
class Layer:
    """Messages or atoms. `entries` and `signs` are indexed by sequence number."""

    name: str
    entries: NDArray[Any]
    signs: NDArray[np.uint64] | None
    count: int
    mean_length: float
    _db: Database

    def occurrences(self, stem: str) -> Seqs:
        """A text's number for each time that it has the stem, in ascending order."""
        # One string is several times faster to fetch and parse than a row for each.
        listed = self._db.value(f"SELECT group_concat(doc) FROM {self.name}_stems WHERE term = ?", stem)
        return np.fromstring(listed or "", np.int64, sep=",")

    def cosines(self, vector: vectors.Vector, seqs: Iterable[int]) -> dict[int, float]:
        return vectors.cosines(self._db, self.name, vector, seqs)


class Reader:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._build: object = None
        self._copies: dict[str, Copy] = {}
        self._speakers: tuple[object, dict[str, list[str]]] = (None, {})

    @contextmanager
    def layers(self, model: str | None) -> Iterator[tuple[Layer, Layer]]:
        """Messages and atoms, with signs only if the stored vectors are this model's.

        The arrays are brought up to date in place, so threads take turns.
        """
        with self._lock, self._db.snapshot():
            if (build := self._db.setting("build")) != self._build:
                self._build, self._copies = build, {}
            comparable = model is not None and model == self._db.setting("model")
            yield self._layer("message", comparable), self._layer("atom", comparable)

    def _layer(self, name: str, with_signs: bool) -> Layer:
        length = stored_length(self._db, name)
        signs = None
        if with_signs:
            signs = self._array(f"{name} signs", vectors.signs_row(self._db.setting("dimensions")), length)
        count, words = self._db.setting(f"{name} size", (0, 0))
        return Layer(name, self._array(name, ENTRY, length), signs, count, words / max(count, 1), self._db)

    def _array(self, name: str, row: np.dtype[Any], length: int) -> NDArray[Any]:
        if name not in self._copies:
            self._copies[name] = Copy(name, row)
        return self._copies[name].current(self._db, length)

    def speakers(self) -> dict[str, list[str]]:
        """Everyone who has spoken, under the first word of their name's slug."""
        state = (self._db.setting("build"), self._db.value("SELECT max(rowid) FROM speakers"))
        if state != self._speakers[0]:
            found: dict[str, list[str]] = {}
            for name in self._db.column("SELECT name FROM speakers ORDER BY name"):
                found.setdefault(slug(name).split("-")[0], []).append(name)
            self._speakers = (state, found)
        return self._speakers[1]
