"""The recall pipeline: read the query, rank by the index, put what holds first, and pack."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pyramid.models.catalog import reads
from pyramid.recall.candidates import Candidate, Evidence, rank
from pyramid.recall.cues import ONE, Cues, is_code, read_cues
from pyramid.recall.deep_stage import rerank
from pyramid.recall.diffusion import diffuse
from pyramid.recall.hits import atom_hits, message_hits, pack
from pyramid.recall.indexer import current_view, embed_each, index_few_vectors
from pyramid.recall.query import Query
from pyramid.recall.scope import Scope
from pyramid.recall.sureness import Sureness, scaled
from pyramid.recall.truth import Standings
from pyramid.records import SURE, Hit
from pyramid.store.postings import Mask
from pyramid.store.reader import View
from pyramid.store.space import Store
from pyramid.text.words import words

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder, Vectors

# Candidates beyond the limit, to stand in for repeats and for what no longer holds.
SPARE = 20
# Long hits may not fit a budget, so more are kept in hand.
SPARE_WITH_BUDGET = 90
# More than the startup context shows of a message.
_ECHO_CHARACTERS = 2_000

# A score, a sequence number, and whether that is an atom's.
_Row = tuple[float, int, bool]


@dataclass(frozen=True)
class _Found:
    standings: Standings
    scope: Scope
    prompts: Mapping[int, int]
    cues: Cues
    sureness: Sureness


def search(store: Store, query: Query, embedder: Embedder | None) -> list[Hit]:
    """The one way to hits, for `recall`, `context`, `answer`, hooks and the proxy."""
    hits = []
    if query.layer != "skill":
        found = _found(store, query, embedder)
        standings = found.standings
        atoms, messages = (
            _relevant(store, found) if query.only_relevant else (standings.atoms, standings.messages)
        )
        ranked = _ranked(query, found, atoms, messages)
        hits = _hits(store, query, found, ranked)
        # The best may not have fitted the budget, and the next is no surer for that.
        best = ranked[0][0] if ranked and query.budget is not None else 0.0
        hits = scaled(
            diffuse(store, query, hits) if query.diffuses else hits, _sure(query, found, hits), best
        )
    if not (query.skills and store.documents.every("skill")):
        return hits
    # Only now, as reading a skill's file takes a YAML parser, which would add a twentieth to a cold search.
    from pyramid.recall.skills import with_skills

    return with_skills(store, query, hits, embedder)


def _sure(query: Query, found: _Found, hits: Sequence[Hit]) -> float:
    """By the best match, or by the day alone for a question that names nothing but a time."""
    candidates = (*found.standings.messages.values(), *found.standings.atoms.values())
    days = (source.at.date() for hit in hits if found.cues.is_only_a_time for source in hit.sources)
    if any(map(found.cues.names_day, days)):
        return found.sureness.of(Evidence(is_exact=True))
    sure, code = found.sureness.of_the_best(each.evidence for each in candidates), query.text.strip().lower()
    # A code that is nearly the same is another code.
    if is_code(query.text.strip()) and not any(
        code in f"{hit.text} {hit.sources[-1].quote}".lower() for hit in hits
    ):
        return min(sure, SURE * SURE)
    return sure


def _relevant(store: Store, found: _Found) -> tuple[dict[int, Candidate], dict[int, Candidate]]:
    """They match by their own words. No message is among them that says, or replies to, what no longer holds."""
    if found.cues.is_filler:
        return {}, {}
    standings = found.standings
    atoms = {seq: each for seq, each in standings.atoms.items() if found.sureness.of(each.evidence) >= SURE}
    messages = {
        seq: each for seq, each in standings.messages.items() if found.sureness.of(each.evidence) >= SURE
    }
    standings.read_messages(found.prompts[seq] for seq in messages if seq in found.prompts)
    # An assistant's reply tends to repeat what it was told. A person's is news of their own.
    names = standings.outdated_names()
    echoes = {
        seq
        for seq, message in store.messages.by_seq(messages).items()
        if message.role != "user"
        and (
            standings.has_outdated_words(found.prompts.get(seq, 0))
            or names.intersection(words(message.text[:_ECHO_CHARACTERS]))
        )
    }
    sound = {seq: each for seq, each in messages.items() if not standings.has_outdated_words(seq)}
    return atoms, {seq: sound[seq] for seq in sound.keys() - echoes}


def _found(store: Store, query: Query, embedder: Embedder | None) -> _Found:
    view = current_view(store)
    cues = read_cues(store, view, query)
    vector, model = query_vector(store, view, cues, embedder)
    ranking = rank(store, query, cues, vector, model, _count(query))
    if query.deep:
        rerank(store, query.text, ranking)
    standings = Standings(store, query, ranking)
    standings.follow_replacements(cues)
    standings.follow_updates(cues)
    standings.settle_conflicts()
    sureness = Sureness(view.sizes["texts"] - view.sizes["removed"], vector is not None, cues.has_content)
    return _Found(standings, ranking.scope, ranking.prompts, cues, sureness)


def _count(query: Query) -> int:
    # No memory has more rows than this, and NumPy can't count far beyond it.
    return min(query.limit, 2**31) + (SPARE if query.budget is None else SPARE_WITH_BUDGET)


def query_vector(
    store: Store, view: View, cues: Cues, embedder: Embedder | None
) -> tuple[Vectors | None, str]:
    if embedder is None or not cues.topic.strip():
        return None, ""
    if (model := f"{embedder.name}/{embedder.dimensions}") != view.model or view.has_unembedded:
        store.index.use_model(embedder.name, embedder.dimensions)
        index_few_vectors(store, embedder)
    texts = [cues.topic, *[cues.gist] * bool(cues.gist)] if reads(embedder.name, cues.topic) else []
    vectors = [each for each in embed_each(embedder, texts) if each is not None] if texts else []
    if len(vectors) > 1:
        both = vectors[0] + vectors[1]
        return np.asarray(both / np.linalg.norm(both), np.float32), model
    return next(iter(vectors), None), model


def _ranked(
    query: Query, found: _Found, atoms: Mapping[int, Candidate], messages: Mapping[int, Candidate]
) -> list[_Row]:
    standings, scope = found.standings, found.scope
    ranked: list[_Row] = []
    if query.layer != "message":
        holding = (
            standings.holding
            if scope.atoms is None
            else {seq for seq in standings.holding if _has(scope.atoms, seq)}
        )
        if scope.atoms is None:
            # Whoever asks about an idea should hear that it was turned down.
            holding = holding | {seq for seq in atoms if standings.is_rejected(seq)}
        ranked += [(each.score, seq, True) for seq, each in atoms.items() if seq in holding]
    if query.layer is None:
        messages = {seq: each for seq, each in messages.items() if not standings.is_better_told_by_atoms(seq)}
    if query.layer in (None, "message"):
        ranked += [(each.score, seq, False) for seq, each in messages.items() if _has(scope.messages, seq)]
    return sorted(ranked, reverse=True)


def _hits(store: Store, query: Query, found: _Found, ranked: list[_Row]) -> list[Hit]:
    """Texts and sources are read a page at a time, as most candidates are never needed."""
    standings, atoms, messages = found.standings, found.standings.atoms, found.standings.messages
    hits, packed = list[Hit](), list[Hit]()
    for rows in _pages(ranked, query):
        hits += atom_hits(store, query, standings, {seq: atoms[seq] for _, seq, is_atom in rows if is_atom})
        hits += message_hits(
            store, query, standings, {seq: messages[seq] for _, seq, is_atom in rows if not is_atom}
        )
        if len(packed := pack(hits, query, without_echoes=found.cues.kind != ONE)) == query.limit:
            break
    return packed


def _has(mask: Mask | None, seq: int) -> bool:
    return mask is None or (seq < len(mask) and bool(mask[seq]))


def _pages(ranked: list[_Row], query: Query) -> Iterator[list[_Row]]:
    """The first has just enough, if none is a repeat. Rows that score alike stay together."""
    start, size = 0, query.limit if query.layer and query.budget is None else 2 * query.limit
    while start < len(ranked):
        end = min(start + size, len(ranked))
        while end < len(ranked) and ranked[end][0] == ranked[end - 1][0]:
            end += 1
        yield ranked[start:end]
        start = end
