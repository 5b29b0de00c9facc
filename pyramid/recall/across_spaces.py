"""One list of hits from several spaces. Scores are scaled alike in each, so they compare."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from pyramid.errors import PyramidError
from pyramid.home.layout import space_folder
from pyramid.home.rights import EVERY_SPACE
from pyramid.recall.hits import cost_of
from pyramid.records import Hit
from pyramid.store.directory import list_spaces
from pyramid.store.space import Store
from pyramid.text import arguments


def stores(store: Store, spaces: Iterable[str]) -> Iterator[Store]:
    """Each is open until the next is asked for."""
    listed = arguments.several(spaces)
    names = [arguments.name(each, "spaces") for each in listed]
    folders = {each.name: each.folder for each in list_spaces(store.backend, store.home_db)}
    for name in arguments.spaces(folders if EVERY_SPACE in names else names):
        if (folder := folders.get(name) or space_folder(name)) == store.layout.space:
            yield store
        elif folder not in folders.values():
            raise PyramidError(f'There is no space "{name}". `pyramid spaces` lists them.')
        else:
            backend = store.backend.of(folder)
            with closing(Store(replace(backend.layout, given_name=name), backend)) as other:
                yield other


def best_of(found: Iterable[Sequence[Hit]], limit: int, budget: int | None) -> list[Hit]:
    hits: list[Hit] = []
    spent = 0
    for hit in sorted((hit for each in found for hit in each), key=lambda hit: -hit.score):
        cost = cost_of(hit, budget)
        if len(hits) < limit and (budget is None or spent + cost <= budget):
            hits.append(hit)
            spent += cost
    return hits
