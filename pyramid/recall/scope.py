"""Which messages and atoms a query's filters allow. Filters apply before ranking, so they never cost hits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pyramid.recall.query import Query
from pyramid.store.atoms import AtomFilter
from pyramid.store.links import cited_messages, citing_atoms
from pyramid.store.people import People
from pyramid.store.space import Store
from pyramid.text.names import slug


@dataclass(frozen=True)
class Scope:
    """Sequence numbers, or None where everything is allowed: an unfiltered query lists nothing."""

    messages: set[int] | None
    atoms: set[int] | None


def scope_of(store: Store, query: Query) -> Scope:
    filters = (query.types, query.subject, query.conversation, query.as_of, query.known_at)
    filtered = any(each is not None for each in filters)
    atoms = allowed_atoms(store, query) if filtered else None
    if query.layer in ("scenario", "persona"):
        shown = set(store.documents.atom_seqs(query.layer))
        atoms = shown if atoms is None else atoms & shown
    return Scope(allowed_messages(store, query) if filtered else None, atoms)


def atom_filter(store: Store, query: Query, seqs: Sequence[int] | None = None) -> AtomFilter:
    subjects = None if query.subject is None else People(store).keys(query.subject)
    return AtomFilter(query.types, subjects, "current", query.as_of, query.known_at, seqs=seqs)


def allowed_atoms(store: Store, query: Query) -> set[int]:
    among = None
    if query.conversation is not None:
        among = citing_atoms(store, store.messages.matching(query.conversation).values())
    return set(store.atoms.select_seqs(atom_filter(store, query, among)))


def allowed_messages(store: Store, query: Query) -> set[int]:
    """A message has the types and subjects of the atoms that rest on it."""
    passing: list[set[int]] = []
    if any(each is not None for each in (query.conversation, query.as_of, query.known_at)):
        passing.append(set(store.messages.matching(query.conversation, query.as_of, query.known_at)))
    if query.types is not None:
        passing.append(_cited_by(store, AtomFilter(types=query.types)))
    if query.subject is not None:
        keys = People(store).keys(query.subject)
        known = store.index.reader.speakers().values()
        speakers = [name for names in known for name in names if slug(name) in keys]
        passing.append(
            {*store.messages.matching(speakers=speakers), *_cited_by(store, AtomFilter(subjects=keys))}
        )
    return set.intersection(*passing) if passing else set(store.messages.matching())


def _cited_by(store: Store, wanted: AtomFilter) -> set[int]:
    return {seq for cited in cited_messages(store, store.atoms.select_seqs(wanted)).values() for seq in cited}
