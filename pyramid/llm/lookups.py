"""What the model is shown for an answer, and the further looks that it may ask for. None of them calls an LLM."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pyramid.errors import PyramidError
from pyramid.llm.prompts import Fields, size_of, text_in
from pyramid.llm.quotes import excerpt
from pyramid.llm.stage import fitting
from pyramid.messages.conversations import llm_summaries
from pyramid.recall.lists import Exclusions, list_atoms
from pyramid.recall.query import Query
from pyramid.recall.search import search
from pyramid.records import ATOM_TYPES, Atom, Hit, Message
from pyramid.store.atoms import AtomFilter
from pyramid.store.conversations import Conversations
from pyramid.store.links import citing_atoms
from pyramid.store.people import People
from pyramid.store.rows import SET_ASIDE
from pyramid.store.space import Store
from pyramid.store.views import source_of, with_sources
from pyramid.text import arguments

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

TOOLS = ("recall", "list", "trace", "conversations")
_HIT_CHARACTERS, _TRACED_CHARACTERS, _LISTED_CHARACTERS = 1_000, 5_000, 300
_RECALLED, _LISTED, _CONVERSATIONS = 10, 60, 200


@dataclass(frozen=True)
class Item:
    hit: Hit
    text: str


class Lookups:
    """Every look keeps to the caller's `subject` and `as_of`, and none shows what a person has retracted."""

    def __init__(self, store: Store, query: Query, embedder: Embedder | None) -> None:
        self._store, self._query, self._embedder = store, replace(query, skills=False), embedder
        # By alias, the earliest found first.
        self.items: dict[str, Item] = {}
        self._aliases: dict[str, str] = {}

    def add(self, hits: Iterable[Hit], about: str, room: int, length: int = _HIT_CHARACTERS) -> str:
        """Returns a note on what was found."""
        as_of = self._query.as_of
        found = [
            Item(hit, excerpt(hit.text if len(hit.text) <= length else hit.passage, about, length))
            for hit in hits
            if hit.sources and hit.status != "retracted" and not (as_of and hit.sources[0].at > as_of)
        ]
        shown = fitting(found, self._size, room)
        for item in shown:
            alias = self._aliases.setdefault(item.hit.id, f"i{len(self._aliases) + 1}")
            self.items[alias] = max(self.items.pop(alias, item), item, key=lambda each: len(each.text))
        return f"{len(found)} found" + f", of which {len(shown)} are shown" * (len(shown) < len(found))

    def add_instructions(self, room: int) -> None:
        """They bear on any answer, and share no word with the question."""
        self.add(self._listed("", "instruction"), "", room, _LISTED_CHARACTERS)

    def _size(self, item: Item) -> int:
        return size_of(item.text) + 25

    def keep_within(self, room: int, cited: Iterable[str]) -> None:
        """What has been cited stays, and then what was found last."""
        order = dict.fromkeys([*(each for each in cited if each in self.items), *reversed(self.items)])
        kept = fitting(order, lambda alias: self._size(self.items[alias]), room)
        self.items = {alias: item for alias, item in self.items.items() if alias in kept}

    def shown(self) -> Iterator[dict[str, str]]:
        """In the order in which they were said."""
        seqs = self._store.messages.seqs(item.hit.sources[-1].message for item in self.items.values())
        disputed = self._store.conflicts.remarks(item.hit.id for item in self.items.values())
        for alias, item in sorted(
            self.items.items(),
            key=lambda each: ((last := each[1].hit.sources[-1]).at, seqs.get(last.message, 0)),
        ):
            hit, source = item.hit, item.hit.sources[-1]
            status = (
                "outdated"
                if hit.status != "current"
                else "only proposed"
                if hit.lifecycle == "proposed"
                else disputed.get(hit.id)
            )
            role = {"role": source.role} if source.role not in ("user", source.speaker) else {}
            marks = {"status": status} if status else {}
            yield {
                "id": alias,
                "said": str(source.at.date()),
                "by": source.speaker,
                **role,
                **marks,
                "text": item.text,
            }

    def look(self, asked: Fields, room: int) -> str:
        tool, about = text_in(asked, "tool"), text_in(asked, "query")[:500]
        since, until = text_in(asked, "since")[:10], text_in(asked, "until")[:10]

        def in_period(hits: Iterable[Hit]) -> list[Hit]:
            return [
                hit
                for hit in hits
                if any(since <= str(each.at.date()) <= (until or "9") for each in hit.sources)
            ]

        if tool == "recall":
            return self.add(self.recall(about, _RECALLED, "message", since, until), about, room)
        if tool == "list":
            hits = (
                self.recall(about, _LISTED, "atom", since, until)
                if about
                else self._listed(text_in(asked, "name"), text_in(asked, "type"))
            )
            return self.add(in_period(hits), about, room, _LISTED_CHARACTERS)
        if tool == "trace" and (item := self.items.get(text_in(asked, "item"))):
            return self.add(self._traced(item.hit), about or self._query.text, room, _TRACED_CHARACTERS)
        if tool == "conversations" and not self._query.subject:
            return self.add(in_period(self._conversations()), about, room)
        return "There is no such tool or item."

    def recall(self, about: str, limit: int, layer: str, since: str, until: str) -> list[Hit]:
        query = replace(self._query, text=about, limit=limit, layer=layer)
        with suppress(PyramidError):
            query = replace(query, **arguments.period(since or None, until or None))
        return search(self._store, query, self._embedder)

    def _listed(self, name: str, type: str) -> list[Hit]:
        subject = self._query.subject
        wanted = AtomFilter(
            [type] if type in ATOM_TYPES else None, People(self._store).keys(subject) if subject else None
        )
        return [
            _of_atom(atom) for atom in reversed(list_atoms(self._store, wanted, name or None, Exclusions()))
        ]

    def _traced(self, hit: Hit) -> list[Hit]:
        """Its messages whole, with the turns around the last, and what it replaced."""
        store, last = self._store, hit.sources[-1].message
        messages = [*store.messages.get(each.message for each in hit.sources).values()]
        messages += [*store.messages.following(last, 1), *store.messages.before(last, 1)] * (
            not self._query.subject
        )
        older = map(_of_atom, with_sources(store, store.atoms.replaced_by([hit.id])))
        return [*(_of_message(each, each.text) for each in messages if self._may_show([each.id])), *older]

    def _conversations(self) -> Iterator[Hit]:
        """An LLM's summary of each, under its first message."""
        for each in Conversations(self._store.messages_db).latest(_CONVERSATIONS, 0):
            for first, text, read in llm_summaries(self._store, each.id):
                yield from [_of_message(first, f"Summary: {text}")] * self._may_show(read)

    def _may_show(self, messages: Iterable[str]) -> bool:
        atoms = self._store.atoms.select(
            AtomFilter(status="retracted", seqs=citing_atoms(self._store, messages))
        )
        return all(atom.facet == SET_ASIDE for atom in atoms)


def _of_atom(atom: Atom) -> Hit:
    return Hit(
        atom.id,
        atom.text,
        atom.type,
        atom.status,
        atom.sources,
        "atom",
        0.0,
        atom.subject,
        lifecycle=atom.lifecycle,
    )


def _of_message(message: Message, text: str) -> Hit:
    return Hit(
        message.id,
        text,
        None,
        "current",
        (source_of(message, 0, len(message.text)),),
        "message",
        0.0,
        message.speaker,
    )
