"""Deciding which names are one entity. It is done when asked, so it never depends on the order of arrival.

In tiers: what a person ruled; the same name and kind; the one clear near match; else they stay apart.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache

from pyramid.errors import PyramidError
from pyramid.records import Entity, Relation
from pyramid.store.mentions import Ruling, StoredMention
from pyramid.store.space import Store
from pyramid.text.mentions import name_key

_KINDS = ("person", "place", "organisation")

# The key that an entity goes by, and its kind if that is known.
Node = tuple[str, str]


class Resolver:
    def __init__(self, store: Store) -> None:
        self._mentions = store.mentions
        self._rulings = {(each.key, each.atom): each.target for each in store.mentions.rulings()}
        self._kinds = cache(lambda key: store.mentions.kinds(key, _KINDS))
        self._by_name = cache(self._resolve)

    def node(self, mention: StoredMention) -> Node:
        if target := self._rulings.get((mention.key, mention.atom)):
            return target, ""
        return self._by_name(mention.key, mention.kind)

    def _resolve(self, key: str, kind: str) -> Node:
        if target := self._rulings.get((key, "")):
            return target, self._kind(target, "")
        kind = self._kind(key, kind)
        if key in self._rulings.values():
            return key, self._kind(key, "")
        near = self._near(key, kind)
        if near == key:
            return key, kind or next(
                (own for each in self._near_to(key) if (own := self._kind(each, ""))), ""
            )
        return self._by_name(near, kind)

    def _kind(self, key: str, kind: str) -> str:
        """A name whose kind isn't shown takes the kind it has elsewhere, if it has only one."""
        kinds = self._kinds(key)
        return kind if kind in _KINDS else kinds[0] if len(kinds) == 1 else ""

    def _near(self, key: str, kind: str) -> str:
        def fits(other: str) -> bool:
            return self._rulings.get((other, "")) != other and (
                not kind or self._kind(other, "") in ("", kind)
            )

        if (first := next(filter(fits, self._mentions.spellings(key)), key)) < key:
            return first
        if kind == "person" and "-" not in key:
            # A first name belongs to a full name, if there is just one.
            full = [each for each in self._mentions.starting_with(key, 3) if each != key]
            if len(full) == 1 and fits(full[0]) and full[0].count("-") <= 2:
                return full[0]
        return key

    def _near_to(self, key: str) -> list[str]:
        others = {*self._mentions.spellings(key), key.split("-")[0]} - {key}
        unruled = (each for each in sorted(others) if (each, "") not in self._rulings)
        return [each for each in unruled if self._near(each, self._kind(each, "")) == key]

    def mentions_of(
        self, node: Node, is_subject: bool, limit: int, current_only: bool = True
    ) -> list[StoredMention]:
        keys = {node[0], *(key for (key, _), target in self._rulings.items() if target == node[0])}
        keys |= {near for key in keys for near in self._near_to(key)}
        found = (
            each
            for key in sorted(keys)
            for each in self._mentions.named(key, is_subject, limit, current_only)
        )
        return [each for each in found if self.node(each) == node]


def list_entities(store: Store, name: str | None) -> list[Entity]:
    """Those that current atoms name, the most named first. A common noun counts once two atoms share it."""
    resolver = Resolver(store)
    groups: dict[Node, list[StoredMention]] = {}
    by_atom: dict[str, list[Node]] = {}
    for mention in store.mentions.current():
        groups.setdefault(node := resolver.node(mention), []).append(mention)
        by_atom.setdefault(mention.atom, []).append(node)
    groups = {n: each for n, each in groups.items() if len(each) > 1 or each[0].kind != "thing"}
    names = {node: _names(node, each) for node, each in groups.items()}
    entities = []
    for node, found in sorted(groups.items(), key=lambda pair: (-len(pair[1]), pair[0])):
        if name is None or name_key(name) in {each.key for each in found}:
            atoms = tuple(dict.fromkeys(each.atom for each in found))
            others = (
                (other, atom)
                for atom in atoms
                for other in by_atom[atom]
                if other != node and other in groups
            )
            relations = tuple(dict.fromkeys(Relation(names[other][0], atom) for other, atom in others))
            kind = node[1] or next((each.kind for each in found if each.kind in _KINDS), "thing")
            entities.append(Entity(names[node][0], kind, tuple(names[node][1:]), atoms, relations))
    return entities


def _names(node: Node, mentions: Sequence[StoredMention]) -> list[str]:
    counts = Counter(each.name for each in mentions)
    ordered = sorted(counts, key=lambda name: (name_key(name) != node[0], -counts[name], name))
    return list({name_key(name): name for name in reversed(ordered)}.values())[::-1]


def merge(store: Store, name: str, into: str) -> None:
    key, target = _known_key(store, name), _known_key(store, into)
    rulings = store.mentions.rulings()
    target = next((each.target for each in rulings if (each.key, each.atom) == (target, "")), target)
    store.mentions.overrule(key)
    for each in [Ruling(key, "", key), *rulings]:
        if each.target == key and not each.atom:
            store.mentions.rule(Ruling(each.key, "", target))


def split(store: Store, name: str, atoms: Sequence[str]) -> None:
    """Part a name from all others or, with `atoms`, make what those atoms call by it an entity of its own."""
    key = _known_key(store, name)
    naming = {each.atom for each in store.mentions.of_atoms(atoms) if each.key == key}
    if strangers := sorted(set(atoms) - naming):
        raise PyramidError(f'{", ".join(strangers)} is not an atom that names "{name}".')
    for atom in atoms:
        store.mentions.rule(Ruling(key, atom, f"{key}~{min(atoms)}"))
    if not atoms:
        for each in [Ruling(key, "", key), *store.mentions.rulings()]:
            if each.target == key:
                store.mentions.rule(Ruling(each.key, each.atom, each.key))


def _known_key(store: Store, name: str) -> str:
    if (key := name_key(name)) not in store.mentions.spellings(key):
        raise PyramidError(f'No atom names "{name}". `pyramid entities` lists the names.')
    return key
