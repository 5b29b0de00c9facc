from __future__ import annotations

from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyramid.distill.extraction import Extractor, describe, standalone
from pyramid.records import Message

MONDAY = datetime(2026, 3, 9, 10, tzinfo=UTC)
ZONES = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
MOMENTS = st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1), timezones=ZONES)
seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("said", "wanted"),
    [
        ("I moved last month", "User moved in February 2026."),
        ("I fly to Rome tomorrow", "User flies to Rome on 10 March 2026."),
        ("I graduated two years ago", "User graduated in 2024."),
        ("I ran a race last Saturday", "User ran a race on Saturday 7 March 2026."),
        ("I swim on Mondays", "User swims on Mondays."),
        ('I love "Yesterday"', 'User loves "Yesterday".'),
        ("我上个月搬家了", "用户2026年2月搬家了。"),
    ],
)
def test_relative_dates_are_written_out(said: str, wanted: str) -> None:
    assert standalone(said, "user", MONDAY) == wanted


def test_today_is_the_day_in_the_messages_own_offset() -> None:
    at = datetime.fromisoformat("2026-04-01T00:30+09:00")
    assert standalone("I signed the lease today", "user", at) == "User signed the lease on 1 April 2026."


def test_a_port_is_not_a_year() -> None:
    assert describe("The dashboard listens on port 2019", "user", MONDAY).valid_from is None


def test_until_gives_an_end() -> None:
    found = describe("I am in Rome until next Friday", "user", MONDAY)
    assert (found.valid_from, found.valid_until) == (None, datetime(2026, 3, 14, tzinfo=UTC))


@seeded
@given(
    MOMENTS,
    st.integers(2, 400),
    st.sampled_from(["I adopted a kitten {} days ago.", "我{}天前领养了一只猫。"]),
)
def test_days_ago_count_back_from_the_local_day(at: datetime, days: int, said: str) -> None:
    [found] = Extractor(None).extract([(Message("m", said.format(days), "user", "user", "c", at), None)])
    day = at.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days)
    assert found.valid_from == day
    assert str(day.year) in found.text


@seeded
@given(MOMENTS)
def test_last_week_starts_on_the_monday_before_this_one(at: datetime) -> None:
    start = describe("I moved last week", "user", at).valid_from
    assert start is not None
    assert start.weekday() == 0
    assert 7 <= (at - start).days < 14


@pytest.mark.parametrize("at", [datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)])
def test_dates_off_the_calendar_are_left_as_said(at: datetime) -> None:
    assert "31 February" in standalone(
        "I left last year and will be back tomorrow or 31 February", "user", at
    )
