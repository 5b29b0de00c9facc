"""Dates in Chinese: relative ones are explained in brackets, and all of them say when a statement holds."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta

from pyramid.atoms.dates import periods
from pyramid.atoms.dates.periods import Dated, Period, alternatives

_DAYS = {
    "大前天": -3,
    "前天": -2,
    "昨天": -1,
    "昨日": -1,
    "昨晚": -1,
    "今天": 0,
    "今日": 0,
    "今晚": 0,
    "今早": 0,
}
_DAYS |= {"明天": 1, "明晚": 1, "明早": 1, "后天": 2, "大后天": 3}
_YEARS = {"前年": -2, "去年": -1, "今年": 0, "明年": 1, "后年": 2}
_STEPS = {"上上": -2, "上": -1, "这": 0, "本": 0, "下": 1, "下下": 2}
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_SEASONS = dict(zip("春夏秋冬", periods.SEASONS.values(), strict=True))
_NUMBER = r"(?:\d{1,3}|[一二两三四五六七八九十]{1,3})"

WHEN = re.compile(
    rf"""(?P<day>(?<![以之目提然如]){alternatives(_DAYS)})
    |(?:(?P<year>(?<![以之目提然过]){alternatives(_YEARS)})(?!{_NUMBER}岁)|(?<!\d)(?P<full_year>(?:19|20)\d\d)年)
        (?:(?P<season>[春夏秋冬])[天季]|(?P<month>{_NUMBER})月份?(?:(?P<date>{_NUMBER})[日号])?)?
    |(?<![早晚马线网加以一])(?P<step>{alternatives(_STEPS)})个?(?:(?P<weekend>周末)
        |(?:周|星期|礼拜)(?:(?P<weekday>[一二三四五六日天])(?![起直些共定次个]))?
        |(?P<in_month>月)(?:(?P<month_date>{_NUMBER})[日号])?)
    |(?<![\d年月])(?P<count>{_NUMBER})个?(?P<unit>天|周|星期|礼拜|(?<=个)月|年)[以之]?(?P<side>[前后])""",
    re.VERBOSE,
)
_TITLE = re.compile(r"《[^》]*》|“[^”]*”")


def resolve(text: str, at: datetime) -> Dated:
    titles = [title.span() for title in _TITLE.finditer(text)]
    starts: list[Period] = []
    ends: list[Period] = []

    def explain(match: re.Match[str]) -> str:
        if any(start <= match.start() < end for start, end in titles):
            return match[0]
        try:
            period = _period(match, at.date())
            period.end(at)
        except (ValueError, OverflowError):
            return match[0]
        before, after = text[: match.start()], text[match.end() :]
        if re.search("(?:直到|截止到?|截至|[待住用续]到)$", before) or re.match(
            "为止|之前|以前|前(?!往)", after
        ):
            ends.append(period)
        elif not before.endswith("不是"):
            starts.append(period)
        return match[0] if match["full_year"] else f"{match[0]}[{_written_out(match, period)}]"

    return periods.dated(WHEN.sub(explain, text), at, starts, ends)


def _period(match: re.Match[str], today: date) -> Period:
    if match["day"]:
        return periods.shifted(today, "day", _DAYS[match["day"]])
    if match["count"]:
        count = _number(match["count"])
        return periods.shifted(today, _UNITS[match["unit"]], -count if match["side"] == "前" else count)
    if match["step"]:
        unit = "weekend" if match["weekend"] else "month" if match["in_month"] else "week"
        period = periods.shifted(today, unit, _STEPS[match["step"]])
        if match["weekday"]:
            return Period(
                "day", period.first + timedelta(days=min("一二三四五六日天".index(match["weekday"]), 6))
            )
        if match["month_date"]:
            return Period("day", period.first.replace(day=_number(match["month_date"])))
        return period
    year = int(match["full_year"]) if match["full_year"] else today.year + _YEARS[match["year"]]
    if match["season"]:
        return Period("season", date(year, _SEASONS[match["season"]], 1))
    unit = "day" if match["date"] else "month" if match["month"] else "year"
    return Period(unit, date(year, _number(match["month"] or "1"), _number(match["date"] or "1")))


def _written_out(match: re.Match[str], period: Period) -> str:
    first = period.first
    day = f"{first.year}年{first.month}月{first.day}日"
    return {
        "day": day,
        "weekend": f"{day}那个周末",
        "week": f"{day}那周",
        "month": f"{first.year}年{first.month}月",
        "season": f"{first.year}年{match['season']}天",
        "year": f"{first.year}年",
    }[period.unit]


def _number(word: str) -> int:
    if word.isdigit():
        return int(word)
    tens, ten, ones = word.replace("两", "二").rpartition("十")
    value = {digit: number for number, digit in enumerate("一二三四五六七八九", 1)} | {"": 0}
    if tens not in value or ones not in value:
        raise ValueError(f"{word} is a range, not a number")
    return (value[tens] or 1) * 10 * bool(ten) + value[ones]
