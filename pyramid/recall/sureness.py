"""How sure a search is that a text bears on the query, as a figure that means the same for every query."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pyramid.frozen import changed
from pyramid.recall.candidates import Evidence
from pyramid.records import Hit

# What is asked of a text's cosine plus a share of its term coverage, or of the coverage alone when there is no
# vector. In up to so many texts, about one unrelated prompt in ten finds one that reaches it.
_BAR, _COVERAGE_SHARE, _COVERAGE_BAR, _FEW_TEXTS = 0.33, 0.3, 0.15, 300
# Among more texts chance does better, so the bar rises with the logarithm of their number.
_RISE, _HIGHEST_RISE = 0.03, 0.17
# A text that is this far above the bar has odds of e to one.
_DOUBT = 0.07
# A hit's score falls to a third for each so much by which it ranks behind the first.
_BEHIND = 0.4
_CERTAIN = 0.99


@dataclass(frozen=True)
class Sureness:
    texts: int
    has_vector: bool
    # False if the query has only stop words, which every text shares.
    has_content: bool

    def of(self, evidence: Evidence) -> float:
        """From 0 to 1. At a half, it is worth an agent's tokens without being asked for."""
        if evidence.is_exact:
            return _CERTAIN
        coverage = evidence.coverage * self.has_content
        fit = (
            evidence.cosine + _COVERAGE_SHARE * coverage - _BAR
            if self.has_vector
            else coverage - _COVERAGE_BAR
        )
        rise = min(_RISE * math.log(max(self.texts / _FEW_TEXTS, 1)), _HIGHEST_RISE)
        return min(1 / (1 + math.exp((rise - fit) / _DOUBT)), _CERTAIN)

    def of_the_best(self, found: Iterable[Evidence]) -> float:
        best = max(
            found, key=lambda e: (e.is_exact, e.cosine + _COVERAGE_SHARE * e.coverage), default=Evidence()
        )
        return self.of(best)


def scaled(hits: Sequence[Hit], sure: float, best: float) -> list[Hit]:
    """The best gets that as its score, and the others less by how far they rank behind it."""
    best, found = max([best, *(hit.score for hit in hits)]), []
    for hit in hits:
        score = sure * math.exp((hit.score - best) / _BEHIND)
        found.append(changed(hit, score=score, why=hit.why and (*hit.why, ("sureness", score - hit.score))))
    return found
