"""The recall pipeline: read the query, rank by the index, put what holds first, and pack."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pyramid.models.catalog import reads
from pyramid.recall.candidates import Candidate, Evidence, rank
from pyramid.recall.cues import Cues, read_cues
from pyramid.recall.deep_stage import rerank
from pyramid.recall.diffusion import diffuse
from pyramid.recall.hits import atom_hits, message_hits, pack
from pyramid.recall.indexer import embed_each, index_few_vectors, index_words
from pyramid.recall.query import Query
from pyramid.recall.scope import Scope, scope_of
from pyramid.recall.skills import with_skills
from pyramid.recall.truth import Standings
from pyramid.records import Hit
from pyramid.store.space import Store
from pyramid.text.words import words

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder, Vectors

# Candidates beyond the limit, to stand in for repeats and for what no longer holds.
SPARE = 20
# Long hits may not fit a budget, so more are kept in hand.
SPARE_WITH_BUDGET = 90
# What `only_relevant` asks of a text's cosine plus a share of its term coverage, or of the coverage alone when
# there is no vector. Chosen on related and unrelated prompts against small homes.
RELEVANT = 0.33
COVERAGE_SHARE = 0.3
RELEVANT_COVERAGE = 0.15
# More than the startup context shows of a message.
_ECHO_CHARACTERS = 2_000


@dataclass(frozen=True)
class _Found:
    standings: Standings
    scope: Scope
    prompts: Mapping[int, int]
    is_related: Callable[[Evidence], bool]


def search(store: Store, query: Query, embedder: Embedder | None) -> list[Hit]:
    """The one way to hits, for `recall`, `context`, `answer`, hooks and the proxy."""
    hits = []
    if query.layer != "skill":
        found = _found(store, query, embedder)
        standings = found.standings
        atoms, messages = (
            _relevant(store, found) if query.only_relevant else (standings.atoms, standings.messages)
        )
        hits = _hits(store, query, found, atoms, messages)
    hits = diffuse(store, query, hits) if query.diffuses else hits
    return with_skills(store, query, hits, embedder) if query.skills else hits


def _relevant(store: Store, found: _Found) -> tuple[dict[int, Candidate], dict[int, Candidate]]:
    """They match by their own words. No message is among them that says, or replies to, what no longer holds."""
    standings = found.standings
    atoms = {seq: each for seq, each in standings.atoms.items() if found.is_related(each.evidence)}
    messages = {seq: each for seq, each in standings.messages.items() if found.is_related(each.evidence)}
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
    index_words(store)
    cues = read_cues(store, query)
    vector, model = _query_vector(store, cues, embedder)
    scope = scope_of(store, query)
    ranking = rank(store, cues, scope, vector, model, _count(query))
    if query.deep:
        rerank(store, query.text, ranking)
    standings = Standings(store, query, ranking)
    standings.follow_replacements(cues)
    standings.follow_updates(cues)
    standings.settle_conflicts()
    return _Found(standings, scope, ranking.prompts, lambda each: _is_related(each, cues, vector is not None))


def _count(query: Query) -> int:
    # No memory has more rows than this, and NumPy can't count far beyond it.
    return min(query.limit, 2**31) + (SPARE if query.budget is None else SPARE_WITH_BUDGET)


def _query_vector(store: Store, cues: Cues, embedder: Embedder | None) -> tuple[Vectors | None, str | None]:
    if embedder is None or not store.index.holds_vectors or not cues.topic.strip():
        return None, None
    model = store.index.use_model(embedder.name, embedder.dimensions)
    index_few_vectors(store, embedder)
    vector = embed_each(embedder, [cues.topic])[0] if reads(embedder.name, cues.topic) else None
    return (None, None) if vector is None else (vector, model)


def _is_related(evidence: Evidence, cues: Cues, has_vector: bool) -> bool:
    coverage = evidence.coverage * cues.has_content
    return (
        evidence.cosine + COVERAGE_SHARE * coverage >= RELEVANT
        if has_vector
        else coverage >= RELEVANT_COVERAGE
    )


def _hits(
    store: Store,
    query: Query,
    found: _Found,
    atoms: Mapping[int, Candidate],
    messages: Mapping[int, Candidate],
) -> list[Hit]:
    standings, scope = found.standings, found.scope
    ranked: list[tuple[float, int, bool]] = []
    if query.layer != "message":
        holding = standings.holding if scope.atoms is None else standings.holding & scope.atoms
        if scope.atoms is None:
            # Whoever asks about an idea should hear that it was turned down.
            holding = holding | {seq for seq in atoms if standings.stored[seq].is_rejected}
        ranked += [(each.score, seq, True) for seq, each in atoms.items() if seq in holding]
    if query.layer is None:
        messages = {seq: each for seq, each in messages.items() if not standings.is_better_told_by_atoms(seq)}
    if query.layer in (None, "message"):
        allowed = messages.keys() if scope.messages is None else scope.messages
        ranked += [(each.score, seq, False) for seq, each in messages.items() if seq in allowed]
    ranked.sort(reverse=True)
    # Texts and sources are read a page at a time, as most candidates are never needed.
    page, hits, packed = 2 * query.limit + 1, [], []
    for start in range(0, len(ranked), page):
        rows = ranked[start : start + page]
        hits += atom_hits(store, query, standings, {seq: atoms[seq] for _, seq, is_atom in rows if is_atom})
        hits += message_hits(
            store, query, standings, {seq: messages[seq] for _, seq, is_atom in rows if not is_atom}
        )
        if len(packed := pack(hits, query)) == query.limit:
            break
    return packed
