"""Finding the undertakings and threads that new atoms belong to, or begin. No lock is held."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from pyramid.scenarios.clusters import Group, distinctive, joined, parted
from pyramid.scenarios.general_pages import INSTRUCTIONS, NAMED, general_page, is_bucket
from pyramid.scenarios.gists import Floats, gists_of, talks_of
from pyramid.scenarios.titles import phrases_for
from pyramid.store.gists import Gists
from pyramid.store.people import People
from pyramid.store.rows import SHARED, StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import slug
from pyramid.text.owners import project_name

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

# So that one more atom costs the same in any home: how many filed ones it is set against, and how many lone ones.
_FILED = 1_500
_LONE = 400
_AT_ONCE = 400
# A thread has this many atoms from two occasions, or the second figure from one.
_FEWEST, _FEWEST_AT_ONCE = 3, 5
_READ_FOR_A_TITLE = 40
# Shared plans are few, but are picked from a longer history.
_AROUND_SHARED = 60


@dataclass(frozen=True)
class Thread:
    atoms: tuple[str, ...]
    # Its scenario, then any that are merged into that. A new one has phrases for a title instead.
    homes: tuple[str, ...]
    phrases: tuple[str, ...] = ()
    # The scenario that it has turned out to be no part of.
    leaves: str | None = None


@dataclass
class Found:
    model: str
    threads: list[Thread] = field(default_factory=list)
    gists: dict[str, bytes] = field(default_factory=dict)


def find_threads(store: Store, unfiled: Sequence[StoredAtom], embedder: Embedder | None) -> Found:
    found, people = Found(embedder.name if embedder else ""), People(store)
    # Shared plans are nobody's in particular.
    by_person: dict[str | None, list[StoredAtom]] = {}
    for atom in (each for each in unfiled if each.type != "instruction" and not project_name(each.owner)):
        by_person.setdefault(None if atom.facet == SHARED else people.key(atom.owner), []).append(atom)
    for person, new in by_person.items():
        filed = Gists(store.memory_db).latest(people.keys(person) if person else None, found.model, _FILED)
        lacking = [*store.atoms.get(each.atom for each in filed if not each.vector).values(), *new]
        for start in range(0, len(lacking), _AT_ONCE):
            talks = talks_of(store, lacking[start : start + _AT_ONCE])
            found.gists |= zip(talks, gists_of(list(talks.values()), embedder), strict=True)
        gists = {each.atom: gist for each in filed if (gist := each.vector or found.gists.get(each.atom))}
        homes = {each.atom: each.scenario for each in filed if each.atom in gists}
        gists |= {atom.id: found.gists[atom.id] for atom in new}
        vectors = dict(zip(gists, distinctive(list(gists.values())), strict=True))
        history = len(vectors) + (0 if person else _AROUND_SHARED)
        groups = _grouped(list(_standing(store, homes, vectors)), [atom.id for atom in new], vectors, history)
        for group in (each for each in groups if each.is_new):
            rest, stray = parted(group, vectors, _FEWEST_AT_ONCE)
            if stray and (thread := _thread(store, stray, homes, list(vectors), embedder)):
                found.threads.append(replace(thread, leaves=group.homes[0]))
                group = rest
            found.threads += filter(None, [_thread(store, group, homes, list(vectors), embedder)])
    return found


def _standing(store: Store, homes: Mapping[str, str], vectors: Mapping[str, Floats]) -> Iterator[Group]:
    """A group for each scenario that may grow, and one for each lone atom."""
    members: dict[str, list[str]] = {}
    for atom, home in homes.items():
        members.setdefault(home, []).append(atom)
    for id, scenario in store.documents.get(members).items():
        is_held = "/~" in scenario.key or NAMED in scenario.key or store.documents.ever_edited(id)
        if "@" in scenario.key or scenario.unreadable or (page := general_page(scenario)) == INSTRUCTIONS:
            continue
        if page:
            settled = store.atoms.filed_by_llm(members[id])
            yield from (Group((atom,), vectors[atom]) for atom in members[id] if atom not in settled)
        elif is_held or not is_bucket(scenario):
            yield Group(
                tuple(members[id]), np.sum([vectors[atom] for atom in members[id]], 0), (id,), is_held
            )


def _grouped(
    groups: list[Group], new: Sequence[str], vectors: Mapping[str, Floats], history: int
) -> list[Group]:
    order = {atom: place for place, atom in enumerate(vectors)}
    for start in range(0, len(new), _AT_ONCE):
        stands = [each for each in groups if each.homes or len(each.atoms) >= _FEWEST]
        lone = [
            atom for each in groups if not (each.homes or len(each.atoms) >= _FEWEST) for atom in each.atoms
        ]
        waiting = [Group((atom,), vectors[atom]) for atom in sorted(lone, key=order.__getitem__)[-_LONE:]]
        arriving = [Group((atom,), vectors[atom], is_new=True) for atom in new[start : start + _AT_ONCE]]
        groups = joined([*stands, *waiting, *arriving], history)
    return groups


def _thread(
    store: Store, group: Group, homes: Mapping[str, str], every: Sequence[str], embedder: Embedder | None
) -> Thread | None:
    if group.homes:
        return Thread(tuple(atom for atom in group.atoms if homes.get(atom) not in group.homes), group.homes)
    if len(group.atoms) < _FEWEST:
        return None
    sample = group.atoms[:: -(-len(group.atoms) // _READ_FOR_A_TITLE)]
    talks = list(
        talks_of(store, sorted(store.atoms.get(sample).values(), key=lambda a: a.first_said)).values()
    )
    if len({talk.occasion for talk in talks}) < 2 and len(talks) < _FEWEST_AT_ONCE:
        return None
    members = set(group.atoms)
    others = store.atoms.get([atom for atom in every if atom not in members][-_LONE:]).values()
    speakers = {slug(each) for each in store.messages.speakers()}
    phrases = phrases_for(talks, [atom.text for atom in others], speakers, embedder)
    return Thread(group.atoms, (), tuple(phrases)) if phrases else None
