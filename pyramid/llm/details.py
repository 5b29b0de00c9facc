"""The names and numbers of a statement, which code can look for in its evidence. All else takes a second look."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping

from pyramid.atoms.languages import language_of
from pyramid.models.catalog import ENGLISH
from pyramid.text.names import ATOM_ID, fold
from pyramid.text.secrets import mask_secrets
from pyramid.text.unicode import has_cjk
from pyramid.text.words import content_words, stop_words

UNKNOWN_NAME = "It has a name that its evidence doesn't."
CHANGED_NUMBER = "It has another number than its evidence."

_WORD = re.compile(r"[^\W\d_]+")
_OPENING = re.compile(r"(?:^|[.!?:;] |[\"“‘(]|(?<!\w)')\W*$")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
# A date is worked out from when the words were said, and so is not among them.
_CALENDAR = re.compile(rf"{_MONTH}(?<=[a-z])|\w{{3,6}}days?|Users?|AI")
_DATES = re.compile(
    rf"(?:\d\d?\w{{0,2}}\.? )?{_MONTH}\b(?: \d\d?(?!\d))?|(?:19|20)\d\d(?:-\d\d)*|\d+[月日号]"
)
# Two words that begin with this many same letters are taken for forms of one: Italy and Italian.
_SAME_BEGINNING = 4


def misshapen(text: str, longest: int) -> str | None:
    if not text or len(text) > longest or re.search(ATOM_ID, text):
        return "It is not one short statement."
    return "It holds a secret." if mask_secrets(text) != text else None


def names_in(statement: str, evidence: str) -> list[str]:
    """Only in English does a capital within a sentence make a name."""
    found = [
        word[0]
        for word in _WORD.finditer(statement)
        if word[0][0].isupper()
        and len(word[0]) > 1
        and not _OPENING.search(statement[max(word.start() - 4, 0) : word.start()] or "")
        and not _CALENDAR.fullmatch(word[0])
        and word[0].lower() not in stop_words()
    ]
    texts = (evidence, statement.removeprefix("User"))
    return list(dict.fromkeys(found)) if found and all(language_of(each) == ENGLISH for each in texts) else []


def find_word(word: str, text: str) -> tuple[int, int] | None:
    """In any case, with or without accents, and with any ending."""
    if has_cjk(word) or not word.isalpha():
        found = re.search(re.escape(word), text, re.IGNORECASE)
        return found.span() if found else None
    beginning = _bare(word).removesuffix("s")[:_SAME_BEGINNING] or word
    # "useEffect" and "FastAPI" have words inside them.
    within = (
        each for each in _WORD.finditer(text) if _bare(each[0]).startswith(beginning) or word in each[0]
    )
    return next((each.span() for each in within), None)


def _bare(word: str) -> str:
    return (
        word.lower()
        if word.isascii()
        else "".join(filter(str.isalpha, unicodedata.normalize("NFKD", fold(word))))
    )


def has_changed_number(statement: str, evidence: str) -> bool:
    """It drops one of the evidence's numbers for another of as many digits. "Two" for 2 is no change."""
    ours, theirs = _numbers(_DATES.sub(" ", statement)), _numbers(evidence)
    dropped = {len(each) for each in theirs - _numbers(statement)}
    return any(len(each) in dropped for each in ours - theirs)


def _numbers(text: str) -> set[str]:
    plain = re.sub(r"(?<=\d)[,. ](?=\d{3}(?!\d))", "", unicodedata.normalize("NFKC", text))
    return {each.lstrip("0") for each in re.findall(r"\d+", plain)} - {""}


def unsupported_name(statement: str, evidence: Iterable[str]) -> bool:
    whole = " ".join(evidence)
    return not all(find_word(name, whole) for name in names_in(statement, whole))


def lenders(statement: str, evidence: Iterable[str], shown: Mapping[str, str]) -> list[str]:
    """The ids of the texts in view that have a word of it which its evidence lacks. It is erased with them too."""
    own = _beginnings(statement).difference(*map(_beginnings, evidence))
    return [id for id, text in shown.items() if own and own & _beginnings(text)]


def _beginnings(text: str) -> set[str]:
    return {word[: _SAME_BEGINNING + 1] for word in content_words(text)}
