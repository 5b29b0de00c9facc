"""From paths to messages: open each file, tell its format, read it, and report what went wrong."""

from __future__ import annotations

import codecs
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from pyramid.errors import PyramidError
from pyramid.messages.importers.characters import HEAD_BYTES, is_binary, lines, open_text, telling_lines
from pyramid.messages.importers.dates import order_shown
from pyramid.messages.importers.drafts import NO_CHAT, BadInput, Draft, Fault, Item, LeftOut, Notice, Title
from pyramid.messages.importers.finisher import Finisher, UsedIds
from pyramid.messages.importers.json_formats import JSON_FORMATS, UnknownFormat, read_json
from pyramid.messages.importers.sources import Entry, Source, find_entries, open_sources
from pyramid.messages.importers.tables import NO_HEADER, find_header, read_table
from pyramid.messages.importers.transcripts import is_transcript, read_transcript
from pyramid.records import Incoming, Problem
from pyramid.text.encodings import EVERYDAY, UTF_8, encoding_of
from pyramid.text.limits import NAME_CHARACTERS, check_length
from pyramid.text.unicode import well_formed

FORMATS: tuple[str, ...] = (*JSON_FORMATS, "csv", "transcript")
Found = Incoming | Problem | LeftOut | Notice | Title

# A "[" alone is not enough: a transcript's lines may start with a time in brackets.
_JSON_START = re.compile(r'\s*(?:(?:#|//|```).*+\n\s*+)*+(?:\{|\[\s*(?:[\[\]{"]|$))')
_JSON_LINE = re.compile(r'^\{\s*"[^"\n]+"\s*:.*\}\s*$', re.MULTILINE)
_UNKNOWN = (
    'the format is not recognised. Expected JSON messages, a table with a "content" column, '
    'or "Speaker: text" lines. To say which it is, pass --format.'
)


@dataclass(frozen=True)
class ReadOptions:
    # None: tell the format from the content.
    format: str | None = None
    # How to read 03/04/2026. None: as the file's other dates show, and a problem if they do not.
    day_first: bool | None = None
    # For records that name no conversation. None: a name derived from the opening message.
    conversation: str | None = None
    # For files with no byte-order mark. None: UTF-8, or else a guess.
    encoding: str | None = None
    # In which times without an offset, and in UTC, are counted. None: this machine's.
    zone: tzinfo | None = None


def read_messages(
    paths: Sequence[str | Path],
    options: ReadOptions = ReadOptions(),
    on_bytes: Callable[[int], None] | None = None,
) -> Iterator[Found]:
    """The messages in these files and folders ("-" is standard input), and what could not be read.

    A missing path or a wrong option raises PyramidError at once. `on_bytes` is called with the number
    of bytes read since its last call; the numbers add up to `total_bytes(paths)`.
    """
    if options.format is not None and options.format not in FORMATS:
        raise PyramidError(f'"{options.format}" is not a format. Use one of: {", ".join(FORMATS)}.')
    check_length(options.conversation or "", NAME_CHARACTERS, "The conversation's name")
    try:
        io.TextIOWrapper(io.BytesIO(), options.encoding or "utf-8")
    except (LookupError, ValueError):
        raise PyramidError(
            f'"{options.encoding}" is not an encoding. Name one such as windows-1250 or gbk.'
        ) from None
    return _read_entries(find_entries(paths), options, on_bytes)


def _read_entries(
    entries: list[Entry | Problem], options: ReadOptions, on_bytes: Callable[[int], None] | None
) -> Iterator[Found]:
    is_silent = True
    used_ids = UsedIds()
    for entry in entries:
        items = [entry] if isinstance(entry, Problem) else _read_entry(entry, options, on_bytes, used_ids)
        for item in items:
            is_silent &= isinstance(item, LeftOut | Notice | Title)
            yield item
    if is_silent and entries and isinstance(entries[0], Entry) and entries[0].path:
        yield Problem(well_formed(str(entries[0].path.parent)), None, "no file here holds messages.")


def _read_entry(
    entry: Entry, options: ReadOptions, on_bytes: Callable[[int], None] | None, used_ids: UsedIds
) -> Iterator[Found]:
    progress = _Progress(entry.size, on_bytes)
    is_silent = True
    try:
        with ExitStack() as stack:
            for source in open_sources(entry, stack):
                for item in _read_source(source, options, progress, used_ids):
                    is_silent &= isinstance(item, LeftOut | Notice | Title)
                    yield item
    except Exception as error:
        yield Problem(entry.name, None, _reason(error))
    else:
        if is_silent and entry.named:
            yield Problem(entry.name, None, "it holds no messages.")
    progress.add(entry.size)


def _read_source(
    source: Source | Problem, options: ReadOptions, progress: _Progress, used_ids: UsedIds
) -> Iterator[Found]:
    if isinstance(source, Problem):
        yield source
        return

    def infer_order() -> bool | None:
        drafts = _drafts(source, options)
        orders = {order_shown(draft.at) for draft in drafts if isinstance(draft, Draft)} - {None}
        return orders.pop() if len(orders) == 1 else None

    finisher = Finisher(options.conversation or None, options.day_first, infer_order, used_ids, options.zone)
    for item in finisher.finish(_drafts(source, options, progress.add)):
        yield Problem(source.name, item.line, item.reason) if isinstance(item, Fault) else item


def _drafts(
    source: Source, options: ReadOptions, on_read: Callable[[float], None] | None = None
) -> Iterator[Item]:
    line = None
    try:
        for draft in _read_format(source, options, on_read):
            line = draft.line if isinstance(draft, Draft | Fault) else line
            yield draft
    except UnknownFormat as error:
        yield Fault(None, str(error)) if source.named else NO_CHAT
    except Exception as error:
        # Whatever one file holds, the messages before the fault and the other files must still go in.
        yield Fault(line, _reason(error))


def _read_format(
    source: Source, options: ReadOptions, on_read: Callable[[float], None] | None
) -> Iterator[Item]:
    with source.open() as stream:
        start = stream.read(HEAD_BYTES)
    format, codec, notice = options.format, *_codec(source, start, options.encoding)
    head = open_text(io.BytesIO(start), codec).read()
    if not head.strip() and len(start) < HEAD_BYTES:
        raise UnknownFormat("the file is empty.")
    if is_binary(head):
        raise UnknownFormat("this is not a text file or a zip.")
    kind = _detect(head, source.named) if format is None else format
    if notice:
        yield notice
    with open_text(source.open(on_read), codec) as text:
        if kind == "transcript":
            yield from read_transcript(lines(text))
        elif kind != "csv":
            yield from read_json(text, format, lambda: open_text(source.open(), codec), Path(source.name))
        elif header := find_header(head):
            yield from read_table(text, header)
        else:
            raise UnknownFormat(NO_HEADER)


def _codec(source: Source, start: bytes, given: str | None) -> tuple[str, Notice | None]:
    """A file that shows itself to be UTF-16, or has a byte-order mark, is believed before the caller."""
    if (codec := encoding_of(start)) != UTF_8:
        return codec, None
    if (given and codecs.lookup(given).name != UTF_8) or is_binary(start.decode(UTF_8, "replace")):
        return given or UTF_8, None
    with source.open() as stream:
        sample, is_valid = telling_lines(stream)
    if is_valid:
        return UTF_8, None
    codec = UTF_8 if given else encoding_of(sample, EVERYDAY)
    how = (
        "some of it was read as Windows-1252"
        if codec == UTF_8
        else f"it was read as {codec.replace('cp125', 'Windows-125')}"
    )
    return codec, Notice(f"{source.name} is not Unicode, so {how}. If that is wrong, pass --encoding.")


def _detect(head: str, named: bool) -> str:
    if _JSON_START.match(head) or not head.strip():
        return "json"
    if (header := find_header(head)) and (named or header.is_of_a_chat):
        return "csv"
    # JSON Lines under a title, or with the first record cut off.
    top = [line for line in head.split("\n", 20)[:20] if line.strip()]
    if len(top) > 1 and _JSON_LINE.match(top[1]) and not is_transcript(top[0], named):
        return "json"
    if is_transcript(head, named):
        return "transcript"
    if len(top) > 1 and any(top[0].count(mark) == top[1].count(mark) > 1 for mark in ",;\t"):
        raise UnknownFormat(NO_HEADER)
    raise UnknownFormat(_UNKNOWN)


def _reason(error: Exception) -> str:
    if isinstance(error, BadInput):
        return str(error)
    if isinstance(error, zipfile.BadZipFile | zlib.error | EOFError):
        return "the zip is damaged or cut short. Download it again."
    if isinstance(error, OSError):
        return f"cannot be read: {error.strerror or error}."
    return f"reading stopped at input that is not understood ({type(error).__name__})."


class _Progress:
    """Reports one file's bytes as they are read, and never more than its size."""

    def __init__(self, size: int, on_bytes: Callable[[int], None] | None) -> None:
        self._size, self._on_bytes = size, on_bytes
        self._read = 0.0
        self._reported = 0

    def add(self, count: float) -> None:
        self._read += count
        # A pipe has no size.
        reached = min(int(self._read), self._size) if self._size else int(self._read)
        if self._on_bytes and reached > self._reported:
            self._on_bytes(reached - self._reported)
            self._reported = reached


def folder_of_log(log: Path) -> str:
    """Where a coding agent was started, as its first message has it. Empty if the log does not say."""
    with suppress(OSError, BadInput), ExitStack() as stack:
        for source in open_sources(Entry(log, False, 0), stack):
            drafts = _drafts(source, ReadOptions()) if isinstance(source, Source) else ()
            return next((each.folder for each in drafts if isinstance(each, Draft) and each.folder), "")
    return ""
