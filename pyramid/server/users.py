"""The routes that list and erase an app's users."""

from __future__ import annotations

from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool

from pyramid.home.rights import User
from pyramid.home.users import checked_id, space_of
from pyramid.records import Removed
from pyramid.server.access import Caller, note_use, permit
from pyramid.server.replies import json_reply
from pyramid.server.signatures import USER, arguments_of, bind, described, read_body

_ERASE = arguments_of(None, ("space", USER), id=(str | int, ...), dry_run=(bool, False))


def add_users(app: FastAPI) -> None:
    app.get(
        "/v1/users",
        summary="The users whose memory the caller may read",
        operation_id="get_users",
        tags=["read"],
        response_model=list[User],
    )(_users)
    app.post(
        "/v1/erase_user",
        summary="Memories.erase",
        operation_id="post_erase_user",
        tags=["admin"],
        response_model=Removed,
        openapi_extra=described(_ERASE, in_query=False),
    )(_erase)


def _users(request: Request) -> Response:
    caller: Caller = request.state.caller
    note_use(request)
    return json_reply([each for each in caller.access.home.users() if caller.may("read", each.space)])


async def _erase(request: Request) -> Response:
    given = bind(_ERASE, request, read_body(await request.body()))
    caller: Caller = request.state.caller
    note = permit(request, "admin", space_of(id := checked_id(given["id"], "id")))

    def erase() -> Removed:
        note()
        return caller.access.home.erase_user(id, given.get("dry_run", False))

    return json_reply(await run_in_threadpool(erase))
