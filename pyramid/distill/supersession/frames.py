"""Statements about the world, as a fixed frame and the final value that fills it.

Nothing here knows a relation. Grammar alone suggests that there is one value: a definite noun ("the size
of"), a passive, or a name at the end of a statement about something definite.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from pyramid.distill.supersession.lexicon import listed, says
from pyramid.distill.supersession.subjects import is_past
from pyramid.distill.supersession.terms import tokens

_PREPOSITION = "(?:of|by|to|in|for|on|at|from|with|under|as)"
_COPULA = re.compile(r" (?:is|are|was|were) ")
_DEFINITE = re.compile(r" ([a-z]+)(?: [a-z]+){0,3}? the [a-z]+ of ")
_COMPLEMENT = re.compile(f"(?:[a-z]+ ){{1,3}}?{_PREPOSITION} ")
_ACTIVE = re.compile(f" ([a-z]+s) {_PREPOSITION} ")
_PERSONAL = re.compile(
    r"(?i)(?:the )?(?:user|team)\b(?! [A-Z])(?-i:(?![^ ]* [A-Z]))"
    r"|(?:a|an|it|this|that|there|he|she|they) (?-i:[a-z])"
)
_DEED = re.compile(r"The (?:[a-z-]+ ){1,3}(?:was|were) [a-z]+ (?:by|in|at|to) ")
# A longer ending is a clause, not a value. Long titles have about this many words.
_VALUE_WORDS = 12
# A value in lower case is a term ("folk rock"); with more words than this it is a description.
_TERM_WORDS = 4


@dataclass(frozen=True)
class Frame:
    wording: str
    value: tuple[str, ...]
    # Something done to an unnamed thing, which others may have done too: "The bug was reported by".
    repeatable: bool


def frame_of(text: str, speaker: str) -> Frame | None:
    """None where the statement is personal, or its predicate may well have several values."""
    if _PERSONAL.match(text):
        return None
    cut = _cut(text, about_speaker=tokens(text)[:1] == [speaker])
    if cut is None or not 0 < len(text[cut:].split()) <= _VALUE_WORDS:
        return None
    return Frame(" ".join(tokens(text[:cut])), tuple(tokens(text[cut:])), bool(_DEED.fullmatch(text[:cut])))


def _cut(text: str, *, about_speaker: bool) -> int | None:
    copulas = list(_COPULA.finditer(text))
    start = copulas[-1].start() if copulas else 0
    for match in _DEFINITE.finditer(text, start):
        value = text[match.end() :]
        if (
            not match[0].startswith(" is the ")
            and match[1] not in listed("connectors")
            and not re.search(r"\b(?:like|love|enjoy|hate)", match[0])
        ):
            is_term = len(value.split()) <= _TERM_WORDS and not value.startswith(("the ", "their ", "a "))
            return match.end() if is_term or _is_name(value) else None
    if copulas:
        return _cut_after_copula(text, copulas[-1], about_speaker=about_speaker)
    active = _ACTIVE.search(text)
    # Software runs on several systems and writes to several stores, so "on" and "to" promise nothing.
    if (
        active
        and not active[0].endswith((" on ", " to ", " with "))
        and not about_speaker
        and not says("many", active[1])
        and _is_name(text[active.end() :])
    ):
        return None if any(map(is_past, text[: active.start()].split())) else active.end()
    return None


def _cut_after_copula(text: str, copula: re.Match[str], *, about_speaker: bool) -> int | None:
    head, rest = text[: copula.start()], text[copula.end() :]
    if complement := _COMPLEMENT.match(rest):
        passive = complement[0].endswith(" by ") or copula[0] == " was "
        if says("many", complement[0]) or (about_speaker and not passive and rest[:2] != "a "):
            return None
        return copula.end() + complement.end() if _is_name(rest[complement.end() :]) else None
    # "In Madrid" and "at Expo Hall" are different things to say, so the preposition belongs to the frame.
    place = re.match(f"{_PREPOSITION} ", rest)
    described = head.startswith("The ") or "'s " in head
    if not described or (about_speaker and head.rpartition(" ")[2] in listed("several")):
        return None
    if place:
        return copula.end() + place.end() if _is_name(rest) else None
    # "The style of Bauhaus is modernism" gives a value; "The build is slow" gives one quality among many.
    of_a_name = re.match(r"The [a-z ]+ (?:of|that|which|where) (?:[^a-z]|\w+[A-Z])", head) is not None
    return copula.end() if _is_name(rest) or (of_a_name and len(rest.split()) <= _TERM_WORDS) else None


def _is_name(value: str) -> bool:
    words = [word for word in value.split() if word not in listed("connectors")]
    return (
        bool(words)
        and not words[0].islower()
        and not (words[0][0].isdigit() and not words[-1].istitle())
        and not says("calendar", " ".join(words[:2]))
    )
