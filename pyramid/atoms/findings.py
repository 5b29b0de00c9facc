"""What a reader finds in a message, and the statement that it becomes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pyramid.atoms.dates import with_dates
from pyramid.atoms.statement_text import attributed, display_name, with_reference
from pyramid.records import OWNER, Message, Statement
from pyramid.text.unicode import is_chinese

# A weight is these two multiplied. The order is what counts: the persona ranks by it. Set by judgement.
_BY_TYPE = {"fact": 1.0, "instruction": 1.0, "relationship": 0.9, "decision": 0.8, "preference": 0.8}
_BY_TYPE |= {"goal": 0.78, "commitment": 0.78, "learning": 0.6, "event": 0.6}
_OTHER_TYPES = 0.5
_BY_LASTING = {"years": 1.0, "months": 0.65, "days": 0.35}
# The share of its weight that a statement has however doubtful it is, and however slight.
_DOUBTFUL_SHARE, _WORTHLESS_SHARE = 0.5, 0.1
_UNCLEAR_SHARE = 0.52
_CLOSING = re.compile(r"[.!。！]+")
_LEADING = re.compile(r"^(?:(?:[Mm]y|[Oo]ur|[Uu]ser['’]s) |(?:我们?|用户)的?)")
_LONGEST_SUBJECT = 60


@dataclass(frozen=True)
class Meaning:
    type: str
    # "self", "circle" or "world", and for the last two the name or noun, if the words have one.
    about: str
    named: str
    # How likely it is to matter for years, months and days.
    lasts: Mapping[str, float]
    # How likely it is to be the speaker's own, and worth keeping.
    certainty: float
    # From 0 for a passing remark to 1 for who someone is. The provisional reader can't tell.
    worth: float | None = None
    facet: str | None = None
    ending: str | None = None
    # How likely it is to be of that type.
    typed: float = 1.0
    # An order that means little outside the task in which it was given.
    is_unclear: bool = False

    @property
    def weight(self) -> float:
        lasting = sum(_BY_LASTING[name] * share for name, share in self.lasts.items())
        sure = _DOUBTFUL_SHARE + (1 - _DOUBTFUL_SHARE) * self.certainty
        kind = _BY_TYPE.get(self.type, _OTHER_TYPES) * lasting
        if self.worth is None or self.type == "instruction":
            return round(kind * sure * (_UNCLEAR_SHARE if self.is_unclear else 1), 2)
        # Its worth already reflects some of its kind.
        return round(float(kind**0.5 * sure * min(_WORTHLESS_SHARE + self.worth, 1)), 2)

    @property
    def atom_type(self) -> str:
        return "context" if self.type == "fact" and self.lasts["days"] > 0.5 else self.type

    def subject(self, speaker: str) -> str:
        named = _LEADING.sub("", self.named)[:_LONGEST_SUBJECT]
        if (
            self.about == "self"
            or self.type == "instruction"
            or named.lower() in ("", OWNER, speaker.lower())
        ):
            return speaker
        if self.about == "world" or named[0].isupper():
            return named
        return f"{display_name(speaker, named)}的{named}" if is_chinese(named) else f"{speaker}'s {named}"

    @property
    def is_personal(self) -> bool:
        return self.about != "world" or self.type == "instruction"


@dataclass(frozen=True)
class Finding:
    start: int
    end: int
    meaning: Meaning
    # The earlier words that it leans on, and the id of the message that has them.
    points_at: str | None = None
    points_into: str | None = None


def statement(message: Message, finding: Finding) -> Statement:
    closing = _CLOSING.match(message.text, finding.end)
    end, meaning = closing.end() if closing else finding.end, finding.meaning
    dated = with_dates(" ".join(message.text[finding.start : end].split()), message.at, meaning.type)
    return Statement(
        message,
        finding.start,
        end,
        attributed(message.speaker, with_reference(dated.text, finding.points_at)),
        meaning.atom_type,
        meaning.subject(message.speaker),
        meaning.is_personal,
        meaning.weight,
        dated.valid_from,
        dated.valid_until,
        finding.points_into,
        meaning.certainty,
        meaning.facet,
        meaning.ending,
    )
