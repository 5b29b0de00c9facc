"""The index as one query sees it: a snapshot of the file, with its arrays held in memory between queries."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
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
# Gives so many texts that are near one vector, of those that a mask allows.
Shortlist = Callable[[int, NDArray[np.bool_] | None], Seqs]

# The rough pass keeps this many times the shortlist, and more in a large memory: enough for the shortlist to
# hold 98% of the exact top ten at 100,000 messages, and 96% at a million.
_ROUGH_FACTOR = 5
_TEXTS_PER_FACTOR = 50_000


@dataclass(frozen=True)
class Layer:
    """Messages or atoms. `entries` and `signs` are indexed by sequence number."""

    name: str
    entries: NDArray[Any]
    # Whether the stored vectors compare with the query's.
    has_vectors: bool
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

    def nearest_to(self, vector: vectors.Vector) -> Shortlist:
        """By signs alone, which holds nearly all of the closest few."""
        signs = self.signs
        assert signs is not None
        distances = vectors.disagreements(signs, vector)

        def shortlist(count: int, among: NDArray[np.bool_] | None) -> Seqs:
            rough = count * max(_ROUGH_FACTOR, self.count // _TEXTS_PER_FACTOR)
            if among is None:
                found = lowest(distances, rough if self.count > rough else len(distances))
            else:
                found = np.flatnonzero(among)
                found = found[lowest(distances[found], rough)]
            found = np.sort(found[self.entries["length"][found] > 0])
            return found[lowest(-vectors.agreement(signs[found], vector), count)]

        return shortlist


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

    def _layer(self, name: str, with_vectors: bool) -> Layer:
        length = stored_length(self._db, name)
        signs = None
        if with_vectors:
            signs = self._array(f"{name} signs", vectors.signs_row(self._db.setting("dimensions")), length)
        count, words = self._db.setting(f"{name} size", (0, 0))
        return Layer(
            name,
            self._array(name, ENTRY, length),
            with_vectors,
            signs,
            count,
            words / max(count, 1),
            self._db,
        )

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


def lowest(values: NDArray[Any], count: int) -> Seqs:
    """The places of the lowest values, lowest first. Of equals the later wins, which is the newer text."""
    places = np.arange(len(values)) if len(values) <= count else _up_to(values, count)
    return places[np.lexsort((-places, values[places]))]


def _up_to(values: NDArray[Any], count: int) -> Seqs:
    bar = np.partition(values, count - 1)[count - 1]
    places = np.flatnonzero(values <= bar)
    level = values[places] == bar
    below = places[~level]
    return np.concatenate([below, places[level][len(below) - count :]])
