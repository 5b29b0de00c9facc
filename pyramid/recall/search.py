"""The recall pipeline: keywords and vectors over messages and atoms, fused and packed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyramid.recall.hits import atom_hits, message_hits, pack
from pyramid.recall.indexing import VECTOR_BATCH, index_vectors, index_words
from pyramid.recall.query import Query
from pyramid.recall.scope import allowed_atoms, allowed_messages
from pyramid.records import Hit
from pyramid.store.space import Store
from pyramid.text.words import content_words, words

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

CANDIDATES = 100
MAX_TERMS = 64
# Below this cosine the default model's neighbours are unrelated, unless they share a word with the query.
MIN_SIMILARITY = 0.2
# An atom says the same as its message in fewer words, so it wins a close call.
ATOM_BONUS = 1.15
RELEVANT_SCORE = 0.4


def recall(store: Store, query: Query, embedder: Embedder | None) -> list[Hit]:
    index_words(store)
    vector = _query_vector(store, query, embedder)
    atoms = _scores(store, "atom", query, vector, allowed_atoms(store, query))
    messages = _scores(store, "message", query, vector, allowed_messages(store, query))
    hits = atom_hits(store, query, {seq: score * ATOM_BONUS for seq, score in atoms.items()})
    return pack([*hits, *message_hits(store, query, messages)], query)


def relevant(store: Store, query: Query, embedder: Embedder | None) -> list[Hit]:
    """The hits that are worth an agent's tokens without being asked for."""
    return [hit for hit in recall(store, query, embedder) if hit.score >= RELEVANT_SCORE]


def _query_vector(store: Store, query: Query, embedder: Embedder | None) -> bytes | None:
    if embedder is None or not store.index.holds_vectors or not query.text.strip():
        return None
    store.index.use_model(embedder.name, embedder.dimensions)
    if len(store.index.unembedded(VECTOR_BATCH + 1)) <= VECTOR_BATCH:
        index_vectors(store, embedder)
    return bytes(embedder.embed([query.text])[0].tobytes())


def _scores(
    store: Store, layer: str, query: Query, vector: bytes | None, among: set[int] | None
) -> dict[int, float]:
    if among is not None and not among:
        return {}
    count = max(CANDIDATES, query.limit * 3)
    terms = list(dict.fromkeys(content_words(query.text) or words(query.text)))[:MAX_TERMS]
    keywords = store.index.keyword_matches(layer, terms, count, among)
    best = max(keywords.values(), default=0.0) or 1.0
    scores = {seq: 0.5 * score / best for seq, score in keywords.items()}
    for seq, cosine in (store.index.vector_matches(layer, vector, count, among) if vector else {}).items():
        if seq in scores or cosine >= MIN_SIMILARITY:
            scores[seq] = scores.get(seq, 0.0) + max(cosine, 0.0)
    return scores
