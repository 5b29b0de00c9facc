"""A BERT's safetensors as an ONNX model with one-byte weights, so that it runs without torch."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from pyramid.models.protobuf import CONTRIB, FLOAT, Graph

Weights = dict[str, NDArray[np.float32]]

WORDS = "embeddings.word_embeddings.weight"
# Processors without VNNI add pairs of products in 16 bits, which larger weights would overflow.
_MATRIX_RANGE = 64
_TABLE_RANGE = 127
_ROWS_AT_ONCE = 8_192


def read_weights(file: Path, with_words: bool = True) -> Weights:
    """The file's float tensors. A multilingual table of words takes 380 MB."""
    with safe_open(file, "numpy") as stored:
        names = {name.removeprefix("bert.").removeprefix("roberta."): name for name in stored.keys()}  # noqa: SIM118
        tensors = {
            short: stored.get_tensor(name) for short, name in names.items() if with_words or short != WORDS
        }
    return {name: each for name, each in tensors.items() if each.dtype == np.float32}


def convert(tensors: Weights, config: Path) -> bytes:
    """A model of one unpadded text. It gives the token states or, if it has a classifier, that one's score.

    With no table of words, it takes their vectors in place of their ids.
    """
    settings = json.loads(config.read_text(encoding="utf-8"))
    if settings.get("model_type") == "roberta":
        tensors = _as_bert(tensors, settings["pad_token_id"])
    bert = _Bert(tensors, float(settings["layer_norm_eps"]))
    states = bert.embeddings()
    for number in range(settings["num_hidden_layers"]):
        states = bert.layer(states, f"encoder.layer.{number}", settings["num_attention_heads"])
    return bert.graph.model(bert.classifier(states) if "classifier.weight" in bert.weights else states)


def _as_bert(weights: Weights, padding: int) -> Weights:
    """RoBERTa counts positions from past its padding token, has one token type, and names its head otherwise."""
    renamed = {
        name.replace("classifier.dense", "pooler.dense").replace(".out_proj", ""): each
        for name, each in weights.items()
    }
    places, sides = (f"embeddings.{table}_embeddings.weight" for table in ("position", "token_type"))
    return renamed | {places: renamed[places][padding + 1 :], sides: renamed[sides].repeat(2, axis=0)}


class _Bert:
    def __init__(self, weights: Weights, epsilon: float) -> None:
        self.weights = weights
        self.graph = Graph()
        self._epsilon = epsilon

    def embeddings(self) -> str:
        has_words = WORDS in self.weights
        words = self._look_up("word", "input_ids") if has_words else self.graph.input("inputs_embeds", FLOAT)
        places = self._look_up("position", "position_ids")
        sides = self._look_up("token_type", "token_type_ids")
        return self._normalise(self.graph.node("Add", [words, sides]), places, "embeddings.LayerNorm")

    def layer(self, states: str, name: str, heads: int) -> str:
        projected = [
            self._dense(states, f"{name}.attention.self.{each}") for each in ("query", "key", "value")
        ]
        attended = self.graph.node("MultiHeadAttention", projected, CONTRIB, num_heads=heads)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        states = self._normalise(attended, states, f"{name}.attention.output.LayerNorm")
        widened = self.graph.node("Gelu", [self._dense(states, f"{name}.intermediate.dense")], CONTRIB)
        return self._normalise(
            self._dense(widened, f"{name}.output.dense"), states, f"{name}.output.LayerNorm"
        )

    def classifier(self, states: str) -> str:
        first = self.graph.node("Gather", [states, self.graph.constant(np.array(0, np.int64))], axis=1)
        pooled = self.graph.node("Tanh", [self._exact(first, "pooler.dense")])
        return self._exact(pooled, "classifier")

    def _look_up(self, table: str, ids: str) -> str:
        graph = self.graph
        rows, scales = _quantise(self.weights[f"embeddings.{table}_embeddings.weight"], _TABLE_RANGE)
        found = graph.node("Cast", [graph.node("Gather", [graph.constant(rows), graph.input(ids)])], to=FLOAT)
        return graph.node("Mul", [found, graph.node("Gather", [graph.constant(scales[:, None]), ids])])

    def _dense(self, states: str, name: str) -> str:
        rows, scales = _quantise(self.weights[f"{name}.weight"], _MATRIX_RANGE)
        constants: list[NDArray[Any]] = [
            rows.T,
            scales,
            np.zeros(len(scales), np.int8),
            self.weights[f"{name}.bias"],
        ]
        return self.graph.node(
            "DynamicQuantizeMatMul", [states, *map(self.graph.constant, constants)], CONTRIB
        )

    def _exact(self, states: str, name: str) -> str:
        return self.graph.node("Gemm", [states, *self._parameters(name)], transB=1)

    def _normalise(self, states: str, skipped: str, name: str) -> str:
        inputs = [self.graph.node("Add", [states, skipped]), *self._parameters(name)]
        return self.graph.node("LayerNormalization", inputs, epsilon=self._epsilon)

    def _parameters(self, name: str) -> list[str]:
        return [self.graph.constant(self.weights[f"{name}.{each}"]) for each in ("weight", "bias")]


def _quantise(matrix: NDArray[np.float32], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers, and a scale for each row. In parts, as a multilingual vocabulary takes 400 MB."""
    rows, scales = np.empty(matrix.shape, np.int8), np.empty(len(matrix), np.float32)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        scales[part] = np.maximum(np.abs(matrix[part]).max(axis=1), 1e-9) / largest
        rows[part] = np.rint(matrix[part] / scales[part, None])
    return rows, scales
