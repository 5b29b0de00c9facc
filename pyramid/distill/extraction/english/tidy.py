"""Chat spelling to plain sentences: contractions opened, filler and decoration gone."""

from __future__ import annotations

import re

from pyramid.distill.extraction.english.verbs import is_past
from pyramid.distill.extraction.wordlists import ENGLISH, alternatives

EMOJI = re.compile(
    "[\U0001f000-\U0001faff\u2600-\u27bf\u2b50\ufe0f\u200d]+|(?<!\\S)(?:[:;]-?[()DPp]|<3)(?!\\w)"
)
_SPELLINGS = ENGLISH.pairs("spellings")
_SPELLING = re.compile(rf"(?<![\w/.'`-]){alternatives(_SPELLINGS)}(?![\w/'`-]|\.\w)", re.IGNORECASE)
_ENDINGS = {"n't": " not", "'m": " am", "'re": " are", "'ve": " have", "'ll": " will"}
_FILLER = re.compile(
    rf"""(?:[\s,.!:;*_~–—-]|{EMOJI.pattern}
    |(?:hey|hi|hello|thanks|thank\ you|wow|congrats)(?:\ there)?,?[ ]
        (?-i:(?!I\b|My\b|We\b)[A-Z][a-z]+)(?=[,!]|\ I\b)
    |{ENGLISH.any_of("filler", "announcements")}(?![\w'-])(?!\ (?:is|was|are|has)\b)
    |(?:(?:that|it)(?:'?s|\ is|\ was|\ sounds)\ )?(?:(?:so|very|really|pretty|too)\ )?
        {ENGLISH.any_of("reactions")}(?=\ (?:i|im|my)\b)
    |(?:that|it|which)(?:'?s|\ is)\ (?:why|one\ of\ the\ reasons)(?=\ i\b)
    |(?:speaking\ of|talking\ of|as\ for|back\ to)\ [^,.?!]{{1,40}},
    |{ENGLISH.any_of("soft_filler")}(?=\ ?[,!:]|\ [-–—]|\ (?:i|im|my|we)\b))*""",
    re.IGNORECASE | re.VERBOSE,
)
_ANNOUNCED = re.compile(rf"\b{ENGLISH.any_of('announcements')}\b", re.IGNORECASE)
_TRAILING = re.compile(
    rf"(?:,? {ENGLISH.any_of('trailing_filler')}|, {ENGLISH.any_of('soft_filler', 'vocatives')})$",
    re.IGNORECASE,
)
_INNER = re.compile(rf", {ENGLISH.any_of('filler', 'soft_filler')},| {ENGLISH.any_of('inner_filler')}\b")


def filler_length(text: str) -> int:
    """How many characters at the start carry no content."""
    match = _FILLER.match(text)
    return match.end() if match else 0


def is_announced(filler: str) -> bool:
    """Whether the speaker flagged what follows as something to know: "Remember that", "FYI"."""
    return _ANNOUNCED.search(filler) is not None


def tidy(text: str, listener: str | None = None) -> str:
    """One clause, without its closing punctuation. `listener` is who it may address by name."""
    text = _INNER.sub("", spelled_out(EMOJI.sub(" ", text.replace("**", ""))))
    text = _without_stop(text)
    while (shorter := _without_stop(_without_vocative(_TRAILING.sub("", text), listener))) != text:
        text = shorter
    return text


def spelled_out(text: str) -> str:
    """The same words, with contractions opened and a tokeniser's spaces closed."""
    text = " ".join(text.replace("’", "'").split())
    text = re.sub(r" (?=[,;:!?]|\.(?!\w)|n't\b|'(?:m|re|ve|ll|d|s)\b)", "", text)
    text = re.sub(r"(?<![\w/.`-])i(?![\w/`-]|\.\w)", "I", _SPELLING.sub(_respell, text))
    text = re.sub(r"(?<=[a-z]{2})in'(?=\s|$)", "ing", text)
    text = re.sub(r"(?<=\bwork in )it(?=\W*$)", "IT", text)
    text = re.sub(r"(?<=\w)(?:n't|'m|'re|'ve|'ll)\b", lambda match: _ENDINGS[match[0]], text)
    text = re.sub(r"\b(I|[Ww]e|[Ss]?[Hh]e|[Tt]hey|[Yy]ou)'d(?= (\w+)|)", _had_or_would, text)
    text = re.sub(r"(?i)\b(it|that|there|here|s?he|what|who|where|how|name)'s(?= (\w+)|)", _has_or_is, text)
    text = re.sub(r"(?<=\w)'s(?= (?:been|got|a|an|the|not|so|really|mostly|always|my) )", _after_noun, text)
    text = re.sub(
        r"(?<=\w)'s(?= (?:going|getting|turning|coming|moving|having|doing|been) )", _after_noun, text
    )
    text = re.sub(r"(?<=[a-z])'s(?= (?:at|on|in) (?:\d|[A-Z])| now | still | moved | over$)", " is", text)
    return re.sub(r"\b(I|[Ww]e) have got (?=an? |two |three |\d|to )", r"\1 have ", text)


def _without_stop(text: str) -> str:
    bare = text.rstrip(" .,;:!?…~–—-")
    return bare + "." if re.search(r"\b[A-Za-z]\.[A-Za-z]$", bare) else bare


def _respell(match: re.Match[str]) -> str:
    # Capitals make it an abbreviation: "IM", "U".
    return match[0] if match[0].isupper() else _SPELLINGS.get(match[0].lower(), match[0])


def _had_or_would(match: re.Match[str]) -> str:
    following = match[2] or ""
    return match[1] + (" had" if following in ("been", "better") or is_past(following) else " would")


def _has_or_is(match: re.Match[str]) -> str:
    return match[1] + (" has" if match[2] in ENGLISH["perfect_participles"] else " is")


def _after_noun(match: re.Match[str]) -> str:
    return " has" if match.string.startswith((" been", " got"), match.end()) else " is"


def _without_vocative(text: str, listener: str | None) -> str:
    """Only the listener's name, or a short form of it, goes: "Portland, Oregon" must stay whole."""
    rest, comma, name = text.rpartition(", ")
    return rest if comma and listener and len(name) > 1 and listener.startswith(name) else text
