"""What is plainly about the person leaves the project in which they said it, and reaches every other."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from pyramid.atoms.findings import Meaning
from pyramid.atoms.timeline import Timeline
from pyramid.documents.line_text import own_words
from pyramid.home.layout import DEFAULT_SPACE
from pyramid.records import OWNER
from pyramid.store.rows import Cause, Citation, Stale, StoredAtom
from pyramid.store.shares import Shares
from pyramid.store.space import Store
from pyramid.text.mentions import names_in
from pyramid.text.owners import is_project_key, project_name
from pyramid.text.words import words
from pyramid.transfer import shares

TRAVELLED = "travelled"
_PERSONAL = ("answering", "health", "name", "home")
_SURE = 0.6
# Code, paths, addresses, handles, tickets, and a bracket that quotes the agent.
_OF_A_PROJECT = re.compile(r"[`_/\\#@<>{}=\[]|\w\.\w\w|\w-\d|[a-z][A-Z]|\w\(|[A-Za-z]\d|(?<!\S)--?\w")


def travel(store: Store, refresh: Callable[[Store], object]) -> None:
    """`refresh` brings the person's own space up to date, if that is another."""
    if not store.layout.person_travels:
        return
    atoms = [atom for atom in store.atoms.of_projects(_PERSONAL) if _travels(atom)]
    copied = {tie.original for tie in Shares(store.memory_db).of(atom.id for atom in atoms)}
    for atom in (each for each in atoms if each.id not in copied):
        if is_project_key(store.layout.space):
            with closing(store.sibling(DEFAULT_SPACE)) as own:
                _copy(store, own, atom)
                refresh(own)
        else:
            _hand_over(store, atom)


def in_first_person(text: str) -> str:
    """An agent writes of "the user", and the reader knows people by their own words."""
    return re.sub(r"^(?:[Tt]he )?[Uu]ser(['’]s)?\b", lambda found: "My" if found[1] else "I", text)


def is_personal(text: str, meaning: Meaning | None, project: str) -> bool:
    """Of a statement that an agent remembers, which it does on purpose."""
    if meaning is None or not _names_nothing_of(project, text, meaning.facet):
        return False
    return meaning.facet in _PERSONAL or (
        meaning.is_personal and meaning.type in ("fact", "preference", "relationship")
    )


def _travels(atom: StoredAtom) -> bool:
    is_plain = atom.origin == "extracted" and atom.personal and atom.subject == OWNER and atom.weight >= _SURE
    return is_plain and _names_nothing_of(project_name(atom.owner) or "", own_words(atom), atom.facet)


def _names_nothing_of(project: str, text: str, facet: str | None) -> bool:
    has_name = facet == "answering" and any(
        not text[:start].endswith(" in ") for start, _ in names_in(text) if start
    )
    return not (_OF_A_PROJECT.search(text) or has_name or {*project.split("-")} & {*words(text)})


def _hand_over(store: Store, atom: StoredAtom) -> None:
    with store.write_lock.held(), store.transaction():
        if store.atoms.one(atom.id) == atom:
            store.documents.mark([atom.scenario], Stale.NOW)
            store.atoms.save(replace(atom, owner=OWNER, scenario=None), TRAVELLED, Cause(TRAVELLED))
            store.matters.queue(atom.id)


def _copy(store: Store, own: Store, atom: StoredAtom) -> None:
    """With its quote and no more. Erasing the original reaches the copy, as it does any that was shared."""
    with store.write_lock.held():
        if store.atoms.one(atom.id) != atom:
            return
        parcel = shares.pack(store, atom.id, False)
        messages = shares.entries(store, parcel)
        shares.tie(store, parcel, DEFAULT_SPACE, messages)
        store.documents.mark((each.document for each in store.documents.placements([atom.id])), Stale.NOW)
        quote = own.messages.add(messages[0])[0]
    with own.write_lock.held(), own.transaction():
        if quote and own.messages.get([quote.id]).get(quote.id) == messages[0]:
            copy = replace(
                atom, id=own.atoms.free_id(quote.id), seq=None, owner=OWNER, scenario=None, pinned=False
            )
            citation = Citation(copy.id, quote.id, 0, len(quote.text), copy.text, copy.origin, quote.at)
            Timeline(own).admit(copy, citation, Cause(TRAVELLED, quote.id))
