"""What a text is like, whatever the query. Worked out once and kept in the index: a change needs a new layout."""

from __future__ import annotations

import re

from pyramid.records import Message
from pyramid.store.rows import StoredAtom

ASKS = 1
ENDS_ASKING = 2
TELLS_TIME = 4
NAMES_SOMETHING = 8
BY_PERSON = 16
BY_ASSISTANT = 32
OF_ONESELF = 64
OF_THE_LISTENER = 128
HAS_A_FIGURE = 256
# Of atoms.
RETRACTED, CURRENT, REJECTED = 1, 2, 4

_READ_CHARACTERS = 2_000
_ROLES = {"user": BY_PERSON, "assistant": BY_ASSISTANT}
_QUESTION = re.compile("[?？]")
_LAST_STOP = re.compile(r"([.!?。！？])[^.!?。！？]*$")
_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:year|month|week|weekend)s?|(?:19|20)\d\d"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:last|next|this) (?:night|morning|spring|summer|autumn|fall|winter)"
    r"|january|february|april|june|july|august|september|october|november|december)\b"
    r"|[昨今明前后][天晚年]|去年|[上下这]个?(?:周|星期|月)|最近|\d[年月日号]",
    re.IGNORECASE,
)
# A capital or a quotation in the middle of a sentence, but not a name that is called out: "Thanks, Ana!"
_NAME = re.compile(r"\b[a-z]+ (?:[A-Z][A-Za-z]{2}|[\"“]\w)|《")
_ONESELF = re.compile(r"\b(?:i|im|ive|my|me|we|our)\b|我", re.IGNORECASE)
_LISTENER = re.compile(r"\b(?:you|your|youre|u|ur)\b|你", re.IGNORECASE)
_FIGURE = re.compile(r"\d")


def message_traits(message: Message) -> int:
    text = message.text[:_READ_CHARACTERS]
    last_stop = _LAST_STOP.search(message.text[-_READ_CHARACTERS:])
    return (
        _ROLES.get(message.role, 0)
        | ASKS * bool(_QUESTION.search(text))
        | ENDS_ASKING * bool(last_stop and _QUESTION.match(last_stop[1]))
        | TELLS_TIME * bool(_TIME.search(text))
        | NAMES_SOMETHING * bool(_NAME.search(text))
        | OF_ONESELF * bool(_ONESELF.search(text))
        | OF_THE_LISTENER * bool(_LISTENER.search(text))
        | HAS_A_FIGURE * bool(_FIGURE.search(text))
    )


def atom_traits(atom: StoredAtom) -> int:
    return RETRACTED * (atom.status == "retracted") | CURRENT * atom.is_current | REJECTED * atom.is_rejected
