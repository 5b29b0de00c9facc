"""The running text of a message: all but code, logs, tables and block quotes, whose shapes are regular.

The rest is blanked out rather than cut, so offsets into the result are offsets into the message.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from pyramid.text.screens import PLACEHOLDER
from pyramid.text.unicode import CJK

# People rarely type more than this (about 1,200 words). Of a longer message, only the short paragraph at
# either end is read: that is where someone's own words stand around what they pasted.
TYPED_CHARACTERS = 7_000
EDGE_CHARACTERS = 600
# A longer span makes no readable atom.
SENTENCE_CHARACTERS = 500
BLANK = "\0"

_BLOCKS = re.compile(
    r"(```|~~~|\"\"\").*?(?:\1|\Z)|<([A-Za-z][\w-]{0,40})(?:\s[^<>\n]{0,200})?>.*?</\2>", re.DOTALL
)
# What an app puts into a message, such as "[Image #1]". The text of a Markdown link is not that.
_INSERTS = re.compile(r"(?<![\w\]])\[[^\[\]\n]{0,400}\](?!\()|【[^【】\n]{0,200}】")
# A private sentence is no paste, of which the words around it might be speaking.
_PRIVATE = re.compile(rf"(?:^|(?<=[.!?。！？\n])) ?{re.escape(PLACEHOLDER)}(?!\s*[a-z,.])")
_MACHINE_LINE = re.compile(
    r"""^(?:[ ]{0,3}(?:>|\$[ ]|//|\||@@|[+-]{3}|</?\w|[{}])
    |[ \t]*(?:\[?\d{4}-\d\d-\d\d[T ]\d|\[?\d\d:\d\d:\d\d|\[?(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)\b
        |Traceback|File[ ]"|[\w.]*(?:Error|Exception):|(?:def|class|import|const|let|var|func|fn)
            [ ]\w+[ ]?[(=:.]
        |[\w.\[\]]+[ ]?[+:]?=[ ]?\S|(?:SELECT|INSERT|UPDATE)[ ])
    |.*(?:[{}]|\);)[ \t\r]*$).*""",
    re.MULTILINE | re.VERBOSE,
)
_END = re.compile(rf"[.!?…]+[\"”')]*(?=\s|$)|[。！？；]+[”」）]*|[!?]+(?=[{CJK}])|\n|\0+")
# An initial, or an abbreviation that a name follows.
_NO_END = re.compile(r"(?:\b[A-HJ-Z]|\b(?i:mrs?|ms|dr|prof|st|mt|vs|e\.g|i\.e|approx))$")
_MARKER = re.compile(r"[\s\0]*(?:(?:[-*•–]|\d{1,6}[.)])\s+|\d{1,3}、)?")


def prose(message: str) -> Iterator[tuple[int, str]]:
    """The parts that are read, each with its offset."""
    for offset, part in _typed_parts(message):
        typed = _PRIVATE.sub(lambda mark: " " * len(mark[0]), part)
        yield offset, _INSERTS.sub(_blank, _MACHINE_LINE.sub(_blank, _BLOCKS.sub(_blank, typed)))


def sentences(message: str) -> list[tuple[int, str]]:
    """Each sentence of running text, with its offset."""
    return [
        (offset + start, sentence)
        for offset, part in prose(message)
        for start, sentence in split_sentences(part)
        if len(sentence) <= SENTENCE_CHARACTERS
    ]


def split_sentences(text: str) -> Iterator[tuple[int, str]]:
    start = _past_marker(text, 0)
    for end in _END.finditer(text):
        if end.start() < start or (
            end[0] == "." and _NO_END.search(text[max(end.start() - 8, 0) : end.start()])
        ):
            continue
        if sentence := text[start : end.end()].rstrip(BLANK).rstrip():
            yield start, sentence
        start = _past_marker(text, end.end())
    if rest := text[start:].rstrip():
        yield start, rest


def _past_marker(text: str, position: int) -> int:
    marker = _MARKER.match(text, position)
    return marker.end() if marker else position


def _typed_parts(message: str) -> Iterator[tuple[int, str]]:
    if len(message) <= TYPED_CHARACTERS:
        yield 0, message
        return
    head, newline, _ = message[:EDGE_CHARACTERS].partition("\n")
    if newline:
        yield 0, head
    _, gap, tail = message[-EDGE_CHARACTERS:].rpartition("\n\n")
    if gap and message.count("```") % 2 == 0:
        yield len(message) - len(tail), tail


def _blank(match: re.Match[str]) -> str:
    return BLANK * len(match[0])
