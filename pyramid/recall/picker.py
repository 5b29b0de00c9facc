"""A trained model that reads a question with one passage, and points at the sentence that answers it, if any does."""

from __future__ import annotations

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from pyramid.models.catalog import MODELS, RERANKER, WEIGHTS, as_onnx
from pyramid.models.tuned import Tuned, Vocabulary, sigmoid

TUNING = WEIGHTS / "picker-english.npz"
# In word pieces.
_QUESTION, _LEAD, _PAIR = 60, 40, 280
_CHARACTERS = 2_000

_loading = threading.Lock()


@dataclass(frozen=True)
class Pair:
    ids: list[int]
    # Where the passage begins among them, and each of its sentences that there was room for.
    second: int
    sentences: list[slice]


def pair_of(vocabulary: Vocabulary, question: str, lead: str, sentences: Sequence[str]) -> Pair:
    """`lead` is the speaker, and what they were asked: `Mia: [Tom: what did you get her?]`."""

    def pieces(text: str) -> list[int]:
        return [id for id, _, _ in vocabulary.pieces(text[:_CHARACTERS])] or [vocabulary.last]

    ids = [vocabulary.first, *pieces(question)[:_QUESTION], vocabulary.last]
    second, spans = len(ids), []
    ids += pieces(lead)[:_LEAD]
    for sentence in sentences:
        if own := pieces(sentence)[: _PAIR - len(ids)]:
            spans.append(slice(len(ids), len(ids) + len(own)))
            ids += own
    return Pair([*ids, vocabulary.last], second, spans)


class Picker:
    def __init__(self, model: Tuned) -> None:
        self._model = model

    def pick(self, question: str, lead: str, sentences: Sequence[str]) -> tuple[int, float]:
        """The likeliest sentence, and the chance that the passage answers the question at all."""
        model, pair = self._model, pair_of(self._model.vocabulary, question, lead, sentences)
        states = model.states(pair.ids, pair.second)
        scores = model.head("sentence", states)[:, 0]
        chance = sigmoid(model.head("answers", np.tanh(model.head("pooler", states[0]))))
        return int(np.argmax([scores[each].mean() for each in pair.sentences])), float(chance[0])


def load_picker() -> Picker | None:
    """Once per process. None if the model that it is tuned from can't be downloaded."""
    with _loading:
        return _picker()


@cache
def _picker() -> Picker | None:
    base = MODELS[RERANKER]
    try:
        vocabulary = Vocabulary(base.file("tokenizer.json"), base.file(base.weights))
        return Picker(Tuned("picker", vocabulary, as_onnx(base, TUNING), TUNING))
    except Exception as error:
        logging.getLogger("pyramid").warning(
            "The model that picks answers is not available (%s). Answers go by shared words until it is.",
            type(error).__name__,
        )
        return None
