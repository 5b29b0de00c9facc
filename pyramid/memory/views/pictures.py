"""What the page draws: an entity's neighbourhood and a task's canvas, as nodes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from pyramid.errors import PyramidError
from pyramid.memory.views.markdown import Json
from pyramid.memory.views.visit import PAGE, Visit
from pyramid.recall.entities import Node, Resolver
from pyramid.store import lists
from pyramid.store.mentions import StoredMention
from pyramid.store.people import People
from pyramid.store.rows import StoredAtom
from pyramid.store.space import Store
from pyramid.text.mentions import name_key

# A neighbourhood is drawn from an entity's latest atoms, and has as many neighbours as leave room for names.
_ATOMS_READ = 250
_NEIGHBOURS = 14
_SPEAKERS = 3
# A person scrolls, so the page draws more steps unfolded than an agent is given.
_CANVAS_TOKENS = 1_500
_NODE = re.compile(r'(?:(\S+) -\.-> )?([\w-]+)[\[(]{1,2}"(.*)"[\])]{1,2}(?: -->)?')


def entities(visit: Visit) -> Json:
    offset, words = visit.number("offset"), visit.optional("q")
    found = list(islice(_entities(visit.store, name_key(words) if words else ""), offset, offset + PAGE + 1))
    return {"entities": found[:PAGE], "has_more": len(found) > PAGE}


def _entities(store: Store, containing: str) -> Iterator[Json]:
    resolver, seen = Resolver(store), set()
    for key, _ in lists.most_named(store, containing):
        latest = _latest(store, key, 2)
        for mention in latest:
            # As in `entities`, a common noun counts once two atoms share it.
            if (node := resolver.node(mention)) not in seen and (len(latest) > 1 or mention.kind != "thing"):
                seen.add(node)
                yield _described(node, mention)


def _latest(store: Store, key: str, limit: int) -> list[StoredMention]:
    return [each for subject in (True, False) for each in store.mentions.named(key, subject, limit, True)]


def _described(node: Node, mention: StoredMention) -> Json:
    return {"name": mention.name, "type": node[1] or "thing"}


def neighbourhood(visit: Visit) -> Json:
    store, name, kind = visit.store, visit.name("name"), visit.optional("type")
    resolver = Resolver(store)
    nodes = [resolver.node(each) for each in _latest(store, name_key(name), _ATOMS_READ)]
    if not nodes:
        raise PyramidError(f'There is no current atom that names "{name}".')
    centre = next((node for node in nodes if (node[1] or "thing") == kind), nodes[0])
    own = [each for subject in (True, False) for each in resolver.mentions_of(centre, subject, _ATOMS_READ)]
    ids = list(dict.fromkeys(each.atom for each in own))
    neighbours: dict[Node, Json] = {}
    for mention in store.mentions.of_atoms(ids):
        if (node := resolver.node(mention)) != centre:
            neighbours.setdefault(node, {**_described(node, mention), "atoms": []})["atoms"].append(
                mention.atom
            )
    closest = sorted(neighbours.values(), key=lambda each: (each["type"] == "thing", -len(each["atoms"])))
    atoms = store.atoms.get(ids[:PAGE])
    return {
        "name": name,
        "type": centre[1] or "thing",
        "aliases": sorted({each.name for each in own if each.key != name_key(name)}),
        "neighbours": [*_speakers(store, list(atoms.values()))[:_SPEAKERS], *closest][:_NEIGHBOURS],
        "atoms": [
            {"id": id, "text": atoms[id].text, "said": atoms[id].last_said} for id in ids if id in atoms
        ],
        "has_more": len(ids) > PAGE,
    }


def _speakers(store: Store, atoms: Sequence[StoredAtom]) -> list[Json]:
    """Those who spoke of it. An atom's own speaker is not among the names that it mentions."""
    people = People(store)
    by_person: dict[str, list[str]] = {}
    for atom in atoms:
        by_person.setdefault(people.key(atom.owner), []).append(atom.id)
    found: list[Json] = [
        {"name": each.title, "type": "person", "file": each.path, "atoms": by_person[each.key]}
        for each in store.documents.every("persona")
        if each.key in by_person
    ]
    return sorted(found, key=lambda each: -len(each["atoms"]))


def canvas(visit: Visit) -> Json:
    """Read back from the Mermaid that agents get, so that both see the same nodes."""
    chart = visit.memory.canvas(visit.name("name"), budget=_CANVAS_TOKENS)
    found = filter(None, map(_NODE.fullmatch, chart.split("\n")))
    nodes = [
        {"id": each[2], "from": each[1], "label": re.sub(r"#(\d+);", lambda code: chr(int(code[1])), each[3])}
        for each in found
    ]
    return {"nodes": nodes, "mermaid": chart}
