"""The few hundred messages that are worth scoring for a query, with their texts and atoms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyramid.recall import traits
from pyramid.recall.matches import Matcher, strength_of
from pyramid.recall.scope import Scope, marked
from pyramid.store.entries import DAY, IN_ITS_BURST
from pyramid.store.postings import Mask, Scores, Seqs, distinct

# So many turns on either side of a promising message come with it.
_REACH = 4
# In seconds. One speaker's messages are a burst while they come this close, a conversation is cut into sittings at
# pauses of the second length, and after the third a turn is no reply.
_BURST, _SITTING, _REPLY = 300, 3 * 3_600, DAY // 2


class Pool:
    """The arrays run through one conversation after another, in the order in which their turns came."""

    def __init__(self, matcher: Matcher, scope: Scope, central: Seqs, others: Sequence[Seqs]) -> None:
        """`central` messages come with the turns around them."""
        view, self.matcher, self.cues = matcher.view, matcher, matcher.cues
        found = [central, *others]
        for links in (view.turns["before"], view.turns["after"]):
            found.append(links[central])
            for _ in range(_REACH - 1):
                found.append(links[found[-1]])
        seqs = distinct(np.concatenate(found))
        seqs = seqs[view.turns["texts"][seqs] > 0]
        self.seqs = seqs = seqs[view.turns["conversation"][seqs].argsort(kind="stable")]
        self.turns = view.turns.take(seqs)
        # Any that the filters leave out are here only as the sources of atoms, and lend nothing.
        self.allowed = np.ones(len(seqs), bool) if scope.messages is None else scope.messages[seqs]
        if len(seqs):
            self._link()
            self._match(scope)

    def _link(self) -> None:
        turns = self.turns
        gap, speakers = np.abs(turns["at"][1:] - turns["at"][:-1]), turns["speaker"]
        # A run of one speaker's messages may be a list of unrelated notes, so outside a dialogue each stands alone.
        talks = turns["in_dialogue"][1:] > 0
        follows = (turns["before"][1:] == self.seqs[:-1]) & talks & (gap < _REPLY)
        self.in_dialogue = _led(turns["in_dialogue"][0] > 0, talks)
        self.in_dialogue[:-1] |= follows
        # Each of these three tells of a message and the one before it in the arrays.
        self.follows = _led(False, follows & self.allowed[1:] & self.allowed[:-1])
        starts_burst = _led(True, ~(self.follows[1:] & (speakers[1:] == speakers[:-1]) & (gap < _BURST)))
        same = turns["conversation"][1:] == turns["conversation"][:-1]
        starts_sitting = _led(True, ~(same & talks & (gap < _SITTING)))
        self.bursts, self.burst = starts_burst.nonzero()[0], starts_burst.cumsum() - 1
        self.sittings, self.sitting = starts_sitting.nonzero()[0], starts_sitting.cumsum() - 1

    def _match(self, scope: Scope) -> None:
        view, counts = self.matcher.view, self.turns["texts"]
        ends = counts.cumsum()
        # Where each message's texts begin among the slots. Those of the atoms come after them all.
        self.firsts = ends - counts
        slots = np.arange(ends[-1]) + (self.turns["first"] - self.firsts).repeat(counts)
        places = np.empty(len(view.turns), np.int32)
        places[self.seqs] = np.arange(len(self.seqs))
        self.links = view.links.take(marked(self.seqs, view.turns).take(view.links["message"]).nonzero()[0])
        # For each link, the place of its message, its atom's row, and whether that atom may be a hit.
        self.cited, self.atoms = places[self.links["message"]], view.atoms.take(self.links["atom"])
        self.counts = self.atoms["traits"] & (traits.RETRACTED | traits.REJECTED) != traits.RETRACTED
        self.eligible = self.counts if scope.atoms is None else scope.atoms[self.links["atom"]]
        self.slots = np.concatenate([slots, self.atoms["first"]])
        self.match = match = self.matcher.match(self.slots)
        own, self.of_atoms = slice(len(slots)), slice(len(slots), None)
        is_passage = view.texts["part"][slots] != IN_ITS_BURST
        self.strengths = strength_of(match.words, match.meaning)
        self.strengths[own] *= is_passage
        rows = np.concatenate([match.terms[:, own], [match.words[own], match.meaning[own] * is_passage]])
        # Of each message's best passage.
        best = np.maximum.reduceat(rows, self.firsts, axis=1)
        self.terms, self.words, self.meaning = best[:-2], best[-2], best[-1]
        self.in_burst = np.where(is_passage[ends - 1], self.meaning, match.meaning[ends - 1])

    def by_atoms(self, values: NDArray[Any]) -> Scores:
        """For each message, the highest that any of its atoms has. `values` has one for each link."""
        found = np.zeros(len(self.seqs), np.float32)
        np.maximum.at(found, self.cited, (values * self.counts).astype(np.float32))
        return found


def _led(first: bool, rest: Mask) -> Mask:
    return np.concatenate(([first], rest))


def widened(rows: NDArray[Any], follows: Mask, steps: int) -> NDArray[Any]:
    """Each column becomes the highest within so many steps of it."""
    for _ in range(steps):
        earlier, later, rows = rows[..., :-1] * follows[1:], rows[..., 1:] * follows[1:], rows.copy()
        np.maximum(rows[..., 1:], earlier, out=rows[..., 1:])
        np.maximum(rows[..., :-1], later, out=rows[..., :-1])
    return rows


def before(rows: Scores, follows: Mask) -> Scores:
    """Each column becomes the one that it follows."""
    found = np.zeros_like(rows)
    found[..., 1:] = rows[..., :-1] * follows[1:]
    return found
