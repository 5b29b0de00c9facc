"""Which messages and atoms a query's filters allow. Filters apply before ranking, so they never cost hits."""

from __future__ import annotations

from collections.abc import Sequence

from pyramid.recall.query import Query
from pyramid.store.atoms import AtomFilter
from pyramid.store.people import People
from pyramid.store.space import Store
from pyramid.text.names import slug


def atom_filter(store: Store, query: Query, seqs: Sequence[int] | None = None) -> AtomFilter:
    subjects = None if query.subject is None else People(store).keys(query.subject)
    return AtomFilter(query.types, subjects, "current", query.as_of, query.known_at, seqs=seqs)


def allowed_atoms(store: Store, query: Query) -> set[int]:
    if query.layer == "message":
        return set()
    allowed = set(store.atoms.select_seqs(atom_filter(store, query)))
    if query.layer in ("scenario", "persona"):
        allowed &= set(store.documents.atom_seqs(query.layer))
    if query.conversation is not None:
        cited = store.atoms.citing(store.messages.matching(query.conversation).values())
        allowed &= {atom.seq for atom in store.atoms.get(each.atom for each in cited).values()}
    return allowed


def allowed_messages(store: Store, query: Query) -> set[int] | None:
    """None if every message is allowed. A message has the types and subjects of the atoms that rest on it."""
    if query.layer not in (None, "message"):
        return set()
    filters = (query.conversation, query.as_of, query.known_at)
    if all(each is None for each in (*filters, query.types, query.subject)):
        return None
    allowed = set(store.messages.matching(*filters))
    if query.types is not None:
        allowed &= _cited_by(store, AtomFilter(types=query.types))
    if query.subject is not None:
        keys = People(store).keys(query.subject)
        speakers = [speaker for speaker in store.messages.speakers() if slug(speaker) in keys]
        allowed &= set(store.messages.matching(speakers=speakers)) | _cited_by(
            store, AtomFilter(subjects=keys)
        )
    return allowed


def _cited_by(store: Store, wanted: AtomFilter) -> set[int]:
    citations = store.atoms.citations(atom.id for atom in store.atoms.select(wanted))
    return set(store.messages.seqs(each.message for cited in citations.values() for each in cited).values())
