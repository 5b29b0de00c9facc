"""How an atom is written: who said it, their own words, and in brackets what those words point at."""

from __future__ import annotations

import re

from pyramid.records import OWNER
from pyramid.text.unicode import has_cjk, is_chinese

_ENDING = re.compile(r"[.!?…。！？]*$")


def display_name(speaker: str, words: str = "") -> str:
    return speaker if speaker != OWNER else "用户" if is_chinese(words) else "User"


def with_reference(words: str, points_at: str | None) -> str:
    if not points_at:
        return words
    return f"{_ENDING.sub('', words, count=1)} [{'指：' if is_chinese(words) else 're: '}{points_at}]"


def attributed(speaker: str, words: str) -> str:
    stop = "" if words.endswith((*".!?…。！？",)) else "。" if has_cjk(words) else "."
    return f"{display_name(speaker, words)}{'：' if is_chinese(words) else ': '}{words}{stop}"
