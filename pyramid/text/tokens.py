"""Estimating what a text costs in a language model's context, with no tokenizer to load."""

from __future__ import annotations

import re

_PIECE = re.compile(r"[A-Za-z]+|[0-9]{1,3}|\n|\S")


def count_tokens(text: str) -> int:
    """Errs high: a token per six letters, three digits or other character, and never under one per four."""
    pieces = 0.0
    for piece in _PIECE.findall(text):
        if not piece.isascii():
            # Common tokenizers spend one or two tokens on a Chinese character, and up to three on an emoji.
            pieces += (len(piece.encode()) - 1) * 0.75
        else:
            pieces += (len(piece) + 5) // 6
    return max(int(pieces + 0.99), (len(text) + 3) // 4)
