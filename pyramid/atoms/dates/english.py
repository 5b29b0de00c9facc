"""Dates in English: relative ones are explained in brackets, and all of them say when a statement holds."""

from __future__ import annotations

import re
from datetime import date, datetime

from pyramid.atoms.dates import periods
from pyramid.atoms.dates.periods import Dated, Period, alternatives

# Spelt out because strftime follows the machine's locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_COUNTS = {word: number for number, word in enumerate(_NUMBERS, 1)} | {
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
}
_COUNTS |= {"a": 1, "an": 1, "a couple of": 2, "a couple": 2, "a few": 3, "few": 3, "several": 3}
_DAYS = dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0)
_DAYS |= {"yesterday": -1, "last night": -1, "the day before yesterday": -2}
_DAYS |= {"tomorrow": 1, "the day after tomorrow": 2}
_DIRECTIONS = {"last": -1, "this past": -1, "this": 0, "this coming": 1, "next": 1}
_COUNT = rf"(?:\d{{1,3}}|{alternatives(_COUNTS)})"
_UNIT = "day|week|month|year"
_MONTH = "|".join(MONTHS) + r"|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)(?=\ \d)"
_WEEKDAY = "|".join(WEEKDAYS)
_YEAR = r"(?:19|20)\d\d"


WHEN = re.compile(
    rf"""(?<![\w/.-])(?:(?P<preposition>since|until|till|through|by|from|before|after|for|of|to|on|in|during
        |starting|as\ of|back\ in)\ )?(?:(?:just|earlier|later|only)\ )?(?:
    (?P<day>{alternatives(_DAYS)})(?:\ (?:morning|afternoon|evening|night))?
    |(?<!the\ )(?<!my\ )(?<!their\ )(?<!our\ )(?<!'s\ )(?P<direction>{alternatives(_DIRECTIONS)})\ (?:week\ on\ )?
        (?P<name>weekend|week|month|year|spring|summer|autumn|fall|winter|{_WEEKDAY}|{_MONTH}
        |(?:Mon|Tues?|Wed|Thur?s?|Fri))(?!\ of\b)
    |(?P<about>(?:about|around|almost|nearly|roughly|over)\ )?(?P<ago>{_COUNT})
        \ (?P<ago_unit>weekend|{_UNIT})s?\ (?:ago|back)
    |(?<=in\ )(?P<ahead>{_COUNT})\ (?P<ahead_unit>{_UNIT})s?(?:'?\ time)?
    |(?<=for\ )(?:the\ (?:past|last)\ |about\ |over\ |almost\ )?(?P<span>{_COUNT})
        \ (?P<span_unit>{_UNIT})s?
    |(?P<iso>{_YEAR}-\d\d-\d\d)
    |(?:(?:the\ )?(?P<before>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?)?(?P<month>{_MONTH})
        (?:\ (?P<after>\d\d?)(?:st|nd|rd|th)?\b)?(?:,?\ (?P<of_year>{_YEAR}))?
    |(?P<weekday>{_WEEKDAY})(?!,?\ (?:the\ )?\d\d?(?:st|nd|rd|th)?\ (?:of\ )?(?:{_MONTH})|,?\ (?:{_MONTH}))
    |(?P<year>{_YEAR})(?!\ (?:ms|rows|files|lines|words|steps|users|bytes|dollars|euros|pounds))
    )(?P<possessive>'s)?(?![\w/-]|\.\w)""",
    re.IGNORECASE | re.VERBOSE,
)
_ENDING = ("until", "till", "through", "by")
# Without one of these before it, a number is not a year: "port 2019", "by 2000 votes".
_BEFORE_YEAR = ("in", "since", "until", "till", "back in", "during")
# For a statement whose type doesn't say which way its dates point.
_PAST = re.compile(
    r"\b(?:was|were|been|got|went|left|quit|began|bought|(?<!is )(?<!are )(?<!m )[a-z]{3,}ed)\b", re.I
)
_FUTURE = re.compile(r"\b(?:will|going to|gonna)\b|['’]ll\b")
_TITLE = re.compile(r'"[^"]*"|`[^`]*`|“[^”]*”')


def resolve(text: str, at: datetime, direction: int) -> Dated:
    direction = direction or (1 if _FUTURE.search(text) else -1 if _PAST.search(text) else 0)
    titles = [title.span() for title in _TITLE.finditer(text)]
    starts: list[Period] = []
    ends: list[Period] = []

    def explain(match: re.Match[str]) -> str:
        if _is_name(match) or any(start <= match.start() < end for start, end in titles):
            return match[0]
        try:
            period = _period(match, at.date(), direction)
            if period is None:
                return match[0]
            period.end(at)
        except (ValueError, OverflowError, KeyError):
            # No such date, or a letter such as "ı" that matches "i" only when case is ignored.
            return match[0]
        preposition = (match["preposition"] or "").lower()
        if preposition in _ENDING or (preposition == "to" and starts) or (match["span"] and direction > 0):
            ends.append(period)
        elif preposition != "before" and not text[: match.start()].endswith(("not ", "instead ")):
            starts.append(period)
        return f"{match[0]} [{_written_out(match, period)}]" if _is_relative(match) else match[0]

    return periods.dated(WHEN.sub(explain, text), at, starts, ends)


def _is_name(match: re.Match[str]) -> bool:
    """A capital inside a sentence marks a name, as in "USA Today"."""
    group = "day" if match["day"] else "direction"
    return match.start(group) > 0 and match[group][0].isupper()


def _is_relative(match: re.Match[str]) -> bool:
    return any(match[group] for group in ("day", "direction", "ago", "ahead", "weekday"))


def _period(match: re.Match[str], today: date, direction: int) -> Period | None:
    preposition = (match["preposition"] or "").lower()
    direction = -1 if preposition == "since" else direction
    if preposition in _ENDING and direction == 0:
        direction = 1
    if match["day"]:
        return periods.shifted(today, "day", _DAYS[match["day"].lower()])
    if match["direction"]:
        return _named(match["name"].lower(), today, _DIRECTIONS[match["direction"].lower()], direction)
    if match["ago"]:
        return periods.shifted(today, match["ago_unit"].lower(), -_count(match["ago"]))
    if match["ahead"]:
        # "I ran it in two days" is a duration.
        unit = match["ahead_unit"].lower()
        return periods.shifted(today, unit, _count(match["ahead"])) if direction > 0 else None
    if match["span"]:
        ongoing = direction <= 0 and re.search(r"\b(?:has|have)\b|['’]ve\b", match.string[: match.start()])
        return periods.shifted(today, match["span_unit"].lower(), -_count(match["span"])) if ongoing else None
    if match["iso"]:
        return Period("day", date.fromisoformat(match["iso"]))
    if match["month"]:
        return _calendar_date(match, today, direction)
    if match["weekday"]:
        # In the present tense a weekday may be a habit or a schedule: "The review is on Tuesday".
        if direction == 0 or preposition not in ("on", "since", *_ENDING):
            return None
        return periods.weekday(today, _index(WEEKDAYS, match["weekday"]), direction)
    return Period("year", date(int(match["year"]), 1, 1)) if preposition in _BEFORE_YEAR else None


def _named(name: str, today: date, offset: int, direction: int) -> Period:
    if name == "weekend" and offset == 0 and direction < 0 and today.weekday() < 5:
        offset = -1
    if name in ("weekend", "week", "month", "year"):
        return periods.shifted(today, name, offset)
    if season := periods.SEASONS.get("autumn" if name == "fall" else name):
        return periods.yearly(today, "season", season, offset)
    if any(day.lower().startswith(name) for day in WEEKDAYS):
        return periods.weekday(today, _index(WEEKDAYS, name), offset or min(direction, 0))
    return periods.yearly(today, "month", _index(MONTHS, name) + 1, offset)


def _calendar_date(match: re.Match[str], today: date, direction: int) -> Period | None:
    month, number = _index(MONTHS, match["month"]) + 1, match["before"] or match["after"]
    day = int(number) if number else None
    if match["of_year"]:
        return Period("day" if day else "month", date(int(match["of_year"]), month, day or 1))
    # April and June are also people, and "My birthday is on 3 May" holds all year.
    placed = day or (match["preposition"] or "").lower() in _BEFORE_YEAR
    if not placed or direction == 0 or re.search(r"\b(?:born|birthday)\b", match.string):
        return None
    return periods.nearest(today, month, day, direction)


def _written_out(match: re.Match[str], period: Period) -> str:
    first = period.first
    day = f"{first.day} {MONTHS[first.month - 1]} {first.year}"
    seasons = {month: name for name, month in periods.SEASONS.items()}
    words = {
        "day": day,
        "weekend": f"weekend of {day}",
        "week": f"week of {day}",
        "month": f"{MONTHS[first.month - 1]} {first.year}",
        "season": f"{seasons.get(first.month)} {first.year}",
        "year": str(first.year),
    }[period.unit]
    is_rough = match["about"] or re.search("few|couple|several", match["ago"] or match["ahead"] or "")
    return f"around {words}" if is_rough else words


def _count(word: str) -> int:
    return int(word) if word.isdigit() else _COUNTS[word.lower()]


def _index(names: tuple[str, ...], word: str) -> int:
    return [name[:3].lower() for name in names].index(word[:3].lower())
