"""Who may call, and which spaces they reach. The API, MCP, the proxy and the page all get at memory through here."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from pyramid.errors import PyramidError
from pyramid.home import rights
from pyramid.home.rights import EVERY_SPACE, Right, Space, Token
from pyramid.home.users import checked_id, space_of, user_meant
from pyramid.memory import Memory
from pyramid.memory.home import Home
from pyramid.memory.spaces import Opener, Spaces
from pyramid.server.limits import RateLimits
from pyramid.server.signatures import USER
from pyramid.text import arguments
from pyramid.text.times import now

log = logging.getLogger("pyramid")

_ID = re.compile(r"[amc]-[0-9][0-9a-z]{6,20}")
_PLACES = ("path", "id", "id_or_location")
# While the database is down, the proxy and the metrics go on for a token that was good this recently.
_VOUCHED_SECONDS = 3_600


@dataclass(frozen=True)
class Caller:
    # None on a loopback server whose home has no tokens.
    token: Token | None
    access: Access
    # False for one that the proxy forwards for, though its token can't be checked.
    reaches_memory: bool = True

    def right_to(self, space: str) -> Right | None:
        return self.token.right_to(space) if self.token else "admin"

    def may(self, right: Right, space: str) -> bool:
        return self.token is None or self.token.may(right, space)


class Access:
    def __init__(self, spaces: Spaces) -> None:
        self.spaces, self.home = spaces, Home(spaces.layout)
        self._limits = RateLimits(spaces.layout.settings.requests_per_minute)
        self._recorder = ThreadPoolExecutor(1)
        self._has_had_tokens = False
        self._vouched: dict[int, tuple[float, Token]] = {}

    async def admit(self, request: HTTPConnection, is_local: bool, is_proxied: bool) -> Caller:
        secret = request.headers.get("x-pyramid-token", "").strip()
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        # On the proxy, Authorization carries the upstream's key.
        if not secret and not is_proxied and scheme.lower() == "bearer":
            secret = bearer.strip()
        try:
            # A local file answers in less time than handing over to a thread takes.
            is_remote = bool(self.spaces.layout.settings.database_url)
            found = await run_in_threadpool(self._look_up, secret) if is_remote else self._look_up(secret)
        except PyramidError as error:
            return self._without_database(
                error, secret, is_local, is_proxied or request.url.path == "/metrics"
            )
        if found is None and is_local and not self._has_had_tokens:
            return Caller(None, self)
        if found and not found.revoked_at:
            self._vouched[hash(secret)] = (time.monotonic(), found)
            self._limits.spend(found)
            return Caller(found, self)
        if found:
            self._vouched.pop(hash(secret), None)
            self.refused(rights.Access(now(), found.id, "a revoked token", "", "", False))
        header = "X-Pyramid-Token: TOKEN" if is_proxied else "Authorization: Bearer TOKEN"
        problem = "This token is unknown or revoked." if secret else f'Send a token, as "{header}".'
        raise HTTPException(
            401, f"{problem} `pyramid token create` makes one.", {"www-authenticate": "Bearer"}
        )

    def _look_up(self, secret: str) -> Token | None:
        tokens = self.home.tokens
        found = tokens.by_secret(secret) if secret else None
        self._has_had_tokens = bool(found) or self._has_had_tokens or tokens.exist()
        return found

    def _without_database(self, error: PyramidError, secret: str, is_local: bool, goes_on: bool) -> Caller:
        at, token = self._vouched.get(hash(secret), (0.0, None))
        vouched = token is not None and time.monotonic() - at < _VOUCHED_SECONDS
        if goes_on and (vouched or (is_local and not self._has_had_tokens)):
            return Caller(token, self, reaches_memory=False)
        log.warning("A token could not be checked: %s", error)
        raise HTTPException(503, "The server can't reach its database.", {"retry-after": "1"}) from None

    def refused(self, access: rights.Access) -> None:
        def record() -> None:
            with suppress(PyramidError):
                self.home.accesses.add(access)

        self._recorder.submit(record)


def reach(
    request: HTTPConnection,
    right: Right,
    space: object = None,
    about: Mapping[str, object] | None = None,
    makes: bool = True,
) -> Opener:
    """The one check between a request and a space: the one named in its body, its address or its header.

    `about` is its arguments. The ids among them go into the audit log. A right above reading makes the
    space, unless `makes` is false: exporting one that was erased must not bring it back.
    """
    given = about or {}
    # A skill's file and its versions hold drafts, which no agent may read before a person has.
    is_of_drafts = given.get("drafts") or any("skill.md" in str(given.get(each)).lower() for each in _PLACES)
    return _reach(request, "admin" if is_of_drafts else right, *_named(request, space), given.values(), makes)


def reach_also(request: HTTPConnection, right: Right, space: object) -> Opener:
    """For a space other than the request's own."""
    if not isinstance(space, str):
        raise PyramidError(f"The name of a space must be text, not {type(space).__name__}.")
    return _reach(request, right, space, None, ())


def reach_all(request: HTTPConnection, spaces: object) -> list[Opener]:
    """To read several spaces; "*" is all that the caller may. It asks the database, so call it in a thread."""
    if _user(request):
        raise PyramidError('A user\'s memory reaches no other. Leave out "spaces".')
    asked = list(spaces) if isinstance(spaces, list | tuple) else [spaces]
    names = [each.name for each in readable(request)]
    wanted = names if EVERY_SPACE in asked else [arguments.name(each, "spaces") for each in asked]
    openers = [reach_also(request, "read", name) for name in arguments.spaces(wanted)]
    if missing := set(wanted) - {*names, named_space(request)}:
        raise PyramidError(f'There is no space "{min(missing)}". GET /v1/spaces lists them.')
    return openers


def note_use(request: HTTPConnection) -> None:
    """For the audit log, where a request opens no space."""
    caller: Caller = request.state.caller
    if caller.token:
        entry = rights.Access(now(), caller.token.id, action_of(request), "", "read", True)
        caller.access.home.accesses.add(entry)


def readable(request: HTTPConnection) -> list[Space]:
    caller: Caller = request.state.caller
    every = caller.access.home.spaces()
    return [space for space in every if caller.may("read", space.name)]


def named_space(request: HTTPConnection, space: object = None) -> str:
    return _named(request, space)[0]


def _named(request: HTTPConnection, space: object) -> tuple[str, str | None]:
    """The space, and the id of its user if it was named by that."""
    if space is not None and type(space) not in (str, int):
        raise PyramidError(f'"space" must be text, not {type(space).__name__}.')
    header, user = request.headers.get("x-pyramid-space"), _user(request)
    given = (space, request.query_params.get("space"), header and header_text(header))
    named = dict(_meant(str(each)) for each in given if each is not None)
    if len(named := named | ({space_of(user): user} if user else {})) > 1:
        raise PyramidError("The request names two different spaces.")
    return next(iter(named.items()), (str(request.state.caller.access.spaces.default), None))


def _meant(space: str) -> tuple[str, str | None]:
    user = user_meant(space)
    return (space_of(user) if user else space), user


def _user(request: HTTPConnection) -> str | None:
    """An empty one is refused, or all who lack an id would share the default space."""
    given = [
        *map(header_text, request.headers.getlist("x-pyramid-user")),
        *request.query_params.getlist(USER),
    ]
    ids = {checked_id(each, USER) for each in (*given, *getattr(request.state, USER, ()))}
    if len(ids) > 1:
        raise PyramidError("The request names two different users.")
    return next(iter(ids), None)


def _reach(
    request: HTTPConnection,
    right: Right,
    space: str,
    user: str | None,
    about: Iterable[object],
    makes: bool = True,
) -> Opener:
    caller: Caller = request.state.caller
    access = caller.access
    use: Right = right if makes else "read"
    opener = access.spaces.opener(space, use)
    if not caller.reaches_memory:
        return _unreachable
    note = permit(request, right, space, about)

    def opened() -> Memory:
        # First, so that nothing is read or changed that the log doesn't show.
        note()
        if user:
            access.home.check_user(user)
        memory = opener()
        if user and use != "read":
            access.home.enter_user(user)
        return memory

    return opened


def permit(
    request: HTTPConnection, right: Right, space: str, about: Iterable[object] = ()
) -> Callable[[], None]:
    """Refuses a caller who lacks the right. Returns what puts its use in the audit log."""
    caller: Caller = request.state.caller
    if (token := caller.token) is None:
        return lambda: None
    ids = tuple(each for each in about if isinstance(each, str) and _ID.fullmatch(each))
    entry = rights.Access(now(), token.id, action_of(request), space, right, True, ids)
    if not token.may(right, space):
        caller.access.refused(replace(entry, allowed=False))
        # The same whether or not there is such a space.
        raise HTTPException(403, f'This token has no {right} right to the space "{space}".')
    return lambda: caller.access.home.accesses.add(entry)


def _unreachable() -> Memory:
    raise PyramidError("The database can't be reached.")


def action_of(request: HTTPConnection) -> str:
    """The route as it is declared. The address that was asked for may hold a person's words."""
    if named := getattr(request.state, "action", None):
        return str(named)
    path = getattr(request.scope.get("route"), "path", None)
    fixed = next((each for each in ("/proxy", "/mcp") if request.scope["path"].startswith(each)), "other")
    return f"{request.scope.get('method')} {(path or fixed).replace(':path', '')}"


def header_text(value: str) -> str:
    """Headers are decoded as Latin-1, and are UTF-8 in practice."""
    try:
        return value.encode("latin-1").decode()
    except UnicodeError:
        return value
