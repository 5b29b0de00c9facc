"""The stretch of the calendar that a query names, in English or Chinese."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, timedelta

_FLAGS = re.IGNORECASE | re.ASCII
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
# A bare number or month needs a word that makes it a time: "port 2019" and "may I" name none.
_DURING = r"\b(?:in|during|throughout|early|late|mid|last|this|(?:end|start|beginning|week|half|summer|winter) of)[ -]"
_DATES = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"(?<!\d){_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?!\d)",
        rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"\b{_MONTH},? (?:of )?{_YEAR}",
        rf"{_DURING}{_MONTH}",
        rf"(?:{_DURING}|\b(?:spring|summer|autumn|fall|winter) ){_YEAR}(?! ?(?:[a-z]*bytes|[kmg]b|ms|rows|lines)\b)",
        rf"(?:{_YEAR}年)?(?P<month>\d\d?)月(?:(?P<day>\d\d?)[日号])?",
        rf"{_YEAR}年",
    )
]
_RELATIVE = [
    (re.compile(pattern, _FLAGS), unit, back)
    for pattern, unit, back in (
        (r"\bday before yesterday\b|前天", "day", 2),
        (r"\byesterday\b|\blast night\b|昨[天晚]", "day", 1),
        (r"\b(?:earlier today|this morning)\b|\b(?:did|was|were|happened)\b.{0,80}\btoday\b", "day", 0),
        (r"\blast week(?:end)?\b|上个?(?:周|星期)", "week", 1),
        (r"\blast month\b|上个?月", "month", 1),
        (r"\blast year\b|去年", "year", 1),
    )
]
_AGO = re.compile(r"\b(\d{1,3}|an?|one|two|three|four|five|six) (day|week|month|year)s? ago\b", _FLAGS)
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
# How many years back a date with no year is looked for.
_YEARS_BACK = 12


@dataclass(frozen=True)
class Period:
    first: date
    # The first day that is no longer part of it.
    end: date


def named_periods(text: str, today: date) -> list[Period]:
    """One period or, for a date given without its year, that date in each recent year."""
    text = unicodedata.normalize("NFKC", text)
    for pattern in _DATES:
        if (match := pattern.search(text)) and (periods := _dated(match.groupdict(), today)):
            return periods
    if match := _AGO.search(text):
        return [_before(today, match[2].lower(), _COUNTS.get(match[1].lower()) or int(match[1]))]
    return [_before(today, unit, back) for pattern, unit, back in _RELATIVE if pattern.search(text)][:1]


def _dated(parts: dict[str, str | None], today: date) -> list[Period]:
    year, month, day = (parts.get(name) for name in ("year", "month", "day"))
    periods = []
    for each in [int(year)] if year else range(today.year - _YEARS_BACK, today.year + 2):
        try:
            if month is None:
                periods.append(_months(each, 1, 12))
                continue
            number = int(month) if month.isdecimal() else _MONTHS.index(month[:3].lower()) + 1
            first = date(each, number, int(day or 1))
            periods.append(Period(first, first + timedelta(1)) if day else _months(each, number, 1))
        except ValueError:
            continue
    return periods


def _before(today: date, unit: str, count: int) -> Period:
    if unit == "year":
        return _months(today.year - count, 1, 12)
    if unit == "month":
        return _months(today.year, today.month - count, 1)
    first = today - timedelta(count if unit == "day" else today.weekday() + 7 * count)
    return Period(first, first + timedelta(1 if unit == "day" else 7))


def _months(year: int, month: int, count: int) -> Period:
    first, end = (date(year + (each - 1) // 12, (each - 1) % 12 + 1, 1) for each in (month, month + count))
    return Period(first, end)
