"""The few hundred messages that are worth scoring for a query, with all that the stages need to know of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyramid.recall.cues import Cues
from pyramid.recall.matches import Mask, Match, Matcher, Scores, postings
from pyramid.recall.periods import Period
from pyramid.store.entries import DAY, speaker_code
from pyramid.store.reader import Layer, Seqs, lowest

# About the least at which evidence recall on LoCoMo holds. Reading their vectors is the largest cost of a query.
BY_WORDS = 100
BY_MEANING = 160
WITH_NEIGHBOURS = 40
# People tell of a thing in the days after it. The chance falls to a third in this many.
TELLING_DAYS = 7
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Key:
    """A message that a matching atom leads to, and whether the atom is of the time and person asked about."""

    message: int
    dated: bool
    owned: bool


@dataclass(frozen=True)
class Pool:
    """Arrays in the order of `seqs`. Place 0 holds no message, and is where a missing neighbour points."""

    cues: Cues
    seqs: Seqs
    entries: NDArray[Any]
    match: Match
    weights: Scores
    # Whether the filters allow it. Others are here only as the sources of atoms, and lend nothing.
    allowed: Mask
    # Whether its neighbour on that side is somebody else's turn.
    answers: Mask
    answered: Mask
    opens: Mask
    # Whether it speaks of the person asked about, and not to them, or was typed into their persona.
    mentions: Mask
    # Whether one of its atoms matches the query, and whether one is dated to the period asked about.
    atom_matches: Mask
    atom_in_period: Mask

    def place(self, seqs: NDArray[Any]) -> Seqs:
        places = np.searchsorted(self.seqs, seqs).clip(max=len(self.seqs) - 1)
        return np.where(self.seqs[places] == seqs, places, 0)

    def has(self, trait: int) -> Mask:
        return np.asarray(self.entries["traits"] & trait > 0)

    @property
    def in_dialogue(self) -> Mask:
        """A run of one speaker's messages may be a list of unrelated notes, so each stands alone."""
        return self.answers | self.answered

    @cached_property
    def around(self) -> dict[int, Seqs]:
        """The places of the turns up to two before (negative) and after each message."""
        found = {}
        for step, side, linked in ((-1, "before", self.answers), (1, "after", self.answered)):
            beside = self.place(self.entries[side])
            beside = np.where(self.allowed[beside], beside, 0)
            found[step] = np.where(linked, beside, 0)
            found[2 * step] = beside[found[step]]
        return found


def candidates(matcher: Matcher, cues: Cues, allowed: Mask | None, scale: float) -> Seqs:
    """The best by words and by meaning: overall, and again among those of the person and time asked about."""
    by_words, by_meaning = int(BY_WORDS * scale), int(BY_MEANING * scale)
    found = [matcher.by_words(by_words, allowed), matcher.by_meaning(by_meaning, allowed)]
    if (focus := _focus(matcher.layer, cues)) is not None:
        focus = focus if allowed is None else focus & allowed
        found += [matcher.by_words(by_words // 2, focus), matcher.by_meaning(by_meaning // 3, focus)]
        found.append(np.flatnonzero(focus)[-by_words // 5 :])
    return np.unique(np.concatenate(found))


def _focus(layer: Layer, cues: Cues) -> Mask | None:
    focus = spoken_by(layer.entries, cues.speakers) if cues.speakers else None
    if cues.periods:
        then = during(layer.entries, cues.periods, TELLING_DAYS) & (layer.entries["length"] > 0)
        focus = then if focus is None or not (focus & then).any() else focus & then
    return focus


def spoken_by(entries: NDArray[Any], speakers: Iterable[str]) -> Mask:
    found = np.zeros(len(entries), bool)
    for name in speakers:
        found |= entries["speaker"] == speaker_code(name)
    return found


def during(entries: NDArray[Any], periods: Sequence[Period], days_after: int = 0) -> Mask:
    at, found = np.ascontiguousarray(entries["at"]), np.zeros(len(entries), bool)
    for period in periods:
        found |= (at >= midnight(period.first)) & (at < midnight(period.end) + days_after * DAY)
    return found


def midnight(day: date) -> int:
    return (day - _EPOCH).days * DAY


def gather(matcher: Matcher, cues: Cues, allowed: Mask | None, scale: float, keys: Sequence[Key]) -> Pool:
    entries = matcher.layer.entries
    keyed = np.array([key.message for key in keys if key.message < len(entries)], np.int64)
    found = np.union1d(candidates(matcher, cues, allowed, scale), keyed)
    best = found[lowest(-matcher.match(found).strength, int(WITH_NEIGHBOURS * scale))]
    near = [entries[side][best] for side in ("before", "after")]
    far = [entries[side][seqs] for side, seqs in zip(("before", "after"), near, strict=True)]
    seqs = np.unique(np.concatenate([[0], found, *near, *far])).astype(np.int64)

    own = entries[seqs]
    before, after = entries[own["before"]], entries[own["after"]]
    present = spoken_by(before, cues.speakers) | spoken_by(after, cues.speakers)
    speaks_of = (postings(matcher.layer, cues.mentions).of(seqs) > 0) & ~present
    return Pool(
        cues,
        seqs,
        own,
        matcher.match(seqs),
        matcher.weights,
        allowed=(own["length"] > 0) & (True if allowed is None else allowed[seqs]),
        answers=(own["before"] > 0) & (before["speaker"] != own["speaker"]),
        answered=(own["after"] > 0) & (after["speaker"] != own["speaker"]),
        opens=before["sitting"] != own["sitting"],
        mentions=speaks_of | np.isin(seqs, [key.message for key in keys if key.owned]),
        atom_matches=np.isin(seqs, keyed),
        atom_in_period=np.isin(seqs, [key.message for key in keys if key.dated]),
    )
