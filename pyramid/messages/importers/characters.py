"""Turning bytes into text, whichever way the file was saved."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from pyramid.text.encodings import Encoding, sniff_encoding
from pyramid.text.limits import MESSAGE_CHARACTERS

# The most that is held in memory as one line or JSON value: a message at its limit, all in \u escapes.
RECORD_CHARACTERS = 8 * MESSAGE_CHARACTERS
HEAD_BYTES = 256 * 1024

_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c\x1d\x1f]")
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")
_BEYOND_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")
_SAMPLE_BYTES = 200_000
# What Windows and its programs save by default, in each part of the world.
_CODE_PAGES = [*(f"cp125{n}" for n in (0, 1, 2, 3, 4, 5, 6)), "cp874", "cp932", "cp949", "gb18030", "big5"]
_FALLBACK = "pyramid-cp1252"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    # Byte by byte, since a log that two programs wrote to can hold both encodings.
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_FALLBACK, _as_cp1252)


def open_text(stream: IO[bytes], head: bytes, codec: str | None = None) -> IO[str]:
    """The stream as text with plain line ends and no byte-order mark. Such a mark counts for more than `codec`."""
    encoding = sniff_encoding(head)
    encoding = Encoding(codec) if codec and not encoding.mark else encoding
    stream.read(len(encoding.mark))
    errors = _FALLBACK if encoding.codec == "utf-8" else "replace"
    return io.TextIOWrapper(stream, encoding.codec, errors)


def is_binary(text: str) -> bool:
    """Whether the start of a file is not text. Tool output further in may hold anything."""
    start = text[:512]
    return start.startswith("%PDF-") or (
        len(_CONTROL.findall(start)) * 20 > len(start) and not start[:4].isprintable()
    )


class Guess(NamedTuple):
    name: str
    # None if the file is UTF-8 for the most part.
    codec: str | None


def code_page(stream: IO[bytes], head: bytes) -> Guess | None:
    """The likeliest encoding of a file that is not valid Unicode."""
    if sniff_encoding(head).codec != "utf-8":
        return None
    strays, valid = bytearray(), 0
    while len(strays) < _SAMPLE_BYTES and (lines := stream.readlines(HEAD_BYTES)):
        for line in (each for each in lines if not each.isascii()):
            text = line.decode("utf-8", "surrogateescape")
            valid += len(_BEYOND_ASCII.findall(text))
            strays += line[:_SAMPLE_BYTES] if _STRAY_BYTES.search(text) else b""
    if not strays:
        return None
    import chardet

    guess = chardet.detect(strays, include_encodings=_CODE_PAGES)["encoding"] or "Windows-1252"
    is_mixed = 10 * valid > sum(map(len, _STRAY_BYTES.findall(strays.decode("utf-8", "surrogateescape"))))
    return (
        Guess("Windows-1252", None) if is_mixed and guess.startswith("Windows-125") else Guess(guess, guess)
    )


def lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(RECORD_CHARACTERS):
        # Joining files leaves their byte-order marks at the starts of lines.
        yield line.lstrip("\ufeff")
