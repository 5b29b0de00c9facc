"""Train the extractor's classifier on the model-labelled clauses in `sentences/`.

python scripts/extraction/train.py            writes the weights into the package
python scripts/extraction/train.py --check    prints cross-validated figures and writes nothing
"""

from __future__ import annotations

import argparse
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from pyramid.distill.extraction.classifier import NOTHING, WEIGHTS, Head
from pyramid.distill.extraction.english.tidy import tidy
from pyramid.distill.extraction.features import BUCKETS, buckets
from pyramid.distill.extraction.languages import is_chinese
from pyramid.distill.extraction.selection import DURABILITY, KEEP_ABOVE
from pyramid.models.catalog import load_embedder
from pyramid.models.embedder import Vectors

SENTENCES = Path(__file__).parent / "sentences"
PADDING = tomllib.loads((SENTENCES / "padding.toml").read_text(encoding="utf-8"))
LABELS = (NOTHING, *DURABILITY)
SEED = 7
FOLDS = 5
# The loss has stopped moving by this many steps of Adam at this rate.
STEPS, RATE = 150, 0.1
# Penalties on squared weights, checked by cross-validation. Unit vectors have small entries, hence the gap.
NGRAM_PENALTY, EMBEDDING_PENALTY = 0.5, 0.04
# Real clauses are full of words that training never saw, so each step hides this share of the n-grams.
DROPOUT = 0.2


@dataclass(frozen=True)
class Example:
    text: str
    label: str
    # Empty for the head that reads n-grams alone.
    vector: Vectors
    # A padded copy shares its original's number, so that the two fall in the same fold.
    number: int
    is_copy: bool


def labelled() -> Iterator[tuple[str, str]]:
    """Each clause as the extractor would hand it over, with the label of its section."""
    for file in sorted(SENTENCES.glob("*.txt")):
        label = NOTHING
        for line in file.read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                label = line.strip("[]")
            elif line and not line.startswith("#"):
                yield line if is_chinese(line) else tidy(line), label


def padded(text: str, random: Random) -> str:
    """The clause as a wordier person would put it. Both sides get the same padding, so it tells nothing."""
    praise = random.choice(PADDING["praise"])
    text = re.sub(r"\b(?:a|an) (?=[a-z])", f"{praise} ", text, count=1) if random.random() < 0.5 else text
    return f"{text} {random.choice(PADDING['endings'])}"


def fit(examples: Sequence[Example]) -> Head:
    """Softmax regression over the labels, beside logistic regression for keeping."""
    random = np.random.default_rng(SEED)
    features = [buckets(example.text) for example in examples]
    rows = np.repeat(np.arange(len(examples)), [len(each) for each in features])
    used, columns = np.unique(np.concatenate(features), return_inverse=True)
    vectors = np.array([example.vector for example in examples])
    wanted = np.array(
        [[*(each.label == label for label in LABELS), each.label != NOTHING] for each in examples]
    )

    weights = [np.zeros((size, len(LABELS) + 1)) for size in (len(used), vectors.shape[1], 1)]
    means, squares = [0 * each for each in weights], [0 * each for each in weights]
    for step in range(STEPS):
        ngrams, embedding, bias = weights
        shown = random.random(len(rows)) > DROPOUT
        row, column = rows[shown], columns[shown]
        scores = _sums(row, ngrams[column], len(examples)) / (1 - DROPOUT) + vectors @ embedding + bias
        errors = _probabilities(scores) - wanted
        gradients = [
            _sums(column, errors[row], len(used)) / (1 - DROPOUT) + NGRAM_PENALTY * ngrams,
            vectors.T @ errors + EMBEDDING_PENALTY * embedding,
            errors.sum(axis=0, keepdims=True),
        ]
        for weight, mean, square, gradient in zip(weights, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weight -= RATE * (1 - step / STEPS) * mean / (np.sqrt(square) + 1e-8)

    table = np.zeros((BUCKETS, len(LABELS) + 1), np.float32)
    table[used] = weights[0]
    return Head(LABELS, table, weights[1].astype(np.float32), weights[2][0].astype(np.float32))


def _sums(groups: Any, values: Any, count: int) -> Any:
    return np.stack([np.bincount(groups, column, count) for column in values.T], axis=1)


def _probabilities(scores: Any) -> Any:
    labels = np.exp(scores[:, :-1] - np.logaddexp.reduce(scores[:, :-1], axis=1, keepdims=True))
    return np.hstack([labels, (1 + np.tanh(scores[:, -1:] / 2)) / 2])


def cross_validate(examples: Sequence[Example]) -> str:
    kept = right = typed = 0
    for fold in range(FOLDS):
        head = fit([each for each in examples if each.number % FOLDS != fold])
        for example in (each for each in examples if each.number % FOLDS == fold and not each.is_copy):
            judgement = head.judge(example.text, example.vector)
            if judgement.keep > KEEP_ABOVE:
                kept += 1
                right += example.label != NOTHING
                typed += example.label == max(judgement.labels, key=judgement.labels.__getitem__)
    worthy = sum(each.label != NOTHING and not each.is_copy for each in examples)
    return f"precision {right / kept:.1%}, recall {right / worthy:.1%}, right label {typed / right:.1%}"


def all_examples() -> list[Example]:
    """Every clause, and a padded copy of each English one in the first person. None has a vector yet."""
    random, clauses = Random(SEED), list(labelled())
    random.shuffle(clauses)
    nothing = np.zeros(0, np.float32)
    found = [Example(text, label, nothing, number, False) for number, (text, label) in enumerate(clauses)]
    spoken = [each for each in found if re.match("(?:I|We) ", each.text)]
    return found + [replace(each, text=padded(each.text, random), is_copy=True) for each in spoken]


def save(heads: dict[str, Head]) -> None:
    arrays: dict[str, Any] = {"labels": np.array(LABELS)}
    for name, head in heads.items():
        step = np.abs(head.ngrams).max() / np.iinfo(np.int8).max
        arrays[f"{name}_ngrams"] = np.round(head.ngrams / step).astype(np.int8)
        arrays |= {f"{name}_step": step, f"{name}_embedding": head.embedding, f"{name}_bias": head.bias}
    np.savez_compressed(WEIGHTS, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--check", action="store_true", help="cross-validate, and write nothing")
    check = parser.parse_args().check
    embedder = load_embedder()
    if embedder is None:
        raise SystemExit("Training needs the default embedding model, which could not be loaded.")
    plain = all_examples()
    english = [each for each in plain if not is_chinese(each.text)]
    vectors = embedder.embed([each.text for each in english])
    full = [replace(each, vector=vector) for each, vector in zip(english, vectors, strict=True)]
    sets = {"full": full, "plain": plain}
    print(f"{sum(not each.is_copy for each in plain):,} clauses, {len(plain) - len(full):,} of them Chinese")
    if check:
        for name, examples in sets.items():
            print(f"{name}: {cross_validate(examples)}")
    else:
        save({name: fit(examples) for name, examples in sets.items()})
        print(f"Wrote {WEIGHTS.name}, {WEIGHTS.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
