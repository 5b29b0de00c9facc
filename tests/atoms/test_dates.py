from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyramid.atoms.dates import with_dates
from pyramid.documents.line_text import DATE_NOTE

MONDAY = datetime(2026, 3, 9, 10, tzinfo=UTC)
ZONES = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
MOMENTS = st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1), timezones=ZONES)
WORDS = "I left last next this week month year Friday on in until since 3 ago days May 2024 today"
WORDS += " 我 上个月 明天 去年 周五"


@pytest.mark.parametrize(
    ("said", "wanted"),
    [
        ("I moved last month", "I moved last month [February 2026]"),
        ("I fly to Rome tomorrow", "I fly to Rome tomorrow [10 March 2026]"),
        ("I graduated two years ago", "I graduated two years ago [2024]"),
        ("I ran a race last Saturday", "I ran a race last Saturday [7 March 2026]"),
        ("I swim on Mondays", "I swim on Mondays"),
        ('I love "Yesterday"', 'I love "Yesterday"'),
        ("我上个月搬家了", "我上个月[2026年2月]搬家了"),
    ],
)
def test_relative_date_is_followed_by_what_it_stands_for(said, wanted):
    assert with_dates(said, MONDAY).text == wanted


def test_bare_weekday_lies_behind_an_event_and_ahead_of_a_plan():
    assert "6 March 2026" in with_dates("I flew on Friday", MONDAY, "event").text
    assert "13 March 2026" in with_dates("I fly on Friday", MONDAY, "commitment").text


def test_today_is_the_day_in_the_messages_own_offset():
    at = datetime.fromisoformat("2026-04-01T00:30+09:00")
    assert with_dates("I signed the lease today", at).text == "I signed the lease today [1 April 2026]"


def test_a_port_is_not_a_year():
    assert with_dates("The dashboard listens on port 2019", MONDAY).valid_from is None


def test_until_gives_an_end():
    found = with_dates("I am in Rome until next Friday", MONDAY)
    assert (found.valid_from, found.valid_until) == (None, datetime(2026, 3, 14, tzinfo=UTC))


@given(MOMENTS, st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join))
def test_without_its_brackets_the_text_is_as_it_was_said(at, said):
    assert DATE_NOTE.sub("", with_dates(said, at).text) == said


@given(
    MOMENTS,
    st.integers(2, 400),
    st.sampled_from(["I adopted a kitten {} days ago.", "我{}天前领养了一只猫。"]),
)
def test_days_ago_count_back_from_the_local_day(at, days, said):
    found = with_dates(said.format(days), at, "event")
    day = at.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days)
    assert found.valid_from == day and str(day.year) in found.text


@given(MOMENTS)
def test_last_week_starts_on_the_monday_before_this_one(at):
    start = with_dates("I moved last week", at).valid_from
    assert start.weekday() == 0 and 7 <= (at - start).days < 14


@pytest.mark.parametrize("at", [datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)])
def test_dates_off_the_calendar_are_left_as_said(at):
    assert "31 February" in with_dates("I left last year and will be back tomorrow or 31 February", at).text
