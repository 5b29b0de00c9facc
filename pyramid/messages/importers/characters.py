"""Turning bytes into text, whichever way the file was saved."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from pyramid.text.encodings import UTF_8
from pyramid.text.limits import MESSAGE_CHARACTERS

# The most that is held in memory as one line or JSON value: a message at its limit, all in \u escapes.
RECORD_CHARACTERS = 8 * MESSAGE_CHARACTERS
HEAD_BYTES = 256 * 1024

_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c\x1d\x1f]")
_SAMPLE_BYTES = 200_000
_FALLBACK = "pyramid-cp1252"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    # Byte by byte, since a log that two programs wrote to can hold both encodings.
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_FALLBACK, _as_cp1252)


def open_text(stream: IO[bytes], codec: str) -> IO[str]:
    """The stream as text with plain line ends and no byte-order mark."""
    if codec.startswith(UTF_8):
        return io.TextIOWrapper(stream, "utf-8-sig", _FALLBACK)
    return io.TextIOWrapper(stream, codec, "replace")


def is_binary(text: str) -> bool:
    """Whether the start of a file is not text. Tool output further in may hold anything."""
    start = text[:512]
    return start.startswith("%PDF-") or (
        len(_CONTROL.findall(start)) * 20 > len(start) and not start[:4].isprintable()
    )


def telling_lines(stream: IO[bytes]) -> tuple[bytes, bool]:
    """Enough of a file to tell its encoding, however late its first accent comes; and whether it is all UTF-8."""
    valid, invalid = bytearray(), bytearray()
    while len(invalid) < _SAMPLE_BYTES and (lines := stream.readlines(HEAD_BYTES)):
        for line in (each for each in lines if not each.isascii()):
            sample = valid if line.decode(UTF_8, "ignore").encode() == line else invalid
            sample += line[: max(_SAMPLE_BYTES - len(sample), 0)]
    return bytes(invalid + valid), not invalid


def lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(RECORD_CHARACTERS):
        # Joining files leaves their byte-order marks at the starts of lines.
        yield line.lstrip("\ufeff")
