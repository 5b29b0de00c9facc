"""The JSON API: each route calls one method of `Memory`, in a thread, and returns what that returns."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool

from pyramid.home.rights import EVERY_SPACE
from pyramid.memory import Memory
from pyramid.memory.briefings import best_of
from pyramid.memory.spaces import Opener
from pyramid.server.access import reach, reach_all
from pyramid.server.replies import json_reply
from pyramid.server.routes import ROUTES, Route
from pyramid.server.signatures import Arguments, arguments_of, bind, described, read_body
from pyramid.text import arguments
from pyramid.text.screens import without_private

_PAGING = {"limit": (int | None, None), "offset": (int, 0)}
_STORING = ("append", "remember")


def add_api(app: FastAPI) -> None:
    for route in ROUTES:
        method = getattr(Memory, route.method)
        hints = typing.get_type_hints(method)
        result = hints["return"]
        is_paged = route.right == "read" and typing.get_origin(result) is list and "limit" not in hints
        known = arguments_of(method, route.without, **(_PAGING if is_paged else {}))
        path = route.path or route.method
        in_path = next(iter(known.model_fields)) if "{" in path else ""
        for verb in route.verbs or (("GET", "POST") if route.right == "read" else ("POST",)):
            app.add_api_route(
                f"/v1/{path.replace('}', ':path}')}",
                _endpoint(route, known, is_paged),
                methods=[verb],
                summary=f"Memory.{route.method}",
                description=inspect.getdoc(method),
                operation_id=f"{verb.lower()}_{path.replace('/{id}', '_by_id')}",
                tags=[route.right],
                response_model=None if result in (Any, type(None)) else result,
                openapi_extra=described(known, verb == "GET", in_path),
            )


def _endpoint(route: Route, known: Arguments, is_paged: bool) -> Callable[[Request], Awaitable[Response]]:
    def call(opener: Opener, given: dict[str, Any]) -> Response:
        if route.method in _STORING and isinstance(given["text"], str):
            given["text"] = without_private(given["text"])
        if route.method in ("remember", "amend") and (why := given.get("because")):
            reasons = why if isinstance(why, list) else [why]
            given["because"] = [without_private(each) if isinstance(each, str) else each for each in reasons]
        limit = arguments.optional_number(given.pop("limit", None), "limit") if is_paged else None
        offset = arguments.number(given.pop("offset", 0), "offset") if is_paged else 0
        result = getattr(opener(), route.method)(**given)
        if is_paged:
            return json_reply(result[offset:][:limit], headers={"x-total-count": str(len(result))})
        return json_reply({"ok": True} if result is None else result)

    async def endpoint(request: Request) -> Response:
        body = read_body(await request.body()) | dict(
            zip(known.model_fields, request.path_params.values(), strict=False)
        )
        given = bind(known, request, body)
        space = given.pop("space", None)
        if route.method == "recall" and (
            spaces := given.pop("spaces", None) or (space == EVERY_SPACE and [space])
        ):
            return await run_in_threadpool(_recall_across, request, spaces, given)
        opener = reach(request, route.right, space, given, makes=route.method != "forget")
        return await run_in_threadpool(call, opener, given)

    return endpoint


def _recall_across(request: Request, spaces: object, given: dict[str, Any]) -> Response:
    """Each space is opened through the check, never by `Memory.recall`, which would reach them all."""
    found = [opener().recall(**given) for opener in reach_all(request, spaces)]
    return json_reply(best_of(found, given.get("limit", 10), given.get("budget")))
