"""Giving a chat request its memory, in a way that leaves the provider's prompt cache intact."""

from __future__ import annotations

import re
import threading
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

from pyramid.agents.histories import Turn
from pyramid.agents.protocols import Json, Protocol
from pyramid.agents.recollection import AgentMemory, items, unseen
from pyramid.settings import Settings
from pyramid.text.names import ATOM_ID
from pyramid.text.screening import prompt_block, startup_block

Value = TypeVar("Value")

# Chats that are going on at once. One that drops out loses its cached prefix once, and nothing else.
_MOST_CHATS = 2_000
# Enough to list every line that a persona has.
_WHOLE_PERSONA_TOKENS = 1_000_000


class _Recent(Generic[Value]):
    def __init__(self) -> None:
        self._values: dict[Hashable, Value] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Value | None:
        return self._values.get(key)

    def keep(self, key: Hashable, value: Value) -> None:
        with self._lock:
            self._values.pop(key, None)
            self._values[key] = value
            if len(self._values) > _MOST_CHATS:
                del self._values[next(iter(self._values))]


class Chats:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._personas = _Recent[str]()
        self._recalls = _Recent[list[str]]()

    def with_memory(
        self, memory: AgentMemory, protocol: Protocol, body: Json, turns: Sequence[Turn], named: str | None
    ) -> Json:
        if not turns:
            return body
        chat = (memory.path, memory.last_erasure, named or turns[0].words)
        persona, news = self._persona(memory, chat, is_new=not any(turn.by_model for turn in turns))
        if prompt := next((turn for turn in reversed(turns) if turn.role == "user"), None):
            # While the model calls tools, the prompt that began it must read the same in every request.
            key = (*chat, persona, prompt.place, prompt.words)
            lines = self._recalls.get(key) if turns[-1].place != prompt.place else None
            if lines is None:
                lines = news + self._recall(memory, prompt, turns, "\n".join([persona, *news]))
            self._recalls.keep(key, lines)
            if lines:
                body = protocol.with_recall(body, prompt.place, prompt_block("\n".join(lines)))
        return protocol.with_persona(body, startup_block(persona)) if persona else body

    def _persona(self, memory: AgentMemory, chat: Hashable, is_new: bool) -> tuple[str, list[str]]:
        """The persona that the chat began with, for as long as all of it holds; and what it has gained since."""
        budget = self._settings.startup_budget
        current = memory.persona(budget)
        held = None if is_new else self._personas.get(chat)
        missing = {*items(held or "")} - {*items(current)}
        # A line may only have been crowded out by a newer one.
        if missing and not missing <= {*items(memory.context(budget=_WHOLE_PERSONA_TOKENS))}:
            held = None
        persona = current if held is None else held
        self._personas.keep(chat, persona)
        return persona, [line for line in items(current) if line not in persona]

    def _recall(self, memory: AgentMemory, prompt: Turn, turns: Sequence[Turn], given: str) -> list[str]:
        if not (budget := self._settings.prompt_budget):
            return []
        in_view = {*re.findall(ATOM_ID, given), *(turn.text for turn in turns)}
        return memory.lines(unseen(memory.relevant(prompt.text), in_view), budget)
