"""Large homes for timing, made in minutes. Only their making goes around the public interface.

A message is three sentences drawn from LoCoMo, so words are as common as in real chat. Its vector is
synthetic: the mean of its sentences' real ones. One message in five has an atom, as in LoCoMo.
"""

from __future__ import annotations

import random
import re
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from corpora import Corpus

from pyramid.home.layout import DEFAULT_SPACE, find_layout
from pyramid.models.catalog import DEFAULT_MODEL, load_embedder
from pyramid.models.embedder import Vectors
from pyramid.recall.indexer import index_vectors, index_words
from pyramid.records import Message
from pyramid.store.rows import PRODUCT, Cause, Citation, StoredAtom
from pyramid.store.space import Store
from pyramid.text.mentions import mentions

TURNS_PER_CONVERSATION = 20
MESSAGES_PER_ATOM = 5
_START = datetime(2021, 1, 1, tzinfo=UTC)
_SPAN = timedelta(days=4 * 365)
_BATCH = 10_000


class MeanOfLines:
    """Stands in for the default model on texts whose lines are known sentences."""

    name = DEFAULT_MODEL

    def __init__(self, sentences: list[str]) -> None:
        if (model := load_embedder()) is None:
            raise SystemExit("The embedding model is needed.")
        self.dimensions = model.dimensions
        self._known = dict(zip(sentences, model.embed(sentences), strict=True))

    def embed(self, texts: Sequence[str]) -> Vectors:
        # A short message is also read in its burst, where the lines run together. Such a one gets any vector.
        lines = (text.split(": ", 1)[-1].strip().split("\n") for text in texts)
        other = next(iter(self._known.values()))
        sums = np.array([sum(self._known.get(line, other) for line in each) for each in lines], np.float32)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def build(home: Path, size: int, corpora: list[Corpus]) -> None:
    said = [(t.speaker or "", each) for c in corpora for t in c.turns for each in _sentences(t.text)]
    sentences = sorted({sentence for _, sentence in said})
    speakers = sorted({speaker for speaker, _ in said})
    chance = random.Random(size)
    with closing(Store(find_layout(home, DEFAULT_SPACE, {}))) as store:
        pair = speakers[:2]
        for first in range(0, size, _BATCH):
            with store.transaction(), store.messages_db.transaction():
                for number in range(first, min(first + _BATCH, size)):
                    conversation, place = divmod(number, TURNS_PER_CONVERSATION)
                    pair = pair if place else chance.sample(speakers, 2)
                    text = "\n".join(sentence for _, sentence in chance.choices(said, k=3))
                    at = _START + _SPAN * (number / size)
                    message = Message(
                        f"m-0{number:08}", text, "user", pair[place % 2], f"c{conversation}", at
                    )
                    store.messages.add(message)
                    if number % MESSAGES_PER_ATOM == 0:
                        _add_atom(store, message)
        index_words(store)
        model = MeanOfLines(sentences)
        while index_vectors(store, model):
            pass


def _sentences(text: str) -> list[str]:
    return [each for each in re.split(r"(?<=[.!?])\s+|\n", text.replace(": ", " ")) if each.strip()]


def _add_atom(store: Store, message: Message) -> None:
    words, who, at = max(message.text.split("\n"), key=len), message.speaker, message.at
    atom = StoredAtom(
        f"a{message.id[1:]}",
        f"{who}: {words}",
        "event",
        who,
        who,
        True,
        "extracted",
        PRODUCT,
        0.5,
        at,
        at,
        at,
        at,
        at,
    )
    start = message.text.index(words)
    store.atoms.cite(Citation(atom.id, message.id, start, start + len(words), atom.text, atom.origin, at))
    store.atoms.save(atom, "extracted", Cause(PRODUCT))
    store.mentions.set(atom.id, mentions(atom.text, who, who))
