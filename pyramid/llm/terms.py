"""The words of a statement, in a form that is equal across inflections."""

from __future__ import annotations

import re

from pyramid.text.names import fold
from pyramid.text.unicode import CJK
from pyramid.text.words import stop_words

_LETTER = f"[^\\W_{CJK}]"
# Versions, times, addresses and names like C++ stay whole. Chinese is compared character by character.
_TOKEN = re.compile(
    f"[{CJK}]|[$€£¥<>=%]|(?<![\\w-])-(?=\\d)|{_LETTER}+(?:(?:[.:@/]|-(?=\\d)){_LETTER}+)*[+#]*"
)
# Shorter words lose their identity with their ending: "bus", "red", "king".
_SHORTEST_STEM = 3
# "One" is as often a pronoun as a count.
_COUNTS = "two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_COUNTS.split(), 2)}


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(fold(text).replace("'s ", " "))


def stem(word: str) -> str:
    if not word.isalpha() or word in _DIGITS:
        return _DIGITS.get(word, word)
    for ending in ("ing", "ed", "s"):
        if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST_STEM and not word.endswith("ss"):
            word = word.removesuffix(ending)
            break
    if len(word) > _SHORTEST_STEM:
        word = word.removesuffix("e")
        word = word[:-1] if word[-1] == word[-2] else word
    return word[:-1] + "i" if word.endswith("y") else word


def terms(text: str) -> tuple[str, ...]:
    """The stems that carry meaning, in order, each once."""
    return tuple(dict.fromkeys(stem(word) for word in tokens(text) if word not in stop_words()))
