"""Which messages and atoms a query's filters allow. Filters apply before ranking, so they never cost hits."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyramid.recall import traits
from pyramid.recall.query import Query
from pyramid.store.entries import code
from pyramid.store.people import People
from pyramid.store.postings import Mask
from pyramid.store.reader import View
from pyramid.store.space import Store
from pyramid.text.times import micros


@dataclass(frozen=True)
class Scope:
    """By sequence number, or None where everything is allowed."""

    messages: Mask | None
    atoms: Mask | None

    def texts(self, view: View) -> Mask | None:
        """By slot."""
        if self.atoms is None:
            return None
        allowed = (
            np.ones(len(view.texts), bool)
            if self.messages is None
            else self.messages.take(view.texts["message"])
        )
        allowed[view.atoms["first"]] = self.atoms
        return allowed


def scope_of(store: Store, view: View, query: Query) -> Scope:
    messages, atoms = _filtered(store, view, query) if query.is_filtered else (None, None)
    if query.layer in ("scenario", "persona"):
        shown = marked(
            [seq for seq in store.documents.atom_seqs(query.layer) if seq < len(view.atoms)], view.atoms
        )
        atoms = shown if atoms is None else atoms & shown
    return Scope(messages, atoms)


def _filtered(store: Store, view: View, query: Query) -> tuple[Mask, Mask]:
    """A message has the types and subjects of its atoms, and an atom the conversations and times of its messages."""
    turns, claims, links = view.turns, view.atoms, view.links
    said = [turns["conversation"] == code(query.conversation)] if query.conversation is not None else []
    said += [turns["said"] >= micros(query.since)] if query.since else []
    said += [turns["said"] <= micros(query.until)] if query.until else []
    if query.where:
        said.append(marked([seq for seq in store.messages.where(query.where) if seq < len(turns)], turns))
    messages, atoms = [*said], [_holding(claims, query)]
    if said:
        cited = reduce(np.logical_and, said).take(links["message"]) & (links["message"] > 0)
        atoms.append(marked(links["atom"][cited], claims))
    if query.as_of:
        messages.append(turns["said"] <= micros(query.as_of))
    if query.known_at:
        messages.append(turns["recorded"] <= micros(query.known_at))
    if query.types is not None:
        atoms.append(among(claims["type"], map(code, query.types)))
        messages.append(marked(links["message"][atoms[-1].take(links["atom"])], turns))
    if query.subject is not None:
        codes = [*map(code, People(store).keys(query.subject))]
        atoms.append(among(claims["subject"], codes))
        about = marked(links["message"][atoms[-1].take(links["atom"])], turns)
        messages.append(about | among(turns["speaker"], codes))
    return reduce(np.logical_and, messages), reduce(np.logical_and, atoms)


def _holding(claims: NDArray[Any], query: Query) -> Mask:
    """What was known at some time is told by history alone, so this allows all that had been recorded by then."""
    if query.known_at:
        return np.asarray(claims["recorded"] <= micros(query.known_at))
    if query.as_of is None:
        return np.asarray(claims["traits"] & traits.CURRENT > 0)
    then = micros(query.as_of)
    return np.asarray(
        (claims["since"] <= then) & (claims["until"] > then) & (claims["traits"] & traits.RETRACTED == 0)
    )


def marked(places: Any, rows: NDArray[Any]) -> Mask:
    mask = np.zeros(len(rows), bool)
    mask[places] = True
    return mask


def among(codes: NDArray[Any], wanted: Iterable[int]) -> Mask:
    found = np.zeros(len(codes), bool)
    for each in wanted:
        found |= codes == each
    return found
