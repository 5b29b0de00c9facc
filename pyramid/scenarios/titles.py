"""Naming a scenario after what its atoms keep coming back to, in words that were said."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pyramid.atoms.linear import hashed, scores, weights
from pyramid.scenarios.gists import Talk, meanings_of, stem, unit
from pyramid.text.names import slug
from pyramid.text.unicode import CJK, has_cjk
from pyramid.text.words import content_words, stop_words

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

_TOKEN = re.compile(rf"[{CJK}]+|[^\W\d_{CJK}][^\W_{CJK}]*(?:[-'’][^\W_{CJK}]+)*|\S")
# What follows one of these is a thing.
_BEFORE_A_THING = frozenset(
    ("the", "a", "an", "my", "our", "his", "her", "their", "your", "this", "of", "for")
)
_NO_TITLE = re.compile(
    r"(?:jan(?:uary)?|feb(?:ruary)?|march|april|june|july|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?|nov(?:ember)?"
    r"|dec(?:ember)?|\w*day|yesterday|tomorrow|week|month|year|time|lot|thing|way|bit|user|photo|im|ive|dont"
    r"|last|next|first|soon|ago|today|tonight|wont|cant|say)s?"
)
_LONGEST = 3
_WEIGHED = 40
# A lone word must stand where a thing does in this share of its uses.
_AS_A_THING = 0.12
_OPENING = 150
# How much of the best phrase's odds a second one needs.
_SECOND = 0.75


class Candidate(NamedTuple):
    phrase: str
    # What the trained model scores it by: its words, hashed, and how it stands in the talk.
    words: list[int]
    numbers: list[float]


def phrases_for(
    talks: Sequence[Talk], elsewhere: Sequence[str], speakers: Container[str], embedder: Embedder | None
) -> list[str]:
    """One or two, or none if the atoms share nothing. `elsewhere` has the person's other atoms."""
    # Friends say each other's names, whatever the subject.
    found = [each for each in candidates(talks, elsewhere, embedder) if slug(each.phrase) not in speakers]
    odds = {
        c.phrase: math.exp(scores("title words", c.words)[0] + weights("title numbers") @ c.numbers)
        for c in found
    }
    best = sorted(odds, key=lambda phrase: -odds[phrase])
    if not best or " " in best[0]:
        return best[:1]
    second = (
        each for each in best[1:] if odds[each] >= _SECOND * odds[best[0]] and not _overlap(each, best[0])
    )
    return [best[0], *islice(second, 1)]


def candidates(talks: Sequence[Talk], elsewhere: Sequence[str], embedder: Embedder | None) -> list[Candidate]:
    """`talks` are oldest first."""
    chats = Counter(talk.whole for talk in talks)
    meanings = meanings_of([*chats], embedder)
    centre = unit(np.sqrt([*chats.values()]) @ meanings)
    # A chat that has strayed into the scenario counts for less.
    shares = np.sqrt([*chats.values()]) * (0.05 + np.maximum(meanings @ centre, 0) ** 2)
    support, said, as_thing = defaultdict[str, float](float), Counter[str](), Counter[str]()
    spelt: dict[str, Counter[str]] = {}
    for text, share in zip(chats, shares / shares.sum(), strict=True):
        found = list(_phrases(text))
        for key in {key for key, _, _ in found}:
            support[key] += share
        for key, phrase, is_thing in found:
            said[key], as_thing[key] = said[key] + 1, as_thing[key] + is_thing
            # The assistant's reply has a name's capitals, where a person left them out.
            spelt.setdefault(key, Counter())[phrase] += 1 + 9 * (is_thing and phrase.istitle())
    own, subjects, others, opening = (
        Counter(key for text in texts for key in {key for key, _, _ in _phrases(text)})
        for texts in (
            [t.words for t in talks],
            [t.subject for t in talks],
            elsewhere,
            [talks[0].whole[:_OPENING]],
        )
    )
    if max((*said.values(), 0)) < 2:
        return []
    keys = sorted(
        said, key=lambda k: (-support[k] * (said[k] + own[k] + 2 * as_thing[k]) * (1 + k.count(" ")), k)
    )
    nouns = [
        k for k in keys if as_thing[k] >= _AS_A_THING * said[k] or " " in k or k in subjects or has_cjk(k)
    ]
    keys = (nouns or keys)[:_WEIGHED]
    cosines = meanings_of(keys, embedder) @ centre

    def candidate(key: str, cosine: float) -> Candidate:
        phrase, words = spelt[key].most_common(1)[0][0], key.split()
        length = len(key) - 1 if has_cjk(key) else len(words)
        counts = (
            said[key],
            as_thing[key],
            own[key],
            subjects[key],
            others[key],
            max(said[each] for each in words),
        )
        marks = (
            length == 2,
            length == 3,
            phrase != phrase.lower(),
            opening[key],
            bool(as_thing[key]),
            bool(own[key]),
        )
        named = [*words, f"last {words[-1]}", f"first {words[0]}", f"-{key[-2:]}", f"-{key[-3:]}"]
        return Candidate(
            phrase, hashed(named), [*map(math.log1p, counts), *map(float, marks), support[key], 3 * cosine]
        )

    return list(map(candidate, keys, cosines.tolist()))


def _overlap(one: str, other: str) -> bool:
    return any(word[:4] in b.lower() for a, b in ((one, other), (other, one)) for word in content_words(a))


def _phrases(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each with the key that its spellings share, and whether it stands where a thing or a name does."""
    tokens = _TOKEN.findall(re.sub(r"\[(?:re|photo):[^\]]*\]?|\n", " . ", text))
    plain = [re.sub("['’]s$", "", token) for token in tokens]
    is_telling = [_tells(word.lower()) for word in plain]
    for start, token in enumerate(tokens):
        if has_cjk(token):
            for run in re.split(
                "|".join(each for each in stop_words() if len(each) == 1 and has_cjk(each)), token
            ):
                spans = ((at, at + size) for size in (2, 3, 4) for at in range(len(run) - size + 1))
                yield from ((run[at:end], run[at:end], end == len(run)) for at, end in spans)
            continue
        before = tokens[start - 1].lower() if start else "."
        for end in range(start + 1, min(start + _LONGEST, len(tokens)) + 1):
            if not is_telling[end - 1] or (end > start + 1 and plain[end - 2] != tokens[end - 2]):
                break
            is_name = all(word[0].isupper() for word in plain[start:end]) and before not in ".!?,:"
            is_whole = end == len(tokens) or not is_telling[end] or plain[end - 1] != tokens[end - 1]
            key = " ".join(stem(word.lower()) for word in plain[start:end])
            yield key, " ".join(plain[start:end]), is_whole and (is_name or before in _BEFORE_A_THING)


def _tells(word: str) -> bool:
    is_word = len(word) > 2 and word[0].isalpha() and not has_cjk(word) and not re.search("['’]", word)
    return is_word and word not in stop_words() and not _NO_TITLE.fullmatch(word)
