"""A method's own signature as a Pydantic model of what a request may give.

FastAPI binds such a model from either the query or a JSON body. Released routes take both at once, whatever the
content type, so the two are joined here.
"""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Container, Iterable
from typing import Annotated, Any, get_args, get_origin, get_type_hints
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import BaseModel, ConfigDict, SkipValidation, ValidationError, create_model

from pyramid.errors import PyramidError

Arguments = type[BaseModel]

# What the command line and the import format call the same things.
_ALIASES = {"types": "type", "not_types": "not_type", "text": "content", "id_or_location": "id"}
# Names the space by its user. It is left on the request's state, for the check of rights.
USER = "user_id"
_MAY_BE_OBJECTS = ("metadata", "where", "messages")
# By the kind of Pydantic's error.
_REASONS = {
    "missing": "is required.",
    "extra": "is not an argument here. The arguments are: {}.",
    "bool": "must be true or false.",
    "int": "must be a whole number, 0 or more.",
}
_CONFIG = ConfigDict(extra="forbid")


def arguments_of(
    method: Callable[..., object] | None, without: Container[str] = (), **more: tuple[Any, object]
) -> Arguments:
    """With `space` and `user_id`, and any `more`, each as a type and a default."""
    parameters = list(inspect.signature(method).parameters.values())[1:] if method else []
    hints = get_type_hints(method) if method else {}
    own = {p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters}
    fields: dict[str, Any] = {}
    for name, (hint, default) in {
        **own,
        **more,
        "space": (str | None, None),
        USER: (str | int, None),
    }.items():
        # `Memory` checks its arguments, and its errors say more. Pydantic reads the numbers and switches.
        checked = hint if hint in (int, bool, int | None, bool | None) else Annotated[hint, SkipValidation]
        fields[name] = (
            checked,
            default,
        )
    taken: dict[str, Any] = {name: field for name, field in fields.items() if name not in without}
    return create_model("Arguments", __config__=_CONFIG, **taken)


def _is_list(hint: object) -> bool:
    return any(get_origin(each) in (Iterable, list, tuple) for each in (hint, *get_args(hint)))


def read_body(data: bytes) -> dict[str, Any]:
    """Whatever the content type says: `curl -d` calls everything a form."""
    try:
        body = json.loads(data, strict=False) if data.strip() else {}
    except UnicodeDecodeError:
        raise PyramidError("The body is not UTF-8.") from None
    except RecursionError:
        raise PyramidError("The body is nested too deeply.") from None
    except ValueError as error:
        raise PyramidError(f"The body is not valid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise PyramidError("The body must be a JSON object of arguments by name.")
    return body


def bind(arguments: Arguments, request: Request, body: dict[str, Any]) -> dict[str, Any]:
    """An unknown name is refused: a misspelt `dry_run` must not erase anything."""
    known = arguments.model_fields
    meant = {alias: name for name, alias in _ALIASES.items() if name in known and alias not in known}
    given = _from_query(request, arguments, meant)
    if USER in known:
        given.pop(USER, None)
        setattr(request.state, USER, [body.pop(USER)] if USER in body else [])
    for written, value in body.items():
        field = known.get(name := meant.get(written, written))
        # Null never overrides the query. It is a value only where the method takes None.
        if value is not None or not field or (name not in given and type(None) in get_args(field.annotation)):
            given[name] = value
        if field and field.annotation in (int, int | None) and isinstance(value, bool):
            raise PyramidError(f'"{name}" {_REASONS["int"]}')
    if given.get("status") in ("all", "null", ""):
        given["status"] = None
    try:
        bound = arguments.model_validate(given)
    except ValidationError as refusal:
        error = max(refusal.errors(), key=lambda each: each["type"] == "extra_forbidden")
        reason = _REASONS.get(error["type"].partition("_")[0], "is not valid.").format(", ".join(known))
        raise PyramidError(f'"{str(error["loc"][0])[:80] if error["loc"] else ""}" {reason}') from None
    taken = {name: getattr(bound, name) for name in known if name in bound.model_fields_set}
    objects = (name for name, value in taken.items() if isinstance(value, dict))
    if name := next((name for name in objects if name not in _MAY_BE_OBJECTS), ""):
        raise PyramidError(f'"{name}" can\'t be an object.')
    return taken


def _from_query(request: Request, arguments: Arguments, meant: dict[str, str]) -> dict[str, Any]:
    try:
        pairs = parse_qsl(request.url.query, keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise PyramidError("The query string is not UTF-8.") from None
    given: dict[str, Any] = {}
    for written, value in pairs:
        field = arguments.model_fields.get(name := meant.get(written, written))
        if field and _is_list(field.annotation):
            # A reason is free text, and has commas of its own.
            parts = [value] if name == "because" else value.split(",")
            given.setdefault(name, []).extend(each.strip() for each in parts if each.strip())
        else:
            given[name] = None if field and field.default is None and not value else value
    return given


def described(arguments: Arguments, in_query: bool, in_path: str = "") -> dict[str, Any]:
    """For the route's `openapi_extra`. The argument `in_path` is the address's `{id}`."""
    schema = arguments.model_json_schema()
    required = schema.setdefault("required", [])
    if in_query:
        places = {
            name: ("id", "path") if name == in_path else (name, "query") for name in schema["properties"]
        }
        return {
            "parameters": [
                {
                    "name": shown,
                    "in": place,
                    "required": name in required,
                    "schema": schema["properties"][name],
                }
                for name, (shown, place) in places.items()
            ]
        }
    # Otherwise the page would fill in every optional argument with "string".
    content = {"application/json": {"schema": schema, "example": dict.fromkeys(required, "")}}
    return {"requestBody": {"required": bool(required), "content": content}}
