"""From any id or line down to the words behind it, and from a message up to what rests on it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pyramid.documents.markup import named_atoms
from pyramid.documents.state import find_document
from pyramid.errors import PyramidError
from pyramid.home.layout import ATOM_KINDS
from pyramid.records import STATUSES, Change, Message, Trace
from pyramid.store.rows import StoredAtom
from pyramid.store.space import Store
from pyramid.store.views import source_of, with_sources
from pyramid.text.names import ATOM_ID, MESSAGE_ID
from pyramid.text.times import from_micros

_TURNS_AROUND = 1


def trace(store: Store, target: str, most_replaced: int | None = None) -> Trace:
    """A chain of replacements can be thousands long. `most_replaced` stops early for a caller who shows a few."""
    # An id may be pasted with the brackets or link around it.
    found = re.fullmatch(rf"(?:\S+\.md)?[\[^#]*({ATOM_ID}|{MESSAGE_ID})[\]:)]*", target.strip())
    if found and found[1].startswith("m"):
        return _of_message(store, found[1])
    if found:
        return _of_atoms(store, [find_atom(store, found[1])], most_replaced)
    if place := re.fullmatch(r"(.+\.(?i:md|markdown))(?::(\d{1,9}))?", target.strip()):
        return _of_location(store, place[1], int(place[2]) if place[2] else None, most_replaced)
    raise PyramidError(
        f'"{target}" is not an id such as a-7kq2m9xw, nor a place such as personas/user.md:12.'
    )


def find_atom(store: Store, id: str) -> StoredAtom:
    if atom := store.atoms.one(id):
        return atom
    raise PyramidError(
        f"{id} was erased." if store.atoms.erased([id]) else f'There is no atom "{id}" in this space.'
    )


def find_message(store: Store, id: str) -> Message:
    if message := store.messages.get([id]).get(id):
        return message
    erased = any(cut.message == id for cut in store.messages.erasures().values())
    raise PyramidError(f"{id} was erased." if erased else f'There is no message "{id}" in this space.')


def _of_message(store: Store, id: str) -> Trace:
    message = find_message(store, id)
    stated = {citation.atom for citation in store.atoms.citing([id])}
    ids = stated | {citation.atom for citation in store.atoms.prompted_by([id])}
    atoms = sorted(store.atoms.get(ids).values(), key=lambda atom: atom.seq or 0)
    statuses = {atom.status for atom in atoms if atom.id in stated}
    return Trace(
        id,
        "message",
        message.text,
        next((each for each in STATUSES if each in statuses), "current"),
        sources=(source_of(message, 0, len(message.text)),),
        atoms=tuple(with_sources(store, atoms)),
        locations=_locations(store, atoms),
        messages=_with_turns_around(store, [id]),
    )


def _of_atoms(store: Store, stored: Sequence[StoredAtom], most_replaced: int | None) -> Trace:
    atoms = with_sources(store, stored)
    sources = tuple(source for atom in atoms for source in atom.sources)
    citations = store.atoms.citations(atom.id for atom in atoms).values()
    prompts = [id for cited in citations for each in cited for id in each.messages]
    return Trace(
        atoms[0].id,
        "atom",
        atoms[0].text,
        atoms[0].status,
        sources,
        atoms=tuple(atoms),
        locations=_locations(store, stored),
        messages=_with_turns_around(store, [*(source.message for source in sources), *prompts]),
        replaces=tuple(with_sources(store, predecessors(store, stored, most_replaced))),
        history=_history(store, stored[0].id) if len(stored) == 1 else (),
    )


def _of_location(store: Store, path: str, number: int | None, most_replaced: int | None) -> Trace:
    document = find_document(store, path)
    version = store.documents.current(document)
    lines = [line for line in (version.lines if version else ()) if line.atom or line.cites]
    if number is None:
        lines = [line for line in lines if line.role in ("item", "prose")]
    else:
        lines = [line for line in lines if line.number <= number <= line.last]
    # A summary, and a digest's line about a change, rest on several atoms.
    several = (line for line in lines if line.role == "summary" or document.kind not in ATOM_KINDS)
    named = [*(line.atom for line in lines), *(id for line in several for id in named_atoms(line.written))]
    found = store.atoms.get(named)
    atoms = [found[id] for id in dict.fromkeys(named) if id in found]
    place = document.path if number is None else f"{document.path}:{number}"
    cited = store.messages.get(ids := [id for line in lines for id in line.cites.split()])
    messages = tuple(cited[id] for id in dict.fromkeys(ids) if id in cited)
    sources = tuple(source_of(message, 0, len(message.text)) for message in messages)
    if messages and not atoms:
        text = document.title if number is None else lines[0].text
        return Trace(place, document.kind, text, "current", sources, (), (place,), messages)
    if not atoms:
        raise PyramidError(f"There is no item at {place}. Name the line of a list item or paragraph.")
    if lines[0].role == "index":
        atoms = [
            atom for atom in store.atoms.in_scenario(atoms[0].scenario or "") if atom.is_current
        ] or atoms
    traced = _of_atoms(store, atoms, most_replaced)
    text = document.title if number is None else lines[0].text
    return replace(traced, id=traced.id if len(atoms) == 1 else place, layer=document.kind, text=text)


def predecessors(store: Store, atoms: Sequence[StoredAtom], most: int | None) -> list[StoredAtom]:
    """All that these replaced, back to the start of each chain."""
    found: dict[str, StoredAtom] = {}
    while atoms := [a for a in store.atoms.replaced_by(atom.id for atom in atoms) if a.id not in found]:
        found |= {atom.id: atom for atom in atoms}
        if most is not None and len(found) >= most:
            break
    return list(found.values())[:most]


def _locations(store: Store, atoms: Iterable[StoredAtom]) -> tuple[str, ...]:
    return tuple(
        each.location for each in store.documents.placements(a.id for a in atoms) if each.role != "index"
    )


def _with_turns_around(store: Store, ids: Sequence[str]) -> tuple[Message, ...]:
    found = store.messages.get(ids)
    for message in [message for message in found.values() if message.kind == "said"]:
        around = store.messages.before(message.id, _TURNS_AROUND) + store.messages.following(
            message.id, _TURNS_AROUND
        )
        found |= {each.id: each for each in around}
    seqs = store.messages.seqs(found)
    return tuple(sorted(found.values(), key=lambda message: (message.at, seqs.get(message.id, 0))))


def _history(store: Store, id: str) -> tuple[Change, ...]:
    rows = store.atoms.history(id)
    documents = store.documents.get(row["document"] for row in rows)
    return tuple(
        Change(
            from_micros(row["at_us"]).astimezone(),
            row["action"],
            row["by"],
            row["status"],
            superseded_by=row["superseded_by"],
            message=row["message"],
            file=documents[row["document"]].path if row["document"] in documents else None,
        )
        for row in rows
    )
