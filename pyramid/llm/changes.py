"""The model's ruling on how new atoms bear on the others, and on what the local judge made of them."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace

from pyramid.atoms.claims import may_be_rivals
from pyramid.atoms.old_atoms import untouched
from pyramid.atoms.timeline import DISAGREE, Timeline
from pyramid.llm.controls import controls
from pyramid.llm.lines import dated
from pyramid.llm.prompts import TEXT, Fields, array, one_of, record, records_in, size_of, text_in
from pyramid.llm.rewrites import SAID_ELSEWHERE, revive, set_aside
from pyramid.llm.session import Request, Session
from pyramid.llm.stage import Aliases, Stage, fitting
from pyramid.models.llm import BadReplyError
from pyramid.recall.indexer import index_vectors, index_words
from pyramid.recall.query import Query
from pyramid.recall.search import search
from pyramid.store.people import People
from pyramid.store.rows import ASKED, CHANGED, COMMAND, PERSON, Cause, Stale, StoredAtom
from pyramid.store.space import Store
from pyramid.store.views import sources_of
from pyramid.text.times import now

_VERDICTS = ("replaces", "same", "newer", "conflict", "both")
_LINK = record("older", "newer", "verdict", older=TEXT, newer=TEXT, verdict=one_of(_VERDICTS), keep=TEXT)
_NEAREST, _CANDIDATES = 3, 12
_LONGEST_ATOM, _QUOTE_CHARACTERS = 600, 140
_CONTROL = "control"
_LINE_TOKENS = 18


class Comparing(Stage):
    kind = "changes"
    prompt = "compare"
    share = 0.55
    schema = record(links=array(_LINK, 200))

    def gather(self, waiting: Sequence[str], eager: bool) -> tuple[Sequence[str], Sequence[str]]:
        index_words(self.store)
        while index_vectors(self.store, self.embedder()):
            pass
        atoms, seen = _standing(self.store, waiting), set[str]()

        def size(atom: StoredAtom) -> int:
            new = [each for each in (atom, *self._rivals(atom)) if each.id not in seen]
            seen.update(each.id for each in new)
            return sum(size_of(each) + _LINE_TOKENS for each in self._items(new).values())

        oldest = sorted(atoms.values(), key=lambda atom: (atom.owner, atom.first_said))
        return [a.id for a in fitting(oldest[: self.most], size, self.room)], [
            id for id in waiting if id not in atoms
        ]

    def request(self, inputs: Sequence[str]) -> Request | None:
        store, shown = self.store, Aliases()
        atoms: dict[str, StoredAtom] = {}
        for atom in _standing(store, inputs).values():
            if rivals := self._rivals(atom):
                atoms |= {each.id: each for each in (atom, *rivals)}
        if not atoms:
            return None
        items = self._items(sorted(atoms.values(), key=lambda atom: (atom.owner, atom.first_said, atom.seq)))
        day = min(atom.first_said for atom in atoms.values()).date()
        for side in (0, 1):
            for number, control in enumerate(controls("changes")):
                items[f"{_CONTROL} {number} {side}"] = {
                    "text": f"{day.replace(day=1 + 20 * side)} {control[side]}"
                }
        aliases = {id: shown.add("a", id) for id in items}
        for id, atom in atoms.items():
            items[id] |= {"ended_by": aliases[atom.superseded_by]} if atom.superseded_by in atoms else {}
        for each in store.conflicts.unresolved(atoms):
            if each.reason == DISAGREE and {each.older, each.newer} <= atoms.keys():
                items[each.newer]["disputes"] = aliases[each.older]
        data = {"statements": [{"id": aliases[id], **item} for id, item in items.items()]}
        return Request(self.prompt, data, self.schema, shown)

    def skip(self, inputs: Sequence[str]) -> None:
        self.store.llm_jobs.add("filing", inputs)

    def _items(self, atoms: Sequence[StoredAtom]) -> dict[str, dict[str, str]]:
        sources = sources_of(self.store, (atom.id for atom in atoms))
        items = {}
        for atom in atoms:
            latest = (each.quote for each in sources[atom.id] if each.at == sources[atom.id][-1].at)
            quote = " … ".join(latest)[:_QUOTE_CHARACTERS]
            items[atom.id] = {"text": dated(atom), **({} if quote in atom.text else {"said": quote})}
        return items

    def _rivals(self, atom: StoredAtom) -> list[StoredAtom]:
        """Those that the local judge has tied to it, and the nearest that still hold."""
        store, people = self.store, People(self.store)
        query = Query(atom.text, now(), _CANDIDATES, "atom", skills=False, diffuses=False)
        hits = [hit.id for hit in search(store, query, self.embedder())]
        tied = [atom.superseded_by, *(each.id for each in store.atoms.replaced_by([atom.id])[-_NEAREST:])]
        tied += (side for each in store.conflicts.unresolved([atom.id]) for side in (each.older, each.newer))
        found = _standing(store, [*hits, *filter(None, tied)])
        rivals = {id: each for id, each in found.items() if may_be_rivals(people, each, atom)}
        near = [
            id
            for id in hits
            if id in rivals and rivals[id].is_current and rivals[id].last_said != atom.last_said
        ]
        return [rivals[id] for id in dict.fromkeys([*tied, *near[:_NEAREST]]) if id and id in rivals]

    def apply(self, session: Session, reply: Fields) -> None:
        store, job = self.store, session.job
        links = {
            frozenset(job.shown.get(text_in(each, side), "") for side in ("older", "newer")): text_in(
                each, "verdict"
            )
            for each in records_in(reply, "links")
        }
        kept = {job.shown.get(text_in(each, "keep"), "") for each in records_in(reply, "links")}
        for number, (_, _, replaces) in enumerate(controls("changes")):
            if (
                links.get(frozenset(f"{_CONTROL} {number} {side}" for side in (0, 1))) == "replaces"
            ) != replaces:
                raise BadReplyError(
                    "The reply misjudges a pair whose verdict is known. Every statement must be read."
                )
        with session.committing():
            people = People(store)
            for pair, verdict in links.items():
                sides = sorted(
                    _standing(store, list(pair)).values(), key=lambda atom: (atom.last_said, atom.seq)
                )
                if len(sides) == 2 and verdict in _VERDICTS and may_be_rivals(people, sides[0], sides[1]):
                    session.count()
                    _rule(store, sides[0], sides[1], verdict, kept, Cause(job.made_by))
            self.skip(job.inputs)


def _standing(store: Store, ids: Sequence[str]) -> dict[str, StoredAtom]:
    return {
        id: atom
        for id, atom in store.atoms.get(ids).items()
        if atom.status != "retracted"
        and atom.facet not in (CHANGED, COMMAND)
        and not (atom.prose or atom.never_held or len(atom.text) > _LONGEST_ATOM)
    }


def _rule(
    store: Store, older: StoredAtom, newer: StoredAtom, verdict: str, kept: Container[str], cause: Cause
) -> None:
    pair = {older.id, newer.id}
    earlier = [each for each in store.conflicts.involving([newer.id]) if {each.older, each.newer} == pair]
    if any(each.resolution or each.reason != DISAGREE for each in earlier):
        return
    if verdict != "replaces" and older.superseded_by == newer.id:
        steps = store.atoms.history(older.id)
        if newer.origin == "typed" or any(s["by"] == PERSON and s["action"] != "superseded" for s in steps):
            return
        revive(store, older, cause)
        older = store.atoms.get([older.id])[older.id]
    if not (older.is_current and newer.is_current):
        return
    if verdict == "conflict":
        store.conflicts.open(older.id, newer.id, "A model judged that they can't both hold.")
    else:
        store.conflicts.withdraw(each.id for each in earlier)
    # That something happened, or was asked of an agent, stays true.
    if verdict == "replaces" and older.type != "event" and older.facet != ASKED:
        Timeline(store).replace(older, newer, cause)
    elif verdict == "same":
        _merge(store, older, newer, kept, cause)
    elif verdict in ("replaces", "newer") and older.owner == newer.owner:
        store.matters.link(older.id, newer.id)
    store.documents.mark((each.document for each in store.documents.placements(pair)), Stale.NOW)


def _merge(store: Store, older: StoredAtom, newer: StoredAtom, kept: Container[str], cause: Cause) -> None:
    """One that a person handled stays, or else the model's choice or the longer. It gains the other's sources."""
    free = untouched(store, (each for each in (older, newer) if each.origin in ("extracted", "reported")))
    going, staying = sorted(
        (newer, older), key=lambda a: (a.id not in free, a.origin == "extracted", a.id in kept, len(a.text))
    )
    if (
        going.id not in free
        or going.owner != staying.owner
        or "reported" in {going.origin} ^ {staying.origin}
    ):
        return
    for each in store.atoms.citations([going.id])[going.id]:
        store.atoms.cite(replace(each, atom=staying.id))
    for earlier in store.atoms.replaced_by([going.id]):
        if earlier.id != staying.id:
            store.atoms.save(replace(earlier, superseded_by=staying.id), "superseded", cause)
    # It keeps its own first day, since it may say more than the other did.
    staying = replace(staying, last_said=newer.last_said, weight=max(older.weight, newer.weight))
    store.atoms.save(replace(staying, mentions=store.atoms.mentions(staying.id)), "repeated", cause)
    set_aside(store, going, SAID_ELSEWHERE, cause)
