"""From a query to its best messages and atoms, each with the parts of its score. Only the index is searched."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pyramid.recall import stages, traits
from pyramid.recall.cues import Cues
from pyramid.recall.matches import Mask, Match, Matcher, Scores, postings, term_weights
from pyramid.recall.pool import Key, Pool, candidates, during, gather, spoken_by
from pyramid.recall.scope import Scope
from pyramid.store.links import atoms_by_message, cited_messages
from pyramid.store.reader import Layer, Seqs, lowest
from pyramid.store.space import Store
from pyramid.store.vectors import Vector

# The pool's sizes suit this many results, and grow in proportion beyond it.
_USUAL_COUNT = 100
# There are fewer atoms than messages, and most are also reached through their sources.
_ATOM_SHARE = 0.25
# A thing that was said many times is found through the last few.
_SOURCES_PER_ATOM = 3


@dataclass(frozen=True, order=True)
class Evidence:
    """How a text matches by itself: in all, by the share of the query's terms that it has, and by cosine."""

    strength: float = 0.0
    coverage: float = 0.0
    cosine: float = 0.0


@dataclass
class Candidate:
    evidence: Evidence = field(default_factory=Evidence)
    parts: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    def move_to(self, score: float, stage: str) -> None:
        self.parts[stage] = self.parts.get(stage, 0.0) + score - self.score


@dataclass(frozen=True)
class Ranking:
    """By sequence number. `messages` has the best ones, and the sources of the best atoms."""

    messages: dict[int, Candidate]
    atoms: dict[int, Evidence]
    # For each message, its atoms and the share of it that each quotes.
    atoms_of: dict[int, dict[int, float]]
    # The turn by somebody else that each message follows.
    prompts: dict[int, int]


def rank(
    store: Store, cues: Cues, scope: Scope, vector: Vector | None, model: str | None, count: int
) -> Ranking:
    with store.index.reader.layers(model) as layers:
        messages, atoms = _matchers(layers, cues, vector)
        scale = max(count / _USUAL_COUNT, 1)
        keys = _atom_keys(store, atoms, cues, scope, scale, count)
        pool = gather(messages, cues, _mask(messages.layer, scope.messages), scale, keys)
        parts = {name: stage(pool) for name, stage in stages.STAGES.items()}
        places = np.union1d(_best(pool, parts, count), pool.place(np.array([key.message for key in keys])))
        places = places[places > 0].astype(np.int64)
        seqs = pool.seqs[places].tolist()
        replies = places[pool.answers[places]]
        prompts = dict(
            zip(pool.seqs[replies].tolist(), pool.entries["before"][replies].tolist(), strict=True)
        )
        atoms_of = atoms_by_message(store, seqs)
        cited = sorted({atom for seq in seqs for atom in atoms_of.get(seq, ())})
        atom_evidence = _evidence(atoms.match(np.array(cited, np.int64)), atoms.weights)
    evidence = _evidence(pool.match, pool.weights, places)
    columns = np.array([scores[places] for scores in parts.values()]).T.tolist()
    found = [
        Candidate(each, dict(zip(parts, row, strict=True)))
        for each, row in zip(evidence, columns, strict=True)
    ]
    return Ranking(
        dict(zip(seqs, found, strict=True)), dict(zip(cited, atom_evidence, strict=True)), atoms_of, prompts
    )


def _matchers(layers: tuple[Layer, Layer], cues: Cues, vector: Vector | None) -> list[Matcher]:
    """Both layers weigh a term alike, so that an atom's match compares with its message's."""
    found = [[postings(layer, stems) for stems in cues.terms] for layer in layers]
    counts = [max(len(each.seqs) for each in term) for term in zip(*found, strict=True)]
    weights = term_weights(layers[0].count, counts)
    return [Matcher(layer, terms, weights, vector) for layer, terms in zip(layers, found, strict=True)]


def _atom_keys(store: Store, atoms: Matcher, cues: Cues, scope: Scope, scale: float, count: int) -> list[Key]:
    """The sources of the best atoms. Superseded atoms count, since they lead to what replaced them."""
    entries = atoms.layer.entries
    allowed = _mask(atoms.layer, scope.atoms)
    if allowed is None and (retracted := entries["traits"] & traits.RETRACTED > 0).any():
        allowed = ~retracted
    found = candidates(atoms, cues, allowed, max(scale * _ATOM_SHARE, count / _USUAL_COUNT))
    strength, dated = atoms.match(found).strength, during(entries[found], cues.periods)
    owned = spoken_by(entries[found], cues.speakers)
    best = lowest(-(strength + dated + owned * (strength > 0)), count).tolist()
    best = [place for place in best if strength[place] or dated[place]]
    sources = cited_messages(store, found[best].tolist())
    keys = []
    for place in best:
        cited = sources.get(int(found[place]), [])
        cited = [seq for seq in cited if scope.messages is None or seq in scope.messages] or cited
        keys += [Key(seq, bool(dated[place]), bool(owned[place])) for seq in cited[-_SOURCES_PER_ATOM:]]
    return keys


def _best(pool: Pool, parts: Mapping[str, Scores], count: int) -> list[int]:
    places = np.flatnonzero(pool.allowed & stages.has_grounds(pool))
    return list(places[lowest(-np.sum(list(parts.values()), axis=0)[places], count)])


def _mask(layer: Layer, seqs: set[int] | None) -> Mask | None:
    if seqs is None:
        return None
    listed = np.fromiter(seqs, np.int64, len(seqs))
    mask = np.zeros(len(layer.entries), bool)
    mask[listed[listed < len(mask)]] = True
    return mask


def _evidence(match: Match, weights: Scores, places: Seqs | slice = slice(None)) -> list[Evidence]:
    coverage = weights @ (match.terms > 0) / max(float(weights.sum()), 1e-9)
    columns = (each[places].tolist() for each in (match.strength, coverage, match.meaning))
    return [Evidence(*row) for row in zip(*columns, strict=True)]
