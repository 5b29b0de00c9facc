"""From one proposed atom to a statement that may be stored, or to the reason why not. Pure, given its models."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING

from pyramid.atoms.dates import with_dates
from pyramid.atoms.findings import Meaning
from pyramid.atoms.new_atoms import may_stand
from pyramid.atoms.statement_text import attributed
from pyramid.documents.line_text import DATE_NOTE
from pyramid.llm import support
from pyramid.llm.batches import Batch, Turn, speaker_name
from pyramid.llm.prompts import text_in, texts_in
from pyramid.llm.support import Evidence, claimed, doubt
from pyramid.records import ATOM_TYPES, OWNER, Message, Statement
from pyramid.text.names import ATOM_ID, fold
from pyramid.text.prose import SENTENCE_CHARACTERS, split_sentences
from pyramid.text.unicode import is_chinese

if TYPE_CHECKING:
    from pyramid.models.entailment import Entailment

# A reply of more words than this stands without its question.
_SHORT_REPLY = 12
# The reader's vote is the second, so far less than even odds will do.
_KEEP_CHOSEN = 0.1
_UNREAD_WEIGHT = 0.5
_FIRST_PERSON = re.compile(r"(?:I|[Mm]y|[Ww]e|[Oo]ur)\b|我")
_QUOTE_MARKS = "\"'“”‘’「」…. \n"
# A date that a model worked out from words like "a fortnight ago" is not believed further off than this.
_FURTHEST = timedelta(days=3_660)


class UnsupportedError(Exception):
    pass


@dataclass(frozen=True)
class Checks:
    entailment: Entailment | None
    # What the reader makes of a span of a message.
    weigh: Callable[[Message, int, int], Meaning | None]


@dataclass(frozen=True)
class Verified:
    statement: Statement
    entities: tuple[str, ...]
    english: bool


@dataclass(frozen=True)
class _Basis:
    start: int
    end: int
    question: str = ""


def verify(proposed: object, batch: Batch, checks: Checks) -> Verified:
    turn = _cited_turn(text_in(proposed, "message"), batch)
    message = turn.message
    quoted = _locate(text_in(proposed, "quote"), message.text)
    text = " ".join(text_in(proposed, "text").split())
    if not text or len(text) > SENTENCE_CHARACTERS or re.search(ATOM_ID, text):
        raise UnsupportedError("It is not one short statement.")
    english = support.is_english(f"{turn.shown} {turn.previous.text[-200:] if turn.previous else ''}")
    english = english and not is_chinese(message.text[quoted[0] : quoted[1]])
    text = re.sub(r"^[Tt]he user\b", "User", text)
    if message.speaker != OWNER and support.USER.match(text):
        raise UnsupportedError("It does not name its speaker.")
    basis = _supporting(text, quoted, turn, english, checks)
    said = message.text[basis.start : basis.end]
    # The quote is kept if it holds all the words that were used. Otherwise its sentences are the evidence.
    enough = claimed(text) & claimed(said) <= claimed(message.text[quoted[0] : quoted[1]])
    start, end = quoted if enough and not support.NEGATION.search(said) else (basis.start, basis.end)
    prompted_by = turn.previous.id if basis.question and turn.previous else None
    type = text_in(proposed, "type").lower()
    statement = Statement(message, start, end, text, type if type in ATOM_TYPES else "fact", message.speaker)
    statement = replace(statement, prompted_by=prompted_by)
    if not may_stand(statement):
        raise UnsupportedError("Its quote is memory that was handed out, or was erased.")
    statement = _described(statement, text_in(proposed, "subject"), checks.weigh(message, start, end))
    entities = (each for each in texts_in(proposed, "entities") if each in text and _is_name(each))
    return Verified(_dated(statement, proposed, said), tuple(entities), english)


def _cited_turn(alias: str, batch: Batch) -> Turn:
    if alias not in batch.shown:
        raise UnsupportedError("It cites no message of its batch.")
    if batch.shown[alias].role != "user":
        raise UnsupportedError("Its quote was not said by a person.")
    if alias not in batch.turns:
        raise UnsupportedError("It cites a message that was only context.")
    return batch.turns[alias]


def _locate(quote: str, text: str) -> tuple[int, int]:
    """Models straighten apostrophes, rewrap lines and add a full stop. No other difference is let pass."""
    words = quote.strip(_QUOTE_MARKS + "。").split()
    loose = r"\s+".join(re.sub("['’]", "['’]", re.escape(word)) for word in words)
    edge = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
    if not words or not (found := re.search(f"{edge[0]}{loose}{edge[1]}[.!。！]?", text, re.IGNORECASE)):
        raise UnsupportedError("Its quote is not in the message that it cites.")
    return found.span()


def _supporting(text: str, quoted: tuple[int, int], turn: Turn, english: bool, checks: Checks) -> _Basis:
    message, reasons = turn.message, []
    for basis in _bases(text, quoted, turn):
        said = message.text[basis.start : basis.end]
        worded = attributed(message.speaker, with_dates(said, message.at).text)
        question = re.sub(r"\b[Yy]our\b", f"{speaker_name(message)}'s", basis.question)
        question = re.sub(r"\b[Yy]ou\b", speaker_name(message), question)
        evidence = Evidence(said, f"{question} {worded}".strip(), speaker_name(message), english)
        if (reason := doubt(text, evidence, checks.entailment)) is None:
            return basis
        reasons.append(reason)
    raise UnsupportedError(reasons[0])


def _bases(text: str, quoted: tuple[int, int], turn: Turn) -> Iterator[_Basis]:
    """The quote's whole sentences, since a fragment can say the opposite; then what they lean on."""
    spans = [(start, start + len(sentence)) for start, sentence in turn.own]
    touched = [index for index, (start, end) in enumerate(spans) if start < quoted[1] and quoted[0] < end]
    if not touched or _unread(quoted, turn):
        raise UnsupportedError("Its quote is code, a log or a block quote, not the speaker's own words.")
    words = claimed(text, turn.message.speaker)
    touched = [index for index in touched if words & claimed(turn.own[index][1])] or touched
    if all(turn.own[index][1].endswith(("?", "？")) for index in touched) and not re.search(
        r"\b(?:I(?:'m|'ve| am| have)|[Mm]y)\b|我", turn.message.text[quoted[0] : quoted[1]]
    ):
        raise UnsupportedError("Its quote is a question.")
    first, start, end = touched[0], spans[touched[0]][0], spans[touched[-1]][1]
    yield _Basis(start, end)
    said = turn.message.text[start:end]
    if first and support.POINTING.search(said) and not _unread((spans[first - 1][0], end), turn):
        yield _Basis(spans[first - 1][0], end)
    answers = words & claimed(said) or support.AGREEING.search(said)
    if not first and turn.previous and answers and len(claimed(said)) <= _SHORT_REPLY:
        asked = [each for _, each in split_sentences(turn.previous.text[-SENTENCE_CHARACTERS:])]
        if asked and asked[-1].endswith(("?", "？")):
            yield _Basis(start, end, asked[-1])


def _unread(span: tuple[int, int], turn: Turn) -> bool:
    """Whether a span has words outside the speaker's own sentences."""
    own = {start + n for start, sentence in turn.own for n, letter in enumerate(sentence) if letter.isalnum()}
    text = turn.message.text
    return any(text[place].isalpha() and place not in own for place in range(*span))


def _described(statement: Statement, subject: str, meaning: Meaning | None) -> Statement:
    """The reader has the second vote, and gives the weight. In a language that it can't read, the LLM's word stands."""
    speaker = statement.message.speaker
    named = subject if subject and subject in statement.text and not support.USER.search(subject) else speaker
    if meaning is None:
        personal = bool(support.USER.search(statement.text)) or fold(speaker) in fold(statement.text)
        return replace(statement, subject=named, personal=personal or named == speaker, weight=_UNREAD_WEIGHT)
    if meaning.certainty < _KEEP_CHOSEN:
        raise UnsupportedError(
            "It is a passing remark, a one-off request, or not in the speaker's own voice."
        )
    # An instruction steers every later answer, so both must take it for one.
    type = meaning.atom_type if "instruction" in (statement.type, meaning.type) else statement.type
    type = statement.type if type == "instruction" else type
    meaning = replace(meaning, type=type, named=meaning.named if named == speaker else named)
    return replace(
        statement,
        type=type,
        facet=meaning.facet,
        ending=meaning.ending,
        subject=meaning.subject(speaker),
        personal=meaning.is_personal,
        weight=meaning.weight,
    )


def _is_name(entity: str) -> bool:
    return (
        len(entity) > 1
        and not entity.islower()
        and not entity[0].isdigit()
        and not support.USER.match(entity)
    )


def _dated(statement: Statement, proposed: object, said: str) -> Statement:
    """Our own reading of a date comes first. The model's is taken only for words that it can point to."""
    at = statement.message.at
    resolved = with_dates(DATE_NOTE.sub("", statement.text), at, statement.type)
    text = (
        attributed(statement.message.speaker, resolved.text)
        if _FIRST_PERSON.match(resolved.text)
        else resolved.text
    )
    statement = replace(statement, text=text)
    if resolved.valid_from or resolved.valid_until:
        return replace(statement, valid_from=resolved.valid_from, valid_until=resolved.valid_until)
    words = fold(text_in(proposed, "time"))
    if not words or words not in fold(said) or words not in fold(statement.text):
        return statement
    start, end = (_day(text_in(proposed, name), at) for name in ("from", "until"))
    return replace(
        statement,
        valid_from=start,
        valid_until=end + timedelta(days=1) if end and end > (start or at) else None,
    )


def _day(text: str, at: datetime) -> datetime | None:
    with suppress(ValueError, OverflowError):
        day = datetime.combine(date.fromisoformat(text[:10]), time(), at.tzinfo)
        return day if abs(day - at) <= _FURTHEST else None
    return None
