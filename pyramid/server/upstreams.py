"""The providers behind the proxy. Their addresses come from the settings, never from a request."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import urlsplit

import httpx2
from starlette.exceptions import HTTPException
from starlette.requests import Request

from pyramid.errors import PyramidError
from pyramid.server.guard import is_loopback
from pyramid.text.chat_protocols import Protocol

Headers = list[tuple[bytes, bytes]]

# These concern one connection, or one encoding of the body, or this server's own site.
_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding upgrade "
    b"content-length".split()
)
_NOT_SENT = _HOP | {b"host", b"accept-encoding", b"expect", b"cookie", b"origin", b"referer"}
_NOT_RETURNED = _HOP | {b"content-encoding", b"date", b"set-cookie", b"alt-svc", b"strict-transport-security"}
# A model may think for many minutes. The client has its own limit, and its leaving ends the request.
_TIMEOUT = httpx2.Timeout(None, connect=10)


class Upstream:
    def __init__(self, protocol: Protocol, address: str) -> None:
        self.protocol = protocol
        try:
            parts = urlsplit(address)
            is_sound = parts.scheme in ("http", "https") and parts.port != 0 and not parts.query
        except ValueError:
            is_sound = False
        if not is_sound or not parts.hostname:
            raise PyramidError(f'The {protocol.name} upstream "{address}" is not a URL like https://HOST/v1.')
        # As each SDK takes its base URL: OpenAI's includes the version, and Anthropic's doesn't.
        has_version = bool(parts.path.strip("/")) and protocol.name == "openai"
        self._base = address.rstrip("/") if has_version else address.rstrip("/").removesuffix("/v1") + "/v1"
        self._host = parts.hostname
        limits = httpx2.Limits(max_connections=None, keepalive_expiry=60)
        self._client = httpx2.AsyncClient(limits=limits, trust_env=not is_loopback(parts.hostname))

    async def send(self, request: Request, path: str, body: bytes) -> httpx2.Response:
        """Returns once the headers have come. The caller closes the response."""
        query = b"&".join(
            each for each in request.scope["query_string"].split(b"&") if not each.startswith(b"space=")
        )
        headers = [
            (k, v) for k, v in _without(request.headers.raw, _NOT_SENT) if not k.startswith(b"x-pyramid-")
        ]
        # Built apart from the client, so that no cookie or header of one caller's reaches another's request.
        outgoing = httpx2.Request(
            request.method,
            httpx2.URL(f"{self._base}/{path}", query=query or None),
            headers=[*headers, (b"accept-encoding", b"identity")],
            content=body,
            extensions={"timeout": _TIMEOUT.as_dict()},
        )
        try:
            return await self._client.send(outgoing, stream=True)
        except httpx2.HTTPError as error:
            raise self.failure(error) from None

    def failure(self, error: Exception) -> HTTPException:
        status = 504 if isinstance(error, httpx2.TimeoutException) else 502
        return HTTPException(
            status, f"The upstream at {self._host} failed: {str(error) or type(error).__name__}"
        )

    async def close(self) -> None:
        await self._client.aclose()


def returned_headers(response: httpx2.Response) -> Headers:
    return _without(response.headers.raw, _NOT_RETURNED)


def _without(headers: Iterable[tuple[bytes, bytes]], names: frozenset[bytes]) -> Headers:
    return [(name.lower(), value) for name, value in headers if name.lower() not in names]
