"""Is a clause worth keeping, and what kind is it? The weights come from scripts/extraction/train.py."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from pyramid.distill.extraction.features import buckets
from pyramid.distill.extraction.languages import is_chinese
from pyramid.distill.extraction.wordlists import DATA

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder, Vectors

log = logging.getLogger("pyramid")

WEIGHTS = DATA / "classifier.npz"
NOTHING = "none"


@dataclass(frozen=True)
class Judgement:
    # The log-odds that the clause is worth keeping.
    keep: float
    # If it is, the probability of each label.
    labels: dict[str, float]


@dataclass(frozen=True)
class Head:
    """Each array has a column per label, the first being NOTHING, and a last one for keeping or not."""

    labels: tuple[str, ...]
    ngrams: Vectors
    embedding: Vectors
    bias: Vectors

    def judge(self, text: str, vector: Vectors | None) -> Judgement:
        # One clause at a time: a matrix product may round differently with the size of the batch.
        scores = self.bias + self.ngrams[buckets(text)].sum(axis=0)
        if vector is not None:
            scores = scores + vector @ self.embedding
        kinds = scores[1:-1]
        total = np.logaddexp.reduce(kinds)
        # The labels and the last column both estimate the odds of keeping, and their mean is steadier.
        keep = (total - scores[0] + scores[-1]) / 2
        return Judgement(float(keep), dict(zip(self.labels[1:], np.exp(kinds - total).tolist(), strict=True)))


def judge(texts: Sequence[str], embedder: Embedder | None) -> dict[str, Judgement]:
    """`embedder` must be the model that the weights were trained on. It reads English only."""
    distinct = list(dict.fromkeys(texts))
    vectors = _embed([text for text in distinct if not is_chinese(text)], embedder) if embedder else {}
    return {
        text: _head("full" if text in vectors else "plain").judge(text, vectors.get(text))
        for text in distinct
    }


def _embed(texts: list[str], embedder: Embedder) -> dict[str, Vectors]:
    """The vectors that can be had. One text that the model refuses costs the others nothing."""
    try:
        return dict(zip(texts, embedder.embed(texts), strict=True)) if texts else {}
    except Exception as error:
        log.debug("Embedding failed (%s), so wording alone is judged.", type(error).__name__)
    if len(texts) == 1:
        return {}
    return {text: vector for each in texts for text, vector in _embed([each], embedder).items()}


@cache
def _head(name: str) -> Head:
    with np.load(WEIGHTS) as saved:
        return Head(
            tuple(saved["labels"].tolist()),
            saved[f"{name}_ngrams"].astype(np.float32) * saved[f"{name}_step"],
            saved[f"{name}_embedding"],
            saved[f"{name}_bias"],
        )
