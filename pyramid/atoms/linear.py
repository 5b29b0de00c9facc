"""Linear models over hashed features. They are small enough to ship whole, and load in a few milliseconds."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from functools import cache

import numpy as np

from pyramid.models.catalog import WEIGHTS
from pyramid.models.tuned import Floats

FILE = WEIGHTS / "linear.npz"
BUCKETS = 2**15


def hashed(features: Iterable[str]) -> list[int]:
    return sorted({zlib.crc32(each.encode()) % BUCKETS for each in features})


@cache
def weights(name: str) -> Floats:
    with np.load(FILE) as stored:
        found: Floats = stored[name]
        return found


def scores(name: str, features: list[int]) -> Floats:
    found: Floats = weights(name)[features].sum(axis=0, dtype=np.float32) / max(len(features), 1) ** 0.5
    return found
