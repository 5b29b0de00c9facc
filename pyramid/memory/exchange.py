"""One chat request through the proxy: the memory that it gets, and the turns that it leaves."""

from __future__ import annotations

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from pyramid.chats.additions import Added, keep, with_memory
from pyramid.chats.bindings import Bindings
from pyramid.chats.histories import Turn, name_of, store_history, turns_of
from pyramid.errors import PyramidError
from pyramid.memory.blank import BlankMemory
from pyramid.memory.memory import Memory
from pyramid.memory.spaces import Opener
from pyramid.settings import Settings
from pyramid.store.additions import Additions
from pyramid.tasks.compaction import compact
from pyramid.tasks.thinking_blocks import without_thinking
from pyramid.tasks.turns import checked
from pyramid.text.chat_protocols import Json, Protocol
from pyramid.text.screens import Screen
from pyramid.text.times import now

log = logging.getLogger("pyramid")


@dataclass(frozen=True)
class _Sent:
    added: Added
    bindings: Bindings
    body: Json
    memory: Memory


class Exchange:
    def __init__(
        self,
        protocol: Protocol,
        data: bytes,
        reading: Opener,
        writing: Opener | None,
        conversation: str | None,
        *,
        compacts: bool,
        budget: int | None,
    ) -> None:
        self.protocol, self._data, self._at, self._screen = protocol, data, now(), Screen()
        self._reading, self._writing, self._conversation = reading, writing, conversation
        self._compacts, self._budget, self._offloaded = compacts and protocol.compacts, budget, False
        self.sent: _Sent | None = None
        self._stored_in: Memory | None = None

    @cached_property
    def _body(self) -> Json:
        """Empty if it is no chat, which is for the upstream to say."""
        with suppress(ValueError, RecursionError):
            body = json.loads(self._data)
            body = self.protocol.as_chat(body) if isinstance(body, dict) else {}
            if isinstance(body.get("messages"), list):
                return body
        return {}

    @cached_property
    def _history(self) -> list[Turn]:
        return turns_of(self._body.get("messages", ()), self._screen)

    def with_memory(self, settings: Settings) -> _Sent | None:
        if not self._history:
            return None
        memory = self._reading()
        added = with_memory(
            memory._store,
            memory._recollection,
            settings,
            self.protocol,
            self._body,
            self._history,
            self._conversation,
        )
        body = (
            self._compacted(added.body, self._writing()) if self._compacts and self._writing else added.body
        )
        bindings = Bindings(self._body["messages"], body["messages"], added.persona)
        return _Sent(
            added,
            bindings,
            {**body, "messages": bindings.valid(Additions(memory._store.messages_db))},
            memory,
        )

    def data(self) -> bytes:
        """Without memory, no thinking block is sure to stand on what it was made with.

        Within a tool loop, Anthropic then answers that one request without thinking.
        """
        body = self.sent.body if self.sent else self._body
        if body and not self.sent:
            body = {**body, "messages": without_thinking(body["messages"])}
        if body == self._body:
            return self._data
        return json.dumps(self.protocol.as_sent(body), separators=(",", ":")).encode()

    def _compacted(self, body: Json, memory: Memory) -> Json:
        # Under the chat's own name, so that forgetting the chat takes its steps.
        task = name_of(memory._store, self._history, self._conversation)
        try:
            given = checked(body["messages"])
            messages = compact(
                memory._store, given, self._budget, task, body.get("system"), self._screen.clean
            )
        except PyramidError as error:
            log.warning("A chat went on at its full length: %s", error)
            return body
        self._offloaded = True
        return body if messages == body["messages"] else {**body, "messages": messages}

    def store(self, answer: bytes, is_stream: bool) -> bool:
        if not self._history:
            return False
        message = self.protocol.reply(answer, is_stream)
        reply, memory = turns_of([message], self._screen), self._writing() if self._writing else None
        if (sent := self.sent) and not isinstance(keeper := memory or sent.memory, BlankMemory):
            texts = sent.added.to_keep(reply) | sent.bindings.records(sent.body["messages"], message)
            keep(keeper._store, texts, sent.added.erasure)
        if memory:
            after = str(self._body.get("previous_response_id") or "")
            store_history(
                memory._store, self._history, reply, self._conversation, self._at, self._offloaded, after
            )
        self._stored_in = memory
        return memory is not None

    def catch_up(self) -> None:
        if self._stored_in:
            self._stored_in._recollection.catch_up()
