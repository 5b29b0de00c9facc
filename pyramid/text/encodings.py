"""Text files as people really save them. This is the one place that decides a file's encoding."""

from __future__ import annotations

from collections.abc import Sequence

UTF_8 = "utf-8"
UNICODE = (UTF_8, "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# What Windows and its programs save by default, in each part of the world.
EVERYDAY = (
    *UNICODE,
    *(f"cp125{n}" for n in range(7)),
    "cp874",
    "cp932",
    "euc_jis_2004",
    "cp949",
    "gb18030",
    "big5",
)


def encoding_of(data: bytes, candidates: Sequence[str] = UNICODE) -> str:
    """The codec for these bytes, or for the file that starts with them."""
    text = data.decode(UTF_8, "ignore")
    strays, beyond_ascii = len(data) - len(text.encode()), len(text) - len(text.encode("ascii", "ignore"))
    # Loading chardet takes longer than a hook may, and it takes UTF-8 with a few stray bytes for a code page.
    if strays <= beyond_ascii and "\0" not in text and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-8-sig" if text.startswith("\ufeff") else UTF_8
    import chardet

    # Lines of plain English would outvote the few that tell.
    telling = data if "\0" in text else b"".join(line for line in data.splitlines(True) if not line.isascii())
    guess = chardet.detect(telling, include_encodings=candidates, compat_names=False, no_match_encoding=UTF_8)
    return guess["encoding"] or UTF_8


def sure_encoding_of(data: bytes) -> str:
    """For a file where a wrong guess would go unseen: Unicode or Windows-1252. Any other fails as UTF-8."""
    # One accented letter does not tell these two from Windows-1252.
    codec = encoding_of(data, [each for each in EVERYDAY if each not in ("cp1250", "cp1254")])
    return codec if codec in (*UNICODE, "cp1252") else UTF_8


def decoded(data: bytes, errors: str = "strict") -> str:
    """The text of a whole Unicode file, without its byte-order mark."""
    return data.decode(encoding_of(data), errors)
