"""Making any string storable, and telling scripts apart."""

import re

# Han, kana and hangul: scripts whose words are not set apart by spaces, or carry their particles along.
CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"
# Thai, Lao, Tibetan, Burmese and Khmer, which have no spaces either.
UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"


def well_formed(text: str) -> str:
    """Replace half characters (lone surrogates), which no database or stream accepts."""
    try:
        text.encode("utf-8")
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def is_chinese(text: str) -> bool:
    """Han characters with no kana or hangul."""
    return has_cjk(text) and not re.search("[\u3040-\u30ff\uac00-\ud7af]", text)


def has_cjk(text: str) -> bool:
    return not text.isascii() and re.search(f"[{CJK}]", text) is not None


def as_bytes(text: str) -> bytes:
    """The bytes that a text was decoded from, UTF-8 or not."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogatepass")
