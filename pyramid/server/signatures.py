"""A method's own signature as a Pydantic model of what a request may give.

FastAPI binds such a model from either the query or a JSON body. Released routes take both at once, whatever the
content type, so the two are joined here.
"""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Container, Iterable
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from fastapi import Request
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, SkipValidation, ValidationError, create_model

from pyramid.errors import PyramidError

Arguments = type[BaseModel]

# What the command line and the import format call the same things.
_ALIASES = {"types": "type", "not_types": "not_type", "text": "content", "id_or_location": "id"}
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
    """With `space`, and any `more`, each as a type and a default."""
    parameters = list(inspect.signature(method).parameters.values())[1:] if method else []
    hints = get_type_hints(method) if method else {}
    own = {
        p.name: (hints[p.name], ... if p.default is p.empty else p.default)
        for p in parameters
        if p.name not in without
    }
    fields: dict[str, Any] = {}
    for name, (hint, default) in {**own, **more, "space": (str | None, None)}.items():
        # `Memory` checks its arguments, and its errors say more. Pydantic reads the numbers and switches.
        checked = hint if hint in (int, bool, int | None, bool | None) else Annotated[hint, SkipValidation]
        fields[name] = (
            checked,
            Field(default, validation_alias=AliasChoices(name, _ALIASES.get(name, name))),
        )
    return create_model("Arguments", __config__=_CONFIG, **fields)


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
    fields = {_ALIASES[name]: field for name, field in known.items() if name in _ALIASES} | known
    given: dict[str, Any] = {}
    for name in request.query_params:
        values, field = request.query_params.getlist(name), fields.get(name)
        listed = [each.strip() for value in values for each in value.split(",") if each.strip()]
        is_blank = field and field.default is None and not values[-1]
        given[name] = listed if field and _is_list(field.annotation) else None if is_blank else values[-1]
    # Null is a value only where the method takes None. Elsewhere the argument counts as left out.
    given = {
        name: None if name == "status" and value in ("all", "null", "") else value
        for name, value in (given | body).items()
        if value is not None or name not in fields or type(None) in get_args(fields[name].annotation)
    }
    try:
        bound = arguments.model_validate(given)
    except ValidationError as refusal:
        error = max(refusal.errors(), key=lambda each: each["type"] == "extra_forbidden")
        reason = _REASONS.get(error["type"].partition("_")[0], "is not valid.").format(", ".join(known))
        raise PyramidError(f'"{str(error["loc"][0])[:80] if error["loc"] else ""}" {reason}') from None
    taken = {name: getattr(bound, name) for name in known if name in bound.model_fields_set}
    if name := next((name for name, value in taken.items() if isinstance(value, dict)), ""):
        raise PyramidError(f'"{name}" can\'t be an object.')
    return taken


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
