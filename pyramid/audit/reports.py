"""Gathering all that memory holds on a person or a fact, with its evidence and history."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pyramid.audit.traces import trace
from pyramid.documents.outside_copies import new_file, note_copy
from pyramid.errors import PyramidError
from pyramid.recall.lists import list_conflicts, naming_entity
from pyramid.records import OWNER, Atom, Change, Conflict, Message
from pyramid.store.atoms import AtomFilter
from pyramid.store.lists import changes_of
from pyramid.store.people import People
from pyramid.store.rows import StoredAtom
from pyramid.store.space import Store
from pyramid.store.views import with_sources
from pyramid.text.times import from_micros, now


@dataclass(frozen=True)
class Finding:
    atom: Atom
    locations: tuple[str, ...]
    history: tuple[Change, ...]
    conflicts: tuple[Conflict, ...]


@dataclass(frozen=True)
class Report:
    about: str
    space: str
    at: datetime
    findings: tuple[Finding, ...]
    # The cited messages, by id.
    messages: Mapping[str, Message]
    # Messages of the whole space whose seal fails, or that are missing with no record of an erasure.
    tampering: tuple[str, ...]


def report_on_fact(store: Store, target: str) -> Report:
    """The atoms at an id or a place, with all that they replaced and all that replaced them."""
    traced = trace(store, target)
    chain = store.atoms.get(atom.id for atom in (*traced.atoms, *traced.replaces))
    later = dict(chain)
    while later := store.atoms.get(a.superseded_by for a in later.values() if a.superseded_by not in chain):
        chain |= later
    return _report(store, f"{traced.text[:200]} ({traced.id})", list(chain.values()))


def report_on_person(store: Store, name: str) -> Report:
    """What they said of anything, and what anyone said of them."""
    people = People(store)
    keys, every = set(people.keys(name)), store.atoms.select(AtomFilter())
    # "user" is also a common noun, so the owner is found by their other names only.
    named = {atom.id for atom in naming_entity(every, [n for n in people.names(name) if n.lower() != OWNER])}
    theirs = {each for each in {n for a in every for n in (a.owner, a.subject)} if people.key(each) in keys}
    atoms = [atom for atom in every if atom.id in named or {atom.owner, atom.subject} & theirs]
    if not atoms:
        raise PyramidError(f'There is no atom by or about "{name}" in this space.')
    return _report(store, name, atoms)


def write_report(store: Store, path: Path, text: str) -> None:
    """`forget` can't clean a copy, but will name it."""
    with new_file(path) as stream:
        stream.write(text.encode(errors="replace"))
    note_copy(store, path)


def _report(store: Store, about: str, stored: Sequence[StoredAtom]) -> Report:
    atoms = with_sources(store, sorted(stored, key=lambda atom: (atom.first_said, atom.seq or 0)))
    ids = [atom.id for atom in atoms]
    locations: dict[str, list[str]] = {id: [] for id in ids}
    for place in store.documents.placements(ids):
        if place.role != "index":
            locations[place.atom].append(place.location)
    conflicts: dict[str, list[Conflict]] = {}
    for conflict in list_conflicts(store, store.conflicts.involving(ids)):
        for side in (conflict.older, conflict.newer):
            conflicts.setdefault(side.id, []).append(conflict)
    history = _histories(store, ids)
    return Report(
        about,
        store.layout.name,
        now(),
        tuple(
            Finding(a, tuple(locations[a.id]), tuple(history[a.id]), tuple(conflicts.get(a.id, ())))
            for a in atoms
        ),
        store.messages.get({source.message for atom in atoms for source in atom.sources}),
        tuple(store.messages.tampering(store.jobs.queued)),
    )


def _histories(store: Store, ids: Sequence[str]) -> dict[str, list[Change]]:
    paths = {document.id: document.path for document in store.documents.every()}
    found: dict[str, list[Change]] = {id: [] for id in ids}
    for row in changes_of(store, ids):
        at, what = from_micros(row["at_us"]).astimezone(), ("action", "by", "status", "superseded_by")
        fields = {name: row[name] for name in what}
        found[row["atom"]].append(
            Change(at, **fields, message=row["message"], file=paths.get(row["document"]))
        )
    return found
