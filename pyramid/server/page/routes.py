"""The routes below /page/, each with the right that it needs. For all else the page calls /v1/."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping

from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool

from pyramid.home.layout import Layout
from pyramid.home.rights import Right
from pyramid.memory.spaces import Opener
from pyramid.memory.views import corrections, history, layers, oversight, pictures, projects, scenarios
from pyramid.memory.views.visit import Visit
from pyramid.server.access import named_space, reach
from pyramid.server.page.shell import add_shell
from pyramid.server.replies import json_reply
from pyramid.server.signatures import read_body

View = Callable[[Visit], object]
_DOWNLOAD_HEADERS = {
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "content-security-policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'",
}


def _report(visit: Visit) -> Response:
    format = (visit.optional("format") or "html").lower()
    text = visit.memory.report(visit.optional("id"), subject=visit.optional("subject"), format=format)
    headers = {**_DOWNLOAD_HEADERS, "content-disposition": f'attachment; filename="audit-report.{format}"'}
    return Response(text.encode(errors="replace"), 200, headers, f"text/{format}")


ROUTES: tuple[tuple[str, str, Right, View], ...] = (
    ("GET", "pulse", "read", oversight.pulse),
    ("GET", "pyramid", "read", layers.pyramid),
    ("GET", "scenarios", "read", scenarios.scenarios),
    ("GET", "projects", "read", projects.projects),
    ("GET", "conversations", "read", layers.conversations),
    ("GET", "conversation", "read", layers.conversation),
    ("GET", "timeline", "read", history.timeline),
    ("GET", "as-of", "read", history.persona_as_of),
    ("GET", "documents", "read", history.documents),
    ("GET", "versions", "read", history.versions),
    ("GET", "entities", "read", pictures.entities),
    ("GET", "neighbourhood", "read", pictures.neighbourhood),
    ("GET", "canvas", "read", pictures.canvas),
    ("GET", "conflicts", "read", oversight.conflicts),
    ("GET", "context", "read", oversight.context),
    ("GET", "report", "read", _report),
    ("GET", "skills", "admin", oversight.skills),
    ("POST", "save", "write", corrections.save),
    ("POST", "erasure-preview", "admin", corrections.erasure_preview),
)


def add_page(app: FastAPI, layout: Layout) -> None:
    add_shell(app, layout)
    for verb, name, right, view in ROUTES:
        app.add_api_route(f"/page/{name}", _endpoint(right, view), methods=[verb], include_in_schema=False)


def _endpoint(right: Right, view: View) -> Callable[[Request], Awaitable[Response]]:
    def call(request: Request, opener: Opener, given: Mapping[str, object]) -> Response:
        # Opening is what writes the audit log.
        visit = Visit(
            opener(),
            given,
            require=lambda right: reach(request, right)(),
            allows=lambda right: request.state.caller.may(right, named_space(request)),
        )
        result = view(visit)
        return result if isinstance(result, Response) else json_reply(result)

    async def endpoint(request: Request) -> Response:
        given = {**request.query_params, **read_body(await request.body())}
        opener = reach(request, right, about={name: each for name, each in given.items() if name != "path"})
        if view is oversight.pulse:
            # It holds no words and comes every second, so it would only bury the rest of the audit log.
            opener = request.state.caller.access.spaces.opener(named_space(request), right)
        return await run_in_threadpool(call, request, opener, given)

    return endpoint
