"""The index's arrays: what ranking and filters need to know of each message, atom and text, without its words.

A text is what is searched: a passage of a message, a short message in its burst, or an atom. Its number, its slot,
is never used again, so what a process has learned of a slot stays true until the text is removed.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from pyramid.store.database import Database
from pyramid.store.pages import Draft
from pyramid.text.names import slug
from pyramid.text.times import micros

DAY = 86_400
FOREVER = 2**62
# As a text's `part`: its message together with the turns before it. It has a vector, and no words.
IN_ITS_BURST = -1
# A message is part of a dialogue if someone else spoke within so many turns before it.
DIALOGUE_TURNS = 8
# Speakers are listed to be recognised in queries. A longer name is in none, and may not fit PostgreSQL's index.
_LONGEST_SPEAKER = 200


def _row(**types: str) -> np.dtype[np.void]:
    return np.dtype([(name, type) for type, names in types.items() for name in names.split()], align=True)


# Row 0 of each array stays empty, and is where a missing link points. `at` and `day` go by the speaker's own clock,
# and the other times are microseconds. A message's texts have the slots from `first` on.
TURN = _row(
    i8="at said recorded conversation speaker", i4="before after first", i2="texts length traits in_dialogue"
)
ATOM = _row(
    i8="at since until recorded said subject type", i4="first link traits", f4="weight priority half_life"
)
# An atom's text belongs to the message that last said it. A `length` of 0 marks one that was removed.
TEXT = _row(i8="speaker", i4="message atom day", i2="part", u1="length is_embedded")
# `share` is how much of the message the atom quotes, and `earlier` is the atom's link before this one.
LINK = _row(i4="atom message earlier", f4="share")
ROWS = {"turns": TURN, "atoms": ATOM, "texts": TEXT, "links": LINK}

SCHEMA = (
    "CREATE TABLE last_turns (conversation INTEGER PRIMARY KEY, seq INTEGER)",
    "CREATE INDEX last_turns_by_seq ON last_turns (seq)",
    "CREATE TABLE speakers (name TEXT PRIMARY KEY)",
)


@dataclass(frozen=True)
class Turn:
    passages: Sequence[str]
    # How many of them get a vector, and whether it says so little that it is also read in its burst.
    embedded: int
    is_short: bool
    at: datetime
    recorded: int
    speaker: str
    conversation: str
    # False for what was typed or remembered, which has no neighbours.
    is_said: bool
    # Bits whose meaning belongs to the ranking.
    traits: int


@dataclass(frozen=True)
class Claim:
    text: str
    at: datetime
    # When it holds, and when it was recorded and last said.
    since: int
    until: int
    recorded: int
    said: int
    owner: str
    subject: str
    type: str
    traits: int
    weight: float
    # Its priority when new, and the days in which that fades.
    fading: tuple[float, float]
    # The share that it quotes of each of its messages.
    sources: Mapping[int, float]


def wall_clock(moment: datetime) -> int:
    """Seconds on the speaker's own clock, so that "1 April" means their 1 April."""
    return int(moment.replace(tzinfo=UTC).timestamp())


def name_code(name: str) -> int:
    return code(slug(name))


@lru_cache(maxsize=4096)
def code(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def sizes(db: Database) -> dict[str, int]:
    """How many messages there are, the last slot and link that were given out, and how many texts were removed."""
    return dict(db.setting("sizes", dict.fromkeys(("messages", "texts", "links", "removed"), 0)))


class Entries:
    """The arrays as one transaction changes them. It notes the slots that the caller must fill and empty."""

    def __init__(self, db: Database) -> None:
        self._db, self.sizes = db, sizes(db)
        self.turns, self.atoms, self.texts, self.links = (Draft(db, name, row) for name, row in ROWS.items())
        self._last_turns: dict[int, int] = {}
        self._speakers: set[str] = set()
        self.removed: list[int] = []
        self.unembedded: list[int] = []

    def put_turn(self, seq: int, turn: Turn, lengths: Sequence[int]) -> int:
        """Returns its first slot. New turns must come in order of arrival; one that is put again keeps its place."""
        old, at, speaker = self.turns[seq], wall_clock(turn.at), name_code(turn.speaker)
        before, after, conversation = int(old["before"]), int(old["after"]), code(turn.conversation)
        if old["texts"]:
            self._drop_texts(int(old["first"]), int(old["texts"]))
        else:
            self.sizes["messages"] += 1
            before = self._follow(conversation, seq) if turn.is_said else 0
        in_dialogue = any(self.turns[each]["speaker"] != speaker for each in self.beside(before, "before"))
        parts = [*enumerate(lengths), *[(IN_ITS_BURST, 1)] * (turn.is_short and in_dialogue)]
        first = self.sizes["texts"] + 1
        for part, length in parts:
            self._add_text(speaker, seq, 0, at, part, length, part < turn.embedded)
        self.turns[seq] = (
            *(at, micros(turn.at), turn.recorded, conversation, speaker, before, after, first),
            *(len(parts), min(sum(lengths), 2**14), turn.traits, in_dialogue),
        )
        self._speakers.add(turn.speaker)
        return first

    def beside(self, seq: int, side: str, count: int = DIALOGUE_TURNS) -> Iterator[int]:
        """That turn and those on one side of it, so many in all."""
        for _ in range(count):
            if not seq:
                return
            yield seq
            seq = int(self.turns[seq][side])

    def _follow(self, conversation: int, seq: int) -> int:
        sql = "SELECT seq FROM last_turns WHERE conversation = ?"
        if before := self._last_turns.get(conversation) or self._db.value(sql, conversation) or 0:
            self.turns[before]["after"] = seq
        self._last_turns[conversation] = seq
        return before

    def remove_turn(self, seq: int) -> None:
        """The turns on either side close up, as they would in an index built afresh."""
        before, after, first, texts = (int(self.turns[seq][f]) for f in ("before", "after", "first", "texts"))
        if before:
            self.turns[before]["after"] = after
        if after:
            self.turns[after]["before"] = before
        else:
            self._db.run("UPDATE last_turns SET seq = ? WHERE seq = ?", before, seq)
            self._db.run("DELETE FROM last_turns WHERE seq = 0")
        self._drop_texts(first, texts)
        self.sizes["messages"] -= bool(texts)
        self.turns[seq] = 0

    def put_atom(self, seq: int, claim: Claim, new_length: int | None) -> int:
        """Returns its slot, which is a new one if it has a `new_length`, because its words have changed."""
        slot, at, owner = int(self.atoms[seq]["first"]), wall_clock(claim.at), name_code(claim.owner)
        sources = {each: share for each, share in claim.sources.items() if self.turns[each]["texts"]}
        if new_length is not None:
            self._drop_texts(slot, bool(slot))
            slot = self._add_text(owner, 0, seq, at, 0, new_length, True)
        text = self.texts[slot]
        text["speaker"], text["message"], text["day"] = owner, max(sources, default=0), at // DAY
        self.atoms[seq] = (
            *(
                at,
                claim.since,
                claim.until,
                claim.recorded,
                claim.said,
                name_code(claim.subject),
                code(claim.type),
            ),
            *(slot, self._link(seq, sources), claim.traits, claim.weight, *claim.fading),
        )
        self._speakers.add(claim.owner)
        return slot

    def _link(self, atom: int, sources: Mapping[int, float]) -> int:
        """Returns its last link. One that is no longer true stays in the chain, and leads to no message."""
        last = at = int(self.atoms[atom]["link"])
        lacking = dict(sources)
        while at:
            _, message, earlier, _ = self.links[at].item()
            self.links[at] = (atom, message * (message in lacking), earlier, lacking.pop(message, 0))
            at = earlier
        for message, share in lacking.items():
            self.sizes["links"] += 1
            self.links[self.sizes["links"]], last = (atom, message, last, share), self.sizes["links"]
        return last

    def remove_atom(self, seq: int) -> None:
        self._link(seq, {})
        self._drop_texts(int(self.atoms[seq]["first"]), 1)
        self.atoms[seq] = 0

    def _add_text(
        self, speaker: int, message: int, atom: int, at: int, part: int, length: int, embed: bool
    ) -> int:
        slot = self.sizes["texts"] = self.sizes["texts"] + 1
        self.texts[slot] = (speaker, message, atom, at // DAY, part, min(max(length, 1), 255), embed)
        self.unembedded += [slot] * embed
        return slot

    def _drop_texts(self, first: int, count: int) -> None:
        for slot in range(first, first + count):
            self.texts[slot] = 0
            self.removed.append(slot)
        self.sizes["removed"] += count

    def save(self) -> None:
        db = self._db
        for draft in (self.turns, self.atoms, self.texts, self.links):
            draft.save()
        db.run_many("DELETE FROM last_turns WHERE conversation = ?", ((each,) for each in self._last_turns))
        db.run_many("INSERT INTO last_turns VALUES (?, ?)", self._last_turns.items())
        names = [(each,) for each in sorted(self._speakers) if len(each) <= _LONGEST_SPEAKER]
        db.run_many("INSERT OR IGNORE INTO speakers VALUES (?)", names)
        db.set("sizes", self.sizes)
