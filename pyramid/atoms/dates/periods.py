"""Stretches of the calendar, counted from the day a message was written, in that message's own offset."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

# The northern meteorological seasons, by first month. A message doesn't say which hemisphere it is from.
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "winter": 12}
_LENGTHS = {
    "day": relativedelta(days=1),
    "weekend": relativedelta(days=2),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "season": relativedelta(months=3),
    "year": relativedelta(years=1),
}


@dataclass(frozen=True)
class Period:
    unit: str
    first: date

    def start(self, at: datetime) -> datetime:
        return datetime.combine(self.first, time(), at.tzinfo)

    def end(self, at: datetime) -> datetime:
        return self.start(at) + _LENGTHS[self.unit]


@dataclass(frozen=True)
class Dated:
    """A text with its relative dates explained, and the times that it gives."""

    text: str
    valid_from: datetime | None = None
    valid_until: datetime | None = None


def alternatives(words: Iterable[str]) -> str:
    """A pattern for any of them, the longest first."""
    return f"(?:{'|'.join(map(re.escape, sorted(words, key=len, reverse=True)))})"


def shifted(today: date, unit: str, count: int) -> Period:
    """The day, week, weekend, month or year `count` away from the present one. Weeks start on Monday."""
    if unit == "weekend":
        return Period(unit, shifted(today, "week", count).first + timedelta(days=5))
    first = {
        "day": today,
        "week": today - timedelta(days=today.weekday()),
        "month": today.replace(day=1),
        "year": today.replace(month=1, day=1),
    }[unit]
    return Period(unit, first + _LENGTHS[unit] * count)


def weekday(today: date, number: int, direction: int) -> Period:
    """The nearest such weekday before (-1) or after (1) today; with 0, today counts as after."""
    if direction < 0:
        return Period("day", today - timedelta(days=(today.weekday() - number) % 7 or 7))
    return Period("day", today + timedelta(days=(number - today.weekday()) % 7 or 7 * direction))


def yearly(today: date, unit: str, month: int, direction: int) -> Period:
    """The last such month or season that is over (-1), the next to begin (1), or this year's (0)."""
    firsts = [date(today.year + offset, month, 1) for offset in (-2, -1, 0, 1)]
    if direction < 0:
        return Period(unit, max(first for first in firsts if first + _LENGTHS[unit] <= today))
    if direction > 0:
        return Period(unit, min(first for first in firsts if first > today))
    running = [first for first in firsts if first <= today < first + _LENGTHS[unit]]
    return Period(unit, running[0] if running else date(today.year, month, 1))


def nearest(today: date, month: int, day: int | None, direction: int) -> Period:
    """A date given without its year: the latest so far (-1), or else the first from now on."""
    unit = "month" if day is None else "day"
    this_year, present = date(today.year, month, day or 1), shifted(today, unit, 0).first
    if direction < 0:
        return Period(unit, this_year if this_year <= present else this_year - _LENGTHS["year"])
    return Period(unit, this_year if this_year >= present else this_year + _LENGTHS["year"])


def dated(text: str, at: datetime, starts: list[Period], ends: list[Period]) -> Dated:
    valid_from = starts[0].start(at) if starts else None
    valid_until = ends[0].end(at) if ends else None
    if valid_from and valid_until and valid_until <= valid_from:
        valid_until = None
    return Dated(text, valid_from, valid_until)
