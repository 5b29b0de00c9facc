"""Train the model that picks the sentence which answers a question, from the examples in `answers/`."""

from __future__ import annotations

import random
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from tuning import Tunable, batched, fit, options

from pyramid.models.catalog import MODELS, RERANKER
from pyramid.recall.picker import Pair, pair_of

ANSWERS = Path(__file__).with_name("answers")
_HELD_OUT = 16
# The shares of questions that are also put to another message, and whose message is padded with another's words.
_STRANGERS, _PADDED = 0.15, 0.3
_PIECES = 1_800


@dataclass(frozen=True)
class Example:
    question: str
    lead: str
    sentences: tuple[str, ...]
    # Counted from 1. 0 is none.
    answer: int


def read(file: Path) -> Iterator[Example]:
    for group in re.split(r"(?m)^> ", file.read_text(encoding="utf-8"))[1:]:
        message, *questions = group.strip().splitlines()
        if not (parts := re.fullmatch(r"([^:]+:(?: \[.*?\])?) (.+)", message)):
            raise SystemExit(f"{file}: no speaker in {message}")
        sentences = tuple(parts[2].split(" // "))
        for number, _, question in (each.partition(" ") for each in questions):
            if int(number) > len(sentences):
                raise SystemExit(f"{file}: no sentence {number} in {message}")
            yield Example(question, parts[1], sentences, int(number))


def varied(examples: Sequence[Example]) -> Iterator[Example]:
    for each in examples:
        other = random.choice(examples)
        if other.sentences != each.sentences and random.random() < _STRANGERS:
            yield replace(other, question=each.question, answer=0)
        if random.random() > _PADDED:
            yield each
        elif random.random() < 0.5:
            yield replace(each, sentences=each.sentences + other.sentences)
        else:
            later = each.answer and each.answer + len(other.sentences)
            yield replace(each, sentences=other.sentences + each.sentences, answer=later)


def scores_of(model: Tunable, pairs: Sequence[Pair]) -> tuple[Tensor, list[Tensor]]:
    states, _ = model.states([each.ids for each in pairs], [each.second for each in pairs])
    answers = model.heads["answers"](torch.tanh(model.heads["pooler"](states[:, 0])))[:, 0]
    pieces = model.heads["sentence"](states)[..., 0]
    return answers, [
        torch.stack([row[s].mean() for s in p.sentences]) for row, p in zip(pieces, pairs, strict=True)
    ]


def loss_of(model: Tunable, batch: Sequence[tuple[Pair, int]]) -> Tensor:
    answers, sentences = scores_of(model, [pair for pair, _ in batch])
    whether = functional.binary_cross_entropy_with_logits(
        answers, torch.tensor([float(n > 0) for _, n in batch])
    )
    which = [
        -row.log_softmax(0)[n - 1] for row, (_, n) in zip(sentences, batch, strict=True) if 0 < n <= len(row)
    ]
    return whether + sum(which, torch.zeros(())) / len(batch)


def main() -> None:
    given = options(__doc__, "picker", epochs=3)
    heads: dict[str, nn.Module] = {
        name: nn.Linear(384, size) for name, size in (("pooler", 384), ("answers", 1), ("sentence", 1))
    }
    model = Tunable(given.language, heads, given.start, MODELS[RERANKER])
    # The cross-encoder's own head knows what answers a question, but is far too sure.
    for head, name, share in (
        (("pooler", "pooler.dense", 1), ("answers", "classifier", 0.3)) if not given.start else ()
    ):
        heads[head].load_state_dict(
            {key: torch.tensor(model.base[f"{name}.{key}"]) * share for key in ("weight", "bias")}
        )
    every = [each for file in sorted(ANSWERS.glob("*.txt")) for each in read(file)]
    held_out = [each for each in every if zlib.crc32(each.sentences[0].encode()) % _HELD_OUT == 0]
    learning = [each for each in every if zlib.crc32(each.sentences[0].encode()) % _HELD_OUT]

    def batches(examples: Sequence[Example]) -> list[list[tuple[Pair, int]]]:
        pairs = [(pair_of(model.vocabulary, e.question, e.lead, e.sentences), e.answer) for e in examples]
        return batched(pairs, lambda each: len(each[0].ids), _PIECES)

    def check() -> str:
        whether, which = [], []
        for batch in batches(held_out):
            for score, row, (_, number) in zip(
                *scores_of(model, [pair for pair, _ in batch]), batch, strict=True
            ):
                whether.append(bool(score > 0) == bool(number))
                which += [int(row.argmax()) + 1 == number] * bool(number)
        return f"whether {sum(whether)} of {len(whether)}, which sentence {sum(which)} of {len(which)}"

    fit(model, given, lambda: [partial(loss_of, model, each) for each in batches([*varied(learning)])], check)


if __name__ == "__main__":
    main()
