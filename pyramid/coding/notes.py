"""One thing that a turn of work shows, before it is an atom."""

from __future__ import annotations

from dataclasses import dataclass

from pyramid.records import Message


@dataclass(frozen=True)
class Span:
    message: Message
    start: int
    end: int
    # What it says by itself, should the note's other spans be erased.
    wording: str = ""


@dataclass(frozen=True)
class Note:
    facet: str
    text: str
    spans: tuple[Span, ...]
    weight: float = 0.5
    # The output of the failure that led to it.
    prompted_by: str | None = None
