"""One list of hits from several spaces. Scores are scaled alike in each, so they compare."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pyramid.errors import PyramidError
from pyramid.recall.hits import cost_of
from pyramid.records import Hit

# Each is a search of its own.
MOST_SPACES = 100


def checked(spaces: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(spaces))
    if len(distinct) > MOST_SPACES:
        raise PyramidError(
            f"That is {len(distinct):,} spaces; one recall spans at most {MOST_SPACES}. Name them."
        )
    return distinct


def best_of(found: Iterable[Sequence[Hit]], limit: int, budget: int | None) -> list[Hit]:
    hits: list[Hit] = []
    spent = 0
    for hit in sorted((hit for each in found for hit in each), key=lambda hit: -hit.score):
        cost = cost_of(hit, budget)
        if len(hits) < limit and (budget is None or spent + cost <= budget):
            hits.append(hit)
            spent += cost
    return hits
