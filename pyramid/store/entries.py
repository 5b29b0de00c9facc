"""What the index knows of a text besides its words: who said it and when, and the turns on either side."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from pyramid.store.database import Database
from pyramid.store.pages import Draft, editing
from pyramid.text.names import slug

DAY = 86_400
# Speakers are listed to be recognised in queries. A longer name is in none, and may not fit PostgreSQL's index.
_LONGEST_SPEAKER = 200
# A `length` of 0 marks a number that has no text. So does number 0, which stands for "no turn" in the links.
ENTRY = np.dtype(
    [
        ("at", "<i8"),
        # One day of one conversation.
        ("sitting", "<i8"),
        ("speaker", "<i8"),
        ("before", "<i4"),
        ("after", "<i4"),
        ("length", "<i4"),
        ("traits", "<i4"),
    ]
)
SCHEMA = (
    "CREATE TABLE last_turns (conversation INTEGER PRIMARY KEY, seq INTEGER)",
    "CREATE INDEX last_turns_by_seq ON last_turns (seq)",
    "CREATE TABLE speakers (name TEXT PRIMARY KEY)",
)


@dataclass(frozen=True)
class Entry:
    text: str
    at: datetime
    speaker: str
    # Bits whose meaning belongs to the ranking.
    traits: int
    # None for what is no turn of a conversation.
    conversation: str | None = None


def wall_clock(moment: datetime) -> int:
    """Seconds on the speaker's own clock, so that "1 April" means their 1 April."""
    return int(moment.replace(tzinfo=UTC).timestamp())


@lru_cache(maxsize=1024)
def speaker_code(name: str) -> int:
    return _code(slug(name))


def _code(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def count(db: Database, layer: str) -> int:
    return int(db.setting(f"{layer} size", (0, 0))[0])


def write_entries(db: Database, layer: str, entries: Mapping[int, Entry], lengths: Mapping[int, int]) -> None:
    """New turns must come in order of arrival. A turn that is written again keeps its place."""
    last_turns: dict[int, int] = {}
    counted, words = db.setting(f"{layer} size", (0, 0))
    with editing(db, layer, ENTRY) as rows:
        for seq, entry in sorted(entries.items()):
            old, at = rows[seq], wall_clock(entry.at)
            before, after, was = int(old["before"]), int(old["after"]), int(old["length"])
            if entry.conversation is not None and not was:
                before = _follow(db, rows, last_turns, _code(entry.conversation), seq)
            sitting, length = _code(f"{at // DAY} {entry.conversation}"), max(lengths[seq], 1)
            rows[seq] = (at, sitting, speaker_code(entry.speaker), before, after, length, entry.traits)
            counted, words = counted + (not was), words + length - was
    db.run_many("DELETE FROM last_turns WHERE conversation = ?", ((each,) for each in last_turns))
    db.run_many("INSERT INTO last_turns VALUES (?, ?)", last_turns.items())
    names = {(each.speaker,) for each in entries.values() if len(each.speaker) <= _LONGEST_SPEAKER}
    db.run_many("INSERT OR IGNORE INTO speakers VALUES (?)", names)
    db.set(f"{layer} size", (counted, words))


def _follow(db: Database, rows: Draft, last_turns: dict[int, int], conversation: int, seq: int) -> int:
    sql = "SELECT seq FROM last_turns WHERE conversation = ?"
    if before := last_turns.get(conversation) or db.value(sql, conversation) or 0:
        rows[before]["after"] = seq
    last_turns[conversation] = seq
    return before


def remove_entries(db: Database, layer: str, seqs: Iterable[int]) -> None:
    """The turns on either side close up, as they would in an index built afresh."""
    counted, words = db.setting(f"{layer} size", (0, 0))
    with editing(db, layer, ENTRY) as rows:
        for seq in seqs:
            before, after, length = (int(rows[seq][field]) for field in ("before", "after", "length"))
            if before:
                rows[before]["after"] = after
            if after:
                rows[after]["before"] = before
            elif layer == "message":
                db.run("UPDATE last_turns SET seq = ? WHERE seq = ?", before, seq)
            rows[seq] = 0
            counted, words = counted - bool(length), words - length
    db.run("DELETE FROM last_turns WHERE seq = 0")
    db.set(f"{layer} size", (counted, words))
