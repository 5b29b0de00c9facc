"""Streaming JSON Lines, arrays and single documents, one record at a time.

The standard decoder runs over a sliding window. ijson can't take its place, since an import must store or report
every record: of 1,000 in a list, with one quote missing from the 101st, it read 100 and this reads 999. It also
gives no record's line, and stops at a line break that was typed inside a string.
"""

from __future__ import annotations

import json
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import IO, Any

from pyramid.messages.importers.characters import RECORD_CHARACTERS
from pyramid.messages.importers.drafts import BadInput, Fault
from pyramid.text.limits import NESTING_DEPTH

# Keys under which an object holds its list of messages or of conversations.
LIST_KEYS = (
    "messages",
    "conversations",
    "conversation",
    "history",
    "turns",
    "chats",
    "data",
    "items",
    "results",
    "memories",
)
_CHUNK = 64 * 1024
# A wrapper larger than this is streamed instead of being decoded whole.
_WRAPPER_CHARACTERS = 4_000_000
# An error this close to the end of the window may only mean that a token continues beyond it.
_LONGEST_TOKEN = 16
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s,\ufeff\x00\x1a\x1e]*")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf'{_STRING}|[\[{{]+|["\]}}]', re.DOTALL)
_KEY = re.compile(rf"[\s,]*({_STRING})\s*:\s*")
_TOO_DEEP = f"the JSON is nested more than {NESTING_DEPTH} levels deep, which is the limit."
_CUT_SHORT = "the file ends in the middle of the JSON. What came before was read; is the copy complete?"


@dataclass(frozen=True)
class Record:
    value: Any
    line: int
    # Which list the record is in, counting from 1; 0 if it stands alone.
    group: int = 0
    # The other keys of the object that holds that list.
    wrapper: dict[str, Any] | None = None


def json_records(text: IO[str]) -> Iterator[Record | Fault]:
    return _Scanner(text).records()


class _Scanner:
    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._window = ""
        self._at = 0
        self._line = 1
        self._lists = 0
        # The white space before the cursor if nothing else precedes it on its line.
        self._indent: str | None = ""

    def records(self) -> Iterator[Record | Fault]:
        while first := self._peek():
            line = self._line
            if first == "[":
                yield from self._list(None)
            elif first != "{":
                # Comments, and the code fence that comes along when JSON is copied from a chat.
                if first not in "#/`":
                    yield Fault(line, 'this is not a JSON object. Write {"content": "..."} on each line.')
                self._skip_to("\n")
            elif wrapper := self._wrapper():
                yield from self._wrapped_list(*wrapper)
            else:
                try:
                    yield Record(self._decode(), line)
                except BadInput as error:
                    yield Fault(line, str(error))
                    self._skip_to(f"\n{self._indent or ''}{{", f"\n{self._indent or ''}[")

    def _list(self, wrapper: dict[str, Any] | None) -> Generator[Record | Fault, None, bool]:
        """The items of the array at the cursor. Returns whether the array was closed."""
        self._lists += 1
        self._advance(self._at + 1)
        reported = False
        while (first := self._peek()) not in ("]", ""):
            line = self._line
            if first == "[" and self._indent == "":
                # One list on each line, and the last was cut short.
                if not reported:
                    yield Fault(line - 1, 'the list has no closing "]".')
                return True
            try:
                yield Record(self._decode(), line, self._lists, wrapper)
                reported = False
            except BadInput as error:
                yield Fault(line, str(error))
                reported = True
                if self._indent is not None:
                    self._skip_to(f"\n{self._indent}{{")
                else:
                    self._skip_brackets()
        if first:
            self._advance(self._at + 1)
        elif not reported:
            yield Fault(self._line, _CUT_SHORT)
        return bool(first)

    def _wrapper(self) -> tuple[dict[str, Any], int] | None:
        """For an object around a list that must be streamed: its earlier keys, and where the list starts."""
        line_end = self._window.find("\n", self._at)
        if self._window.endswith("}", self._at, max(line_end, 0)):
            return None
        try:
            self._parse(_WRAPPER_CHARACTERS)
            return None
        except BadInput:
            pass
        keys: dict[str, Any] = {}
        at = self._at + 1
        try:
            while match := _KEY.match(self._window, at):
                key = json.loads(match[1])
                if key in LIST_KEYS and self._window.startswith("[", match.end()):
                    # A line of JSON Lines that was cut short must not swallow the lines after it.
                    return (
                        None
                        if "\n{" in self._window[self._at :] and self._one_line()
                        else (keys, match.end())
                    )
                keys[key], at = _DECODER.raw_decode(self._window, match.end())
        except (ValueError, RecursionError):
            pass
        return None

    def _one_line(self) -> bool:
        line_end = self._window.find("\n", self._at)
        return not self._window[self._at : line_end].rstrip().endswith(("{", "[", ","))

    def _wrapped_list(self, keys: dict[str, Any], start: int) -> Iterator[Record | Fault]:
        self._advance(start)
        if (yield from self._list(keys)):
            self._skip_brackets(depth=1)

    def _decode(self) -> Any:
        value, end = self._parse(RECORD_CHARACTERS)
        brackets = self._window.count("[", self._at, end) + self._window.count("{", self._at, end)
        if brackets > NESTING_DEPTH and _too_deep(value):
            raise BadInput(_TOO_DEEP)
        self._advance(end)
        return value

    def _parse(self, limit: int) -> tuple[Any, int]:
        while True:
            try:
                return _DECODER.raw_decode(self._window, self._at)
            except json.JSONDecodeError as error:
                unfinished = error.msg.startswith("Unterminated string")
                if unfinished or error.pos > len(self._window) - _LONGEST_TOKEN:
                    if len(self._window) - self._at > limit:
                        raise BadInput(f"the record has over {limit:,} characters. Split it.") from None
                    if self._fill():
                        continue
                    at_end = unfinished or not self._window[error.pos :].strip()
                    if at_end and self._window.find("\n{", self._at) < 0:
                        raise BadInput(_CUT_SHORT) from None
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                raise BadInput(f"the record that starts here is not valid JSON ({cause}).") from None
            except RecursionError:
                raise BadInput(_TOO_DEEP) from None
            except ValueError:
                raise BadInput("a number in this record is too long to read.") from None

    def _fill(self) -> bool:
        # Doubling keeps the repeated attempts at one long record linear.
        more = self._text.read(max(_CHUNK, len(self._window) - self._at))
        if more:
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)

    def _advance(self, to: int) -> None:
        self._line += self._window.count("\n", self._at, to)
        self._at, self._indent = to, None

    def _peek(self) -> str:
        """Move to the next character that matters and return it; "" at the end."""
        while True:
            match = _GAP.match(self._window, self._at)
            gap = match[0] if match else ""
            indent = self._indent
            self._advance(self._at + len(gap))
            if "\n" in gap:
                self._indent = gap.rpartition("\n")[2].lstrip("\ufeff")
            elif indent is not None:
                self._indent = (indent + gap)[:_CHUNK]
            if self._at < len(self._window):
                return self._window[self._at]
            if not self._fill():
                return ""

    def _skip_to(self, *marks: str) -> None:
        pattern = re.compile("|".join(map(re.escape, marks)))
        while not (match := pattern.search(self._window, self._at)):
            self._advance(max(self._at, len(self._window) - len(marks[0])))
            if not self._fill():
                self._advance(len(self._window))
                return
        self._advance(match.start())

    def _skip_brackets(self, depth: int = 0) -> None:
        """Move past a broken value that shares its line with others."""
        while True:
            match = _TOKEN.search(self._window, self._at)
            if match is None or match[0] == '"':
                self._advance(match.start() if match else len(self._window))
                if len(self._window) - self._at > RECORD_CHARACTERS or not self._fill():
                    self._advance(len(self._window))
                    return
                continue
            self._advance(match.end())
            depth += len(match[0]) if match[0][0] in "[{" else -(match[0] in "]}")
            if depth <= 0:
                return


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(NESTING_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
