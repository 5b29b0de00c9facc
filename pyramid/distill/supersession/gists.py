"""A last look at two claims as bags of words, for changes whose grammar no other rule could line up."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pyramid.distill.supersession.lexicon import listed, pattern, says
from pyramid.distill.supersession.subjects import SHARED, Subject
from pyramid.distill.supersession.terms import is_number, stems, terms
from pyramid.records import OWNER

GIST_KEY = "*"
_KEYS = 3
_NAME = re.compile(r"(?<=[ (])[A-Z][\w+#.-]*")
_CHINESE_TIME = re.compile(r"[\d一二三四五六七八九十]+[月日号点]半?|(?:周|星期)[\d一二三四五六日天]")


@dataclass(frozen=True)
class Gist:
    # Whom it is about, beyond the speaker and their team: "My number" is not "my sister's number".
    people: frozenset[str]
    # What it is about, and the values that it gives, by their class.
    matter: frozenset[str]
    values: dict[str, frozenset[str]]
    # It says outright that something is different now.
    announces: bool


def gist_of(text: str, subject: Subject, said: str) -> Gist:
    """`said` is the part of `text` after the subject."""
    lead = text[: text.find(said)] if said in text else ""
    undated = pattern("{when}").sub("", said)
    spans = [
        *pattern("{calendar}").findall(undated if undated.isascii() else ""),
        *_CHINESE_TIME.findall(undated),
    ]
    rest = _CHINESE_TIME.sub(" ", pattern("{calendar}").sub(" ", undated) if undated.isascii() else undated)
    names = frozenset(terms(" ".join(_NAME.findall(f" {rest}"))))
    words = frozenset(
        terms(pattern(r"\b{setting}\b|{announcing}|用户|团队|到|成").sub(" ", f"{lead} {rest}"))
    )
    numbers = frozenset(filter(is_number, words))
    people = frozenset(pattern("{relative}").findall(lead)) | frozenset(terms(lead)) & stems("people")
    return Gist(
        people=people | {subject.name} - {""},
        matter=words - names - numbers - stems("light") - stems("figure") - {"$", "€", "£", "¥", "%"},
        values={
            "time": frozenset(span.lower().removesuffix("s") for span in spans),
            "number": numbers,
            "name": names,
        },
        announces=says("announcing", _NAME.sub("", text))
        or pattern(r"{setting}\b.* to ").match(said) is not None,
    )


def gist_keys(gist: Gist) -> set[str]:
    """The longest words of the matter, which tend to be the most telling."""
    words = (
        sorted(gist.matter, key=lambda word: (-len(word), word))[:_KEYS] if any(gist.values.values()) else []
    )
    return {GIST_KEY + word for word in words}


def gives_another_value(old: Gist, new: Gist, old_subject: Subject, new_subject: Subject) -> str | None:
    """The class of value that an announced change gives anew for the same matter, if it does."""
    # The newer may leave out one word of the older, which in Chinese is two characters.
    left_out = sum(1 if word.isascii() else 0.5 for word in old.matter - new.matter)
    if not new.announces or not new.matter or not new.matter <= old.matter or left_out > 1:
        return None
    if (
        old.people != new.people
        or new.matter & stems("several")
        or set(old_subject.role.split()) & listed("several")
    ):
        return None
    # A subject with no article ("Standup moved") reads as someone's name, and so stands in the matter.
    owners = {old_subject.owner, new_subject.owner} - {OWNER, SHARED}
    if old_subject.owner != new_subject.owner and not set(terms(" ".join(owners))) <= old.matter & new.matter:
        return None
    for kind, theirs in new.values.items():
        ours = old.values[kind]
        if ours and theirs and not (ours <= theirs or theirs <= ours):
            return kind
    return None
