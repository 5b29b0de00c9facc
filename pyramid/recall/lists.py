"""Exact queries: every atom or conflict that fits, never a top few."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pyramid.recall.entities import list_entities
from pyramid.records import Atom, Conflict
from pyramid.store.atoms import AtomFilter
from pyramid.store.people import People
from pyramid.store.rows import StoredAtom, StoredConflict
from pyramid.store.space import Store
from pyramid.store.views import with_sources
from pyramid.text.words import naming


@dataclass(frozen=True)
class Exclusions:
    types: Sequence[str] = ()
    subject: str | None = None
    status: str | None = None
    entity: str | None = None


def list_atoms(store: Store, wanted: AtomFilter, entity: str | None, excluded: Exclusions) -> list[Atom]:
    people = People(store)
    atoms = [
        a for a in store.atoms.select(wanted) if a.type not in excluded.types and a.status != excluded.status
    ]
    if excluded.subject is not None:
        atoms = [atom for atom in atoms if people.key(atom.subject) != people.key(excluded.subject)]
    if entity is not None:
        atoms = naming_entity(atoms, _names_of(store, entity))
    if excluded.entity is not None:
        named = {atom.id for atom in naming_entity(atoms, _names_of(store, excluded.entity))}
        atoms = [atom for atom in atoms if atom.id not in named]
    return with_sources(store, atoms, wanted.known_at)


def _names_of(store: Store, entity: str) -> list[str]:
    known = (name for each in list_entities(store, entity) for name in (each.name, *each.aliases))
    return [*People(store).names(entity), *known]


def naming_entity(atoms: Sequence[StoredAtom], names: Sequence[str]) -> list[StoredAtom]:
    patterns = [naming(name) for name in names]
    return [atom for atom in atoms if any(each.search(f"{atom.subject}\n{atom.text}") for each in patterns)]


def list_conflicts(store: Store, conflicts: Sequence[StoredConflict]) -> list[Conflict]:
    sides = store.atoms.get(side for conflict in conflicts for side in (conflict.older, conflict.newer))
    atoms = {atom.id: atom for atom in with_sources(store, sides.values())}
    listed = []
    for each in conflicts:
        older, newer = atoms[each.older], atoms[each.newer]
        status = each.resolution or ("open" if older.status == newer.status == "current" else "lapsed")
        listed.append(Conflict(each.id, older, newer, each.reason, status, each.note))
    return listed
