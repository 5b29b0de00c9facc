"""Messages in, statements out: rules propose clauses, the classifier judges them, and dates are resolved."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pyramid.models.catalog import DEFAULT_MODEL
from pyramid.records import Message, Statement

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

# Raise these when the rules or the weights change, so that atoms say which version made them.
RULES_VERSION = 2
CLASSIFIER_VERSION = 2
MODEL_DIMENSIONS = 384


class Extractor:
    """Turns people's messages into statements. Without the default model it judges by wording alone."""

    def __init__(self, embedder: Embedder | None) -> None:
        fits = embedder is not None and (embedder.name, embedder.dimensions) == (
            DEFAULT_MODEL,
            MODEL_DIMENSIONS,
        )
        self._embedder = embedder if fits else None
        self.name = (
            f"rules-{RULES_VERSION}+classifier-{CLASSIFIER_VERSION}+{DEFAULT_MODEL if fits else 'ngrams'}"
        )

    def extract(self, turns: Sequence[tuple[Message, Message | None]]) -> list[Statement]:
        """Each turn is a message and the one before it in its conversation. Only role `user` is read."""
        # Imported here because they compile the rules and load NumPy.
        from pyramid.distill.extraction.proposals import propose
        from pyramid.distill.extraction.selection import select

        proposed = [
            (message, candidate)
            for message, previous in turns
            if message.role == "user"
            for candidate in propose(message, previous)
        ]
        return select(proposed, self._embedder)
