"""Who may call, and which spaces they reach. The API, MCP and the proxy all get at memory through here."""

from __future__ import annotations

from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from pyramid.agents.spaces import Opener, Right, Spaces
from pyramid.errors import PyramidError
from pyramid.store.tokens import Token, Tokens


@dataclass(frozen=True)
class Caller:
    # None on a loopback server whose home has no tokens.
    token: Token | None
    spaces: Spaces


class Access:
    def __init__(self, spaces: Spaces) -> None:
        self._spaces = spaces
        self._tokens = Tokens(spaces.layout)

    def admit(self, request: HTTPConnection, is_local: bool, is_proxied: bool) -> Caller:
        secret = request.headers.get("x-pyramid-token", "").strip()
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        # On the proxy, Authorization carries the upstream's key.
        if not secret and not is_proxied and scheme.lower() == "bearer":
            secret = bearer.strip()
        try:
            if is_local and not self._tokens.exist():
                return Caller(None, self._spaces)
            if token := self._tokens.valid(secret):
                return Caller(token, self._spaces)
        except PyramidError:
            raise HTTPException(
                503, "The server can't read its tokens. `pyramid token list` says why."
            ) from None
        header = "X-Pyramid-Token: TOKEN" if is_proxied else "Authorization: Bearer TOKEN"
        problem = "This token is unknown or revoked." if secret else f'Send a token, as "{header}".'
        raise HTTPException(
            401, f"{problem} `pyramid token create` makes one.", {"www-authenticate": "Bearer"}
        )


def reach(request: HTTPConnection, right: Right, space: object = None) -> Opener:
    """The one check between a request and a space: the one named in its body, its address or its header.

    Every valid token has every right, so `right` only records what the call needs.
    """
    caller: Caller = request.state.caller
    header = request.headers.get("x-pyramid-space")
    given = (space, request.query_params.get("space"), header and header_text(header))
    names = {str(name) for name in given if name is not None}
    if space is not None and type(space) not in (str, int):
        raise PyramidError(f'"space" must be text, not {type(space).__name__}.')
    if len(names) > 1:
        raise PyramidError("The request names two different spaces.")
    return caller.spaces.opener(names.pop() if names else caller.spaces.default)


def header_text(value: str) -> str:
    """Headers are decoded as Latin-1, and are UTF-8 in practice."""
    try:
        return value.encode("latin-1").decode()
    except UnicodeError:
        return value
