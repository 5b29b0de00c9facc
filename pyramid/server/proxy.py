"""The proxy: add memory to a chat request, relay the answer byte for byte, and store what was said.

Memory may fail or stall at any step. The request goes through all the same.
"""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from urllib.parse import quote

import httpx2
from anyio import CancelScope
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from pyramid.errors import PyramidError
from pyramid.memory.exchange import Exchange
from pyramid.server.access import header_text, named_space, reach
from pyramid.server.replies import error_body
from pyramid.server.upstreams import Upstream, returned_headers
from pyramid.settings import Settings
from pyramid.text import arguments
from pyramid.text.chat_protocols import Anthropic, OpenAI, Protocol, Responses

log = logging.getLogger("pyramid")
Result = TypeVar("Result")

# Long enough for the first request to load the model. Past it, the request goes on without memory.
_RECALL_SECONDS = 2.5
# The end of a reply waits this long for it to be stored, so that the next request finds it. Storing goes on.
_STORE_SECONDS = 0.5
_THREADS = 8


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
        protocols = {(each.name, each.endpoint): each for each in (upstream.protocol, Responses())}
        if request.method == "POST" and (
            protocol := protocols.get((upstream.protocol.name, path.rstrip("/")))
        ):
            chat = exchange = _exchange(request, protocol, data)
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

    async def _whole(self, upstream: Upstream, answer: httpx2.Response, exchange: Exchange | None) -> bytes:
        data = b""
        try:
            return (data := await answer.aread())
        except httpx2.HTTPError as error:
            raise upstream.failure(error) from None
        finally:
            await answer.aclose()
            await self._store(exchange, data if answer.is_success else b"", False)

    async def _relay(
        self, upstream: Upstream, answer: httpx2.Response, exchange: Exchange | None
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

    async def _store(self, exchange: Exchange | None, answer: bytes, is_stream: bool) -> None:
        if exchange:
            is_stored = await _attempt(
                self._storing, lambda: exchange.store(answer, is_stream), _STORE_SECONDS, finish=True
            )
            if is_stored:
                # If this fails, the next search does the same and reports why.
                self._indexing.submit(exchange.catch_up)


def _exchange(request: Request, protocol: Protocol, data: bytes) -> Exchange:
    reading = reach(request, "read")
    asked = request.headers.get("x-pyramid-compact", "").strip()
    if asked and asked != "auto" and not (asked.isdecimal() and len(asked) < 10):
        raise PyramidError('X-Pyramid-Compact must be "auto" or a number of tokens.')
    # A token that may only read gets memory, and leaves none.
    writes = asked or request.state.caller.may("write", named_space(request))
    named = request.headers.get("x-pyramid-conversation")
    return Exchange(
        protocol,
        data,
        reading,
        reach(request, "write") if writes else None,
        arguments.optional_name(header_text(named) if named else None, "conversation"),
        compacts=bool(asked),
        budget=int(asked) if asked.isdecimal() else None,
    )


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
