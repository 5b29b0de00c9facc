"""What was asked of a coding agent."""

from __future__ import annotations

import re

from pyramid.records import Message
from pyramid.text.prose import sentences
from pyramid.text.words import content_words

_PLAN_TITLE = re.compile(r"Implement the following plan:\s+(?:#+ *)?(?:Plan: *)?(\S.{0,200})")
_FEWEST_WORDS = 3
_LONGEST = 220


def request_in(message: Message) -> tuple[int, int] | None:
    """Its opening sentences, or the title of a plan that was approved. None for the likes of "go on"."""
    if message.role == "system":
        title = _PLAN_TITLE.match(message.text)
        return title.span(1) if title else None
    found = sentences(message.text) if message.role == "user" else []
    start = end = found[0][0] if found else 0
    for offset, sentence in found:
        if message.text[end:offset].strip() or (end > start and offset + len(sentence) - start > _LONGEST):
            break
        end = offset + len(sentence)
    return (start, end) if len(content_words(message.text[start:end])) >= _FEWEST_WORDS else None
