"""What an agent is told without asking: a persona at the start, and what bears on each prompt."""

from __future__ import annotations

import threading
from collections.abc import Container, Sequence
from contextlib import suppress
from functools import cache

from pyramid.errors import PyramidError
from pyramid.models.catalog import embedder_for
from pyramid.models.embedder import Embedder
from pyramid.personas.context import fitted, relevant_entry, startup_context
from pyramid.recall.indexer import index_few_vectors, index_words
from pyramid.recall.query import Query
from pyramid.recall.search import search
from pyramid.records import Hit
from pyramid.settings import Settings
from pyramid.store.space import Store
from pyramid.text.screens import PLACEHOLDER, without_memory, without_private
from pyramid.text.times import now
from pyramid.text.unicode import well_formed

# A long prompt is mostly pasted material, with the request at one end or the other.
_QUERY_EDGE_CHARACTERS = 600
_MOST_HITS = 8
# The model loads in well under this, unless it must be downloaded. Keywords serve until it is there.
_MODEL_SECONDS = 1.0


class Recollection:
    """One space's, with what is kept in hand from prompt to prompt."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._is_warm = False
        self._persona: tuple[object, str] = (None, "")

    def warm_up(self) -> None:
        """Load what a search needs, so that the first prompt doesn't wait for it."""
        if not self._is_warm:
            with suppress(PyramidError):
                self.relevant("warming up")

    def catch_up(self) -> None:
        """Index the few messages that were just stored, which the next search would otherwise wait for."""
        if self._is_warm:
            index_words(self._store)
            index_few_vectors(self._store, embedder_for(self._store.settings))

    def persona(self, budget: int) -> str:
        """The startup context, kept until an atom or a file changes. The proxy needs it before every first token."""
        store = self._store
        # Statements also end by the clock.
        minute = now().replace(second=0, microsecond=0)
        changes = (store.atoms.last_change(), store.messages.last_erasure(), store.documents.hashes())
        held = self._persona
        if held[0] != (state := (budget, changes, minute)):
            held = self._persona = (state, startup_context(store, budget, None, ()))
        return held[1]

    def relevant(self, prompt: str, *, limit: int = _MOST_HITS, by_meaning: bool = True) -> list[Hit]:
        """What bears on a prompt. Tool output is left out: anyone may have written it."""
        if not (query := asked(prompt)) or not self._store.messages.last_seq():
            return []
        embedder = self.embedder(by_meaning)
        self._is_warm = embedder is not None
        hits = search(self._store, Query(query, now(), limit=limit, only_relevant=True), embedder)
        return [hit for hit in hits if hit.layer != "message" or hit.sources[0].role in ("user", "assistant")]

    def embedder(self, is_wanted: bool) -> Embedder | None:
        settings = self._store.settings
        return embedder_for(settings) if is_wanted and _model_loaded(settings).wait(_MODEL_SECONDS) else None

    def lines(self, hits: Sequence[Hit], budget: int) -> list[str]:
        """The hits that fit, worded as `context` words them."""
        return items(fitted([relevant_entry(hit, n) for n, hit in enumerate(hits[:_MOST_HITS])], budget))


@cache
def _model_loaded(settings: Settings) -> threading.Event:
    loaded = threading.Event()

    def load() -> None:
        # Whoever asks for the model next gets the same error, and can report it.
        with suppress(PyramidError):
            embedder_for(settings)
        loaded.set()

    threading.Thread(target=load, daemon=True).start()
    return loaded


def asked(prompt: str) -> str:
    words = well_formed(without_private(without_memory(prompt))).replace(PLACEHOLDER, " ").strip()
    if len(words) <= 2 * _QUERY_EDGE_CHARACTERS:
        return words
    return f"{words[:_QUERY_EDGE_CHARACTERS]}\n{words[-_QUERY_EDGE_CHARACTERS:]}"


def items(context: str) -> list[str]:
    return [line for line in context.split("\n") if line.lstrip().startswith("- ")]


def unseen(hits: Sequence[Hit], in_view: Container[str]) -> list[Hit]:
    """Without repeats, and without what the model can already read, by its id or its words."""
    first: dict[str, Hit] = {}
    for hit in hits:
        if hit.id not in in_view and hit.text not in in_view:
            first.setdefault(hit.text, hit)
    return list(first.values())
