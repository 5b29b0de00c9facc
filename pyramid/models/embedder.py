"""Sentence embeddings through ONNX Runtime."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

# The default model was trained on at most 128 word pieces, and longer input costs more for little gain.
MAX_TOKENS = 128
# No text of MAX_TOKENS word pieces is longer; cutting first keeps a 2 MB message from being tokenised whole.
MAX_CHARACTERS = 2_000
MAX_THREADS = 4


class Embedder(Protocol):
    name: str
    dimensions: int

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector per text."""

    def __hash__(self) -> int: ...


class OnnxEmbedder:
    """A BERT-style encoder with mean pooling.

    Texts run one at a time, spread over threads. A quantised model scales its activations per batch, so
    batching would make a text's vector depend on its neighbours, and memory depend on import order.
    """

    def __init__(self, name: str, model: Path, tokenizer: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        self._inputs = {each.name for each in self._session.get_inputs()}
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self.name = name
        self.dimensions = len(self._embed_one(""))

    def embed(self, texts: Sequence[str]) -> Vectors:
        threads = min(MAX_THREADS, os.cpu_count() or 1, len(texts) // 4)
        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                rows = list(pool.map(self._embed_one, texts))
        else:
            rows = [self._embed_one(text) for text in texts]
        return np.array(rows, dtype=np.float32).reshape(len(texts), self.dimensions)

    def _embed_one(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text[:MAX_CHARACTERS]).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {key: feed[key] for key in self._inputs})[0][0]
        mean = states.mean(axis=0)
        vector: Vectors = mean / max(float(np.linalg.norm(mean)), 1e-9)
        return vector
