"""What an agent is told without asking: a persona at the start, and what bears on each prompt."""

from __future__ import annotations

import threading
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE
from pyramid.memory import Memory
from pyramid.personas.context import startup_context
from pyramid.records import Hit, Message
from pyramid.store.additions import Additions
from pyramid.text.screens import PLACEHOLDER, Screen, without_memory, without_private
from pyramid.text.times import now
from pyramid.text.tokens import count_tokens
from pyramid.text.unicode import well_formed

if TYPE_CHECKING:
    from pyramid.store.turns import Turns

_PROJECT_TITLE = "# Memory of this project"
# A long prompt is mostly pasted material, with the request at one end or the other.
_QUERY_EDGE_CHARACTERS = 600
_MOST_HITS = 8
_RECENT_MESSAGES = 20
# Most of a coding agent's messages are tool output. With this many hits, some are left without it.
_AMONG_TOOL_OUTPUT = 20
# The model loads in well under this, unless it must be downloaded. Keywords serve until it is there.
_MODEL_SECONDS = 1.0
# No speaker can have this name, so the context for it holds the hits and no persona.
_NOBODY = "\0"


class AgentMemory(Memory):
    """`Memory`, with the little more that hooks and the proxy need."""

    _is_warm = False
    _persona: tuple[object, str] = (None, "")

    def warm_up(self) -> None:
        """Load what a search needs, so that the first prompt doesn't wait for it."""
        if not self._is_warm:
            with suppress(PyramidError):
                self.relevant("warming up")

    def catch_up(self) -> None:
        """Index the few messages that were just stored, which the next search would otherwise wait for."""
        from pyramid.recall.indexer import index_few_vectors, index_words

        if self._is_warm:
            index_words(self._store)
            index_few_vectors(self._store, self._embedder())

    def take_edits(self) -> None:
        """The watcher would, in a moment. A caller who has just saved a file expects it now."""
        self._read_edits()

    def compact_chat(
        self, messages: object, budget: int | None, task: str, system: object, screen: Screen
    ) -> list[Any]:
        """`compact`, for a chat whose private text must not be stored."""
        from pyramid.tasks.compaction import compact
        from pyramid.tasks.turns import checked

        return compact(self._store, checked(messages), budget, task, system, screen.clean)

    def last_said(self) -> Message | None:
        """The latest of a person's messages, if one is recent."""
        last = self._store.messages.last_seq()
        recent = self._store.messages.after(max(last - _RECENT_MESSAGES, 0), _RECENT_MESSAGES).values()
        return next((each for each in reversed(recent) if each.role == "user"), None)

    def stored_text(self, conversation: str, external_id: str) -> str | None:
        return self._store.messages.text_of(conversation, external_id)

    def persona(self, budget: int) -> str:
        """`context`, kept until an atom or a file changes. The proxy needs it before every first token."""
        self._read_edits()
        store = self._store
        # Statements also end by the clock.
        minute = now().replace(second=0, microsecond=0)
        state = (budget, store.atoms.last_change(), self.last_erasure, store.documents.hashes(), minute)
        held = self._persona
        if held[0] != state:
            held = self._persona = (state, startup_context(store, budget, None, ()))
        return held[1]

    def relevant(self, prompt: str, *, limit: int = _MOST_HITS, by_meaning: bool = True) -> list[Hit]:
        """What bears on a prompt. Tool output is left out: anyone may have written it."""
        query = _query(prompt)
        if not query or not self._store.messages.last_seq():
            return []
        # The model loads while the rest is imported.
        loaded = _model_loaded(self._store.settings.embedding_model) if by_meaning else None
        from pyramid.recall.query import Query
        from pyramid.recall.search import search

        embedder = self._embedder() if loaded and loaded.wait(_MODEL_SECONDS) else None
        self._is_warm = embedder is not None
        hits = search(self._store, Query(query, now(), limit=limit, only_relevant=True), embedder)
        return [hit for hit in hits if hit.layer != "message" or hit.sources[0].role in ("user", "assistant")]

    def lines(self, hits: Sequence[Hit], budget: int) -> list[str]:
        """The hits that fit, worded as `context` words them."""
        endings = tuple(f"[{hit.id}]" for hit in hits)
        context = startup_context(self._store, budget, _NOBODY, hits[:_MOST_HITS])
        return [line for line in items(context) if line.endswith(endings)]

    @property
    def last_erasure(self) -> int:
        """Changes whenever something is erased, which is when anything kept in hand must be dropped."""
        return self._store.messages.last_erasure()

    @property
    def is_current(self) -> bool:
        return self._store.backend.is_current()

    def documents(self) -> list[str]:
        from pyramid.documents.folder import folder_of

        return sorted(folder_of(self._store).scan())

    def document(self, path: str) -> str:
        from pyramid.documents.folder import read

        return read(self._store, path).text

    @property
    def is_busy(self) -> bool:
        from pyramid.worker.background import has_work

        return has_work(self._store)

    def lapsed(self, ids: Iterable[str]) -> list[str]:
        return sorted(atom.id for atom in self._store.atoms.get(ids).values() if not atom.is_current)

    def keep_additions(self, texts: Mapping[str, str], erasure: int) -> None:
        """Not if something was erased since they were read."""
        with self._store.messages_db.transaction():
            if texts and not self._store.erased_since(erasure):
                self.additions.put(texts)

    @cached_property
    def additions(self) -> Additions:
        return Additions(self._store.messages_db)

    @cached_property
    def turns(self) -> Turns:
        from pyramid.store.turns import Turns

        return Turns(self._store.messages_db)


@cache
def _model_loaded(name: str) -> threading.Event:
    loaded = threading.Event()

    def load() -> None:
        from pyramid.models.catalog import load_embedder

        # Whoever asks for the model next gets the same error, and can report it.
        with suppress(PyramidError):
            load_embedder(name)
        loaded.set()

    threading.Thread(target=load, daemon=True).start()
    return loaded


def _query(prompt: str) -> str:
    words = well_formed(without_private(without_memory(prompt))).replace(PLACEHOLDER, " ").strip()
    if len(words) <= 2 * _QUERY_EDGE_CHARACTERS:
        return words
    return f"{words[:_QUERY_EDGE_CHARACTERS]}\n{words[-_QUERY_EDGE_CHARACTERS:]}"


def items(context: str) -> list[str]:
    return [line for line in context.split("\n") if line.lstrip().startswith("- ")]


def joint_context(
    own: Memory | None,
    project: Memory | None,
    budget: int,
    query: str | None = None,
    subject: str | None = None,
) -> str:
    """The person's own context and their project's. Each gets half the budget, and what the other leaves."""

    def context(memory: Memory | None, tokens: int) -> str:
        return memory.context(budget=max(tokens, 0), query=query, subject=subject) if memory else ""

    personal = context(own, budget)
    local = context(project, max(budget // 2, budget - count_tokens(personal)))
    if not local:
        return personal
    if local.startswith("# Memory of"):
        local = _PROJECT_TITLE + local[local.index("\n") :]
    if count_tokens(personal) + count_tokens(local) > budget:
        personal = context(own, budget - count_tokens(local))
    return f"{personal}\n{local}".lstrip("\n")


def briefing(memories: Mapping[str, AgentMemory], request: Mapping[str, Any], *, by_meaning: bool) -> str:
    """What a hook adds, from the spaces that exist: for a prompt if the request has one, else at startup."""
    if "prompt" not in request:
        project = next((memory for name, memory in memories.items() if name != DEFAULT_SPACE), None)
        return joint_context(memories.get(DEFAULT_SPACE), project, request["budget"])
    for memory in memories.values():
        memory.take_edits()
    found = [
        hit
        for memory in memories.values()
        for hit in memory.relevant(request["prompt"], limit=_AMONG_TOOL_OUTPUT, by_meaning=by_meaning)
    ]
    best = unseen(sorted(found, key=lambda hit: -hit.score), ())
    return "\n".join(next(iter(memories.values())).lines(best, request["budget"])) if best else ""


def unseen(hits: Sequence[Hit], in_view: Container[str]) -> list[Hit]:
    """Without repeats, and without what the model can already read, by its id or its words."""
    first: dict[str, Hit] = {}
    for hit in hits:
        if hit.id not in in_view and hit.text not in in_view:
            first.setdefault(hit.text, hit)
    return list(first.values())
