"""Reading a Claude Code log that is still growing, from where the last reading stopped.

Messages get the ids that importing the whole file gives them, so a lost place costs only time.
"""

from __future__ import annotations

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from pathlib import Path
from typing import IO

from pyramid.messages.importers.characters import RECORD_CHARACTERS, open_text
from pyramid.messages.importers.claude_code import ClaudeCodeLog
from pyramid.messages.importers.drafts import BadInput, Draft, Fault, Item
from pyramid.messages.importers.finisher import Finisher, UsedIds
from pyramid.messages.importers.json_formats import format_of_record, without_abandoned
from pyramid.messages.importers.json_stream import Record, json_records
from pyramid.records import Incoming
from pyramid.text.encodings import UTF_8, encoding_of
from pyramid.text.json_shapes import as_dict

# The place is saved after this much, so that a reader that runs out of time has still made progress.
_STRETCH_BYTES = 1_000_000
# This much from each end of what was read shows whether the file was replaced since.
_MARK_BYTES = 2_000


@dataclass(frozen=True)
class Place:
    """How far a log has been read. It is stored, so it holds nothing that was said."""

    offset: int = 0
    lines: int = 0
    mark: str = ""
    names: dict[str, str] = field(default_factory=dict)
    last: str | None = None
    own_calls: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    # Where the lines with private text begin. They are read again, to recognise that text if it is repeated.
    private: list[int] = field(default_factory=list)


def follow(
    path: Path, place: Place, session: str | None, zone: tzinfo | None
) -> Iterator[tuple[list[Incoming | Fault], Place]]:
    """Stretches of new messages, each with the place to save once they are stored."""
    with path.open("rb") as stream:
        if place.mark != _mark(stream, place.offset):
            place = Place()
        log = ClaudeCodeLog(dict(place.names), place.last, list(place.own_calls), list(place.questions))
        for offset in place.private:
            stream.seek(offset)
            _drafts(stream.readline(RECORD_CHARACTERS), ClaudeCodeLog(screen=log.screen), 0)
        finisher = Finisher(session, None, lambda: None, UsedIds(), zone)
        saved, may_resume = place, True
        while data := _stretch(stream, place.offset):
            whole = data[: data.rfind(b"\n") + 1]
            drafts = _drafts(whole, log, place.lines)
            # Without ids of their own, records are known by all that came before them.
            may_resume &= all(map(_is_identified, drafts))
            place = _after(whole, place, log, stream)
            # A queued prompt can't be kept in the place, so it is read again.
            saved = place if may_resume and not (log.queue or log.handed) else saved
            # The last line may be half written. It is read again next time.
            last = _drafts(data[len(whole) :], log, place.lines)
            found = finisher.finish([*drafts, *(each for each in last if isinstance(each, Draft))])
            yield [each for each in found if isinstance(each, Incoming | Fault)], saved
            if whole != data:
                return


def is_claude_codes(path: Path) -> bool:
    """Other agents' logs are rewritten as they grow, or need their first lines, so they are read whole."""
    with path.open("rb") as stream:
        records = json_records(open_text(io.BytesIO(_stretch(stream, 0)), UTF_8))
        formats = (format_of_record(each) for each in records if isinstance(each, Record))
        return next(filter(None, formats), None) in (None, "claude-code")


def _stretch(stream: IO[bytes], offset: int) -> bytes:
    stream.seek(offset)
    data = stream.read(_STRETCH_BYTES) + stream.readline(RECORD_CHARACTERS)
    if offset == 0 and not (encoding := encoding_of(data)).startswith(UTF_8):
        # With no line feed in it, so that no place is saved: offsets would not match the file's.
        return (data + stream.read()).decode(encoding, "replace").replace("\n", "\r").encode()
    return data


def _drafts(data: bytes, log: ClaudeCodeLog, lines_before: int) -> list[Item]:
    found: list[Item] = []
    text = open_text(io.BytesIO(data), UTF_8)
    records = [replace(each, line=lines_before + (each.line or 0)) for each in json_records(text)]
    for record in records:
        if isinstance(record, Fault):
            found.append(Fault(record.line, "it is not valid JSON."))
            continue
        try:
            found += log.read(as_dict(record.value), record.line)
        except BadInput as error:
            found.append(Fault(record.line, str(error)))
    return list(without_abandoned(found, records, "claude-code"))


def _is_identified(item: Item) -> bool:
    return not isinstance(item, Draft) or item.id is not None or not item.parts


def _after(data: bytes, place: Place, log: ClaudeCodeLog, stream: IO[bytes]) -> Place:
    offset, private = place.offset, list(place.private)
    for line in data.splitlines(keepends=True):
        if b"<private" in line.lower():
            private.append(offset)
        offset += len(line)
    return replace(
        place,
        offset=offset,
        lines=place.lines + data.count(b"\n"),
        mark=_mark(stream, offset),
        names=dict(log.names),
        last=log.last,
        own_calls=list(log.own_calls),
        questions=list(log.questions),
        private=private,
    )


def _mark(stream: IO[bytes], offset: int) -> str:
    size = min(offset, _MARK_BYTES)
    stream.seek(0)
    head = stream.read(size)
    stream.seek(offset - size)
    return hashlib.sha256(head + stream.read(size)).hexdigest()[:24]
