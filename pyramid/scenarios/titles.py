"""Naming a scenario after what its atoms keep coming back to, in their own words."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pyramid.scenarios.gists import Talk, meanings_of, stem, unit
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
    r"|dec(?:ember)?|\w*day|yesterday|tomorrow|week|month|year|time|lot|thing|way|bit|user|photo|im|ive|dont)s?"
)
_LONGEST = 3
_WEIGHED = 15
# How much of the best phrase's score a second one needs.
_SECOND = 0.5


def phrases_for(talks: Sequence[Talk], elsewhere: Sequence[str], embedder: Embedder | None) -> list[str]:
    """One or two, or none if the atoms share nothing. `elsewhere` has the person's other atoms."""
    spelt: dict[str, Counter[str]] = {}
    for talk in talks:
        for key, phrase, _ in _phrases(talk.words):
            spelt.setdefault(key, Counter())[phrase] += 1
    said, as_thing, names = Counter[str](), Counter[str](), dict[str, str]()
    subjects = Counter(key for talk in talks for key, _, _ in _phrases(talk.subject))
    for text in {text for talk in talks for text in (talk.near, talk.whole)}:
        found = list(_phrases(text))
        # The assistant's reply has a name's capitals, where a person left them out.
        names |= {key: phrase for key, phrase, is_thing in found if is_thing and phrase.istitle()}
        said.update({key for key, _, _ in found})
        as_thing.update({key for key, _, is_thing in found if is_thing})
    shared = Counter(
        key for text in {talk.whole for talk in talks} for key in {k for k, _, _ in _phrases(text)}
    )
    other = Counter(key for text in elsewhere for key in {key for key, _, _ in _phrases(text)})
    scores = {}
    for key, forms in spelt.items():
        if max(shared[key], forms.total()) > 1:
            own = forms.total() / (forms.total() + other[key] / 2)
            length = 1 + 0.7 * (key.count(" ") or has_cjk(key) * (len(key) - 2))
            thing = 1 if subjects[key] > 1 else as_thing[key] / max(said[key], 1)
            scores[key] = (shared[key] + forms.total() + subjects[key]) ** 0.7 * (0.3 + thing) * own * length
    best = sorted(scores, key=lambda key: (-scores[key], key))[:_WEIGHED]
    centre = unit(meanings_of(list({talk.whole: None for talk in talks})[:_WEIGHED], embedder).sum(axis=0))
    for key, meaning in zip(best, meanings_of(best, embedder), strict=True):
        scores[key] *= 0.15 + max(float(meaning @ centre), 0)
    best.sort(key=lambda key: -scores[key])
    second = (
        key for key in best[1:] if scores[key] >= _SECOND * scores[best[0]] and not _overlap(key, best[0])
    )
    return [names.get(key) or spelt[key].most_common(1)[0][0] for key in [*best[:1], next(second, "")] if key]


def _overlap(one: str, other: str) -> bool:
    return bool({word[:4] for word in content_words(one)} & {word[:4] for word in content_words(other)})


def _phrases(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each with the key that its spellings share, and whether it stands where a thing or a name does."""
    tokens = _TOKEN.findall(re.sub(r"\[(?:re|photo):[^\]]*\]?", ".", text))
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
