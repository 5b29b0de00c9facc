"""Text files as people really save them."""

from __future__ import annotations

import codecs
from dataclasses import dataclass

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""

    def decode(self, data: bytes, errors: str = "strict") -> str:
        """A whole file's text, without its byte-order mark."""
        return data[len(self.mark) :].decode(self.codec, errors)


def sniff_encoding(head: bytes) -> Encoding:
    """The Unicode encoding that a file's first bytes show; UTF-8 if they show none."""
    for mark, codec in _MARKS:
        if head.startswith(mark):
            return Encoding(codec, mark)
    # UTF-16 without a mark: every Latin letter and line end brings a zero byte, always on the same side.
    even, odd = head[0:4096:2].count(0), head[1:4096:2].count(0)
    if max(even, odd) * 8 > len(head[:4096]) and min(even, odd) * 4 < max(even, odd):
        return Encoding("utf-16-be" if even > odd else "utf-16-le")
    return Encoding()
