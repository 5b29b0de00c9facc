"""Approved skills as hits. There are few, and a draft must never be found, so they are matched as they stand."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from pyramid.documents.approval import approved_skills, for_agents
from pyramid.documents.front_matter import read_front_matter
from pyramid.documents.markup import split_lines
from pyramid.recall.hits import cost_of
from pyramid.recall.indexer import embed_each
from pyramid.recall.query import Query
from pyramid.records import Hit
from pyramid.store.space import Store
from pyramid.store.views import source_of
from pyramid.text.words import content_words

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder, Vectors

# A skill's strength is the better of its cosine and the share of the query's words that it has. It is long,
# so it has to be plainly about the query. From the second figure on, it goes first.
_RELATED = 0.4
_LEADING = 0.6


def with_skills(store: Store, query: Query, hits: list[Hit], embedder: Embedder | None) -> list[Hit]:
    """A skill has no type, subject or period, so a query that filters by those finds none."""
    if query.layer not in (None, "skill") or query.is_filtered:
        return hits
    best = max((hit.score for hit in hits), default=_LEADING)
    skills = [
        replace(
            hit, score=best * hit.score / _LEADING if hit.score < _LEADING else max(hit.score, (best + 1) / 2)
        )
        for hit in _matches(store, query, embedder)
        if hit.score >= _RELATED or (query.layer and hit.score >= _RELATED / 2)
    ]
    if not skills:
        return hits
    kept: list[Hit] = []
    tokens = 0
    for hit in sorted([*skills, *hits], key=lambda hit: -hit.score):
        cost = cost_of(hit, query.budget)
        if len(kept) < query.limit and tokens + cost <= (query.budget or 0):
            kept.append(hit)
            tokens += cost
    return kept


def _matches(store: Store, query: Query, embedder: Embedder | None) -> list[Hit]:
    asked = set(content_words(query.text))
    hits = []
    for skill in approved_skills(store) if asked else ():
        if (version := store.documents.current(skill)) is None:
            continue
        description = read_front_matter(split_lines(version.text)).description or skill.title
        words = content_words(" ".join([skill.title, description, *(line.text for line in version.lines)]))
        strength = len(asked.intersection(words)) / len(asked)
        if embedder:
            ours, theirs = _vector(embedder, f"{skill.title}. {description}"), _vector(embedder, query.text)
            strength = max(strength, 0.0 if ours is None or theirs is None else float(ours @ theirs))
        ids = dict.fromkeys(id for line in version.lines for id in line.cites.split()[:1])
        cited = store.messages.get(ids)
        sources = tuple(source_of(cited[id], 0, len(cited[id].text)) for id in ids if id in cited)
        text = for_agents(version.text)
        hits.append(
            Hit(skill.path, text, None, "current", sources, "skill", strength, skill.title, skill.path)
        )
    return hits


@lru_cache(maxsize=512)
def _vector(embedder: Embedder, text: str) -> Vectors | None:
    return embed_each(embedder, [text])[0]
