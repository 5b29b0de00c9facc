"""Running a BERT-style model through ONNX Runtime."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

MAX_THREADS = 4

Text = TypeVar("Text")
Result = TypeVar("Result")


def open_session(model: Path | bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = model if isinstance(model, bytes) else str(model)
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


class Encoder:
    def __init__(self, model: Path | bytes, tokenizer: Path, max_tokens: int) -> None:
        from tokenizers import Tokenizer

        self._session = open_session(model)
        self._inputs = {each.name for each in self._session.get_inputs()}
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)

    def run(self, text: str, second: str | None = None) -> NDArray[np.float32]:
        """The model's first output for one text, or one pair."""
        encoded = self._tokenizer.encode(text, second)
        ids = np.array([encoded.ids], np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.array([encoded.type_ids], np.int64),
            "position_ids": np.arange(ids.size, dtype=np.int64)[None],
        }
        output: NDArray[np.float32] = self._session.run(None, {key: feed[key] for key in self._inputs})[0][0]
        return output


def each_text(function: Callable[[Text], Result], texts: Sequence[Text]) -> list[Result]:
    """Texts run one at a time, spread over threads.

    A quantised model scales its activations per batch, so batching would make a text's result depend on its
    neighbours, and memory depend on import order.
    """
    threads = min(MAX_THREADS, os.cpu_count() or 1, len(texts) // 4)
    if threads <= 1:
        return [function(text) for text in texts]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, texts))
