"""A record's lifecycle and links as a caller gives them, to write a record or to ask for some."""

from __future__ import annotations

from pyramid.errors import PyramidError
from pyramid.messages.incoming import masked
from pyramid.projects.filters import RecordFilter
from pyramid.projects.records import Terms
from pyramid.store.space import Store
from pyramid.text import arguments
from pyramid.text.limits import STATEMENT_CHARACTERS
from pyramid.text.record_words import concern_named, lifecycle_named

_MOST_LINKS = 200
# It is indexed, and PostgreSQL limits the size of an index entry.
_CONCERN_CHARACTERS = 400


def checked(
    store: Store, lifecycle: str | None, supersedes: object, because: object, concerns: object
) -> Terms:
    def several(values: object, name: str, limit: int) -> tuple[str, ...]:
        return tuple(masked(each, store.settings) for each in _several(values, name, limit))

    return Terms(
        None if lifecycle is None else lifecycle_named(lifecycle),
        _several(supersedes, "supersedes", _CONCERN_CHARACTERS),
        several(because, "because", STATEMENT_CHARACTERS),
        tuple(concern_named(each) or each for each in several(concerns, "concerns", _CONCERN_CHARACTERS)),
    )


def record_filter(
    lifecycle: object,
    not_lifecycle: object,
    concerns: str | None,
    has_rationale: bool | None,
    successors_of: str | None,
) -> RecordFilter:
    def lifecycles(values: object) -> tuple[str, ...]:
        given = _several(values, "lifecycle", _CONCERN_CHARACTERS)
        return tuple(lifecycle_named(word) for each in given for word in each.split(","))

    if not isinstance(has_rationale, bool | None):
        raise PyramidError(f'"has_rationale" is {has_rationale!r}; it must be true or false.')
    return RecordFilter(
        lifecycles(lifecycle),
        lifecycles(not_lifecycle),
        None if concerns is None else concern_named(arguments.name(concerns, "concerns")),
        has_rationale,
        arguments.optional_name(successors_of, "successors_of"),
    )


def _several(value: object, name: str, limit: int) -> tuple[str, ...]:
    if value is None:
        return ()
    given = arguments.several(value)
    if len(given) > _MOST_LINKS:
        raise PyramidError(f'"{name}" has {len(given):,} entries; the limit is {_MOST_LINKS}.')
    return tuple(dict.fromkeys(arguments.text(each, name, limit).strip() for each in given))
