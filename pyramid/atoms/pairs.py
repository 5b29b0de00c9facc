"""What the judge is shown: one statement, or an older and a newer one. Training uses this too."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyramid.models.tuned import Vocabulary

# In word pieces, for each statement. Nearly all are shorter.
_LONGEST = 56
_LONGEST_CHARACTERS = 1_000


@dataclass(frozen=True)
class Pair:
    ids: list[int]
    # Where the newer statement starts.
    second: int
    # 1 for a piece that both have. A small model is slow to learn that comparison by itself.
    shared: list[int]


def alone(text: str, vocabulary: Vocabulary) -> list[int]:
    pieces = vocabulary.pieces(text[:_LONGEST_CHARACTERS].rstrip(".!。！ "))[:_LONGEST]
    return [vocabulary.first, *(id for id, _, _ in pieces), vocabulary.last]


def together(older: str, newer: str, vocabulary: Vocabulary) -> Pair:
    first, second = alone(older, vocabulary), alone(newer, vocabulary)[1:]
    both = {*first} & {*second} - {vocabulary.last}
    return Pair([*first, *second], len(first), [int(id in both) for id in (*first, *second)])
