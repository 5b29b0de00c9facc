"""A reader that needs no download: a linear model over words and their pairs, for English and Chinese.

It keeps whole sentences, and stands in until the trained reader is there. It also types what `remember` stores.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from pyramid.atoms.findings import Finding, Meaning
from pyramid.atoms.labels import ABOUT, LASTS, TYPES
from pyramid.atoms.linear import hashed, scores
from pyramid.atoms.passages import Turn
from pyramid.atoms.reader import Reading
from pyramid.models.tuned import sigmoid, softmax
from pyramid.text.mentions import names_in
from pyramid.text.prose import SENTENCE_CHARACTERS, sentences
from pyramid.text.unicode import CJK

PROVISIONAL = "provisional"
WORD = re.compile(rf"[{CJK}]|[^\W{CJK}]+(?:['’](?!s\b)\w+)?|[?？:：\"“]")
_KEEP = 0.6
_OPENING_WORDS = 6


def sentence_features(sentence: str, opening: str = "") -> list[int]:
    """`opening` is the message's first sentence, if that is another: it may hand the rest over as material."""
    words = ["<", *WORD.findall(sentence.lower().replace("’", "'")), ">"]
    pairs = [" ".join(pair) for pair in pairwise(words)]
    endings = [f"-{word[-3:]}" for word in words if len(word) > 4]
    opened = [f"after {word}" for word in WORD.findall(opening.lower())[:_OPENING_WORDS]]
    has_name = any(word[0].isupper() and word != "I" for word in sentence.split()[1:])
    return hashed([*words, *pairs, *endings, *opened, " ".join(words[:3]), f"name {has_name}"])


def word_features(words: Sequence[str], place: int) -> list[int]:
    near = [words[n] if 0 <= n < len(words) else "" for n in range(place - 2, place + 3)]
    shapes = "".join("A" if each[:1].isupper() else "a" if each else "-" for each in near)
    lowered = [f"{number} {each.lower()}" for number, each in enumerate(near)]
    return hashed([*lowered, f"shape {shapes}", f"shape {shapes[1:4]}", f"place {min(place, 6)} {shapes[2]}"])


def guess(sentence: str, opening: str = "") -> Meaning:
    sentence = sentence[:SENTENCE_CHARACTERS]
    features = sentence_features(sentence, opening)
    kind, about, lasts = (softmax(scores(name, features)) for name in ("kind", "about", "lasts"))
    lasting = dict(zip(LASTS, lasts.tolist(), strict=True))
    named = _named(sentence) if ABOUT[about.argmax()] != "self" else ""
    certainty = float(sigmoid(scores("keep", features))[0])
    return Meaning(TYPES[kind.argmax()], ABOUT[about.argmax()], named, lasting, certainty)


def _named(sentence: str) -> str:
    found = list(WORD.finditer(sentence))
    words = [each[0] for each in found]
    chosen = [n for n in range(len(words)) if scores("subject", word_features(words, n))[0] > 0]
    run = [place for number, place in enumerate(chosen) if place - number == chosen[0]]
    if not run:
        return ""
    start, end = found[run[0]].start(), found[run[-1]].end()
    # It marks word by word, and may have only part of a name.
    end = next((last for first, last in names_in(sentence) if first < end < last), end)
    # A subject leaves something to be said of it.
    return sentence[start:end] if start or end < found[-1].end() else ""


class ProvisionalReader:
    name = PROVISIONAL

    def read(self, turn: Turn) -> Reading:
        found = sentences(turn.message.text)
        guesses = (
            Finding(start, start + len(sentence), guess(sentence, found[0][1] if number else ""))
            for number, (start, sentence) in enumerate(found)
            if not sentence.endswith(("?", "？"))
        )
        return Reading([each for each in guesses if each.meaning.certainty >= _KEEP])

    def weigh(self, turn: Turn, start: int, end: int) -> Meaning | None:
        found = sentences(turn.message.text)
        return guess(turn.message.text[start:end], found[0][1] if found and found[0][0] < start else "")
