from datetime import datetime, timedelta, timezone

from hypothesis import given
from hypothesis import strategies as st

from pyramid.text.times import from_micros, micros, parse_time

zones = st.integers(-14 * 60, 14 * 60).map(lambda minutes: timezone(timedelta(minutes=minutes)))
moments = st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1), timezones=zones)


@given(moments)
def test_time_keeps_its_instant_and_offset_through_text(moment):
    parsed = parse_time(moment.isoformat())
    assert (parsed, parsed.utcoffset()) == (moment, moment.utcoffset())


@given(moments, moments)
def test_stored_form_sorts_by_instant_whatever_the_offset(first, second):
    assert (micros(first) < micros(second)) == (first < second)
    assert from_micros(micros(first)) == first
