"""Stored rows as the public records that callers get."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime

from pyramid.records import Atom, Message, Source
from pyramid.store.rows import StoredAtom
from pyramid.store.space import Store


def source_of(message: Message, start: int, end: int) -> Source:
    return Source(
        message.id,
        message.external_id,
        message.conversation,
        message.role,
        message.speaker,
        message.at,
        quote=message.text[start:end],
        start=start,
        end=end,
    )


def sources_of(
    store: Store, ids: Iterable[str], known_at: datetime | None = None
) -> dict[str, tuple[Source, ...]]:
    """Quotes are cut from the messages each time: there is no second copy to drift or to erase."""
    citations = store.atoms.citations(ids, known_at)
    messages = store.messages.get({each.message for cited in citations.values() for each in cited})
    return {
        id: tuple(source_of(messages[c.message], c.start, c.end) for c in cited if c.message in messages)
        for id, cited in citations.items()
    }


def with_sources(store: Store, atoms: Iterable[StoredAtom], known_at: datetime | None = None) -> list[Atom]:
    atoms = list(atoms)
    sources = sources_of(store, (atom.id for atom in atoms), known_at)
    return [
        Atom(
            atom.id,
            atom.text,
            atom.type,
            atom.status,
            sources[atom.id],
            atom.subject,
            valid_from=atom.valid_from,
            valid_until=atom.valid_until,
            recorded_at=atom.recorded_at,
            superseded_by=atom.superseded_by,
            pinned=atom.pinned,
            origin=atom.origin,
            made_by=atom.made_by,
        )
        for atom in atoms
    ]
