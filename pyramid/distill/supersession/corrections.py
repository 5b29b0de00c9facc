"""Applying a bare correction ("Tuesday, not Monday") to the statement before it."""

from __future__ import annotations

import re

from pyramid.distill.supersession.claims import Claim
from pyramid.distill.supersession.lexicon import pattern
from pyramid.text.unicode import CJK

_LEAD = r"(?:correction|更正|纠正)[:：] ?(?:(?:user meant|it is|it's|it was|make that) )?"
_FORMS = (
    _LEAD + r"not (?P<wrong>.+?)(?:,? but|,) (?P<right>.+)",
    _LEAD + r"(?P<right>.+?),? (?:not|instead of|rather than) (?P<wrong>.+)",
    _LEAD + r"不是(?P<wrong>.+?)[，,]?而?是(?P<right>.+)",
    _LEAD + r"(?:应该)?是?(?P<right>.+?)[，,]?而?不是(?P<wrong>.+)",
)
# A longer correction is a statement of its own, and is judged as one.
_CORRECTION_CHARACTERS = 120
_BARE_WORDS = 5


def amend(older: Claim, correction: Claim) -> str | None:
    """The older text with a bare correction applied, or None if it is not one or does not fit."""
    text = correction.text.strip().rstrip(".!。！")
    if len(text) > _CORRECTION_CHARACTERS:
        return None
    match = next(filter(None, (pattern(form).fullmatch(text) for form in _FORMS)), None)
    if (
        not match
        or len(match["right"].split()) > _BARE_WORDS
        or re.search(r"\b(?:is|are|was)\b", match["right"])
    ):
        return None
    right, wrong = match["right"].strip(), match["wrong"].strip()
    if wrong[-1:] == right[-1:] and (
        named := re.fullmatch(r"\D+?是?([\d一两二三四五六七八九十]+[岁点号])", right)
    ):
        # 朵朵六岁，不是五岁 names whom it is about, and only the figure is exchanged.
        right = named[1] if re.fullmatch(r"[\d一两二三四五六七八九十]+.", wrong) else right
    if pattern("(?:on|at|in) ").match(right) and not pattern("(?:on|at|in) ").match(wrong):
        right = right[3:]
    places = list(_occurrences(wrong).finditer(older.text)) if wrong and right else []
    if len(places) != 1:
        return None
    return older.text[: places[0].start()] + right + older.text[places[0].end() :]


def _occurrences(wrong: str) -> re.Pattern[str]:
    letter = f"[^\\W_{CJK}]"
    # A date written out after a weekday was worked out from the wrong day, so it goes with it.
    date = r"(?: \d\d? [A-Z][a-z]+ \d{4})?" if pattern("{day}$").search(wrong) else ""
    end = r"(?![\d:]|\.\d)" if wrong[-1].isdigit() else f"(?!{letter})"
    return re.compile(f"(?<!{letter}){re.escape(wrong)}{date}{end}", re.IGNORECASE)
