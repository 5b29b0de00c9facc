"""Which texts have a term, and how strongly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Seqs = NDArray[np.integer[Any]]
Scores = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
# Stems, any of which counts as a match.
Term = tuple[str, ...]

# BM25's usual saturation. Length counts for less than usual, because a long turn tends to say more. It is set
# against a fixed number of words, so that a text's strength stays the same as the memory grows.
_SATURATION = 1.2
_LENGTH_SHARE = 0.4
_USUAL_LENGTH = 30
# Of a long array, one value in so many is sampled.
_SAMPLED = 61


@dataclass(frozen=True)
class Postings:
    # Ascending, and ending with one that no text has, so that a search never runs off the end.
    slots: Seqs
    # About 1 for a single mention.
    strengths: Scores
    # How many messages have it.
    messages: int

    def of(self, slots: Seqs) -> Scores:
        places = self.slots.searchsorted(slots)
        return np.asarray(self.strengths[places] * (self.slots[places] == slots))

    def extended(self, later: Postings) -> Postings:
        return Postings(
            np.concatenate([self.slots[:-1], later.slots]),
            np.concatenate([self.strengths[:-1], later.strengths]),
            self.messages + later.messages,
        )


_END, _NOTHING = np.array([2**31 - 1], np.int32), np.zeros(1, np.float32)
_NONE = Postings(_END, _NOTHING, 0)


def postings_from(occurrences: Seqs, texts: NDArray[Any]) -> Postings:
    """From a slot for each mention, in ascending order. Any that is newer than `texts` is left out."""
    each = occurrences[: occurrences.searchsorted(len(texts))]
    if not len(each):
        return _NONE
    # Several times quicker than `np.unique` on the short arrays that most words have.
    edges = np.concatenate(([True], each[1:] != each[:-1], [True])).nonzero()[0]
    slots, counts = each[edges[:-1]], (edges[1:] - edges[:-1]).astype(np.float32)
    rows = texts.take(slots)
    damping = _SATURATION * (
        1 - _LENGTH_SHARE + _LENGTH_SHARE / _USUAL_LENGTH * rows["length"].astype(np.float32)
    )
    strengths = counts * (_SATURATION + 1) / (counts + damping) * (rows["length"] > 0)
    messages = rows["message"][rows["atom"] == 0]
    return Postings(
        np.concatenate([slots, _END], dtype=np.int32),
        np.concatenate([strengths, _NOTHING]),
        int(np.count_nonzero(messages[1:] != messages[:-1])) + bool(len(messages)),
    )


def distinct(numbers: Seqs) -> Seqs:
    """As `np.unique`, which takes 8 ms to load what it needs."""
    ordered = np.sort(numbers)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def lowest(values: NDArray[Any], count: int) -> Seqs:
    """The places of the lowest values, lowest first. Of equals the later wins, which is the newer text."""
    places = np.arange(len(values)) if len(values) <= count else up_to(values, count)
    return places[np.lexsort((-places, values[places]))]


def up_to(values: NDArray[Any], count: int) -> Seqs:
    """As `lowest`, in no order."""
    if len(values) <= count:
        return np.arange(len(values))
    if len(values) > _SAMPLED * max(count, _SAMPLED):
        # A sample gives a bar that few pass, which is far quicker than parting them all.
        place = min(2 * count // _SAMPLED + 8, len(sample := values[::_SAMPLED]) - 1)
        if count <= len(passing := (values <= np.partition(sample, place)[place]).nonzero()[0]):
            return np.asarray(passing[_up_to(values[passing], count)])
    return _up_to(values, count)


def _up_to(values: NDArray[Any], count: int) -> Seqs:
    bar = np.partition(values, count - 1)[count - 1]
    places = (values <= bar).nonzero()[0]
    if len(places) == count:
        return np.asarray(places)
    level = values[places] == bar
    below = places[~level]
    return np.concatenate([below, places[level][len(below) - count :]])
