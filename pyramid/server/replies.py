"""Results and errors as JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import is_dataclass
from datetime import date

from starlette.exceptions import HTTPException
from starlette.responses import Response

from pyramid.errors import ChangedError, LockBusyError, PyramidError, UnavailableError

_KINDS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    413: "request_too_large",
}
_NOT_FOUND = re.compile(r"There is no |\S+ was erased\.|.* is not a persona, scenario ")


def json_reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    body = json.dumps(value, default=_plain, ensure_ascii=False).encode(errors="replace")
    return Response(body, status, {"cache-control": "no-store", **(headers or {})}, "application/json")


def error_body(status: int, message: str) -> dict[str, object]:
    """In the shape from which both the OpenAI and the Anthropic SDK take a message."""
    kind = _KINDS.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def error_reply(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return json_reply(error_body(error.status_code, error.detail), error.status_code, error.headers)
    if isinstance(error, PyramidError):
        status = _status(error)
        return json_reply(error_body(status, str(error)), status)
    return json_reply(error_body(500, f"The server failed with {type(error).__name__}. See its log."), 500)


def _status(error: PyramidError) -> int:
    # Only an error of the disk or the database keeps its cause.
    if isinstance(error, LockBusyError | UnavailableError) or error.__cause__:
        return 503
    if isinstance(error, ChangedError):
        return 409
    return 404 if _NOT_FOUND.match(str(error)) else 400


def _plain(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    return vars(value) if is_dataclass(value) else str(value)
