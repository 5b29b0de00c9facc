"""The page's own files, from templates/web/. They hold nothing of any memory."""

from __future__ import annotations

import re

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from pyramid.home.files import digest
from pyramid.home.layout import Layout

_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_NAME = re.compile(r"(?:views/)?[a-z]{1,40}\.(?:js|css|svg)")
_HEADERS = {
    # Trusted types make the browser refuse any text that is assigned as markup.
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    # Addresses hold queries and names.
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-cache",
}


def add_shell(app: FastAPI, layout: Layout) -> None:
    def reply(request: Request, name: str) -> Response:
        try:
            data = layout.template(f"web/{name}").encode()
        except StopIteration:
            raise HTTPException(404) from None
        headers = {**_HEADERS, "etag": f'"{digest(data)}"'}
        if request.headers.get("if-none-match") == headers["etag"]:
            return Response(None, 304, headers)
        return Response(data, 200, headers, _TYPES[name.rpartition(".")[2]])

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    def index(request: Request) -> Response:
        return reply(request, "index.html")

    @app.get("/web/{name:path}", include_in_schema=False)
    def file(request: Request, name: str) -> Response:
        if not _NAME.fullmatch(name):
            raise HTTPException(404)
        return reply(request, name)
