"""Stored rows as the public records that callers get."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from pyramid.records import RECORD_TYPES, Atom, Message, Source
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
        metadata=message.metadata,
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
    plain = [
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
    linked = [atom for atom in atoms if atom.is_record or atom.type in RECORD_TYPES]
    return _with_links(store, plain, linked, known_at) if linked else plain


def lifecycle_of(atom: StoredAtom, settled: str | None) -> str | None:
    """The status has the last word, since a person may have retracted or restored the atom."""
    if atom.type not in RECORD_TYPES:
        return None
    if atom.status == "retracted":
        return "rejected" if settled == "rejected" else None
    return "superseded" if not atom.is_current else "proposed" if settled == "proposed" else "accepted"


def _with_links(
    store: Store, atoms: list[Atom], linked: list[StoredAtom], known_at: datetime | None
) -> list[Atom]:
    stored = {atom.id: atom for atom in linked}
    standings = store.knowledge.standings(stored)
    settled = {id: each.settled for id, each in standings.items()}
    settled |= store.knowledge.settled_by(stored, known_at) if known_at else {}
    targets: dict[tuple[str, str], list[str]] = {}
    for link in store.knowledge.links_from(stored):
        targets.setdefault((link.atom, link.kind), []).append(link.target)
    reasons = store.atoms.get(id for (_, kind), ids in targets.items() if kind == "because" for id in ids)

    def completed(atom: Atom) -> Atom:
        links = {
            kind: tuple(targets.get((atom.id, kind), ())) for kind in ("supersedes", "because", "concerns")
        }
        start = standings[atom.id].why if atom.id in standings else None
        why = [" ".join(source.quote.split()) for source in atom.sources if source.start == start]
        why += [
            reasons[id].text for id in links["because"] if id in reasons and reasons[id].status != "retracted"
        ]
        return replace(
            atom,
            lifecycle=lifecycle_of(stored[atom.id], settled.get(atom.id)),
            why=" ".join(why) or None,
            supersedes=links["supersedes"],
            because=links["because"],
            concerns=links["concerns"],
        )

    return [completed(atom) if atom.id in stored else atom for atom in atoms]
