"""For a question that wants many things: the atoms that scenarios and entities tie to it, whatever their words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pyramid.recall.entities import Resolver
from pyramid.recall.matches import Matcher, strength_of
from pyramid.recall.scope import Scope
from pyramid.store.links import filed_with
from pyramid.store.postings import Scores, Seqs, lowest
from pyramid.store.space import Store
from pyramid.text.mentions import name_key, names_in

# So many of the best atoms lead to their scenarios, and at most so many atoms are gathered.
_LEADING, _GATHERED = 6, 150


@dataclass(frozen=True)
class Ties:
    # By atom: the strength of its scenario's best match, and whether it names an entity that the query names.
    scenario: Scores
    entity: Scores
    messages: Seqs


def ties_of(store: Store, matcher: Matcher, scope: Scope, best: Seqs) -> Ties:
    """`best` are the slots of the most promising texts."""
    view = matcher.view
    scenario, entity = np.zeros((2, len(view.atoms)), np.float32)
    slots = best[view.texts["atom"][best] > 0][:_LEADING]
    match = matcher.match(slots)
    leading = dict(
        zip(view.texts["atom"][slots].tolist(), strength_of(match.words, match.meaning).tolist(), strict=True)
    )
    for leader, atoms in sorted(filed_with(store, leading).items(), key=lambda each: leading[each[0]]):
        scenario[[seq for seq in atoms if seq < len(scenario)]] = leading[leader]
    entity[[seq for seq in _naming(store, matcher.cues.topic) if seq < len(entity)]] = 1
    pull = scenario + entity if scope.atoms is None else (scenario + entity) * scope.atoms
    tied = pull.nonzero()[0]
    return Ties(
        scenario, entity, view.texts["message"][view.atoms["first"][tied[lowest(-pull[tied], _GATHERED)]]]
    )


def _naming(store: Store, text: str) -> list[int]:
    """Under any of its names."""
    keys = {name_key(text[start:end]) for start, end in names_in(text)}
    found = [
        each for key in keys for side in (True, False) for each in store.mentions.named(key, side, 1, True)
    ]
    if not found:
        return []
    resolver = Resolver(store)
    nodes = set(map(resolver.node, found))
    atoms = {
        m.atom
        for node in nodes
        for side in (True, False)
        for m in resolver.mentions_of(node, side, _GATHERED)
    }
    return [atom.seq or 0 for atom in store.atoms.get(atoms).values()]
