"""The heading under which an atom stands on a persona."""

from __future__ import annotations

from pyramid.store.rows import StoredAtom
from pyramid.text.mentions import mentions_someone
from pyramid.text.names import slug

# The first type of each part is what a line becomes when a person types or moves it there.
SLOT_TYPES = {
    "instructions": ("instruction",),
    "facts": ("fact",),
    "people": ("relationship",),
    "preferences": ("preference",),
    "goals": ("goal", "commitment"),
    "now": ("context", "event", "decision", "learning", "observation", "error", "artifact"),
}
# The facets that say who someone is, and how many lines each gets.
CORE = {"name": 2, "home": 2, "work": 2, "health": 4}


def slot_for(atom: StoredAtom) -> str:
    slot = next(slot for slot, types in SLOT_TYPES.items() if atom.type in types)
    if atom.origin == "extracted":
        if slot in ("facts", "preferences") and slug(atom.subject) != slug(atom.owner) and _is_someone(atom):
            return "people"
        if atom.type == "event" and atom.facet in CORE:
            return "facts"
    return slot


def _is_someone(atom: StoredAtom) -> bool:
    """The reader has found it to be about a person or an animal in their life."""
    return atom.personal or mentions_someone(atom.subject)
