"""Vectors in SQLite: one byte a dimension in a table, and one bit a dimension for drawing up a shortlist."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyramid.store.database import IN_LIST, Database, as_list
from pyramid.store.pages import PAGE_ROWS, Draft
from pyramid.store.postings import Mask, Scores, Seqs, up_to

Vector = NDArray[np.float32]

SIGNS = "signs"
SCHEMA = "CREATE TABLE vectors (slot INTEGER PRIMARY KEY, vector BLOB)"
# Rows whose working arrays fit in a core's cache.
_SCAN_ROWS = 32_768
# The rough pass keeps this many times the shortlist.
_ROUGH_FACTOR = 5


def signs_row(dimensions: int) -> np.dtype[Any]:
    return np.dtype(("<u8", (-(-dimensions // 64),)))


def clear_vectors(db: Database) -> None:
    db.run("DELETE FROM vectors")
    db.run("DELETE FROM pages WHERE name = ?", SIGNS)


def write_vectors(db: Database, vectors: Mapping[int, Vector]) -> None:
    db.run_many("INSERT INTO vectors VALUES (?, ?)", ((slot, _bytes(each)) for slot, each in vectors.items()))
    signs = Draft(db, SIGNS, signs_row(db.setting("dimensions")))
    for slot, vector in vectors.items():
        signs[slot] = _pack(vector > 0)
    signs.save()


def remove_vectors(db: Database, slots: Iterable[int]) -> None:
    signs = Draft(db, SIGNS, signs_row(db.setting("dimensions")))
    for slot in db.column(f"DELETE FROM vectors WHERE slot {IN_LIST} RETURNING slot", as_list(slots)):
        signs[slot] = 0
    signs.save()


class Closeness:
    """How near one vector the texts are. A text with no vector has the cosine 0."""

    # Of all texts, where that costs less than choosing some.
    every: Scores | None = None

    def nearest(self, count: int, among: Mask | None) -> Seqs:
        raise NotImplementedError

    def of(self, slots: Seqs) -> Scores:
        raise NotImplementedError


class Exact(Closeness):
    def __init__(self, matrix: Vector, vector: Vector) -> None:
        # Not a matrix product, for which NumPy would start threads, and a row's result depend on its place.
        self.every: Scores = np.vecdot(matrix, vector)

    def of(self, slots: Seqs) -> Scores:
        return self.every[slots]


class Matrix:
    """All the vectors of a small memory, in this process."""

    def __init__(self, dimensions: int) -> None:
        self._rows, self._stamp = np.zeros((0, dimensions), np.float32), 0

    def current(self, db: Database, length: int) -> Vector:
        if length > len(self._rows):
            self._rows = np.pad(self._rows, ((0, length - len(self._rows)), (0, 0)))
        for stamp, number in db.rows(
            "SELECT stamp, number FROM pages WHERE name = ? AND stamp > ? ORDER BY stamp", SIGNS, self._stamp
        ):
            page = (number * PAGE_ROWS, (number + 1) * PAGE_ROWS)
            slots, vectors = _read(db.rows("SELECT * FROM vectors WHERE slot >= ? AND slot < ?", *page))
            self._rows[slice(*page)], self._stamp = 0, stamp
            self._rows[slots] = vectors.reshape(-1, self._rows.shape[1])
        return self._rows[:length]


class BySigns(Closeness):
    """The signs give a shortlist that holds nearly all of the closest few. Only what is asked for is read."""

    def __init__(self, db: Database, signs: NDArray[np.uint64], vector: Vector) -> None:
        self._db, self._signs, self._vector = db, signs, vector
        # On another core, while the caller reads postings.
        scanner = ThreadPoolExecutor(1)
        self._distances = scanner.submit(_disagreements, signs, vector)
        scanner.shutdown(wait=False)
        self._cosines: dict[int, float] = {}

    def nearest(self, count: int, among: Mask | None) -> Seqs:
        distances = self._distances.result()
        # Unsigned, so that one less than false is the farthest there is.
        distances = distances if among is None else distances | (among.astype(distances.dtype) - 1)
        found = np.sort(up_to(distances, count * _ROUGH_FACTOR))
        found = found if among is None else found[among[found]]
        return found[up_to(-_agreement(self._signs[found], self._vector), count)]

    def of(self, slots: Seqs) -> Scores:
        listed = slots.tolist()
        if unread := sorted({*listed} - self._cosines.keys()):
            sql = "SELECT slot, vector FROM json_each(?) wanted CROSS JOIN vectors ON slot = wanted.value"
            found, vectors = _read(self._db.rows(sql, as_list(unread)))
            cosines = np.vecdot(vectors.reshape(-1, len(self._vector)), self._vector).tolist()
            self._cosines |= dict.fromkeys(unread, 0.0) | dict(zip(found, cosines, strict=True))
        return np.array([self._cosines[slot] for slot in listed], np.float32)


def _read(rows: list[Any]) -> tuple[list[int], Vector]:
    stored = np.frombuffer(b"".join([row[1] for row in rows]), np.int8).astype(np.float32)
    stored = stored.reshape(len(rows), -1) if rows else stored[:, None]
    return [row[0] for row in rows], stored / np.sqrt(np.vecdot(stored, stored)).clip(1)[:, None]


def _disagreements(signs: NDArray[np.uint64], vector: Vector) -> NDArray[Any]:
    """For each row, in how many dimensions its sign differs from the vector's: fewer for a closer one.

    The weakest dimensions of the vector are left out, as their signs are mostly noise.
    """
    strength = np.abs(vector)
    wanted, counted = _pack(vector > 0), _pack(strength >= np.sort(strength)[len(vector) * 2 // 5])
    total = np.zeros(len(signs), np.min_scalar_type(int(np.bitwise_count(counted).sum()) + 1))
    for start in range(0, len(signs), _SCAN_ROWS):
        rows = slice(start, start + _SCAN_ROWS)
        for column in range(len(wanted)):
            differing = signs[rows, column] ^ wanted[column]
            differing &= counted[column]
            total[rows] += np.bitwise_count(differing)
    return total


def _agreement(signs: NDArray[np.uint64], vector: Vector) -> Scores:
    """Higher for a closer row. It weighs each dimension, so it is slower than `_disagreements` and finer."""
    bits = np.unpackbits(np.ascontiguousarray(signs).view(np.uint8), axis=1, count=len(vector))
    return np.asarray(np.vecdot(bits.astype(np.float32), vector))


def _bytes(vector: Vector) -> bytes:
    # A cosine ignores length, so each vector is stretched to use the whole range.
    return bytes(np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8).tobytes())


def _pack(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    packed = np.packbits(bits).tobytes()
    return np.frombuffer(packed + bytes(-len(packed) % 8), "<u8")
