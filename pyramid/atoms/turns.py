"""Reading people's messages in their conversations, each with the reader for its language. No lock is held."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile

from pyramid.atoms.findings import statement
from pyramid.atoms.languages import language_of
from pyramid.atoms.passages import TURNS_BEFORE, Turn
from pyramid.atoms.provisional import ProvisionalReader
from pyramid.atoms.reader import Reader, Reading
from pyramid.atoms.shelf import Shelf
from pyramid.models.catalog import ENGLISH
from pyramid.models.encoder import each_text
from pyramid.records import Message, Statement
from pyramid.store.readings import StoredReading
from pyramid.store.space import Store
from pyramid.store.work import CORRECTION
from pyramid.text.unicode import is_chinese

# People seldom say that a role-play is over, so it also ends at a pause, or after this many of their messages.
_FRAME_PAUSE = timedelta(hours=3)
_FRAME_MESSAGES = 60
# Said to a coding agent, it corrects as an interruption does.
_NO = re.compile(r"(?i)(?:no+|nope|wrong)[,.!]")
_LOOK_BACK = TURNS_BEFORE + 1


@dataclass(frozen=True)
class Read:
    turn: Turn
    statements: list[Statement]
    record: StoredReading


def reader_for(shelf: Shelf, language: str, text: str) -> Reader | ProvisionalReader | None:
    return shelf.reader(language) or (
        ProvisionalReader() if language == ENGLISH or is_chinese(text) else None
    )


def read_messages(store: Store, shelf: Shelf, messages: Sequence[Message]) -> list[Read]:
    """All are read at once as if in the speaker's own voice. Those found to be in a frame are read again."""
    earlier = [store.messages.before(message.id, _LOOK_BACK) for message in messages]
    turns = [_turn(message, before) for message, before in zip(messages, earlier, strict=True)]
    work = store.work.of(message.id for message in messages)
    corrections = {
        m.id for m in messages if m.id in work and (work[m.id].part == CORRECTION or _NO.match(m.text))
    }
    turns = [replace(turn, is_correction=turn.message.id in corrections) for turn in turns]
    languages = [language_of(message.text) for message in messages]
    readers = [reader_for(shelf, language, m.text) for language, m in zip(languages, messages, strict=True)]
    readings = each_text(lambda n: r.read(turns[n]) if (r := readers[n]) else Reading([]), range(len(turns)))
    records = store.readings.get(each.id for before in earlier for each in before)
    found = []
    for turn, before, language, reader, reading in zip(
        turns, earlier, languages, readers, readings, strict=True
    ):
        message = turn.message
        awaits = None if isinstance(reader, Reader) else language
        record = StoredReading(message.id, reader.name if reader else "", awaits)
        last = _framed_before(message, before, records)
        if reader and last and (frame := store.messages.get([last.frame or ""]).get(last.frame or "")):
            reading = reader.read(turn := replace(turn, frame=frame))
            record = replace(record, frame=frame.id, framed=last.framed + 1)
        if reading.framing:
            record = replace(record, frame=message.id if reading.framing == "+" else None, framed=0)
        records[message.id] = record
        found.append(Read(turn, [statement(message, each) for each in reading.findings], record))
    return found


def frame_of(store: Store, message: Message) -> Message | None:
    """The message that began the role-play or the like in which the reader found this one."""
    record = store.readings.get([message.id]).get(message.id)
    return store.messages.get([record.frame]).get(record.frame) if record and record.frame else None


def turn_of(store: Store, message: Message) -> Turn:
    """A message as the reader saw it."""
    frame = frame_of(store, message)
    turn = _turn(message, store.messages.before(message.id, _LOOK_BACK))
    return replace(turn, frame=None if frame == message else frame)


def _turn(message: Message, before: Sequence[Message]) -> Turn:
    spoken = takewhile(lambda each: each.role in ("user", "assistant") and each.kind == "said", before)
    return Turn(message, tuple(spoken)[:TURNS_BEFORE])


def _framed_before(
    message: Message, before: Sequence[Message], records: dict[str, StoredReading]
) -> StoredReading | None:
    own = next((each for each in before if (each.role, each.speaker) == ("user", message.speaker)), None)
    last = records.get(own.id) if own and message.at - own.at < _FRAME_PAUSE else None
    return last if last and last.frame and last.framed < _FRAME_MESSAGES else None
