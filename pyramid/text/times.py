"""Times as callers give them and as the store keeps them."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from pyramid.errors import PyramidError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> datetime:
    return datetime.now().astimezone()


def parse_time(value: datetime | str, name: str = "at") -> datetime:
    """A time with a fixed offset. One given without a zone is local time."""
    if not isinstance(value, datetime | str):
        raise PyramidError(f'"{name}" must be a datetime or ISO 8601 text, not {type(value).__name__}.')
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value.strip().upper())
        moment = moment if moment.utcoffset() is not None else moment.astimezone()
        moment.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise PyramidError(
            f'"{name}" is "{value}", which is not an ISO 8601 time. Write 2026-03-09 or 2026-03-09T10:00Z.'
        ) from None
    return datetime.fromisoformat(moment.isoformat())


def micros(moment: datetime) -> int:
    """A sortable form that ignores the offset."""
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(count: int) -> datetime:
    return _EPOCH + count * _MICROSECOND
