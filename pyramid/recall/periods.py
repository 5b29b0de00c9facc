"""The stretch of the calendar that a query names, in English or Chinese."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, timedelta

_FLAGS = re.IGNORECASE | re.ASCII
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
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
        rf"(?<!\d){_YEAR}-(?P<month>[01]\d)(?![\d-])",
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
        (r"今天.{0,10}了", "day", 0),
        (r"\b(?:did|was|were|happened)\b.{0,80}\bthis week\b|[这本]个?(?:周|星期).{0,10}了", "week", 0),
        (r"\b(?:did|was|were|happened)\b.{0,80}\bthis month\b|[这本]个?月.{0,10}了", "month", 0),
        (r"\blast week(?:end)?\b|上个?(?:周|星期)", "week", 1),
        (r"\blast month\b|上个?月", "month", 1),
        (r"\blast year\b|去年", "year", 1),
    )
]
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_AGO = re.compile(rf"\b(\d{{1,3}}|an?|{'|'.join(_NUMBERS)}) (day|week|month|year)s? ago\b", _FLAGS)
_COUNTS = {"a": 1, "an": 1} | {word: count for count, word in enumerate(_NUMBERS, 1)}
_CHINESE_NUMBER = re.compile("([一二三]?十)?([一二两三四五六七八九])?(?=[月日号天]|个月前|[周年]前)")
_CHINESE_AGO = re.compile(r"(\d{1,3})(天|周|个月|年)前")
_CHINESE_UNITS = {"天": "day", "周": "week", "个月": "month", "年": "year"}
_WEEKDAYS = ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")
_LAST_WEEKDAY = re.compile(rf"\blast ({'|'.join(_WEEKDAYS)})day\b", _FLAGS)
_BETWEEN = re.compile(rf"\b(?:between|from) {_MONTH}(?:,? {_YEAR})? (?:and|to|until) ", _FLAGS)
_JUST_BEFORE = re.compile(r"(?:\b(\w*day|week|weekend) )?before $", _FLAGS)
# Every date has one of these, which few queries do.
_ANY_DATE = re.compile(rf"\d|{'|'.join(MONTHS)}|day|ago|last|this|night|[^\x00-\x7f]", _FLAGS)
# How many years back a date with no year is looked for.
_YEARS_BACK = 12


@dataclass(frozen=True)
class Period:
    first: date
    # The first day that is no longer part of it.
    end: date


def named_periods(text: str, today: date) -> list[Period]:
    """One period or, for a date given without its year, that date in each recent year."""
    if not _ANY_DATE.search(text):
        return []
    text = _CHINESE_NUMBER.sub(_in_digits, unicodedata.normalize("NFKC", text))
    if start := _BETWEEN.search(text):
        ends = named_periods(f"in {text[start.end() :]}", today)
        firsts = (
            _dated({"month": start["month"], "year": start["year"] or str(end.first.year)}, today)
            for end in ends
        )
        if spans := [
            Period(first[0].first, end.end) for first, end in zip(firsts, ends, strict=True) if first
        ]:
            return spans
    for pattern in _DATES:
        if (match := pattern.search(text)) and (periods := _dated(match.groupdict(), today)):
            if (ahead := _JUST_BEFORE.search(text[: match.start()])) and ahead[1]:
                return [Period(each.first - timedelta(7), each.first + timedelta(1)) for each in periods]
            # What came before a date is anything but that date.
            return [] if ahead else periods
    if match := _CHINESE_AGO.search(text):
        return [_before(today, _CHINESE_UNITS[match[2]], int(match[1]))]
    if match := _LAST_WEEKDAY.search(text):
        return [_before(today, "day", (today.weekday() - _WEEKDAYS.index(match[1].lower()) - 1) % 7 + 1)]
    if match := _AGO.search(text):
        return [_before(today, match[2].lower(), _COUNTS.get(match[1].lower()) or int(match[1]))]
    return [_before(today, unit, back) for pattern, unit, back in _RELATIVE if pattern.search(text)][:1]


def _in_digits(number: re.Match[str]) -> str:
    tens, units = number[1] or "", number[2] or ""
    value = 10 * (" 一二三".find(tens[0]) if len(tens) == 2 else len(tens))
    value += " 一二三四五六七八九".find(units.replace("两", "二")) if units else 0
    return str(value) if value else ""


def _dated(parts: dict[str, str | None], today: date) -> list[Period]:
    year, month, day = (parts.get(name) for name in ("year", "month", "day"))
    periods = []
    for each in [int(year)] if year else range(today.year - _YEARS_BACK, today.year + 2):
        try:
            if month is None:
                periods.append(_months(each, 1, 12))
                continue
            number = int(month) if month.isdecimal() else MONTHS.index(month[:3].lower()) + 1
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
