"""A method's own signature, as the arguments that a request may give and as their OpenAPI description."""

from __future__ import annotations

import inspect
import json
import typing
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import UnionType
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from pyramid import records
from pyramid.errors import PyramidError

# What the command line and the import format call the same things.
_ALIASES = {"type": "types", "not_type": "not_types", "content": "text", "id": "id_or_location"}
_SWITCH = TypeAdapter(bool)


@dataclass(frozen=True)
class Argument:
    name: str
    hint: Any
    default: object = inspect.Parameter.empty

    @property
    def is_required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @cached_property
    def schema(self) -> dict[str, Any]:
        try:
            schema = TypeAdapter(self.hint).json_schema()
        except PydanticUserError:
            schema = {}
        return schema if self.is_required or self.default is None else {**schema, "default": self.default}

    @cached_property
    def _kinds(self) -> set[object]:
        is_union = typing.get_origin(self.hint) in (UnionType, typing.Union)
        return {
            typing.get_origin(each) or each
            for each in (typing.get_args(self.hint) if is_union else [self.hint])
        }

    def from_query(self, values: list[str]) -> object:
        if self._kinds & {Iterable, list, tuple}:
            return [each.strip() for value in values for each in value.split(",") if each.strip()]
        return None if not values[-1] and self.default is None else values[-1]

    def converted(self, value: object) -> object:
        """`Memory` checks its arguments. This only reads the text that stands for a number or a switch."""
        if value is None:
            return value if self.is_required or type(None) in self._kinds else self.default
        if self.name == "status" and value in ("all", "null", ""):
            return None
        if bool in self._kinds:
            # To Python, "false" is true.
            try:
                return _SWITCH.validate_python(value)
            except ValidationError:
                raise PyramidError(f'"{self.name}" must be true or false.') from None
        if int in self._kinds and isinstance(value, str) and value.isdecimal() and len(value) < 19:
            return int(value)
        if isinstance(value, dict) and not self._kinds & {dict, Mapping, Any, object}:
            raise PyramidError(f'"{self.name}" can\'t be an object.')
        return value


def arguments_of(method: Callable[..., object], without: Container[str]) -> dict[str, Argument]:
    _, *parameters = inspect.signature(method).parameters.values()
    return {
        each.name: Argument(each.name, resolved(method, each.annotation), each.default)
        for each in parameters
        if each.name not in without
    }


def resolved(method: Callable[..., object], annotation: object) -> Any:
    """One annotation at a time, as another may name a class that is imported only for the type checker."""
    holder = type("Holder", (), {"__annotations__": {"hint": annotation}})
    try:
        return typing.get_type_hints(holder, {**vars(records), **inspect.unwrap(method).__globals__})["hint"]
    except NameError:
        return Any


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


def bind(
    known: Mapping[str, Argument], query: Iterable[tuple[str, str]], body: Mapping[str, object]
) -> dict[str, Any]:
    """An unknown name is refused: a misspelt `dry_run` must not erase anything."""

    def argument(name: str) -> Argument:
        if found := known.get(name) or known.get(_ALIASES.get(name, name)):
            return found
        raise PyramidError(f'"{name[:80]}" is not an argument here. The arguments are: {", ".join(known)}.')

    repeated: dict[str, list[str]] = {}
    for name, value in query:
        repeated.setdefault(argument(name).name, []).append(value)
    given = {name: known[name].from_query(values) for name, values in repeated.items()}
    given |= {argument(name).name: value for name, value in body.items()}
    for each in known.values():
        if each.is_required and given.get(each.name) is None:
            raise PyramidError(f'"{each.name}" is required.')
    return {name: known[name].converted(value) for name, value in given.items()}


def described(arguments: Iterable[Argument], in_query: bool) -> dict[str, Any]:
    """For the route's `openapi_extra`."""
    listed = list(arguments)
    if in_query:
        return {
            "parameters": [
                {"name": each.name, "in": "query", "required": each.is_required, "schema": each.schema}
                for each in listed
            ]
        }
    required = [each.name for each in listed if each.is_required]
    schema = {
        "type": "object",
        "properties": {each.name: each.schema for each in listed},
        "required": required,
    }
    # Otherwise the page would fill in every optional argument with "string".
    example = dict.fromkeys(required, "")
    content = {"application/json": {"schema": schema, "example": example}}
    return {"requestBody": {"required": bool(required), "content": content}}
