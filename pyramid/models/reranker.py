"""A cross-encoder, which reads a query and a passage together."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pyramid.models.encoder import Encoder, each_text

# For the pair. The cost grows with it, and a chat turn with its question seldom needs more.
MAX_TOKENS = 192
MAX_CHARACTERS = 2_000


class Reranker:
    def __init__(self, model: Path | bytes, tokenizer: Path) -> None:
        self._encoder = Encoder(model, tokenizer, MAX_TOKENS)

    def scores(self, query: str, passages: Sequence[str]) -> list[float]:
        """From about -11 for an unrelated passage to 11 for one that answers the query."""
        query = query[:MAX_CHARACTERS]
        return each_text(lambda each: float(self._encoder.run(query, each[:MAX_CHARACTERS])[0]), passages)
