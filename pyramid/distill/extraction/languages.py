"""Choosing between the English rules and the Chinese ones."""

from __future__ import annotations

import re
from datetime import datetime

from pyramid.distill.extraction.chinese import dates as chinese_dates
from pyramid.distill.extraction.english import dates as english_dates
from pyramid.distill.extraction.periods import Dated

_HAN = re.compile("[\u4e00-\u9fff]")
_ENGLISH_GRAMMAR = re.compile(r"\b(?:I|[Mm]y|[Tt]he|is|are|was|in|at)\b ")


def is_chinese(text: str) -> bool:
    """English may carry a Chinese name, and Chinese any number of English terms, so grammar decides."""
    if text.isascii():
        return False
    characters = len(_HAN.findall(text))
    return characters > 0 and characters > 6 * len(_ENGLISH_GRAMMAR.findall(text))


def resolve_dates(text: str, at: datetime) -> Dated:
    return chinese_dates.resolve(text, at) if is_chinese(text) else english_dates.resolve(text, at)
