"""Cutting a long message into the passages by which it is searched."""

from __future__ import annotations

import re

from pyramid.text.unicode import has_cjk

# About what the embedding model reads at once.
_CHARACTERS = 600
_CJK_CHARACTERS = 200
# A rest that is only this much longer than one passage is not cut.
_SLACK = 1.3
# The passages of a huge message are longer instead.
_MOST = 2_000
# Where to cut, the best first.
_BREAKS = [re.compile(f"(?s).*{each}") for each in (r"\n\s*\n", r"\n", r"(?:[.!?] |[。！？])", r"\s", r"\W")]


def passages_of(text: str) -> list[tuple[int, int]]:
    """Their starts and ends. They cover the text, and no word is split that is shorter than half a passage."""
    if len(text) <= _CJK_CHARACTERS:
        return [(0, len(text))]
    size = max(
        _CJK_CHARACTERS if has_cjk(text[:_CJK_CHARACTERS]) else _CHARACTERS, 2 * len(text) // _MOST + 2
    )
    edges = [0]
    while len(text) - (start := edges[-1]) > size * _SLACK:
        found = (each.match(text, start + size // 2, start + size) for each in _BREAKS)
        edges.append(next((each.end() for each in found if each), start + size))
    return list(zip(edges, [*edges[1:], len(text)], strict=True))


def passage_of(text: str, part: int) -> tuple[int, int]:
    """Without the blank space at its ends, unless it is the whole text."""
    if len(passages := passages_of(text)) == 1:
        return passages[0]
    start, end = passages[min(part, len(passages) - 1)]
    words = text[start:end]
    return start + len(words.rstrip()) - len(words.strip()), start + len(words.rstrip())
