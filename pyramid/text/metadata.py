"""A caller's own small JSON object on a message, and the filter `where` that goes by it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pyramid.errors import PyramidError
from pyramid.records import Metadata
from pyramid.text.limits import METADATA_CHARACTERS, QUERY_CHARACTERS, check_length
from pyramid.text.unicode import well_formed


def checked(value: object, what: str = "metadata", limit: int = METADATA_CHARACTERS) -> Metadata | None:
    """A copy, as it will read when it is stored. It may be given as the text of a JSON object."""
    if value is None:
        return None
    try:
        if isinstance(value, str):
            check_length(value, 6 * limit, f'"{what}"')
            value = json.loads(value)
        if not isinstance(value, Mapping):
            raise TypeError(f"it is {type(value).__name__}")
        written = json.dumps(dict(value), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise PyramidError(f'"{what}" must be a JSON object, such as {{"plan": "pro"}}: {error}.') from None
    check_length(written, limit, f'As JSON, "{what}"')
    return Metadata(json.loads(well_formed(written))) or None


def masked(metadata: Mapping[str, Any], mask: Callable[[str], str]) -> Metadata:
    """A value is read after its key, which may be what shows it to be a secret."""

    def clean(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return masked(value, mask)
        if isinstance(value, list):
            return [clean(key, each) for each in value]
        if type(value) is int:
            return value if (text := clean(key, str(value))) == str(value) else text
        if not isinstance(value, str):
            return value
        read = mask(f"{key}: {value}")
        return read.removeprefix(f"{key}: ") if read.startswith(f"{key}: ") else mask(value)

    return Metadata({mask(key): clean(key, value) for key, value in metadata.items()})


def texts_in(value: object) -> Iterator[str]:
    """Its keys and its strings."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from texts_in(each)


@dataclass(frozen=True)
class Where:
    # For each key, the values of which it must have one.
    wanted: tuple[tuple[str, frozenset[object]], ...]

    def allows(self, metadata: Mapping[str, Any] | None) -> bool:
        held = metadata or {}
        return all(key in held and not values.isdisjoint(_values(held[key])) for key, values in self.wanted)


def where_of(value: object) -> Where | None:
    given = checked(value, "where", QUERY_CHARACTERS) or Metadata()
    for key, each in given.items():
        if any(isinstance(one, dict | list) for one in (each if isinstance(each, list) else [each])):
            raise PyramidError(
                f'In "where", "{key}" must have a value or a list of values. It takes no operators.'
            )
    return Where(tuple((key, _values(each)) for key, each in given.items())) if given else None


def _values(value: object) -> frozenset[object]:
    """True is not 1 here."""
    listed = value if isinstance(value, list) else [value]
    return frozenset((isinstance(each, bool), each) for each in listed if not isinstance(each, dict | list))
