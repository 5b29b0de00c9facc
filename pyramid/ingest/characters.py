"""Turning bytes into text, whichever way the file was saved."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from pyramid.ingest.drafts import BadInput
from pyramid.text.decoding import sniff_encoding
from pyramid.text.limits import MESSAGE_CHARACTERS

# The most that is held in memory as one line or JSON value: a message at its limit, all in \u escapes.
RECORD_CHARACTERS = 8 * MESSAGE_CHARACTERS
HEAD_BYTES = 256 * 1024

_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c\x1d\x1f]")
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")
_FALLBACK = "pyramid-cp1252"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    # Byte by byte, since a log that two programs wrote to can hold both encodings.
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_FALLBACK, _as_cp1252)


def open_text(stream: IO[bytes], head: bytes) -> IO[str]:
    """The stream as text with plain line ends and no byte-order mark."""
    encoding = sniff_encoding(head)
    stream.read(len(encoding.mark))
    errors = _FALLBACK if encoding.codec == "utf-8" else "replace"
    return io.TextIOWrapper(stream, encoding.codec, errors)


def is_binary(text: str) -> bool:
    """Whether the start of a file is not text. Tool output further in may hold anything."""
    start = text[:512]
    return start.startswith("%PDF-") or (
        len(_CONTROL.findall(start)) * 20 > len(start) and not start[:4].isprintable()
    )


def check_encoding(head: bytes) -> None:
    """Refuse GBK, Shift JIS, cp1251 and the like, which would be stored as nonsense if read as cp1252."""
    if sniff_encoding(head).codec != "utf-8":
        return
    # The end may fall inside a character.
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(head)
    runs = [len(run) for run in _STRAY_BYTES.findall(text)]
    # Western accents come one or two at a time; other scripts come in whole words.
    if sum(run for run in runs if run > 3) * 3 > sum(runs):
        raise BadInput("the text is not in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")


def lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(RECORD_CHARACTERS):
        # Joining files leaves their byte-order marks at the starts of lines.
        yield line.lstrip("\ufeff")
