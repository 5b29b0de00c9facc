"""The proxy: add memory to a chat request, relay the answer byte for byte, and store what was said.

Memory may fail or stall at any step. The request goes through all the same.
"""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar
from urllib.parse import quote

import httpx2
from anyio import CancelScope
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from pyramid.agents.bindings import Bindings
from pyramid.agents.blank import BlankMemory
from pyramid.agents.chats import Added, with_memory
from pyramid.agents.histories import Turn, name_of, store_history, turns_of
from pyramid.agents.recollection import AgentMemory
from pyramid.agents.spaces import Opener
from pyramid.errors import PyramidError
from pyramid.server.access import header_text, named_space, reach
from pyramid.server.replies import error_body
from pyramid.server.upstreams import Upstream, returned_headers
from pyramid.settings import Settings
from pyramid.tasks.thinking_blocks import without_thinking
from pyramid.text import arguments
from pyramid.text.chat_protocols import Anthropic, Json, OpenAI, Protocol
from pyramid.text.screens import Screen
from pyramid.text.times import now

log = logging.getLogger("pyramid")
Result = TypeVar("Result")

# Long enough for the first request to load the model. Past it, the request goes on without memory.
_RECALL_SECONDS = 2.5
# The end of a reply waits this long for it to be stored, so that the next request finds it. Storing goes on.
_STORE_SECONDS = 0.5
_THREADS = 8


@dataclass(frozen=True)
class _Sent:
    added: Added
    bindings: Bindings
    body: Json
    memory: AgentMemory


class _Exchange:
    """One chat request and its reply."""

    def __init__(self, request: Request, protocol: Protocol, data: bytes) -> None:
        self.protocol, self._data, self._at, self._screen = protocol, data, now(), Screen()
        self._reading: Opener = reach(request, "read")
        # A token that may only read gets memory, and leaves none.
        may_write = request.state.caller.may("write", named_space(request))
        self._writing: Opener | None = reach(request, "write") if may_write else None
        asked = request.headers.get("x-pyramid-compact", "").strip()
        if asked and asked != "auto" and not (asked.isdecimal() and len(asked) < 10):
            raise PyramidError('X-Pyramid-Compact must be "auto" or a number of tokens.')
        self._compacts, self._budget = bool(asked), int(asked) if asked.isdecimal() else None
        self._offloaded = False
        self.sent: _Sent | None = None
        if self._compacts and not may_write:
            reach(request, "write")
        named = request.headers.get("x-pyramid-conversation")
        self._conversation = arguments.optional_name(header_text(named) if named else None, "conversation")

    @cached_property
    def _body(self) -> Json:
        """Empty if it is no chat, which is for the upstream to say."""
        with suppress(ValueError, RecursionError):
            body = json.loads(self._data)
            if isinstance(body, dict) and isinstance(body.get("messages"), list):
                return body
        return {}

    @cached_property
    def _history(self) -> list[Turn]:
        return turns_of(self._body.get("messages", ()), self._screen)

    def with_memory(self, settings: Settings) -> _Sent | None:
        if not self._history:
            return None
        memory = self._reading()
        added = with_memory(memory, settings, self.protocol, self._body, self._history, self._conversation)
        body = (
            self._compacted(added.body, self._writing()) if self._compacts and self._writing else added.body
        )
        bindings = Bindings(self._body["messages"], body["messages"], added.persona)
        return _Sent(added, bindings, {**body, "messages": bindings.valid(memory.additions)}, memory)

    def data(self) -> bytes:
        """Without memory, no thinking block is sure to stand on what it was made with.

        Within a tool loop, Anthropic then answers that one request without thinking.
        """
        body = self.sent.body if self.sent else self._body
        if body and not self.sent:
            body = {**body, "messages": without_thinking(body["messages"])}
        return self._data if body == self._body else json.dumps(body, separators=(",", ":")).encode()

    def _compacted(self, body: Json, memory: AgentMemory) -> Json:
        # Under the chat's own name, so that forgetting the chat takes its steps.
        task = name_of(memory, self._history, self._conversation)
        try:
            messages = memory.compact_chat(
                body["messages"], self._budget, task, body.get("system"), self._screen
            )
        except PyramidError as error:
            log.warning("A chat went on at its full length: %s", error)
            return body
        self._offloaded = True
        return body if messages == body["messages"] else {**body, "messages": messages}

    def store(self, answer: bytes, is_stream: bool) -> AgentMemory | None:
        if not self._history:
            return None
        message = self.protocol.reply(answer, is_stream)
        reply, memory = turns_of([message], self._screen), self._writing() if self._writing else None
        if (sent := self.sent) and not isinstance(keeper := memory or sent.memory, BlankMemory):
            texts = sent.added.to_keep(reply) | sent.bindings.records(sent.body["messages"], message)
            keeper.keep_additions(texts, sent.added.erasure)
        if memory:
            store_history(memory, self._history, reply, self._conversation, self._at, self._offloaded)
        return memory


class Proxy:
    def __init__(self, settings: Settings) -> None:
        self._upstreams = {
            "openai": Upstream(OpenAI(), settings.openai_upstream),
            "anthropic": Upstream(Anthropic(), settings.anthropic_upstream),
        }
        self._settings = settings
        # Apart, so that writes that wait for a lock hold up neither recall nor the API.
        self._recalling, self._storing = ThreadPoolExecutor(_THREADS), ThreadPoolExecutor(_THREADS)
        self._indexing = ThreadPoolExecutor(1)

    async def close(self) -> None:
        for upstream in self._upstreams.values():
            await upstream.close()

    async def forward(self, request: Request) -> Response:
        upstream, path = self._destination(request)
        # Whatever is forwarded, the token must have some business here.
        reach(request, "read")
        data, exchange = await request.body(), None
        if request.method == "POST" and path.rstrip("/") == upstream.protocol.endpoint:
            chat = exchange = _Exchange(request, upstream.protocol, data)
            chat.sent = await _attempt(
                self._recalling, lambda: chat.with_memory(self._settings), _RECALL_SECONDS
            )
            data = chat.data()
        try:
            answer = await _unless_abandoned(request, upstream.send(request, path, data))
        except HTTPException:
            await self._store(exchange, b"", False)
            raise
        if "text/event-stream" in answer.headers.get("content-type", ""):
            response: Response = StreamingResponse(
                self._relay(upstream, answer, exchange), answer.status_code
            )
        else:
            response = Response(await self._whole(upstream, answer, exchange), answer.status_code)
        response.raw_headers += returned_headers(answer)
        return response

    def _destination(self, request: Request) -> tuple[Upstream, str]:
        parts = [part for part in request.path_params["path"].split("/") if part]
        if {".", ".."} & {*parts}:
            raise HTTPException(404, "The proxy forwards only to addresses below its upstream's.")
        name = parts.pop(0) if parts and parts[0] in self._upstreams else None
        while parts[:1] == ["v1"]:
            del parts[0]
        if not name:
            is_anthropic = parts[:1] == ["messages"] or "anthropic-version" in request.headers
            name = "anthropic" if is_anthropic and parts[:1] != ["chat"] else "openai"
        if not parts:
            raise HTTPException(404, "Use /proxy/openai/v1 or /proxy/anthropic as an SDK's base URL.")
        return self._upstreams[name], quote("/".join(parts), safe="/:@")

    async def _whole(self, upstream: Upstream, answer: httpx2.Response, exchange: _Exchange | None) -> bytes:
        data = b""
        try:
            return (data := await answer.aread())
        except httpx2.HTTPError as error:
            raise upstream.failure(error) from None
        finally:
            await answer.aclose()
            await self._store(exchange, data if answer.is_success else b"", False)

    async def _relay(
        self, upstream: Upstream, answer: httpx2.Response, exchange: _Exchange | None
    ) -> AsyncIterator[bytes]:
        seen = bytearray()
        try:
            async for chunk in answer.aiter_bytes():
                seen += chunk if exchange else b""
                if exchange and exchange.protocol.has_ended(seen):
                    whole, exchange = exchange, None
                    await self._store(whole, bytes(seen), True)
                yield chunk
        except httpx2.HTTPError as error:
            # The status has gone out. Without this, half a reply would pass for a whole one.
            body = json.dumps(error_body(502, upstream.failure(error).detail))
            yield f"\n\nevent: error\ndata: {body}\n\n".encode()
        finally:
            with CancelScope(shield=True):
                await answer.aclose()
                await self._store(exchange, bytes(seen), True)

    async def _store(self, exchange: _Exchange | None, answer: bytes, is_stream: bool) -> None:
        if exchange:
            memory = await _attempt(
                self._storing, lambda: exchange.store(answer, is_stream), _STORE_SECONDS, finish=True
            )
            if memory:
                # If this fails, the next search does the same and reports why.
                self._indexing.submit(memory.catch_up)


async def _unless_abandoned(request: Request, work: Awaitable[Result]) -> Result:
    """A model should stop writing, and charging, when its client has left."""
    # With the body read, that is all that can still be received.
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise HTTPException(499, "The client left.")
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


async def _attempt(
    pool: ThreadPoolExecutor, work: Callable[[], Result], seconds: float, finish: bool = False
) -> Result | None:
    """None if the work fails or is late. With `finish`, late work is still done."""
    what = "A chat could not be stored" if finish else "A chat went on without memory"

    def guarded() -> Result | None:
        try:
            return work()
        except Exception as error:
            log.warning("%s: %s", what, error if isinstance(error, PyramidError) else type(error).__name__)
            return None

    future = asyncio.wrap_future(pool.submit(guarded))
    if (await asyncio.wait([future], timeout=seconds))[0]:
        return future.result()
    if not finish:
        future.cancel()
        log.warning("%s, which took more than %g seconds.", what, seconds)
    return None
