"""After retrieval: following the entities that the best hits name, for questions that take several facts."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from pyramid.recall.entities import Node, Resolver
from pyramid.recall.hits import cost_of, with_lifecycles
from pyramid.recall.query import Query
from pyramid.records import Hit, Source
from pyramid.store.atoms import AtomFilter
from pyramid.store.mentions import StoredMention
from pyramid.store.people import People
from pyramid.store.rows import StoredAtom
from pyramid.store.space import Store
from pyramid.store.views import source_of, sources_of
from pyramid.text.mentions import name_key, names_in
from pyramid.text.words import content_words

# How strongly each of the first hits starts a path.
_SEEDS = (1.0, 0.5, 0.4)
_MAX_HOPS = 4
# A step keeps this much strength if its words answer part of the query, and the second figure if they don't:
# people rarely ask in the words they told. A step against the direction of a statement needs such words.
_ANSWERING, _SILENT, _BACKWARD = 0.97, 0.75, 0.6
# An entity that more statements than this are about is a hub, and passes nothing on.
_HUB = 12
_WEAKEST = 0.3
# Comparing this many first letters lets "citizen" answer "citizenship".
_STEM = 5


@dataclass(order=True)
class _Step:
    weakness: float
    path: tuple[str, ...]
    atom: StoredAtom = field(compare=False)
    # The query's words that the path has yet to answer, and the entities that it has been through.
    open_words: frozenset[str] = field(compare=False)
    visited: frozenset[Node] = field(compare=False)


def diffuse(store: Store, query: Query, hits: list[Hit]) -> list[Hit]:
    """The hits, with their own scores, joined by the statements that they lead to."""
    return with_lifecycles(store, query, _joined(store, query, hits))


def _joined(store: Store, query: Query, hits: list[Hit]) -> list[Hit]:
    if query.layer in ("scenario", "persona") or not hits or query.limit < 2:
        return hits
    steps = list(_Walk(store, query).steps(hits))
    if all(len(step.path) == 1 for step in steps):
        return hits
    reached = _as_hits(store, query, hits, steps)
    paths = {step.atom.id: step.path for step in steps if len(step.path) > 1}
    hits = [replace(hit, path=paths[hit.id]) if hit.id in paths else hit for hit in hits]
    if not reached:
        return hits
    on_a_path = {id for hit in reached for id in hit.path}
    needed = {source.message for found in sources_of(store, on_a_path).values() for source in found}
    # What makes way is the weakest of the hits that no path goes through.
    ranked = sorted(
        [*hits[1:], *reached], key=lambda hit: (needed.isdisjoint(s.message for s in hit.sources), -hit.score)
    )
    kept: list[Hit] = []
    tokens = 0
    for hit in [hits[0], *ranked]:
        cost = cost_of(hit, query.budget)
        if len(kept) < query.limit and tokens + cost <= (query.budget or 0):
            kept.append(hit)
            tokens += cost
    return sorted(kept, key=lambda hit: -hit.score)


class _Walk:
    def __init__(self, store: Store, query: Query) -> None:
        self._store, self._query = store, query
        self._past = bool(query.as_of or query.known_at)

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(self._store)

    @cached_property
    def _words(self) -> frozenset[str]:
        return _stems(self._query.text)

    def steps(self, hits: Sequence[Hit]) -> Iterator[_Step]:
        """The strongest first, each atom once, by its best path."""
        waiting = list(self._from_names()) or list(self._from_hits(hits))
        heapq.heapify(waiting)
        seen: set[str] = set()
        while waiting and len(seen) < min(self._query.limit - 1, _HUB):
            step = heapq.heappop(waiting)
            if step.atom.id in seen or -step.weakness < _WEAKEST:
                continue
            seen.add(step.atom.id)
            yield step
            if len(step.path) < _MAX_HOPS and step.open_words:
                for following in self._onward(step):
                    heapq.heappush(waiting, following)

    def _from_names(self) -> Iterator[_Step]:
        """A name in the query is a surer start than a hit, which may only share its other words."""
        text = self._query.text[:1_000]
        for start, end in names_in(text):
            name = text[start:end]
            for key in dict.fromkeys(name_key(each) for each in (name, name.partition(" of ")[2] or name)):
                if self._store.mentions.is_hub(key, _HUB):
                    break
                if found := self._store.mentions.named(key, True, 1, not self._past):
                    node = self._resolver.node(found[0])
                    yield from self._through(node, 1.0, (), self._words - _stems(name), frozenset())
                    break

    def _from_hits(self, hits: Sequence[Hit]) -> Iterator[_Step]:
        first = [hit.id for hit in hits[: len(_SEEDS)]]
        if not self._store.mentions.may_lead_on(first, first, _HUB):
            return
        for hit, strength in zip(hits, _SEEDS, strict=False):
            ids = (
                [each.atom for each in self._store.atoms.citing([hit.id])]
                if hit.layer == "message"
                else [hit.id]
            )
            for atom in self._standing(ids):
                if (answered := self._words & _stems(atom.text)) or len(ids) == 1:
                    yield _Step(-strength, (atom.id,), atom, self._words - answered, frozenset())

    def _onward(self, step: _Step) -> Iterator[_Step]:
        nodes = {self._resolver.node(each) for each in self._store.mentions.of_atoms([step.atom.id])}
        for node in sorted(nodes - step.visited):
            yield from self._through(node, -step.weakness, step.path, step.open_words, step.visited | nodes)

    def _through(
        self,
        node: Node,
        strength: float,
        path: tuple[str, ...],
        words: frozenset[str],
        visited: frozenset[Node],
    ) -> Iterator[_Step]:
        # A path starts with a statement about its entity; only later steps may go against the direction.
        for is_subject in (True, False) if path else (True,):
            mentions = self._resolver.mentions_of(node, is_subject, _HUB + 1, not self._past)
            if len(mentions) > _HUB:
                return
            atoms = [atom for atom in self._standing([each.atom for each in mentions]) if atom.id not in path]
            answers = {atom.id: words & _stems(atom.text) - _named(mentions, atom) for atom in atoms}
            best = max(map(len, answers.values()), default=0)
            for atom in atoms:
                if not (answered := answers[atom.id]) and not is_subject:
                    continue
                # The more statements share the way, and the better another fits, the less each receives.
                share = (1 + len(answered)) / (1 + best) / len(atoms) ** (0.03 if answered else 0.1)
                keeps = _BACKWARD if not is_subject else _ANSWERING if answered else _SILENT
                yield _Step(
                    -strength * keeps * share, (*path, atom.id), atom, words - answered, visited | {node}
                )

    def _standing(self, ids: Sequence[str]) -> list[StoredAtom]:
        """Only statements that hold, or held at the time asked about, are followed."""
        atoms = list(self._store.atoms.get(ids).values()) if ids else []
        if not self._past:
            return [atom for atom in atoms if atom.is_current]
        query, seqs = self._query, [atom.seq or 0 for atom in atoms]
        return self._store.atoms.select(
            AtomFilter(status="current", as_of=query.as_of, known_at=query.known_at, seqs=seqs)
        )


def _stems(text: str) -> frozenset[str]:
    return frozenset(word.removesuffix("s")[:_STEM] for word in content_words(text[:2_000]))


def _named(mentions: Sequence[StoredMention], atom: StoredAtom) -> frozenset[str]:
    return _stems(" ".join(each.name for each in mentions if each.atom == atom.id))


def _as_hits(store: Store, query: Query, hits: Sequence[Hit], steps: Sequence[_Step]) -> list[Hit]:
    """The steps that are no hits yet, scored between the first hit and the last."""
    leading_on = {id for step in steps if len(step.path) > 1 for id in step.path}
    steps = [step for step in steps if step.atom.id in leading_on and _passes(store, query, step.atom)]
    sources = sources_of(store, (step.atom.id for step in steps), query.known_at)
    shown = {hit.id for hit in hits}
    top, floor = hits[0].score, hits[-1].score if len(hits) == query.limit else min(hits[-1].score, 0.0)
    reached = []
    for step in steps:
        atom, found = (
            step.atom,
            [s for s in sources[step.atom.id] if _is_within(query, s)],
        )
        if not found or shown & {atom.id, *(source.message for source in found)}:
            continue
        score = floor + (top - floor) * min(-step.weakness, _ANSWERING)
        hit = Hit(atom.id, atom.text, atom.type, atom.status, sources[atom.id], "atom", score, atom.subject)
        if query.layer == "message":
            said = [s for s in found if query.as_of is None or s.at <= query.as_of] or found
            message = store.messages.get([said[-1].message])[said[-1].message]
            whole = (source_of(message, 0, len(message.text)),)
            hit = Hit(message.id, message.text, None, atom.status, whole, "message", score, message.speaker)
        shown.add(hit.id)
        reached.append(replace(hit, path=step.path, why=(("diffusion", score),) if query.explain else ()))
    return reached


def _passes(store: Store, query: Query, atom: StoredAtom) -> bool:
    if query.subject is not None and (people := People(store)).key(atom.subject) != people.key(query.subject):
        return False
    return query.types is None or atom.type in query.types


def _is_within(query: Query, source: Source) -> bool:
    is_then = (query.since or source.at) <= source.at <= (query.until or source.at)
    is_allowed = query.where is None or query.where.allows(source.metadata)
    return is_then and is_allowed and query.conversation in (None, source.conversation)
