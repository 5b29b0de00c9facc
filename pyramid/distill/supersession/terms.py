"""The words of a statement, in a form that is equal across inflections and spellings."""

from __future__ import annotations

import re
import unicodedata
from functools import cache

from pyramid.distill.supersession.lexicon import listed, synonyms
from pyramid.text.names import fold
from pyramid.text.unicode import CJK

_LETTER = f"[^\\W_{CJK}]"
# Versions, times, addresses and names like C++ stay whole. Chinese is compared character by character.
_TOKEN = re.compile(
    f"[{CJK}]|[$€£¥<>=%]|(?<![\\w-])-(?=\\d)|{_LETTER}+(?:(?:[.:@/]|-(?=\\d)){_LETTER}+)*[+#]*"
)
_CHINESE_COUNT = re.compile("[一两二三四五六七八九十]+(?=[只个辆台次岁点位名本条杯天年套人])")
_CHINESE_DIGITS = dict(zip("一二两三四五六七八九", (1, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
# Shorter words lose their identity with their ending: "bus", "red", "king".
_SHORTEST_STEM = 3


def tidy(text: str) -> str:
    """One line with contractions spelled out, counts in digits and no closing mark."""
    text = " ".join(text.replace("’", "'").split())
    if not text.isascii():
        text = _CHINESE_COUNT.sub(_in_digits, unicodedata.normalize("NFC", text))
        # Monday would otherwise lose its 一, which is skipped as an article.
        text = re.sub("(?<=周|期)一(?![次起直])", "1", text)
    text = re.sub(r"\bcan't", "cannot", text).replace("won't", "will not")
    text = re.sub(r"n't(?! [A-Z]\w* (?:the )?[A-Z])", " not", text)
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text).rstrip(".!。！ ")


def _in_digits(count: re.Match[str]) -> str:
    # A lone 一 is as often an article as a count.
    if count[0] == "一":
        return count[0]
    tens, ten, units = count[0].rpartition("十")
    if len(tens) > 1 or len(units) > 1:
        return count[0]
    return str((10 * _CHINESE_DIGITS.get(tens, 1) if ten else 0) + _CHINESE_DIGITS.get(units, 0))


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(fold(text).replace("'s ", " "))


def stem(word: str) -> str:
    word = synonyms().get(word, word)
    if not word.isalpha():
        return word
    for ending in ("ing", "ed", "s"):
        if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST_STEM and not word.endswith("ss"):
            word = word.removesuffix(ending)
            break
    if len(word) > _SHORTEST_STEM:
        word = word.removesuffix("e")
        word = word[:-1] if word[-1] == word[-2] else word
    return word[:-1] + "i" if word.endswith("y") else word


@cache
def stems(list_name: str) -> frozenset[str]:
    return frozenset(map(stem, listed(list_name)))


def terms(text: str) -> tuple[str, ...]:
    """The stems that carry meaning, in order, each once."""
    fillers, grammar, chinese = listed("fillers"), listed("grammar"), listed("chinese_grammar")
    kept = (
        "go" if word in ("goes", "going") else "use" if word in ("using", "used") else stem(word)
        for word in tokens(text)
        if word not in fillers and synonyms().get(word, word) not in grammar and word not in chinese
    )
    return tuple(dict.fromkeys(kept))


def is_number(term: str) -> bool:
    return term.removeprefix("v")[:1].isdigit()
