"""How well each text of a layer matches a query by itself, in words and in meaning."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyramid.store.reader import Layer, Seqs, lowest
from pyramid.store.vectors import Vector

Scores = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

# BM25's usual saturation. Length counts for less than usual, because a long turn tends to say more.
SATURATION = 1.2
LENGTH_SHARE = 0.4
# Below this cosine the default model's neighbours are unrelated, unless they share a word with the query.
MIN_SIMILARITY = 0.2
# What a cosine is worth beside a keyword score, when the two are passed on as one number.
MEANING_TO_WORDS = 3.0
# Roughly how the default model's cosine rises with the keyword score.
GUESSED_MEANING = 0.25


@dataclass(frozen=True)
class Postings:
    """The texts that have a term, in ascending order, and how strongly: about 1 for a single mention."""

    seqs: Seqs
    strengths: Scores

    def of(self, seqs: Seqs) -> Scores:
        if not len(self.seqs):
            return np.zeros(seqs.shape)
        places = np.searchsorted(self.seqs, seqs).clip(max=len(self.seqs) - 1)
        return np.where(self.seqs[places] == seqs, self.strengths[places], 0.0)


def postings(layer: Layer, stems: Sequence[str]) -> Postings:
    found = [layer.occurrences(stem) for stem in stems]
    each = found[0] if len(found) == 1 else np.sort(np.concatenate([np.zeros(0, np.int64), *found]))
    if not len(each):
        return Postings(each, np.zeros(0))
    # Several times quicker than `np.diff` on the short arrays that most words have.
    edges = np.concatenate(([True], each[1:] != each[:-1], [True])).nonzero()[0]
    seqs, counts = each[edges[:-1]], edges[1:] - edges[:-1]
    lengths = layer.entries["length"][seqs] / max(layer.mean_length, 1)
    damping = SATURATION * (1 - LENGTH_SHARE + LENGTH_SHARE * lengths)
    return Postings(seqs, counts * (SATURATION + 1) / (counts + damping))


def term_weights(texts: int, counts: Sequence[int]) -> Scores:
    """Inverse document frequencies, scaled to length 1 so that scores mean the same for every query."""
    rarity = np.array([math.log(1 + (max(texts - count, 0) + 0.5) / (count + 0.5)) for count in counts])
    return np.asarray(rarity / max(float(np.linalg.norm(rarity)), 1e-9))


@dataclass(frozen=True)
class Match:
    """For some texts, in one order: the strength of each term, their weighted sum, and the cosine."""

    terms: Scores
    words: Scores
    meaning: Scores

    @property
    def strength(self) -> Scores:
        """Zero for a text that has nothing to do with the query."""
        return np.asarray(self.words + MEANING_TO_WORDS * np.maximum(self.meaning - MIN_SIMILARITY, 0))


class Matcher:
    def __init__(
        self, layer: Layer, terms: Sequence[Postings], weights: Scores, vector: Vector | None
    ) -> None:
        self.layer = layer
        self.weights = weights
        self._terms = terms
        self._vector = vector if layer.has_vectors else None
        self._cosines: dict[int, float] = {}
        self._words = np.zeros(len(layer.entries), np.float32)
        for term, weight in zip(terms, weights, strict=True):
            self._words[term.seqs] += weight * term.strengths
        self._shortlist = None if self._vector is None else layer.nearest_to(self._vector)

    def by_words(self, count: int, among: Mask | None) -> Seqs:
        found = np.flatnonzero(self._words > 0 if among is None else (self._words > 0) & among)
        return found[lowest(-self._words[found], count)]

    def by_meaning(self, count: int, among: Mask | None) -> Seqs:
        return self._shortlist(count, among) if self._shortlist else np.zeros(0, np.int64)

    def match(self, seqs: Seqs) -> Match:
        terms = np.array([term.of(seqs) for term in self._terms]).reshape(len(self._terms), len(seqs))
        words = self.weights @ terms
        # Without its vector, a text is taken to be about as close in meaning as it is in words.
        guess = np.where(words > 0, MIN_SIMILARITY + words * GUESSED_MEANING, 0.0)
        if self._vector is None:
            return Match(terms, words, guess)
        listed = seqs.tolist()
        unread = [seq for seq in listed if seq not in self._cosines]
        self._cosines |= dict.fromkeys(unread, math.nan) | self.layer.cosines(self._vector, unread)
        cosines = np.array([self._cosines[seq] for seq in listed])
        return Match(terms, words, np.where(np.isnan(cosines), guess, cosines))
