"""The hits that the startup context gives for a query."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from pyramid.recall.query import Query
from pyramid.recall.search import search
from pyramid.records import Hit
from pyramid.store.space import Store
from pyramid.store.views import with_sources
from pyramid.text.times import now

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

_TASTES, _FACTS = 4, 5
_LASTING_TASTE = 0.55


def hits_for(store: Store, text: str, embedder: Embedder | None) -> list[Hit]:
    """Long messages outrank the few words of a taste or a fact, so those are sought apart, and come first."""
    query = Query(text, now(), only_relevant=True)
    tastes = search(store, replace(query, layer="atom", types=("preference",), limit=3 * _TASTES), embedder)
    strengths = {id: atom.strength for id, atom in store.atoms.get(hit.id for hit in tastes).items()}
    tastes = sorted(tastes, key=lambda hit: strengths.get(hit.id, 0) < _LASTING_TASTE)[:_TASTES]
    facts = search(store, replace(query, layer="atom", limit=_FACTS), embedder)
    # A taste is often stated in the same breath as the matter that it is about.
    said = {source.message for hit in (*tastes, *facts) for source in hit.sources}
    beside = store.atoms.get(each.atom for each in store.atoms.citing(said)).values()
    own = with_sources(store, [a for a in beside if a.type == "preference" and a.is_current][:_TASTES])
    tastes += [Hit(a.id, a.text, a.type, a.status, a.sources, "atom", 0.0, subject=a.subject) for a in own]
    return list({hit.id: hit for hit in (*tastes, *facts, *search(store, query, embedder))}.values())
