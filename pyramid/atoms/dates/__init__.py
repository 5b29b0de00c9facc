"""Dates in English and Chinese. A relative one would go stale, so what it stands for follows it in brackets."""

from __future__ import annotations

from datetime import datetime

from pyramid.atoms.dates import chinese, english
from pyramid.atoms.dates.periods import Dated
from pyramid.text.unicode import is_chinese

# Which way a bare "on Tuesday" points.
_DIRECTIONS = {"event": -1, "commitment": 1, "goal": 1}


def with_dates(text: str, at: datetime, type: str = "fact") -> Dated:
    found = chinese.resolve(text, at) if is_chinese(text) else Dated(text)
    return found if found != Dated(text) else english.resolve(text, at, _DIRECTIONS.get(type, 0))
