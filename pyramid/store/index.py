"""The disposable search index: the words and vectors of texts, and the arrays that tie those to messages and atoms."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from pyramid.store.database import IN_LIST, Database, as_list
from pyramid.store.entries import IN_ITS_BURST, TEXT, Claim, Entries, Turn
from pyramid.store.pages import Copy
from pyramid.store.reader import Reader
from pyramid.store.stems import BEGINNINGS, TOKENIZER, indexed
from pyramid.store.vectors import Vector
from pyramid.text.names import make_id
from pyramid.text.unicode import has_cjk

# An index with another layout is dropped and rebuilt, so change this with the tables, the passages or the traits.
LAYOUT = f"4: {TOKENIZER}, characters and pairs, beginnings"
# PostgreSQL's tables are never altered, so they keep a column `layer`, which is always this.
LAYER = "text"
QUEUE_SCHEMA = """CREATE TABLE unembedded (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT, layer TEXT, seq INTEGER, UNIQUE (layer, seq))"""
# A short message is read with so many turns in all.
_BURST_TURNS = 3


@dataclass(frozen=True)
class Unembedded:
    """A text that awaits its vector. Its ticket is withdrawn if the text goes meanwhile."""

    ticket: int
    slot: int
    # It is an atom, a part of one message, or several whole, of which the first is the latest.
    atom: int
    part: int
    messages: tuple[int, ...]


class Index(ABC):
    def __init__(self, db: Database, reader: Reader) -> None:
        self.db, self.reader = db, reader

    @abstractmethod
    def clear(self) -> None: ...

    @abstractmethod
    def differing(self, texts: Mapping[int, str]) -> set[int]:
        """Those of the slots that are indexed in other words, or not at all."""

    @abstractmethod
    def slots(self) -> set[int]:
        """Of the texts that have words."""

    @abstractmethod
    def scrub(self) -> bool:
        """Remove deleted words from its bytes. False if a reader prevented it."""

    @abstractmethod
    def _add_texts(self, texts: Mapping[int, str]) -> None: ...

    @abstractmethod
    def _remove_texts(self, slots: Collection[int]) -> None:
        """With their vectors."""

    @abstractmethod
    def _restart_vectors(self) -> None: ...

    @abstractmethod
    def _write_vectors(self, given: Mapping[int, Vector]) -> None: ...

    def settle(self) -> None:  # noqa: B027 (only PostgreSQL has any)
        """Upkeep after new vectors, which must run outside a transaction."""

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Every change is made within this, by which the readers of all processes learn of it."""
        with self.db.transaction():
            yield
            self.db.set("version", make_id("v"))

    def _begin_afresh(self) -> None:
        for key, value in (("layout", LAYOUT), ("build", make_id("i")), ("version", make_id("v"))):
            self.db.set(key, value)

    @property
    def model(self) -> str | None:
        """The model and size of the stored vectors."""
        return str(self.db.setting("model", "")) or None

    def use_model(self, name: str, dimensions: int) -> str:
        """Vectors of different models don't compare, so a change of model queues every text again."""
        if self.model == (model := f"{name}/{dimensions}"):
            return model
        with self.writing():
            if self.model != model:
                self._restart_vectors()
                self.db.run("DELETE FROM unembedded")
                self._queue(Copy("texts", TEXT).current(self.db)["is_embedded"].nonzero()[0].tolist())
                self.db.set("model", model)
                self.db.set("dimensions", dimensions)
                self.db.set("build", make_id("i"))
        return model

    @contextmanager
    def _editing(self) -> Iterator[tuple[Entries, dict[int, str]]]:
        """Gives the arrays, and a place for the words of new slots."""
        entries, texts = Entries(self.db), dict[int, str]()
        yield entries, texts
        entries.save()
        if entries.removed:
            self._remove_texts(entries.removed)
            self.db.run(
                f"DELETE FROM unembedded WHERE layer = ? AND seq {IN_LIST}", LAYER, as_list(entries.removed)
            )
        self._add_texts(texts)
        self._queue(entries.unembedded)
        if any(BEGINNINGS in text for text in texts.values()):
            self.db.set("beginnings", True)

    def _queue(self, slots: Iterable[int]) -> None:
        self.db.run_many(
            "INSERT INTO unembedded (layer, seq) VALUES (?, ?)", ((LAYER, each) for each in slots)
        )

    def put_messages(self, turns: Mapping[int, Turn], removed: Iterable[int] = ()) -> None:
        with self._editing() as (entries, texts):
            for seq in removed:
                entries.remove_turn(seq)
            for seq, turn in sorted(turns.items()):
                passages = list(map(indexed, turn.passages))
                texts.update(enumerate(passages, entries.put_turn(seq, turn, list(map(_length, passages)))))

    def put_atoms(self, claims: Mapping[int, Claim], removed: Iterable[int] = ()) -> None:
        with self._editing() as (entries, texts):
            for seq in removed:
                entries.remove_atom(seq)
            wanted = {
                seq: (int(entries.atoms[seq]["first"]), indexed(each.text)) for seq, each in claims.items()
            }
            reworded = {0, *self.differing(dict(wanted.values()))}
            for seq, (slot, text) in sorted(wanted.items()):
                if slot in reworded:
                    texts[entries.put_atom(seq, claims[seq], _length(text))] = text
                else:
                    entries.put_atom(seq, claims[seq], None)

    def followers(self, messages: Iterable[int]) -> set[int]:
        """The turns whose entries, or whose vectors in their bursts, depend on these."""
        entries = Entries(self.db)
        return {
            each for seq in messages for each in entries.beside(int(entries.turns[seq]["after"]), "after")
        }

    def keep_speakers(self, names: Iterable[str]) -> None:
        """Drop every other name, here and from the memory of each process."""
        if self.db.rows(f"DELETE FROM speakers WHERE name NOT {IN_LIST} RETURNING 1", as_list(names)):
            self.db.set("build", make_id("i"))

    def count_unembedded(self, most: int = 1) -> int:
        return len(self.db.rows("SELECT 1 FROM unembedded LIMIT ?", most))

    def unembedded(self, limit: int) -> list[Unembedded]:
        rows = self.db.rows("SELECT ticket, seq FROM unembedded ORDER BY ticket LIMIT ?", limit)
        entries, waiting = Entries(self.db), []
        for ticket, slot in rows:
            message, atom, part = (int(entries.texts[slot][name]) for name in ("message", "atom", "part"))
            turns = entries.beside(message, "before", _BURST_TURNS) if part == IN_ITS_BURST else [message]
            waiting.append(Unembedded(ticket, slot, atom, part, tuple(turns)))
        return waiting

    def put_vectors(self, embedded: Mapping[Unembedded, Vector | None]) -> None:
        """None takes a text off the queue without a vector."""
        sql = f"DELETE FROM unembedded WHERE ticket {IN_LIST} RETURNING ticket"
        valid = set(self.db.column(sql, as_list(text.ticket for text in embedded)))
        self._write_vectors(
            {
                text.slot: vector
                for text, vector in embedded.items()
                if text.ticket in valid and vector is not None
            }
        )


def _length(text: str) -> int:
    """In words. Chinese is indexed by characters and by pairs, which makes about three entries for each word."""
    found = text.partition(BEGINNINGS)[0]
    return len(found.split()) // (3 if has_cjk(found[:50]) else 1)
