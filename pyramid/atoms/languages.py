"""Which of the two pairs of models can read a text.

A linear model decides. The library that was tried, py3langid, adds a second and 110 MB to every process that
distils.
"""

from __future__ import annotations

import re

from pyramid.atoms.linear import hashed, scores
from pyramid.models.catalog import DEFAULT_MODEL, ENGLISH, MULTILINGUAL, reads
from pyramid.text.prose import BLANK, prose
from pyramid.text.unicode import has_cjk

_SAMPLE_CHARACTERS = 400


def letter_features(text: str) -> list[int]:
    words = re.findall(r"[^\W\d_]+", text[:_SAMPLE_CHARACTERS].lower())
    padded = [f" {word} " for word in words]
    return hashed(
        [*padded, *(word[n : n + size] for word in padded for size in (2, 3) for n in range(len(word) - 1))]
    )


def language_of(text: str) -> str:
    sample = " ".join(" ".join(part for _, part in prose(text)).replace(BLANK, " ").split())[
        :_SAMPLE_CHARACTERS
    ]
    # Chinese may carry any number of English terms, and each of its characters is nearly a word.
    if not reads(DEFAULT_MODEL, sample) or sum(map(has_cjk, sample)) * 2 > len(sample.split()):
        return MULTILINGUAL
    return MULTILINGUAL if scores("foreign", letter_features(sample))[0] > 0 else ENGLISH
