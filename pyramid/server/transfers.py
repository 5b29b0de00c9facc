"""Import and export over HTTP. The file travels in the body, so a caller never names a path."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse

from pyramid.errors import PyramidError
from pyramid.memory import Memory
from pyramid.records import Imported
from pyramid.server.access import reach
from pyramid.server.replies import json_reply
from pyramid.server.signatures import arguments_of, bind, described

_IMPORT = arguments_of(Memory.import_files, ("paths", "progress"))
_EXPORT = arguments_of(None)
_FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_CHUNK_BYTES = 1 << 16
_UPLOAD = "upload"


def add_transfers(app: FastAPI) -> None:
    # An import is "admin" because an export carries erasures with it.
    app.post(
        "/v1/import",
        summary="Memory.import_files",
        operation_id="post_import",
        tags=["admin"],
        response_model=Imported,
        openapi_extra={**described(_IMPORT, in_query=True), "requestBody": _FILE},
    )(_import)
    app.get(
        "/v1/export",
        summary="Memory.export",
        operation_id="get_export",
        tags=["admin"],
        openapi_extra=described(_EXPORT, in_query=True),
    )(_export)


async def _import(request: Request) -> Response:
    """The body is one file or zip, in any format that `pyramid import` reads."""
    given = bind(_IMPORT, request, {})
    opener = reach(request, "admin", given.pop("space", None))
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise PyramidError("Send the file itself as the body, not a form: curl --data-binary @FILE.")
    with tempfile.TemporaryDirectory(prefix="pyramid-") as folder:
        file = Path(folder, _UPLOAD)
        with file.open("wb") as stream:
            async for chunk in request.stream():
                stream.write(chunk)
        result = await run_in_threadpool(lambda: opener().import_files(file, **given))
    problems = tuple(replace(each, file=each.file.replace(str(file), _UPLOAD)) for each in result.problems)
    if problems and not (result.added or result.already_known):
        raise PyramidError(f"Nothing was imported. {problems[0]}")
    return json_reply(
        replace(
            result,
            problems=problems,
            notices=tuple(each.replace(str(file), _UPLOAD) for each in result.notices),
        )
    )


async def _export(request: Request) -> Response:
    """Everything in the space, as JSON Lines that an import restores whole."""
    given = bind(_EXPORT, request, {})
    opener = reach(request, "admin", given.get("space"), makes=False)

    def write() -> IO[bytes]:
        # All of it first: an export holds locks, which a slow reader must not keep.
        text = io.TextIOWrapper(tempfile.TemporaryFile(), "utf-8", newline="\n")  # noqa: SIM115
        opener().export(text)
        return text.detach()

    headers = {
        "content-disposition": 'attachment; filename="pyramid-export.jsonl"',
        "cache-control": "no-store",
    }
    return StreamingResponse(_chunks(await run_in_threadpool(write)), 200, headers, "application/x-ndjson")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
