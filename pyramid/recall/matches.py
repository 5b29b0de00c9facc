"""How well texts match a query by themselves, in words and in meaning, and which of them match best."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyramid.recall.cues import Cues
from pyramid.recall.scope import among
from pyramid.store.entries import code
from pyramid.store.postings import Mask, Scores, Seqs, distinct, lowest, up_to
from pyramid.store.reader import Reader, View
from pyramid.store.vectors import Vector

# Below this cosine the default model's neighbours are unrelated, unless they share a word with the query.
MIN_SIMILARITY = 0.2
# What a cosine is worth beside a keyword score, when the two are passed on as one number.
MEANING_TO_WORDS = 3.0
# Roughly how the default model's cosine rises with the keyword score.
GUESSED_MEANING = 0.25
# People tell of a thing in the days after it. The chance falls to a third in this many.
TELLING_DAYS = 7
# In a large memory, so many texts are looked at for each that is wanted.
_BY_WORDS, _BY_MEANING = 0.7, 1.5
# Beyond so many texts, more are looked at by meaning.
_MANY_TEXTS = 125_000
# What it is worth, in choosing those, to be by the person and of the time that are asked about.
_SPEAKER, _PERIOD = 0.8, 1.5
_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Match:
    """For some texts, in one order: the strength of each term, their weighted sum, and the cosine."""

    terms: Scores
    words: Scores
    meaning: Scores


def strength_of(words: Scores, meaning: Scores) -> Scores:
    """Zero for a text that has nothing to do with the query."""
    return np.asarray(words + MEANING_TO_WORDS * np.maximum(meaning - MIN_SIMILARITY, 0))


def looked_at(count: int, texts: int) -> int:
    """How many must be shortlisted by meaning, so that the closest are nearly always among them."""
    return int(count * _BY_MEANING * max(texts / _MANY_TEXTS, 1) ** 0.5)


def days_after(days: NDArray[Any], cues: Cues) -> NDArray[Any]:
    """For each day, 0 within a period that the query names, or else how long after the latest one it is."""
    firsts, ends = (
        np.array([(each.first.toordinal(), each.end.toordinal()) for each in cues.periods]).T - _EPOCH
    )
    begun = firsts.searchsorted(days, "right") - 1
    return np.where(begun < 0, 2**20, np.maximum(days - ends[begun] + 1, 0))


class Matcher:
    def __init__(self, reader: Reader, view: View, cues: Cues, vector: Vector | None) -> None:
        self.view, self.cues = view, cues
        self.closeness = None if vector is None else reader.closeness(view, vector)
        self.terms = [reader.postings(view, term) for term in cues.terms]
        self.mentions = reader.postings(view, cues.mentions) if cues.mentions else None
        self.speakers = [*map(code, cues.speakers)]
        count = view.sizes["messages"]
        rarity = [
            math.log(1 + (max(count - each.messages, 0) + 0.5) / (each.messages + 0.5)) for each in self.terms
        ]
        # Inverse document frequencies, scaled to length 1 so that scores mean the same for every query.
        self.weights = np.array(rarity, np.float32) / np.float32(max(math.hypot(*rarity), 1e-9))
        self._words = np.zeros(len(view.texts), np.float32)
        for term, weight in zip(self.terms, self.weights, strict=True):
            np.add.at(self._words, term.slots[:-1], weight * term.strengths[:-1])

    def match(self, slots: Seqs) -> Match:
        terms = np.array([term.of(slots) for term in self.terms], np.float32).reshape(
            len(self.terms), len(slots)
        )
        words = self._words[slots]
        return Match(terms, words, self._meaning(words, self.closeness.of(slots) if self.closeness else None))

    def _meaning(self, words: Scores, cosines: Scores | None) -> Scores:
        """Without its vector, a text is taken to be about as close in meaning as it is in words."""
        guess = np.asarray((MIN_SIMILARITY + words * GUESSED_MEANING) * (words > 0), np.float32)
        return guess if cosines is None else np.where(cosines == 0, guess, np.maximum(cosines, 0))

    def best(self, count: int, allowed: Mask | None) -> Seqs:
        """The slots of the most promising texts, the best first."""
        texts, cues = self.view.texts, self.cues
        if self.closeness and self.closeness.every is not None:
            found, words, cosines = None, self._words, self.closeness.every
        else:
            found = self._shortlist(count, allowed)
            texts, words, allowed = texts[found], self._words[found], None
            cosines = self.closeness.of(found) if self.closeness else np.zeros_like(words)
        promise = words + MEANING_TO_WORDS * self._meaning(words, cosines)
        if self.speakers:
            promise += _SPEAKER * among(texts["speaker"], self.speakers)
        if cues.periods:
            promise += _PERIOD * (days_after(texts["day"], cues) <= TELLING_DAYS)
        is_there = texts["length"] > 0 if allowed is None else allowed & (texts["length"] > 0)
        places = lowest(np.where(is_there, -promise, np.inf), count)
        places = places[is_there[places]]
        return places if found is None else found[places]

    def _shortlist(self, count: int, allowed: Mask | None) -> Seqs:
        """The best by words and by meaning: overall, and again among those of the person and time asked about."""
        having = (self._words > 0).nonzero()[0]

        def best(count: int, mask: Mask | None) -> list[Seqs]:
            own = having if mask is None else having[mask[having]]
            wanted = looked_at(count, len(self._words) if mask is None else int(np.count_nonzero(mask)))
            near = [self.closeness.nearest(wanted, mask)] if self.closeness else []
            return [own[up_to(-self._words[own], int(count * _BY_WORDS))], *near]

        found = best(count, allowed)
        if (focus := self._focus()) is not None:
            focus = focus if allowed is None else focus & allowed
            found += [*best(count // 2, focus), _last(focus, count // 4)]
        return distinct(np.concatenate(found))

    def _focus(self) -> Mask | None:
        texts = self.view.texts
        focus = among(texts["speaker"], self.speakers) if self.speakers else None
        if self.cues.periods:
            # Worked out once for each day, as there are far fewer days than texts.
            days = texts["day"].clip(0)
            then = (days_after(np.arange(days.max() + 1), self.cues) <= TELLING_DAYS).take(days)
            focus = then if focus is None or not (focus & then).any() else focus & then
        return focus


def _last(mask: Mask, count: int) -> Seqs:
    """Most often they are near the end, so that the rest need not be listed."""
    start = max(len(mask) - 100 * count, 0)
    found = mask[start:].nonzero()[0] + start
    return (found if len(found) >= count else mask.nonzero()[0])[-count:]
