"""Ids, file names and the keys by which names are compared."""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from functools import lru_cache

ATOM_ID = r"a-[0-9][0-9a-z]{6,}"
MESSAGE_ID = r"m-[0-9][0-9a-z]{6,}"

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
# Short enough that a name in any script fits the 255 bytes that file systems allow.
_SLUG_CHARACTERS = 56
WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def make_id(prefix: str, *seed: object) -> str:
    """The same id for the same seed, so repeated work lands on the same row. Random with no seed."""
    number = int.from_bytes(hashlib.sha256(repr(seed).encode()).digest() if seed else os.urandom(16))
    number, first = divmod(number, 10)
    return f"{prefix}-{first}" + "".join(_DIGITS[number // 36**place % 36] for place in range(8))


def fold(text: str) -> str:
    """Equal for texts that differ only by case or Unicode form."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text.casefold()).casefold()


@lru_cache(maxsize=4096)
def slug(name: str) -> str:
    """A file name that is safe everywhere, and the key that identifies a person or subject."""
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" else "-" for c in re.sub("['’]", "", fold(name)))
    short = re.sub("-+", "-", kept).strip("-")
    if not short or len(short) > _SLUG_CHARACTERS or WINDOWS_DEVICES.fullmatch(short):
        return make_id(short[: _SLUG_CHARACTERS - 10].rstrip("-") or "x", fold(name))
    return short
