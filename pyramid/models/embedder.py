"""Sentence embeddings through ONNX Runtime."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pyramid.models.encoder import Encoder, each_text

Vectors = NDArray[np.float32]

# The default model was trained on at most 128 word pieces, and longer input costs more for little gain.
MAX_TOKENS = 128
# No text of MAX_TOKENS word pieces is longer; cutting first keeps a 2 MB message from being tokenised whole.
MAX_CHARACTERS = 2_000


class Embedder(Protocol):
    name: str
    dimensions: int

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector per text."""

    def __hash__(self) -> int: ...


class OnnxEmbedder:
    """A BERT-style encoder with mean pooling."""

    def __init__(self, name: str, model: Path | bytes, tokenizer: Path) -> None:
        self._encoder = Encoder(model, tokenizer, MAX_TOKENS)
        self.name = name
        self.dimensions = len(self._embed_one(""))

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.array(each_text(self._embed_one, texts), np.float32).reshape(len(texts), self.dimensions)

    def _embed_one(self, text: str) -> Vectors:
        mean = self._encoder.run(text[:MAX_CHARACTERS]).mean(axis=0)
        vector: Vectors = mean / max(float(np.linalg.norm(mean)), 1e-9)
        return vector
