"""Fit the ranking's weights across the data sets, and write them into the package. It reads none that is set aside.

python scripts/benchmarks/recall/fit.py DATA --homes DIR        It needs SciPy.
"""

from __future__ import annotations

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from corpora import Corpus, home_of
from data_sets import RARE_WORDS, data_sets
from numpy.typing import NDArray
from scipy.optimize import minimize

from pyramid import Memory
from pyramid.recall import weights
from pyramid.recall.candidates import scored_pool
from pyramid.recall.cues import read_cues
from pyramid.recall.indexer import current_view
from pyramid.recall.matches import Matcher
from pyramid.recall.query import Query
from pyramid.recall.scope import Scope
from pyramid.recall.search import query_vector
from pyramid.recall.stages import COLUMNS, mixture_of
from pyramid.text.times import now

Floats = NDArray[np.floating[Any]]

NAMES = list(weights.WEIGHTS)
# Each data set counts this much, however many questions it has.
SHARES = {"LoCoMo": 2, "Keywords": 0.3, "LoCoMo in bursts": 0.7, "LongMemEval": 0.15, "MemoryBank": 0.1}
# All other weights stay positive, so that a better match never ranks lower.
NEGATIVE = (
    "substance: the listener",
    "substance: only asks",
    "substance: ends asking",
    "meaning: the same words",
    "reply: only the question",
)
# The data sets seldom have an assistant that asks a question, or repeats what a person said, or is asked for its
# own words, so these have a least size.
AT_LEAST = {
    "reply: to a question": 0.05,
    "reply: only the question": 0.05,
    "speaker: a person": 0.05,
    "speaker: you": 0.12,
}
# How hard weights are held to zero, and each column to the mean of all.
_SMALL, _ALIKE = 5e-5, 7e-4
# A fitted weight is in log odds. The ranking's own constants suit scores of about one.
_SCALE = 12


@dataclass(frozen=True)
class Case:
    data_set: str
    corpus: str
    label: str
    mixture: Floats
    features: Floats
    is_evidence: NDArray[np.bool_]
    evidence: int


def cases_of(name: str, corpus: Corpus, memory: Memory) -> Iterator[Case]:
    store = memory._store
    ids = {seq: message.external_id for seq, message in store.messages.after(0, len(corpus.turns)).items()}
    for question in (each for each in corpus.questions if each.evidence):
        view = current_view(store)
        cues = read_cues(store, view, Query(question.text, now()))
        matcher = Matcher(
            store.index.reader, view, cues, query_vector(store, view, cues, memory._embedder())[0]
        )
        if scored := scored_pool(store, matcher, Scope(None, None), False, 10):
            pool, features, _ = scored
            rows = np.array([features.get(each, np.zeros(len(pool.seqs))) for each in NAMES], np.float32).T
            marks = np.array([ids[seq] in question.evidence for seq in pool.seqs.tolist()])
            yield Case(
                name, corpus.name, question.kind, mixture_of(pool), rows, marks, len(question.evidence)
            )


def fitted(cases: Sequence[Case]) -> Floats:
    """A row for each of COLUMNS. Each piece of evidence is to outrank all that is not evidence."""
    cases = [each for each in cases if 0 < each.is_evidence.sum() < len(each.is_evidence)]
    counts, sizes = Counter(each.data_set for each in cases), [len(each.features) for each in cases]
    shares = np.array([SHARES.get(c.data_set, 1) / counts[c.data_set] / c.evidence for c in cases]) / 4
    right, mixtures = np.concatenate([c.is_evidence for c in cases]), np.array([c.mixture for c in cases])
    case, starts = np.arange(len(cases)).repeat(sizes), np.cumsum([0, *sizes[:-1]])

    def loss(flat: Floats) -> tuple[float, Floats]:
        rows = flat.reshape(len(COLUMNS), -1)
        mixed = (mixtures @ rows).astype(np.float32)
        scores = np.concatenate([each.features @ row for each, row in zip(cases, mixed, strict=True)])
        odds = np.exp(scores.astype(float) - np.maximum.reduceat(scores, starts)[case])
        rest = np.add.reduceat(odds * ~right, starts)
        chance = odds[right] / (odds[right] + rest[case[right]])
        pull = shares[case[right]] * (1 - chance)
        slope = odds * (np.bincount(case[right], pull, len(cases)) / rest)[case]
        slope[right] = -pull
        slopes = np.split(slope.astype(np.float32), starts[1:])
        gradient = mixtures.T @ np.array(
            [part @ each.features for each, part in zip(cases, slopes, strict=True)]
        )
        usual = rows.mean(axis=0)
        gradient = gradient + 2 * _ALIKE * (rows - usual) + 2 * _SMALL * usual / len(rows)
        penalty = _SMALL * usual @ usual + _ALIKE * ((rows - usual) ** 2).sum()
        return float(penalty - shares[case[right]] @ np.log(chance + 1e-30)), gradient.ravel()

    least = [AT_LEAST.get(name, 0) * _SCALE for name in NAMES]
    bounds = [(None, -each) if n in NEGATIVE else (each, None) for n, each in zip(NAMES, least, strict=True)]
    bounds *= len(COLUMNS)
    found = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"maxiter": 200})
    return np.asarray(found.x.reshape(len(COLUMNS), -1) / _SCALE)


def checked(cases: Sequence[Case]) -> dict[str, float]:
    """Evidence among the first ten, with a third of the histories left out of the fit at a time."""
    names = sorted({each.corpus.removesuffix(" in bursts") for each in cases})
    found = defaultdict(list)
    for third in (names[n::3] for n in range(3)):
        rows = fitted([each for each in cases if each.corpus.removesuffix(" in bursts") not in third])
        for each in (each for each in cases if each.corpus.removesuffix(" in bursts") in third):
            share = (
                each.is_evidence[np.argsort(-each.features @ (each.mixture @ rows))[:10]].sum()
                / each.evidence
            )
            for group in (each.data_set, f"{each.data_set}, {each.label}"):
                found[group].append(share)
    return {name: round(float(np.mean(each)), 3) for name, each in sorted(found.items())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--homes", type=Path, help="keep the homes here, and use them again")
    options = parser.parse_args()
    cases: list[Case] = []
    for name, corpora in data_sets(options.data, set_aside=False).items():
        # Those are won by a rule, and not by weights.
        for corpus in corpora if name != RARE_WORDS else ():
            with home_of(corpus, options.homes) as memory:
                cases += cases_of(name, corpus, memory)
    print(checked(cases))
    lines = (
        f'    "{n}": {tuple(round(w, 3) + 0.0 for w in row)},\n'
        for n, row in zip(NAMES, fitted(cases).T.tolist(), strict=True)
    )
    about = "Each feature's weight in each of COLUMNS. `scripts/benchmarks/recall/fit.py` writes this file."
    Path(weights.__file__).write_text(f'"""{about}"""\n\nWEIGHTS = {{\n{"".join(lines)}}}\n')


if __name__ == "__main__":
    main()
