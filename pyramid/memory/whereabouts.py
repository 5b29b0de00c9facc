"""Which space holds an item that a coding agent's briefing names, for a person who gives only its id."""

from __future__ import annotations

from contextlib import closing

from pyramid.memory.memory import Memory
from pyramid.store.shares import Shares
from pyramid.text.owners import is_project_key


def holds(memory: Memory, id: str) -> bool:
    store = memory._store
    return bool(store.atoms.one(id) or store.messages.get([id]))


def travelled_from(memory: Memory, id: str) -> tuple[str, str] | None:
    """The project's space and the atom there, if this atom is the copy of one that was plainly about the person."""
    store = memory._store
    if not (atom := store.atoms.one(id)) or atom.origin != "extracted":
        return None
    for quote in store.messages.get(each.message for each in store.atoms.citations([id])[id]).values():
        space = quote.conversation.rpartition(" ")[2]
        if quote.kind == "shared" and is_project_key(space) and store.layout.of(space).root.is_dir():
            with closing(store.sibling(space)) as other:
                ties = (tie.original for tie in Shares(other.memory_db).every() if tie.copy == quote.id)
                return next(((space, original) for original in other.atoms.get(ties)), None)
    return None
