"""Scored rows to hits: their status, their sources, and the best of them without repeats."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from pyramid.recall.query import Query
from pyramid.recall.scope import atom_filter
from pyramid.records import Hit
from pyramid.store.atoms import AtomFilter
from pyramid.store.space import Store
from pyramid.store.views import source_of, sources_of
from pyramid.text.tokens import count_tokens

# Words that no longer hold are still history: they rank below what replaced them, but can be found.
OUTDATED_SHARE = 0.5


def atom_hits(store: Store, query: Query, scores: Mapping[int, float]) -> list[Hit]:
    atoms = store.atoms.select(atom_filter(store, query, list(scores)))
    sources = sources_of(store, (atom.id for atom in atoms), query.known_at)
    hits = {
        a.id: Hit(a.id, a.text, a.type, a.status, sources[a.id], "atom", scores[a.seq or 0], a.subject)
        for a in atoms
    }
    for conflict in store.conflicts.unresolved(hits):
        older, newer = hits.get(conflict.older), hits.get(conflict.newer)
        if older and newer and older.score >= newer.score:
            hits[newer.id] = replace(newer, score=older.score + 1e-6)
    if query.layer not in ("scenario", "persona"):
        return list(hits.values())
    lines = {
        line.atom: replace(hits[line.atom], layer=query.layer, text=line.text, location=line.location)
        for line in store.documents.placements(hits)
        if line.kind == query.layer
    }
    return list(lines.values())


def message_hits(store: Store, query: Query, scores: Mapping[int, float]) -> list[Hit]:
    messages = store.messages.by_seq(scores)
    statuses = message_statuses(store, (message.id for message in messages.values()), query)
    hits = []
    for seq, message in messages.items():
        status = statuses.get(message.id, "current")
        # The L0 entry of a typed or remembered line only repeats its atom, and must not outlive it.
        if message.kind != "said" and query.layer is None:
            continue
        score = scores[seq] if status == "current" else scores[seq] * OUTDATED_SHARE
        source = source_of(message, 0, len(message.text))
        hits.append(Hit(message.id, message.text, None, status, (source,), "message", score, message.speaker))
    return hits


def message_statuses(store: Store, ids: Iterable[str], query: Query | None = None) -> dict[str, str]:
    """For the messages none of whose statements still holds: "superseded" or "retracted"."""
    citations = store.atoms.citing(ids)
    atoms = store.atoms.get(citation.atom for citation in citations)
    status_of = {atom.id: atom.status for atom in atoms.values()}
    if query and (query.as_of or query.known_at):
        then = AtomFilter(
            as_of=query.as_of, known_at=query.known_at, seqs=[a.seq or 0 for a in atoms.values()]
        )
        status_of |= {atom.id: "current" for atom in store.atoms.select(replace(then, status="current"))}
    found: dict[str, set[str]] = {}
    for citation in citations:
        found.setdefault(citation.message, set()).add(status_of.get(citation.atom, "current"))
    return {id: max(statuses) for id, statuses in found.items() if "current" not in statuses}


def pack(hits: Iterable[Hit], query: Query) -> list[Hit]:
    """The best hits within the limit and budget. An atom and the message it came from count as a repeat."""
    packed: list[Hit] = []
    shown: dict[str, set[str]] = {"message": set(), "atom": set()}
    tokens = 0
    for hit in sorted(hits, key=lambda hit: (-hit.score, hit.id)):
        if len(packed) == query.limit:
            break
        messages = {source.message for source in hit.sources}
        layer, other = ("message", "atom") if hit.layer == "message" else ("atom", "message")
        cost = 0 if query.budget is None else count_tokens(hit.text[: query.budget * 4 + 4])
        if messages & shown[other] or (query.budget is not None and tokens + cost > query.budget):
            continue
        shown[layer] |= messages
        tokens += cost
        packed.append(hit)
    return packed
