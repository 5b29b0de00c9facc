"""Reading a conversation with a coding agent turn by turn, for what was asked, done, learned and left."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from pyramid.atoms.findings import Finding
from pyramid.atoms.statement_text import attributed, with_reference
from pyramid.coding import calls
from pyramid.coding.notes import Note, Span
from pyramid.coding.requests import request_in
from pyramid.coding.to_dos import ToDos
from pyramid.records import Message
from pyramid.store.rows import ACHIEVED, ASKED, CHANGED, CHOSEN, FOUND, LEFT, TO_DO
from pyramid.store.work import Entry
from pyramid.tasks.logged import logged_steps
from pyramid.tasks.steps import StoredStep
from pyramid.text.owners import owner_of
from pyramid.text.prose import sentences
from pyramid.text.words import content_words

# By the type that the reader gives a sentence of a report.
_FACETS = {"event": ACHIEVED, "commitment": LEFT, "goal": LEFT, "learning": FOUND, "decision": CHOSEN}
_SURE, _WORTH_KEEPING = 0.5, 0.2
_LONGEST = 300
_LEFT = re.compile(
    r"(?im)(?:^|(?<=\. ))\W{0,4}(?:still to do|left to do|to ?do|remaining):\** +"
    r"(\S.{8,200}?)(?:\.(?:\s|$)|$)"
)
_LABELLED = 0.6
_MOST_OF_A_KIND = 3
_FIRST_REQUEST, _LATER_REQUEST, _LEAD = 0.6, 0.4, 0.3
_LEADING_SENTENCES, _FEWEST_WORDS = 4, 4

Reading = Callable[[Message], Sequence[Finding]]


@dataclass(frozen=True)
class Turn:
    """What one prompt led to."""

    owner: str
    notes: list[Note]
    # By the words of an open item: that it was ticked off, or that its check has passed.
    closing: dict[str, Note]


def turns_of(entries: Sequence[Entry], news: Container[str], read: Reading) -> Iterator[Turn]:
    """Those that have one of the new messages, or were ended by one."""
    starts = [
        n for n, (message, _) in enumerate(entries) if not n or message.role == "user" or request_in(message)
    ]
    steps = {step.call: step for step in logged_steps(entries)}
    first = next((message for message, _ in entries if request_in(message)), None)
    to_dos = ToDos()
    for start, end in pairwise([*starts, len(entries)]):
        to_dos.follow(entries[start:end])
        if not any(message.id in news for message, _ in entries[start : end + 1]):
            continue
        messages = [message for message, _ in entries[start:end]]
        own = [steps[each.id] for each in messages if each.id in steps]
        has_report = messages[-1].role == "assistant"
        by_id: dict[str | None, Message] = {each.id: each for each in messages}
        notes = list(calls.notes_of(own, by_id, has_report or end < len(entries)))
        notes += _reported(messages[-1], read, own) if has_report else ()
        notes += (
            Note(TO_DO, words, (span,), 0.6)
            for words, span in to_dos.open.items()
            if end == len(entries) or has_report
        )
        if messages[0] is first or any(note.facet == CHANGED for note in notes):
            notes[:0] = _asked(messages[0], _FIRST_REQUEST if messages[0] is first else _LATER_REQUEST)
        closing = {words: Note(ACHIEVED, words, spans, 0.25) for words, spans in to_dos.closed.items()}
        yield Turn(owner_of(entries[start].work.project or ""), notes, closing | calls.passed(own, by_id))


def _asked(prompt: Message, weight: float) -> Iterator[Note]:
    if span := request_in(prompt):
        words = " ".join(prompt.text[slice(*span)].split())
        text = attributed(prompt.speaker, words) if prompt.role == "user" else words
        yield Note(ASKED, text, (Span(prompt, *span),), weight)


def _reported(report: Message, read: Reading, steps: Sequence[StoredStep]) -> Iterator[Note]:
    """A finding is tied to the turn's first failure, so that the same error can bring it back."""
    failure = next((step.id for step in steps if step.outcome.failed and step.outcome.errors), None)
    found = (
        each for each in read(report) if each.meaning.certainty >= _SURE and each.meaning.type in _FACETS
    )
    whole = (_to_its_end(report.text, each) for each in sorted(found, key=_weight))
    sure = sorted(
        {each.end: each for each in whole if _is_told(report.text, each)}.values(), key=lambda f: f.start
    )
    for label in _LEFT.finditer(report.text):
        sure = [each for each in sure if not (each.start < label.end() and label.start() < each.end)]
        yield Note(LEFT, _plain(label[1]), (Span(report, *label.span(1)),), _LABELLED)
    if steps and not any(_FACETS[each.meaning.type] == ACHIEVED for each in sure):
        yield from _lead(report, sure)
    for facet in dict.fromkeys(_FACETS.values()):
        own = [each for each in sure if _FACETS[each.meaning.type] == facet]
        for each in sorted(own, key=_weight, reverse=True)[:_MOST_OF_A_KIND]:
            words = _plain(report.text[each.start : each.end])
            spans = (Span(report, each.start, each.end),)
            yield Note(
                facet,
                with_reference(words, each.points_at),
                spans,
                _weight(each),
                failure if facet == FOUND else None,
            )


def _to_its_end(text: str, finding: Finding) -> Finding:
    """A report is in whole sentences, and half of one misleads."""
    ends = (start + len(each) for start, each in sentences(text) if start < finding.end <= start + len(each))
    end = next(ends, finding.end)
    return replace(finding, end=end) if end - finding.start <= _LONGEST else finding


def _is_told(text: str, finding: Finding) -> bool:
    """Words that end in a colon only announce a list."""
    return _weight(finding) >= _WORTH_KEEPING and not text[: finding.end].rstrip("*").endswith(":")


def _lead(report: Message, found: Sequence[Finding]) -> Iterator[Note]:
    """An agent begins with the outcome. Its first full sentence stands for that where the reader finds none."""
    for start, sentence in sentences(report.text)[:_LEADING_SENTENCES]:
        end, words = start + len(sentence), _plain(sentence)
        is_full = (
            len(content_words(words)) >= _FEWEST_WORDS and not words.endswith((":", "?")) and words[0] != "#"
        )
        if is_full and not any(each.start < end and start < each.end for each in found):
            yield Note(ACHIEVED, words, (Span(report, start, end),), _LEAD)
        if is_full:
            return


def _plain(markdown: str) -> str:
    return " ".join(markdown.replace("**", "").replace("`", "").split())


def _weight(finding: Finding) -> float:
    return round((finding.meaning.worth or 0) * finding.meaning.certainty * finding.meaning.typed, 2)
