"""The routes that concern more than one space. Each space that they touch passes the check."""

from __future__ import annotations

from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool

from pyramid.errors import PyramidError
from pyramid.memory import Memory
from pyramid.records import Shared
from pyramid.server.access import note_use, reach, reach_also, readable
from pyramid.server.replies import json_reply
from pyramid.server.signatures import arguments_of, bind, described, read_body

_SHARE = arguments_of(Memory.share)


def add_teams(app: FastAPI) -> None:
    app.get(
        "/v1/spaces", summary="The spaces that the caller may read", operation_id="get_spaces", tags=["read"]
    )(_spaces)
    app.post(
        "/v1/share",
        summary="Memory.share",
        operation_id="post_share",
        tags=["write"],
        response_model=Shared,
        openapi_extra=described(_SHARE, in_query=False),
    )(_share)


def _spaces(request: Request) -> Response:
    caller = request.state.caller
    note_use(request)
    return json_reply(
        [{"name": s.name, "kind": s.kind, "right": caller.right_to(s.name)} for s in readable(request)]
    )


async def _share(request: Request) -> Response:
    """It needs the right to write in both spaces."""
    given: dict[str, Any] = bind(_SHARE, request, read_body(await request.body()))
    source = reach(request, "write", given.pop("space", None), given)
    target = reach_also(request, "write", given["to"])

    def share() -> Shared:
        if given["to"] not in (each.name for each in readable(request)):
            raise PyramidError(f'There is no space "{given["to"]}". `pyramid spaces create` makes one.')
        target()
        return source().share(**given)

    return json_reply(await run_in_threadpool(share))
