"""The heading under which an atom stands on a persona."""

from __future__ import annotations

from collections.abc import Mapping

from pyramid.documents import sections
from pyramid.store.rows import CORE, OUTCOME, StoredAtom
from pyramid.text.mentions import mentions_someone
from pyramid.text.names import slug
from pyramid.text.owners import project_name

# The first type of each part is what a line becomes when a person types or moves it there.
SLOT_TYPES = {
    "instructions": ("instruction",),
    "facts": ("fact",),
    "people": ("relationship",),
    "preferences": ("preference",),
    "goals": ("goal", "commitment"),
    "now": ("context", "event", "decision", "learning", "observation", "error", "artifact"),
}
_PROJECT_SLOT_TYPES = {
    "instructions": ("instruction",),
    sections.WORK: ("event", "context", "observation"),
    "facts": ("fact", "preference", "relationship"),
    sections.OPEN: ("commitment", "goal", "error"),
    sections.DECIDED: ("decision",),
    sections.LESSONS: ("learning",),
    sections.COMMANDS: ("artifact",),
}


def slot_types(owner: str) -> Mapping[str, tuple[str, ...]]:
    return _PROJECT_SLOT_TYPES if project_name(owner) else SLOT_TYPES


def composed_slots(owner: str) -> tuple[str, ...]:
    """The parts that an LLM writes. A project's last work, open items and commands come from its log."""
    of_a_project = ("instructions", "facts", sections.DECIDED, sections.LESSONS)
    return of_a_project if project_name(owner) else tuple(SLOT_TYPES)


def slot_for(atom: StoredAtom) -> str:
    slot = next(slot for slot, types in slot_types(atom.owner).items() if atom.type in types)
    if project_name(atom.owner):
        return sections.WORK if atom.facet in OUTCOME else slot
    if atom.origin == "extracted":
        if slot in ("facts", "preferences") and slug(atom.subject) != slug(atom.owner) and _is_someone(atom):
            return "people"
        if atom.type == "event" and atom.facet in CORE:
            return "facts"
    return slot


def _is_someone(atom: StoredAtom) -> bool:
    """The reader has found it to be about a person or an animal in their life."""
    return atom.personal or mentions_someone(atom.subject)
