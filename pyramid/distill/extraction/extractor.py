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


def classifier_embedder(embedder: Embedder | None) -> Embedder | None:
    """The embedder, if it is the one that the classifier was trained on."""
    fits = embedder and (embedder.name, embedder.dimensions) == (DEFAULT_MODEL, MODEL_DIMENSIONS)
    return embedder if fits else None


class Extractor:
    """Turns people's messages into statements. Without the default model it judges by wording alone."""

    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = classifier_embedder(embedder)
        reader = DEFAULT_MODEL if self._embedder else "ngrams"
        self.name = f"rules-{RULES_VERSION}+classifier-{CLASSIFIER_VERSION}+{reader}"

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
