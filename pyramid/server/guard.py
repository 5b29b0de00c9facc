"""What every request passes before any route sees it: Host, Origin, token and size.

A route is closed unless it is listed as public here, so a new one can't be left open by mistake.
"""

from __future__ import annotations

import asyncio
import ipaddress
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pyramid.server.access import Access
from pyramid.server.replies import error_reply

PROXY = "/proxy/"
BODY_BYTES = 16_000_000
# Chats carry images, and a history's export is a large file. That one goes to disk, not to memory.
_LARGER_BODIES = {PROXY: 50_000_000, "/v1/import": 1_000_000_000}
# These hold nothing of any memory.
_PUBLIC = (
    "/healthz",
    "/readyz",
    "/docs",
    "/docs/swagger-ui-bundle.js",
    "/docs/swagger-ui.css",
    "/openapi.json",
)
# Nor do the web page and the files in this folder. The page asks for a token when its data is refused.
_PAGE, _PAGE_FILES = "/", "/web/"
# A client that is cut off while it is still sending never reads why.
_LINGER_SECONDS = 2


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower().rstrip(".") == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


class Guard:
    def __init__(self, app: ASGIApp, access: Access, is_local: bool, allowed_hosts: Iterable[str]) -> None:
        self._app, self._access, self._is_local = app, access, is_local
        self._allowed = {_site(name if "//" in name else f"//{name}")[0] for name in allowed_hosts} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request, path = HTTPConnection(scope), scope["path"]
        limit = next((size for start, size in _LARGER_BODIES.items() if path.startswith(start)), BODY_BYTES)
        try:
            host = self._checked_host(request)
            if path not in (*_PUBLIC, _PAGE) and not path.startswith(_PAGE_FILES):
                # Under another name, it came through a reverse proxy, from anywhere.
                is_local = self._is_local and is_loopback(host)
                request.state.caller = await self._access.admit(request, is_local, path.startswith(PROXY))
            if int(request.headers.get("content-length", 0)) > limit:
                raise _too_large(limit)
        except HTTPException as refusal:
            return await _refuse(refusal, receive, send)
        await self._app(scope, _limited(receive, limit), send)

    def _checked_host(self, request: HTTPConnection) -> str:
        """A web page can make a browser call loopback, by address or through a name that it controls."""
        host, port = _site(f"//{request.headers.get('host', '')}")
        # Beyond loopback a token is needed, which such a page doesn't have.
        is_open = not self._is_local and (not self._allowed or _address(host) is not None)
        if not (is_loopback(host) or host in self._allowed or is_open):
            raise HTTPException(403, "This Host is not allowed. Add it to the allowed_hosts setting.")
        if (origin := request.headers.get("origin")) is not None:
            name, its_port = _site(origin)
            is_same = its_port == port and (name == host or (is_loopback(name) and is_loopback(host)))
            is_foreign = not name or not (is_same or (name in self._allowed and not is_loopback(name)))
        else:
            # An image or a script is fetched with no Origin. Following a link here is fine.
            site, purpose = (request.headers.get(f"sec-fetch-{each}") for each in ("site", "dest"))
            is_foreign = site in ("cross-site", "same-site") and purpose != "document"
        if is_foreign:
            raise HTTPException(403, "Requests from another site's pages are refused.")
        return host


def _site(url: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(url)
        return ("", None) if "@" in parts.netloc else (parts.hostname or "", parts.port)
    except ValueError:
        return "", None


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"The body is larger than the limit of {limit:,} bytes.")


def _limited(receive: Receive, limit: int) -> Receive:
    """A chunked body states no length."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > limit:
            if message.get("more_body"):
                await _drain(receive)
            raise _too_large(limit)
        return message

    return counted


async def _refuse(refusal: HTTPException, receive: Receive, send: Send) -> None:
    reply = error_reply(refusal)
    await send({"type": "http.response.start", "status": reply.status_code, "headers": reply.raw_headers})
    await send({"type": "http.response.body", "body": reply.body, "more_body": True})
    await _drain(receive)
    await send({"type": "http.response.body"})


async def _drain(receive: Receive) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while (await receive()).get("more_body"):
                pass
