"""From a query to its best messages and their atoms, each with its score."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pyramid.recall import stages, traits
from pyramid.recall.cues import ONE, Cues
from pyramid.recall.exact_stage import holders_of
from pyramid.recall.gathering import ties_of
from pyramid.recall.matches import Matcher
from pyramid.recall.pool import Pool
from pyramid.recall.priority import faded
from pyramid.recall.query import Query
from pyramid.recall.scope import Scope, marked, scope_of
from pyramid.recall.weights import WEIGHTS
from pyramid.store.entries import DAY
from pyramid.store.postings import Mask, Scores, Seqs, lowest
from pyramid.store.space import Store
from pyramid.store.vectors import Vector
from pyramid.text.times import micros

# The pool has the messages of so many texts, and the turns around the first few. Both grow with the count of hits.
TEXTS, CENTRAL = 140, 40
_USUAL_COUNT = 40
# Where a question wants many things, a message loses this for each better one of its sitting.
SPREAD = 0.01
_EXACT_LEAD = 0.12


class Evidence(NamedTuple):
    """How a text matches by itself: in all, by the share of the query's terms that it has, and by cosine."""

    strength: float = 0.0
    coverage: float = 0.0
    cosine: float = 0.0
    # It has something rare that the query asks for letter by letter.
    is_exact: bool = False


@dataclass(slots=True)
class Candidate:
    evidence: Evidence = field(default_factory=Evidence)
    score: float = 0.0
    # What each stage added. Those of the ranking are given only if the query asks for an explanation.
    parts: dict[str, float] = field(default_factory=dict)
    # Which of a message's passages matches best.
    passage: int = 0

    def move_to(self, score: float, stage: str) -> None:
        self.parts[stage] = self.parts.get(stage, 0.0) + score - self.score
        self.score = score


@dataclass(frozen=True)
class Ranking:
    """By sequence number. `messages` has the best ones, and the sources of the best atoms."""

    scope: Scope
    messages: dict[int, Candidate] = field(default_factory=dict)
    atoms: dict[int, Evidence] = field(default_factory=dict)
    priorities: dict[int, float] = field(default_factory=dict)
    current: set[int] = field(default_factory=set)
    # For each message, its atoms and the share of it that each quotes.
    atoms_of: dict[int, dict[int, float]] = field(default_factory=dict)
    # The turn by somebody else that each message follows.
    prompts: dict[int, int] = field(default_factory=dict)


def rank(store: Store, query: Query, cues: Cues, vector: Vector | None, model: str, count: int) -> Ranking:
    with store.index.reader.held() as view:
        scope = scope_of(store, view, query)
        matcher = Matcher(store.index.reader, view, cues, vector if model == view.model else None)
        seeks_atoms = query.layer != "message" and (query.layer is not None or query.is_filtered)
        exact = {
            seq: part for each in cues.literals for seq, part in holders_of(store, view, scope, each).items()
        }
        if (scored := scored_pool(store, matcher, scope, seeks_atoms, count, exact)) is None:
            return Ranking(scope)
        pool, features, grounds = scored
        parts = (weights_of(tuple(features)) @ stages.mixture_of(pool))[:, None] * np.array(
            list(features.values()), np.float32
        )
        scores, added = parts.sum(axis=0), {}
        if cues.kind != ONE:
            added["spread"] = -SPREAD * _betters_in_sitting(pool, scores)
        if exact:
            has = np.isin(pool.seqs, [*exact])
            best = scores[~has].max(initial=0)
            added["exact"] = has * max(best + _EXACT_LEAD - scores[has].min(initial=best), 0)
        scores = sum(added.values(), scores)
        places = _best(scores, grounds & pool.allowed & (query.layer in (None, "message")), count)
        if seeks_atoms:
            places = np.union1d(places, _best(scores, grounds & (pool.by_atoms(pool.eligible) > 0), count))
        ranking = _ranking(pool, scope, places, scores, query.now)
    for seq in exact.keys() & ranking.messages.keys():
        each = ranking.messages[seq]
        each.passage, each.evidence = exact[seq], each.evidence._replace(is_exact=True)
    for name, row in (
        zip([*features, *added], [*parts, *added.values()], strict=True) if query.explain else ()
    ):
        stage = name.partition(":")[0]
        for each, part in zip(ranking.messages.values(), row[places].tolist(), strict=True):
            each.parts[stage] = each.parts.get(stage, 0.0) + part
    return ranking


def scored_pool(
    store: Store, matcher: Matcher, scope: Scope, seeks_atoms: bool, count: int, exact: Iterable[int] = ()
) -> tuple[Pool, stages.Features, Mask] | None:
    view, scale = matcher.view, max(count / _USUAL_COUNT, 1)
    allowed = scope.texts(view)
    best = matcher.best(int(TEXTS * scale), allowed)
    messages = view.texts["message"][best]
    others = [messages, np.fromiter(exact, np.int32)]
    if seeks_atoms:
        is_atom = view.texts["atom"] > 0
        best_atoms = matcher.best(count, is_atom if allowed is None else is_atom & allowed)
        others.append(view.texts["message"][best_atoms])
    if ties := (ties_of(store, matcher, scope, best) if matcher.cues.kind != ONE else None):
        others.append(ties.messages)
    pool = Pool(matcher, scope, messages[: int(CENTRAL * scale)], others)
    return (pool, *stages.features_of(pool, ties)) if len(pool.seqs) else None


@lru_cache(maxsize=256)
def weights_of(names: tuple[str, ...]) -> Scores:
    return np.array([WEIGHTS[name] for name in names], np.float32)


def _betters_in_sitting(pool: Pool, scores: Scores) -> Seqs:
    order, found = np.lexsort((-scores, pool.sitting)), np.zeros(len(scores), np.int64)
    found[order] = np.arange(len(scores)) - pool.sittings[pool.sitting]
    return found.clip(max=10)


def _best(scores: Scores, among: Mask, count: int) -> Seqs:
    places = among.nonzero()[0]
    return places[lowest(-scores[places], count)]


def _ranking(pool: Pool, scope: Scope, places: Seqs, scores: Scores, now: datetime) -> Ranking:
    match, weights, turns = pool.match, pool.matcher.weights, pool.turns.take(places)
    coverage = weights @ (match.terms > 0) / max(float(weights.sum()), 1e-9)
    firsts = pool.firsts[places]
    passages = [
        int(pool.strengths[first : first + texts].argmax()) if texts > 1 else 0
        for first, texts in zip(firsts.tolist(), turns["texts"].tolist(), strict=True)
    ]
    cited = marked(places, pool.seqs)[pool.cited].nonzero()[0]
    texts = np.concatenate([firsts + np.array(passages, int), cited + pool.of_atoms.start])
    evidence = [*map(Evidence, *(each[texts].tolist() for each in (pool.strengths, coverage, match.meaning)))]
    seqs, earlier = pool.seqs[places].tolist(), turns["before"]
    replies = (earlier > 0) & (pool.matcher.view.turns["speaker"][earlier] != turns["speaker"])
    ranking = Ranking(
        scope,
        {
            seq: Candidate(each, score, {}, passage)
            for seq, each, score, passage in zip(
                seqs, evidence, scores[places].tolist(), passages, strict=False
            )
        },
        prompts={
            seq: prompt for seq, prompt in zip(seqs, (earlier * replies).tolist(), strict=True) if prompt
        },
    )
    atoms = pool.atoms.take(cited)
    ages = (micros(now) - atoms["said"]) / (DAY * 1e6)
    priorities = map(faded, atoms["priority"].tolist(), atoms["half_life"].tolist(), ages.tolist())
    links = pool.links.take(cited)
    for (atom, message, _, share), each, rank in zip(
        links.tolist(), evidence[len(seqs) :], priorities, strict=True
    ):
        ranking.atoms[atom], ranking.priorities[atom] = each, rank
        ranking.atoms_of.setdefault(message, {})[atom] = share
    ranking.current.update(links["atom"][atoms["traits"] & traits.CURRENT > 0].tolist())
    return ranking
