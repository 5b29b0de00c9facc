"""What code can tell of a proposed atom: that its quotes are real and the speaker's own, and its names and numbers."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from pyramid.atoms.new_atoms import may_stand
from pyramid.atoms.statement_text import attributed
from pyramid.llm import details
from pyramid.llm.batches import speaker_name
from pyramid.llm.prompts import Fields, is_set, line_in, records_in, text_in, texts_in
from pyramid.records import ATOM_TYPES, OWNER, Message, Statement
from pyramid.store.rows import CORE, Span
from pyramid.text.prose import BLANK, SENTENCE_CHARACTERS, prose
from pyramid.text.unicode import has_cjk
from pyramid.text.words import content_words, naming

FACETS = (*CORE, "answering")
# What an agent's own report may give. It is never a person's fact or order.
REPORTED_TYPES = ("learning", "decision", "event", "commitment")
_WEIGHTS = {"1": 0.42, "2": 0.64, "3": 0.85}
_MOST_QUOTES = 4
# A quote may run on into what was attached, if this much of it was typed.
_OWN_CHARACTERS = 16
# How many turns back a statement may borrow other words than names from.
NEAR_TURNS = 3
_FIRST_PERSON = re.compile(r"(?:I|[Mm]y|[Ww]e|[Oo]ur)\b|我")
_FURTHEST = timedelta(days=36_600)


class UnsupportedError(Exception):
    pass


@dataclass(frozen=True)
class View:
    """What the model had before it."""

    # By alias.
    messages: Mapping[str, Message]
    # The ids of those that it was to read, and of those that belong to a coding agent's work.
    read: frozenset[str]
    of_work: frozenset[str]


@dataclass(frozen=True)
class Proposed:
    """An atom that has passed these checks. It waits as JSON for its second look."""

    text: str
    # The speaker's own words, the chief ones first, and all that it borrows from beside them.
    quotes: Sequence[Span]
    borrowed: Sequence[Span]
    type: str
    subject: str
    personal: bool
    weight: float
    facet: str | None
    names: Sequence[str]
    inferred: bool
    # Days, as YYYY-MM-DD.
    since: str | None
    until: str | None


def verify(fields: Fields, view: View) -> Proposed:
    text = re.sub(r"^[Tt]he user\b", "User", line_in(fields, "text"))
    if reason := details.misshapen(text, SENTENCE_CHARACTERS):
        raise UnsupportedError(reason)
    spans = [_located(alias, words, view) for alias, words in quotes_in(fields)]
    by_id = {message.id: message for message in view.messages.values()}
    type = given if (given := text_in(fields, "type").lower()) in ATOM_TYPES else "fact"
    chief = _chief(text, type, [by_id[each.message] for each in spans], view)
    own = [each for each in spans if _is_own(each, by_id[each.message], chief)]
    own.sort(key=lambda each: each.message != chief.id)
    if not own or own[0].message != chief.id:
        raise UnsupportedError("Its quote is code, a log or a block quote, not the speaker's own words.")
    if not all(may_stand(Statement(by_id[s.message], s.start, s.end, text, "", "")) for s in spans):
        raise UnsupportedError("Its quote is memory that was handed out, or was erased.")
    if chief.role == "user" and chief.speaker != OWNER and re.match(r"User\b|用户", text):
        raise UnsupportedError("It does not name its speaker.")
    inferred = is_set(fields, "inferred")
    since, until = (_day(text_in(fields, name), chief.at) for name in ("from", "until"))
    whole = " ".join(by_id[each.message].text for each in spans)
    quoted = " ".join(by_id[each.message].text[each.start : each.end] for each in spans)
    if not (inferred or since or until) and all(
        details.has_changed_number(text, each) for each in (quoted, whole)
    ):
        raise UnsupportedError(details.CHANGED_NUMBER)
    speaker, about = speaker_name(chief), re.sub(r"^(?:[Tt]he )?[Uu]ser\b", OWNER, line_in(fields, "about"))
    names = [each for each in texts_in(fields, "names") if each in text and each != speaker and len(each) > 1]
    borrowed = [*(each for each in spans if each not in own), *_borrowed(text, names, spans, chief, view)]
    is_named = about and about.lower() in text.lower() and about != speaker
    return Proposed(
        attributed(chief.speaker, text) if _FIRST_PERSON.match(text) else text,
        list(dict.fromkeys(own)),
        list(dict.fromkeys(borrowed)),
        type,
        about if is_named and type != "instruction" else chief.speaker,
        not is_named or type == "instruction" or bool(naming(speaker).search(text)),
        _WEIGHTS.get(text_in(fields, "worth"), _WEIGHTS["2"]),
        facet if (facet := text_in(fields, "tells")) in FACETS else None,
        names,
        inferred,
        since,
        until,
    )


def quotes_in(fields: Fields) -> list[tuple[str, str]]:
    """A home's own copy of the first prompt still asks for one `message` and `quote`."""
    quotes = [(text_in(each, "message"), text_in(each, "words")) for each in records_in(fields, "quotes")]
    return quotes[:_MOST_QUOTES] or [(text_in(fields, "message"), text_in(fields, "quote"))]


def _located(alias: str, quote: str, view: View) -> Span:
    """Letters and digits must be the same. Models change spacing, accents and punctuation, and drop Markdown."""
    if (message := view.messages.get(alias)) is None:
        raise UnsupportedError("It cites no message of its batch.")
    text, sought = message.text, "".join(letter for _, letter in _letters(quote))
    places = list(_letters(text))
    for found in re.finditer(re.escape(sought), "".join(letter for _, letter in places)) if sought else ():
        start, end = places[found.start()][0], places[found.end() - 1][0] + 1
        if not (_is_inside_a_word(text, start) or _is_inside_a_word(text, end)):
            while end < len(text) and (text[end] in ".!。！%" or unicodedata.category(text[end])[0] == "M"):
                end += 1
            return Span(message.id, start, end)
    raise UnsupportedError("Its quote is not in the message that it cites.")


def _letters(text: str) -> Iterator[tuple[int, str]]:
    for place, character in enumerate(text):
        yield from (
            (place, each) for each in unicodedata.normalize("NFKD", character.casefold()) if each.isalnum()
        )


def _is_inside_a_word(text: str, place: int) -> bool:
    pair = text[max(place - 1, 0) : place + 1]
    return len(pair) == 2 and place > 0 and pair.isascii() and pair.isalnum()


def _chief(text: str, type: str, quoted: Sequence[Message], view: View) -> Message:
    """The message that states it. Of several people, it is the one with whose name the statement begins."""
    read = [each for each in quoted if each.id in view.read]
    people = [each for each in read if each.role == "user"]
    if people:
        return max(people, key=lambda each: (text.startswith(speaker_name(each)), each.at))
    if read and read[0].id in view.of_work and type in REPORTED_TYPES:
        return read[0]
    is_context = any(each.role == "user" for each in quoted)
    raise UnsupportedError(
        "It cites a message that was only context." if is_context else "Its quote was not said by a person."
    )


def _is_own(span: Span, message: Message, chief: Message) -> bool:
    if (message.role, message.speaker) != (chief.role, chief.speaker):
        return False
    running = "".join(
        part[max(span.start - at, 0) : max(span.end - at, 0)] for at, part in prose(message.text)
    )
    return len(running.replace(BLANK, "")) > min((span.end - span.start) // 2, _OWN_CHARACTERS)


def _borrowed(
    text: str, names: Sequence[str], spans: Sequence[Span], chief: Message, view: View
) -> Iterator[Span]:
    """Where it has words from that its quotes lack, so that it is erased with them. A name must come from somewhere."""
    turns = [each for each in view.messages.values() if each.conversation == chief.conversation]
    cited = [each for each in view.messages.values() if each.id in {span.message for span in spans}]
    before, after = turns[: turns.index(chief)][::-1], turns[turns.index(chief) :]
    quoted = " ".join(each.text[s.start : s.end] for each in cited for s in spans if s.message == each.id)
    known = " ".join([quoted, *{speaker_name(each) for each in turns}])
    every_name = [*details.names_in(text, chief.text), *(word for name in names for word in name.split())]
    for word in dict.fromkeys(
        [*every_name, *(each for each in content_words(text) if len(each) > 1 or not has_cjk(each))]
    ):
        if not details.find_word(word, known):
            lenders = [*cited, *(before + after if word in every_name else before[:NEAR_TURNS])]
            found = (
                Span(each.id, *place) for each in lenders if (place := details.find_word(word, each.text))
            )
            if span := next(found, None):
                yield span
            elif word in every_name:
                raise UnsupportedError(details.UNKNOWN_NAME)


def _day(text: str, said: datetime) -> str | None:
    with suppress(ValueError):
        day = date.fromisoformat(text[:10])
        return day.isoformat() if abs(day - said.date()) <= _FURTHEST else None
    return None
