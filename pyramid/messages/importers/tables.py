"""CSV and TSV, as spreadsheets and people write them."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

from pyramid.messages.importers.characters import RECORD_CHARACTERS, lines
from pyramid.messages.importers.drafts import BadInput, Draft, Fault
from pyramid.messages.importers.fields import field_of, plain
from pyramid.messages.importers.plain_records import read_message

_DELIMITERS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\s,;]*$', re.IGNORECASE)
# Room for a title, notes and empty rows above the header.
_LINES_BEFORE_HEADER = 30
_LONGEST_HEADER = 20_000
_RULE = re.compile(r"[-:=\s]*|```\w*\s*")
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")
_NOT_A_NAME = re.compile(r"^[^{]*\}|\{[^}]*$|^[^\W\d][\w ]{0,40}: \S+ ")
NO_HEADER = 'no header row names the column of text. Call that column "content", "text" or "message".'


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]

    @property
    def is_of_a_chat(self) -> bool:
        """Whether the columns alone show a conversation. Any table may have a "name" and a "value"."""
        telling = [name for name in self.names if plain(name) not in ("name", "value", "body", "parts")]
        fields = set(map(field_of, telling))
        return "content" in fields and bool(fields & {"role", "speaker", "conversation", "at"})


def find_header(head: str) -> Header | None:
    delimiters = _DELIMITERS
    is_first = True
    for number, line in enumerate(head.split("\n")[:_LINES_BEFORE_HEADER], 1):
        if match := _SEPARATOR_LINE.match(line):
            delimiters = match[1]
            continue
        if line.startswith("```"):
            continue
        options = [Header(number, mark, _names(line, mark)) for mark in delimiters if mark != '"']
        best = max(options, key=lambda header: len(_fields(header)), default=None)
        # One known word is a header only at the very top; further down it could be anything.
        if best and "content" in _fields(best) and (len(_fields(best)) > 1 or is_first):
            below = find_header("\n" * number + head.split("\n", number)[-1]) if "\n" in head else None
            # A title may happen to be a column's name, as "Message" is.
            return below if below and len(_fields(best)) == 1 < len(_fields(below)) else best
        is_first = is_first and not line.strip(f"{_DELIMITERS} ")
    return None


def _names(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _fields(header: Header) -> set[str]:
    # A sentence or a line of code can list "text" and "name" between commas too.
    if any(_NOT_A_NAME.search(name[:100]) for name in header.names):
        return set()
    # "Me: ssage" and "Ana: text" are not names of columns.
    return {field for name in header.names if (field := field_of(name)) and ": " not in name}


def read_table(text: IO[str], header: Header) -> Iterator[Draft | Fault]:
    if csv.field_size_limit() < RECORD_CHARACTERS:
        csv.field_size_limit(RECORD_CHARACTERS)
    width = max(index for index, name in enumerate(header.names, 1) if name)
    for row in _rows(text, header):
        if isinstance(row, Fault):
            yield row
            continue
        line, cells = row
        # Empty rows, a rule or a code fence, and the header again where files were joined.
        if _RULE.fullmatch("".join(cells)) or [cell.strip() for cell in cells] == header.names:
            continue
        if len(cells) > len(header.names) and "".join(cells[width:]).strip():
            yield Fault(
                line,
                f"the row has {len(cells)} cells, but the header has {len(header.names)}. "
                f"Put double quotes around text that contains {header.delimiter!r}.",
            )
            continue
        record = {name: cell.strip() for name, cell in reversed(list(zip(header.names, cells, strict=False)))}
        for name, cell in record.items():
            # Data frames write 17 as 17.0 in a column that has gaps.
            if field_of(name) == "id" and (match := _WHOLE_NUMBER.fullmatch(cell)):
                record[name] = match[1]
        try:
            if not any(field_of(name) == "content" for name in record):
                raise BadInput(f"the row has {len(cells)} of the header's {width} cells, and no text.")
            yield read_message(record, line)
        except BadInput as error:
            yield Fault(line, str(error))


def _rows(text: IO[str], header: Header) -> Iterator[tuple[int, list[str]] | Fault]:
    remaining = islice(lines(text), header.line, None)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(remaining, ""):
            taken.append(line)
            yield line

    number = header.line + 1
    while True:
        taken.clear()
        # Strict, or a quote that is never closed would swallow the rows after it without a word.
        reader = csv.reader(feed(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error:
            if (cells := _loosely(taken, header)) is not None:
                yield number, cells
            else:
                yield Fault(number, 'a quoted cell is not closed. Inside quotes, write a quote twice ("").')
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
        number += len(taken)


def _loosely(taken: list[str], header: Header) -> list[str] | None:
    """The cells of a row typed by hand: with spaces after a closing quote, or quotes as part of the text."""
    if "".join(taken).count('"') % 2:
        return None
    mark = re.escape(header.delimiter)
    trimmed = [re.sub(rf'" +(?={mark}|$)', '"', line) for line in taken]
    try:
        return next(csv.reader(trimmed, delimiter=header.delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        cells = taken[0].split(header.delimiter)
        return cells if len(taken) == 1 and len(cells) == len(header.names) else None
