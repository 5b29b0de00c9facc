"""Stored vectors: one byte a dimension in sqlite-vec, and one bit a dimension for drawing up a shortlist."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyramid.store.database import Database, as_list
from pyramid.store.pages import editing

Vector = NDArray[np.float32]

# Reading one vector walks its whole chunk, so chunks are as small as sqlite-vec allows.
_CHUNK = 8
# Rows whose working arrays fit in a core's cache.
_SCAN_ROWS = 32_768


def create_vectors(db: Database, layer: str, dimensions: int) -> None:
    db.run(f"DROP TABLE IF EXISTS {layer}_vectors")
    db.run("DELETE FROM pages WHERE name = ?", f"{layer} signs")
    db.run(
        f"CREATE VIRTUAL TABLE {layer}_vectors "
        f"USING vec0(vector int8[{dimensions}] distance_metric=cosine, chunk_size={_CHUNK})"
    )


def signs_row(dimensions: int) -> np.dtype[Any]:
    return np.dtype(("<u8", (-(-dimensions // 64),)))


def write_vectors(db: Database, layer: str, vectors: Mapping[int, Vector]) -> None:
    sql = f"INSERT INTO {layer}_vectors (rowid, vector) VALUES (?, vec_int8(?))"
    db.run_many(sql, ((seq, _bytes(vector)) for seq, vector in vectors.items()))
    with editing(db, f"{layer} signs", signs_row(db.setting("dimensions"))) as rows:
        for seq, vector in vectors.items():
            rows[seq] = _pack(vector > 0)


def remove_vectors(db: Database, layer: str, seqs: Iterable[int]) -> None:
    with editing(db, f"{layer} signs", signs_row(db.setting("dimensions"))) as rows:
        for seq in seqs:
            db.run(f"DELETE FROM {layer}_vectors WHERE rowid = ?", seq)
            rows[seq] = 0


def cosines(db: Database, layer: str, vector: Vector, seqs: Iterable[int]) -> dict[int, float]:
    """For those of the texts that have a vector."""
    sql = f"""SELECT wanted.value, 1 - vec_distance_cosine(vector, vec_int8(?))
        FROM json_each(?) wanted CROSS JOIN {layer}_vectors v ON v.rowid = wanted.value"""
    return {row[0]: row[1] or 0.0 for row in db.rows(sql, _bytes(vector), as_list(seqs))}


def disagreements(signs: NDArray[np.uint64], vector: Vector) -> NDArray[np.int16]:
    """For each row, in how many dimensions its sign differs from the vector's: fewer for a closer one.

    The weakest dimensions of the vector are left out, as their signs are mostly noise.
    """
    strength = np.abs(vector)
    wanted, counted = _pack(vector > 0), _pack(strength >= np.quantile(strength, 0.4))
    total = np.zeros(len(signs), np.int16)
    for start in range(0, len(signs), _SCAN_ROWS):
        rows = slice(start, start + _SCAN_ROWS)
        for column in range(len(wanted)):
            differing = signs[rows, column] ^ wanted[column]
            differing &= counted[column]
            total[rows] += np.bitwise_count(differing)
    return total


def agreement(signs: NDArray[np.uint64], vector: Vector) -> NDArray[np.int32]:
    """Higher for a closer row. It weighs each dimension, so it is slower than `disagreements` and finer."""
    bits = np.unpackbits(np.ascontiguousarray(signs).view(np.uint8), axis=1, count=len(vector))
    # Whole numbers, so that a row's result doesn't depend on the rows beside it.
    weights = np.frombuffer(_bytes(vector), np.int8).astype(np.float32)
    return np.asarray(np.einsum("ij,j->i", bits.astype(np.float32), weights), np.int32)


def _bytes(vector: Vector) -> bytes:
    # A cosine ignores length, so each vector is stretched to use the whole range.
    return bytes(np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8).tobytes())


def _pack(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    packed = np.packbits(bits).tobytes()
    return np.frombuffer(packed + bytes(-len(packed) % 8), "<u8")
