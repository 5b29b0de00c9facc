"""A cross-encoder that tells whether one English text follows from another."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyramid.models.encoder import Encoder

# For the pair: a few sentences of evidence and one statement.
MAX_TOKENS = 384


@dataclass(frozen=True)
class Odds:
    """Probabilities. What is left of 1 says that the statement goes beyond the evidence."""

    contradicts: float
    follows: float


class Entailment:
    def __init__(self, model: Path | bytes, tokenizer: Path) -> None:
        self._encoder = Encoder(model, tokenizer, MAX_TOKENS)

    def odds(self, evidence: str, statement: str) -> Odds:
        scores = self._encoder.run(evidence, statement).astype(np.float64)
        contradicts, follows, _ = np.exp(scores - np.logaddexp.reduce(scores)).tolist()
        return Odds(contradicts, follows)
