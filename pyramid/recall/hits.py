"""Scored rows to hits: their status, their sources, and the best of them without repeats."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from pyramid.recall.candidates import Candidate
from pyramid.recall.passages import passage_of
from pyramid.recall.query import Query
from pyramid.recall.truth import Standings
from pyramid.records import RECORD_TYPES, Hit
from pyramid.store.space import Store
from pyramid.store.steps import OUTPUT
from pyramid.store.views import source_of, sources_of, with_sources
from pyramid.text.tokens import count_tokens
from pyramid.text.words import content_words

_ECHO_CHARACTERS, _COMPARED_CHARACTERS = 30, 5_000


def atom_hits(store: Store, query: Query, standings: Standings, chosen: Mapping[int, Candidate]) -> list[Hit]:
    if not chosen:
        return []
    standings.read(chosen)
    atoms = [
        (standings.stored[seq], each)
        for seq, each in chosen.items()
        if seq in standings.holding or standings.is_rejected(seq)
    ]
    sources = sources_of(store, (atom.id for atom, _ in atoms), query.known_at)
    hits = {
        a.id: Hit(
            a.id, a.text, a.type, a.status, sources[a.id], "atom", c.score, a.subject, why=_why(c, query)
        )
        for a, c in atoms
        if sources[a.id]
    }
    if query.layer not in ("scenario", "persona"):
        return list(hits.values())
    lines = {
        line.atom: replace(hits[line.atom], layer=query.layer, text=line.text, location=line.location)
        for line in sorted(store.documents.placements(hits), key=lambda line: line.role != "summary")
        if line.kind == query.layer and line.role != "index"
    }
    return list({hit.location: hit for hit in sorted(lines.values(), key=lambda hit: hit.score)}.values())


def with_lifecycles(store: Store, query: Query, hits: list[Hit]) -> list[Hit]:
    """A reason names its record too: alone, "No transactions" would read as a rule."""
    ids = [hit.id for hit in hits if hit.type in RECORD_TYPES]
    if not ids:
        return hits
    links = store.knowledge.explained_by(hit.id for hit in hits if hit.type == "rationale")
    stored = store.atoms.get([*ids, *(link.atom for link in links)]).values()
    atoms = {atom.id: atom for atom in with_sources(store, stored, query.known_at)}
    records = {link.target: atoms[link.atom] for link in links if link.atom in atoms}

    def completed(hit: Hit) -> Hit:
        if record := records.get(hit.id):
            about = f"the {record.lifecycle or record.status} {record.type}"
            hit = replace(hit, text=f'{hit.text} (the reason for {about} "{record.text}")')
        return replace(hit, lifecycle=atoms[hit.id].lifecycle) if hit.id in atoms else hit

    return [completed(hit) for hit in hits]


def message_hits(
    store: Store, query: Query, standings: Standings, chosen: Mapping[int, Candidate]
) -> list[Hit]:
    hits = []
    for seq, message in store.messages.by_seq(chosen).items() if chosen else ():
        # The L0 entry of a typed or remembered line only repeats its atom, and must not outlive it.
        if message.kind not in ("said", OUTPUT) and query.layer is None:
            continue
        sources, score = (
            (source_of(message, *passage_of(message.text, chosen[seq].passage)),),
            chosen[seq].score,
        )
        hit = Hit(
            message.id, message.text, None, standings.status(seq), sources, "message", score, message.speaker
        )
        hits.append(replace(hit, why=_why(chosen[seq], query)) if query.explain else hit)
    return hits


def _why(candidate: Candidate, query: Query) -> tuple[tuple[str, float], ...]:
    return tuple((stage, part) for stage, part in candidate.parts.items() if part) if query.explain else ()


def cost_of(hit: Hit, budget: int | None) -> int:
    """In tokens. A text is counted only as far as it could fit, and not at all with no budget."""
    return 0 if budget is None else count_tokens(hit.text[: budget * 4 + 4])


def pack(hits: Iterable[Hit], query: Query, without_echoes: bool) -> list[Hit]:
    """The best hits within the limit and budget. An atom and a message that it came from count as a repeat.

    An echo says what a better hit does in nearly the same words, on the same day.
    """
    packed: list[Hit] = []
    as_messages: set[str] = set()
    as_atoms: set[str] = set()
    tokens = 0
    for hit in sorted(hits, key=_order):
        if len(packed) == query.limit:
            break
        messages = {source.message for source in hit.sources}
        shown, other = (as_messages, as_atoms) if hit.layer == "message" else (as_atoms, as_messages)
        if (
            query.budget is not None
            and hit.layer == "message"
            and tokens + cost_of(hit, query.budget) > query.budget
        ):
            hit = replace(hit, text=hit.sources[0].quote)
        cost = cost_of(hit, query.budget)
        if messages & other or (query.budget is not None and tokens + cost > query.budget):
            continue
        if without_echoes and any(_echoes(hit, each) for each in packed):
            continue
        shown |= messages
        tokens += cost
        packed.append(hit)
    return packed


def _echoes(hit: Hit, better: Hit) -> bool:
    """On another day it may be another time that it happened."""
    ours, theirs = hit.sources[-1], better.sources[-1]
    is_near = ours.at.date() == theirs.at.date() and ours.speaker == theirs.speaker
    return (
        is_near and abs(len(hit.text) - len(better.text)) < _ECHO_CHARACTERS and _said(hit) == _said(better)
    )


def _said(hit: Hit) -> set[str]:
    return set(content_words(hit.text[:_COMPARED_CHARACTERS]))


def _order(hit: Hit) -> tuple[float, float, str]:
    """Of equals, the one said last."""
    return -hit.score, -hit.sources[-1].at.timestamp() if hit.sources else 0.0, hit.id
