"""A clause as hashed n-grams and word classes, the same in training and in use."""

from __future__ import annotations

import re
from itertools import pairwise
from zlib import crc32

from pyramid.distill.extraction.english.dates import WHEN
from pyramid.distill.extraction.english.substance import concrete_words
from pyramid.distill.extraction.english.verbs import is_adverb, is_past
from pyramid.distill.extraction.languages import is_chinese
from pyramid.distill.extraction.wordlists import CHINESE, ENGLISH

# The most that lets two heads of one-byte weights fit in a file under 1 MB.
BUCKETS = 1 << 15

_WORD = re.compile(r"[^\W\d_]+|\d+")
_CHINESE_TOKEN = re.compile(r"[A-Za-z]+|\d+|[\w《]")
_ENGLISH_CLASSES = ("relations", "evaluative", "work_words", "abstract", "conversational")
_CHINESE_CLASSES = {
    name: re.compile(CHINESE.any_of(name))
    for name in ("relations", "evaluative", "work_words", "times", "abstract", "conversational", "pastimes")
}
_CHINESE_PADDING = re.compile(rf"(?<=^我)(?:{CHINESE.any_of('times')}|也|还|都|很|非常|特别|比较|真的|一直)+")


def buckets(text: str) -> list[int]:
    names = _chinese(text) if is_chinese(text) else _english(text)
    return sorted({crc32(name.encode(errors="replace")) % BUCKETS for name in names})


def _english(text: str) -> list[str]:
    words = ["0" if word.isdigit() else word for word in _WORD.findall(text.lower())]
    # Adverbs would hide the opening that says most about a clause: "I really just want to".
    core = [word for word in words if not is_adverb(word) or word in ("always", "never")]
    classes = [name for name in _ENGLISH_CLASSES for word in words if _is_in(word, name)]
    marks = {
        "name": re.search(r" (?!I\b)[A-Z]", text),
        "title": '"' in text,
        "path": re.search(r"\w[/_.]\w", text),
        "date": WHEN.search(text),
        "past": any(map(is_past, core[1:3])),
    }
    return [
        *words,
        *_sequence(core, openings=4),
        f"length:{min(len(core), 12) // 2}",
        *(f"class:{name}:{count}" for name in classes for count in range(min(classes.count(name), 2))),
        *(f"last:{name}" for name in _ENGLISH_CLASSES if core and _is_in(core[-1], name)),
        f"concrete:{min(len(concrete_words(text)), 3)}",
        *(f"mark:{name}" for name, present in marks.items() if present),
    ]


def _is_in(word: str, name: str) -> bool:
    return word in ENGLISH[name] or word.removesuffix("s") in ENGLISH[name]


def _chinese(text: str) -> list[str]:
    def tokens(text: str) -> list[str]:
        return [
            "0" if each.isdigit() else "a" if each.isascii() else each
            for each in _CHINESE_TOKEN.findall(text)
        ]

    core = tokens(_CHINESE_PADDING.sub("", text))
    return [
        *tokens(text),
        *map(" ".join, pairwise(tokens(text))),
        *_sequence(core, openings=4),
        f"汉length:{min(len(core), 18) // 3}",
        *(f"汉class:{name}" for name, pattern in _CHINESE_CLASSES.items() if pattern.search(text)),
    ]


def _sequence(tokens: list[str], openings: int) -> list[str]:
    starts = ["^" + " ".join(tokens[:size]) for size in range(1, openings + 1)]
    return [*starts, *map(" ".join, pairwise([*tokens, "$"]))]
