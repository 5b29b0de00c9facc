"""Times as files spell them."""

from __future__ import annotations

import calendar
import re
from datetime import UTC, datetime, timedelta

from dateutil import parser

from pyramid.messages.importers.drafts import BadInput, shown
from pyramid.messages.importers.fields import is_missing

_LONGEST = 100
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?![\d:])")
_CJK_DATE = re.compile(r"(\d{4})\s*[年년]\s*(\d{1,2})\s*[月월]\s*(\d{1,2})\s*[日号일]?")
_CJK_HALF_DAY = re.compile(r"(上午|下午|晚上)\s*([\d:]+)")
# dateutil reads "GMT+1" the POSIX way, as an hour behind; people and JavaScript mean an hour ahead.
_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|\([A-Za-z ]{6,}\)$")
# Hours from UTC. CST, IST and BST each name several zones, so they are left out.
_ZONES = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
}
# Spreadsheets count days from here; the range runs from 1982 to 2064.
_DAY_ZERO = datetime(1899, 12, 30)
_DAY_COUNTS = (30_000, 60_000)
# Epoch seconds from 1973 to 2286. Finer units are told by their size.
_EPOCH_SECONDS = (1e8, 1e10)


class AmbiguousDate(BadInput):
    """Day and month could be either way round. `guess` is one of the two readings."""

    def __init__(self, reason: str, guess: datetime) -> None:
        super().__init__(reason)
        self.guess = guess


def read_time(value: object, field: str, day_first: bool | None) -> datetime | None:
    """The time as written, with no zone if it gives none. None if the value stands for "unknown"."""
    if is_missing(value):
        return None
    try:
        moment = _read(value, field, day_first)
        # Programs write the start of their calendar when they have no time.
        if moment is None or moment.year in (1, 1970) or (moment.year, moment.month) == (1969, 12):
            return None
        moment.astimezone(UTC)
    except (ValueError, ArithmeticError, OSError):
        raise BadInput(
            f"{shown(field)} is {shown(value)}, which is not a full date. "
            "Write 2026-03-09 or 2026-03-09T10:00Z."
        ) from None
    return moment


def order_shown(value: object) -> bool | None:
    """True if this date can only be day first, False if only month first, otherwise None."""
    match = _YEAR_LAST.search(value[:_LONGEST]) if isinstance(value, str) else None
    if match is None or (int(match[1]) > 12) == (int(match[3]) > 12):
        return None
    return int(match[1]) > 12


def _read(value: object, field: str, day_first: bool | None) -> datetime | None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _from_number(float(value))
    if not isinstance(value, str) or len(value) > _LONGEST:
        raise ValueError
    text = " ".join(value.replace("\u200e", "").lstrip("'").split())
    # Spanish writes "p. m.".
    text = re.sub(r"(?i)(?<![a-z])([ap])\. m\.", r"\1m", text)
    if _NUMBER.fullmatch(text):
        return _from_number(float(text.replace(",", ".")))
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        pass
    match = _YEAR_LAST.search(text)
    if match is None:
        return _from_words(text, field)

    first, second = int(match[1]), int(match[3])
    order = order_shown(text)
    if order is None:
        # No country writes the month first with dots.
        order = True if day_first is None and (match[2] == "." or first == second) else day_first
    day, month = (first, second) if order else (second, first)
    year = datetime.strptime(match[4], "%y" if len(match[4]) == 2 else "%Y").year
    date = datetime(year, month, day).date().isoformat()
    moment = _from_words(f"{text[: match.start()]}{date}{text[match.end() :]}", field)
    if order is None:
        raise AmbiguousDate(
            f"{shown(field)} is {shown(value)}, which could be {calendar.month_name[first]} or "
            f"{calendar.month_name[second]}. Use {date}, or pass --day-first or --month-first.",
            moment,
        )
    return moment


def _from_number(number: float) -> datetime | None:
    if number in (0, -1):
        return None
    if _DAY_COUNTS[0] <= number < _DAY_COUNTS[1]:
        return _DAY_ZERO + timedelta(seconds=round(number * 86_400))
    digits = f"{number:.0f}"
    if digits.startswith(("19", "20")) and len(digits) in (8, 14):
        return datetime.strptime(digits.ljust(14, "0"), "%Y%m%d%H%M%S")
    for unit in (1, 1e3, 1e6, 1e9):
        if _EPOCH_SECONDS[0] <= number / unit < _EPOCH_SECONDS[1]:
            return datetime.fromtimestamp(number / unit, UTC)
    raise ValueError


def _from_words(text: str, field: str) -> datetime:
    def offset(zone: str | None, seconds: int | None) -> int | None:
        if zone is None or seconds is not None:
            return seconds
        if zone.upper() not in _ZONES:
            raise BadInput(
                f"{shown(field)} has the unclear zone {shown(zone)}. Write an offset, like +08:00."
            )
        return _ZONES[zone.upper()] * 3600

    text = _CJK_DATE.sub(r"\1-\2-\3 ", text)
    text = _CJK_HALF_DAY.sub(lambda match: f"{match[2]} {'AM' if match[1] == '上午' else 'PM'}", text)
    text = _BEFORE_OFFSET.sub(" ", text)
    # dateutil fills in what is missing from a default, so two defaults agree only on a full date.
    one, other = (
        parser.parse(text, default=default, tzinfos=offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if one != other:
        raise ValueError
    return datetime.fromisoformat(one.isoformat())
