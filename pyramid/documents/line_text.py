"""How an atom reads as a line of a file, and how to tell that a line still says the same."""

from __future__ import annotations

import re
import unicodedata

from pyramid.documents.markup import MARKER, one_line
from pyramid.records import OWNER
from pyramid.store.rows import StoredAtom
from pyramid.text.names import MESSAGE_ID
from pyramid.text.owners import project_name

INFERRED = "(inferred)"
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)[:：]\s*")
# What a relative date stands for, in the brackets that follow it.
DATE_NOTE = re.compile(r" ?\[(?:[\w ]{0,30}\d{4}|\d{4}年\w{0,12})\]")
REPLACED_ON = re.compile(r"\s*(?:replaced \d{4}-\d\d-\d\d|\d{4}-\d\d-\d\d 已被取代)$")
# How a line of the assistant's advice ends. Wherever it turns up, it is never a person's words.
ADVISED = re.compile(rf"\(assistant, ({MESSAGE_ID})\)")
DISPUTE_LABEL = re.compile(r" ?\(in conflict\)")
_NOTES = re.compile(
    r"(?:\s*\((?:(?:reported by|note:) [^()]{1,200}|in conflict|inferred|(?:said|说于) \d{4}-\d\d-\d\d)\))+$"
)
# What formatters and editors change on their own.
_COSMETIC = re.compile(r"[\s*_`\\]")
_QUOTES = str.maketrans("‘’“”", "''\"\"")


def comparable(text: str) -> str:
    # A stray code fence can take in the marker, which changes with every version.
    return _COSMETIC.sub("", unicodedata.normalize("NFC", MARKER.sub("", text)).translate(_QUOTES))


def own_words(atom: StoredAtom) -> str:
    """Without the "Name: " that says whose they are. An atom that someone reworded has none, and stays whole."""
    for name in (atom.owner, *(("User", "用户") if atom.owner == OWNER or project_name(atom.owner) else ())):
        for lead in (f"{name}: ", f"{name}："):
            if atom.text.startswith(lead):
                return atom.text.removeprefix(lead)
    return atom.text


def shortened(atom: StoredAtom) -> str:
    """Without the leading name, which a persona would repeat on every line. People's own words stay whole."""
    return _without_name(atom) if atom.origin == "extracted" else atom.text


def _without_name(atom: StoredAtom) -> str:
    if (words := own_words(atom)) != atom.text:
        return words
    names = f"{re.escape(atom.owner)}{'|用户' if atom.owner == OWNER else ''}"
    lead = re.match(
        rf"(?i)(?:{names})(?:['’]s | (?!and\b|&)|的|(?=[\u4e00-\u9fff]|\d+[年月岁])(?![和与跟]))", atom.text
    )
    rest = atom.text[lead.end() :] if lead else ""
    return rest[0].upper() + rest[1:] if rest else atom.text


def notes(atom: StoredAtom, remark: str | None) -> str:
    said = [f"reported by {atom.made_by}" if atom.origin == "reported" else None, remark]
    return "".join(f" ({re.sub('[()]', '', each)[:200]})" for each in said if each)


def statement_in(line: str) -> tuple[str, str | None]:
    """A line without the date and notes that the product puts around a statement, and that date."""
    date = _DATE.match(line)
    return _NOTES.sub("", DISPUTE_LABEL.sub("", line[date.end() if date else 0 :])) or line, date[
        1
    ] if date else None


def says(line: str, atom: StoredAtom) -> bool:
    forms = {comparable(one_line(text)) for text in (atom.text, _without_name(atom))}
    forms |= {each.removesuffix(INFERRED) for each in forms}
    statement = statement_in(line)[0].removeprefix(f"{atom.subject}: ")
    return comparable(statement) in forms or comparable(line) in forms
