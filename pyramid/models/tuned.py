"""A published encoder with our training on top: the package holds only how the weights differ, and the heads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from pyramid.models import bert
from pyramid.models.encoder import open_session

Floats = NDArray[np.float32]

HEADS = "heads."
# A matrix's difference is stored as small whole numbers, beside the size of one step in each row.
STEP = ".step"


class Vocabulary:
    """A base model's tokenizer and word vectors. Training leaves both alone, so its tuned models share them."""

    def __init__(self, tokenizer: Path, weights: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self.first, self.last = self._tokenizer.encode("").ids
        # Mapped, so that only the words in use take memory: the multilingual table has 380 MB.
        stored = safe_open(weights, "numpy")
        self._words = stored.get_slice(next(each for each in stored.keys() if each.endswith(bert.WORDS)))  # type: ignore[no-untyped-call]  # noqa: SIM118

    def vectors(self, ids: Sequence[int]) -> Floats:
        return np.concatenate([self._words[id : id + 1] for id in ids])

    def pieces(self, text: str) -> list[tuple[int, int, int]]:
        """Each word piece's id, start and end. Spaces belong to none."""
        encoded = self._tokenizer.encode(text, add_special_tokens=False)
        return [
            (id, end - len(text[start:end].lstrip()), end)
            for id, token, (start, end) in zip(encoded.ids, encoded.tokens, encoded.offsets, strict=True)
            if token != "▁" and text[start:end].strip()
        ]


class Tuned:
    def __init__(self, name: str, vocabulary: Vocabulary, model: Path | bytes, tuning: Path) -> None:
        self.name, self.vocabulary = name, vocabulary
        self._session = open_session(model)
        with np.load(tuning) as stored:
            self.heads: dict[str, Floats] = {
                key.removeprefix(HEADS): stored[key].astype(np.float32)
                for key in stored
                if key.startswith(HEADS)
            }

    def states(self, ids: Sequence[int], second: int, added: Floats | None = None) -> Floats:
        """One vector for each piece. The second text starts at `second`, and `added` goes on the word vectors."""
        words = self.vocabulary.vectors(ids)
        places = np.arange(len(ids), dtype=np.int64)[None]
        feed = {
            "inputs_embeds": (words if added is None else words + added)[None],
            "position_ids": places,
            "token_type_ids": (places >= second).astype(np.int64),
        }
        states: Floats = self._session.run(None, feed)[0][0]
        return states

    def head(self, name: str, states: Floats) -> Floats:
        # Not a matrix product, for which NumPy would start threads of its own beside ours.
        scores: Floats = np.einsum("...i,oi->...o", states, self.heads[f"{name}.weight"])
        return scores + self.heads[f"{name}.bias"]


def merged(base: Mapping[str, Floats], tuning: Path) -> bert.Weights:
    """Without the base model's own classifier, whose place the heads take."""
    with np.load(tuning) as stored:
        changes = {
            key: stored[key].astype(np.float32) * stored.get(key + STEP, 1) for key in stored if key in base
        }
    kept = (key for key in base if not key.startswith("classifier."))
    return {key: base[key] + changes[key] if key in changes else base[key] for key in kept}


def softmax(scores: Floats) -> Floats:
    shares: Floats = np.exp(scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True))
    return shares


def sigmoid(scores: Floats) -> Floats:
    shares: Floats = (1 + np.tanh(scores / 2)) / 2
    return shares
