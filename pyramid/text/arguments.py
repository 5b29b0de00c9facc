"""Checking what callers pass, so that a mistake gets one clear sentence and changes nothing."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from pyramid.errors import PyramidError
from pyramid.records import ALL_TYPES, TYPE_ALIASES
from pyramid.text.limits import MOST_SPACES, NAME_CHARACTERS, check_length
from pyramid.text.times import now, parse_time
from pyramid.text.unicode import well_formed

_LARGEST_NUMBER = 2**31


def text(value: object, name: str, limit: int, may_be_blank: bool = False) -> str:
    if not isinstance(value, str):
        raise PyramidError(f'"{name}" must be text, not {type(value).__name__}.')
    check_length(value, limit, f'"{name}"')
    if not may_be_blank and (not value or value.isspace()):
        raise PyramidError(f'"{name}" is empty.')
    return well_formed(value)


def name(value: object, what: str) -> str:
    """A speaker, conversation, subject or id. Numbers and UUIDs make good ids, so they count as text."""
    if not isinstance(value, str):
        # Only here, as it would slow every command's start.
        from uuid import UUID

        value = str(value) if type(value) is int or isinstance(value, UUID) else value
    checked = text(value, what, NAME_CHARACTERS)
    if "\0" in checked:
        raise PyramidError(f'"{what}" has a NUL character.')
    return checked


def optional_name(value: object, what: str) -> str | None:
    return None if value is None else name(value, what)


def path(value: object, what: str) -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise PyramidError(f'"{what}" must be a path, not {value!r}.')
    return Path(value)


def choice(value: object, what: str, allowed: Sequence[str]) -> str:
    if not isinstance(value, str) or value.lower() not in allowed:
        raise PyramidError(f'"{what}" is {value!r}; it must be one of {", ".join(allowed)}.')
    return value.lower()


def optional_choice(value: object, what: str, allowed: Sequence[str]) -> str | None:
    return None if value is None else choice(value, what, allowed)


def several(value: object) -> list[object]:
    """One value may stand for a list of one."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def types(value: object) -> tuple[str, ...] | None:
    if value is None:
        return None
    listed = several(value)
    named = (TYPE_ALIASES.get(each.lower(), each) if isinstance(each, str) else each for each in listed)
    return tuple(choice(each, "type", ALL_TYPES) for each in named) or None


def number(value: object, what: str) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value < 0:
        raise PyramidError(f'"{what}" is {value!r}; it must be a whole number, 0 or more.')
    return min(value, _LARGEST_NUMBER)


def optional_number(value: object, what: str) -> int | None:
    return None if value is None else number(value, what)


def line_range(value: object) -> tuple[int, int | None]:
    """From (10, 40), "10-40", "10-" or 10. Lines count from 1, and both ends are included."""
    ends = value if isinstance(value, list | tuple) and len(value) == 2 else [value]
    written = "-".join("" if end is None else str(end) for end in ends)
    found = re.fullmatch(r"([0-9]{1,18})(?:\s*([-:,–])\s*([0-9]{0,18}))?", written.strip())
    first, last = (int(found[1]), found[3] if found[2] else found[1]) if found else (0, "")
    if first < 1 or (last and int(last) < first):
        raise PyramidError(f'"lines" is {value!r}; it must be a range such as 10-40, counting from 1.')
    return first, int(last) if last else None


def optional_time(value: datetime | str | None, what: str) -> datetime | None:
    return None if value is None else parse_time(value, what)


def period(since: datetime | str | None, until: datetime | str | None) -> dict[str, Any]:
    """Both ends count, so as `until` a bare date means the end of that day."""
    first, last = optional_time(since, "since"), optional_time(until, "until")
    if isinstance(until, str) and last and not re.search("[T :]", until.strip().upper()):
        last = parse_time(datetime.combine(last.date(), time.max), "until")
    if first and last and first > last:
        raise PyramidError(f'"since" ({since}) is after "until" ({until}).')
    return {"since": first, "until": last}


def spaces(names: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(names))
    if len(distinct) > MOST_SPACES:
        raise PyramidError(
            f"That is {len(distinct):,} spaces; one recall spans at most {MOST_SPACES}. Name them."
        )
    return distinct


def day(value: date | datetime | str | None) -> date:
    """By default, today."""
    if isinstance(value, datetime) or not isinstance(value, date):
        value = now().date() if value is None else parse_time(value, "day").date()
    if not 1900 < value.year < 3000:
        raise PyramidError(f'"day" is {value}; it must be between the years 1900 and 3000.')
    return value
