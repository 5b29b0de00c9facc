"""What the store keeps beyond the public records."""

from __future__ import annotations

import math
from datetime import datetime
from enum import IntEnum
from typing import Literal, NamedTuple, TypedDict

from pyramid.frozen import frozen
from pyramid.text.times import now

PERSON = "person"
PRODUCT = "pyramid"
# Whatever reached this home in Markdown that another has written.
ELSEWHERE = "another home"
# The facets that say who someone is, and how many lines each gets on a persona.
CORE = {"name": 2, "home": 2, "work": 2, "health": 4}
# The facet of what someone says of a plan that they share with their listeners.
SHARED = "shared"
# The facets of a coding agent's work: what was asked, what it says it achieved, committed and changed, what it
# says is left, an item of its to-do list, a check that it left failing, what it found or chose, and a command.
ASKED, ACHIEVED, COMMITTED, CHANGED = OUTCOME = ("asked", "achieved", "committed", "changed")
LEFT, TO_DO, FAILING = UNFINISHED = ("left", "to do", "failing")
FOUND, CHOSEN, COMMAND = "found", "chosen", "command"
# The facet of an atom that an LLM has retracted, and the step of its history. Its words are not withdrawn with it.
SET_ASIDE = "set aside"
# The step by which an LLM chose an atom's scenario.
FILED = "filed"

# Saying a thing twice should lift it past a one-off of slightly higher weight, but not past a core fact.
_REPEAT_BONUS = 0.15


# A "paragraph" was typed into a file, a "record" is a project's, and a "shared line" is of another space's wiki page.
AtomKind = Literal["statement", "paragraph", "record", "shared line"]


@frozen
class StoredAtom:
    id: str
    text: str
    type: str
    subject: str
    # The person who said it, on whose persona it may go if it is personal.
    owner: str
    personal: bool
    origin: str
    made_by: str
    weight: float
    first_said: datetime
    last_said: datetime
    valid_from: datetime
    recorded_at: datetime
    changed_at: datetime
    valid_until: datetime | None = None
    # The end that the words themselves gave, which `valid_until` returns to if a supersession is undone.
    stated_until: datetime | None = None
    mentions: int = 1
    status: str = "current"
    pinned: bool = False
    superseded_by: str | None = None
    # Ids of documents: the scenario that shows it, and the file it was typed into, under `section`.
    scenario: str | None = None
    typed_in: str | None = None
    section: str | None = None
    kind: AtomKind = "statement"
    # As in a `Statement`.
    facet: str | None = None
    ending: str | None = None
    seq: int | None = None

    @property
    def prose(self) -> bool:
        """It is searchable, but gets no link and no generated line in a scenario or persona."""
        return self.kind != "statement"

    @property
    def strength(self) -> float:
        return self.weight + _REPEAT_BONUS * math.log2(max(self.mentions, 1))

    @property
    def is_current(self) -> bool:
        return self.status == "current"

    @property
    def never_held(self) -> bool:
        """A person corrected it by hand, or chose the other side of its conflict."""
        return self.status == "superseded" and self.valid_until == min(self.valid_from, self.first_said)

    @property
    def is_record(self) -> bool:
        """It belongs to a project, and not to a person."""
        return self.kind in ("record", "shared line")

    @property
    def is_rejected(self) -> bool:
        """Unlike a record that a person retracted, a rejected one ends as it begins."""
        return self.is_record and self.status == "retracted" and self.valid_until == self.valid_from


class Times(TypedDict):
    first_said: datetime
    last_said: datetime
    valid_from: datetime
    valid_until: datetime | None
    stated_until: datetime | None
    recorded_at: datetime
    changed_at: datetime


def times_of(said: datetime, since: datetime | None = None, until: datetime | None = None) -> Times:
    """Of a new atom, whose words may say when it began and when it ends."""
    return Times(
        first_said=said,
        last_said=said,
        valid_from=since or said,
        valid_until=until,
        stated_until=until,
        recorded_at=now(),
        changed_at=now(),
    )


class Span(NamedTuple):
    message: str
    start: int
    end: int

    def shares(self, other: Span | Citation) -> int:
        """How many characters."""
        both = min(self.end, other.end) - max(self.start, other.start)
        return max(both, 0) if self.message == other.message else 0


@frozen
class Citation:
    """An atom's tie to a span. `wording` is what that span alone supports, should the others be erased."""

    atom: str
    message: str
    start: int
    end: int
    wording: str
    origin: str
    said: datetime
    prompted_by: str | None = None
    # For an LLM's wording, every span that it rests on. It goes with any of them.
    needs: tuple[Span, ...] | None = None

    @property
    def messages(self) -> list[str]:
        """All that lent it words."""
        lenders = (self.message, self.prompted_by, *(each.message for each in self.needs or ()))
        return list(dict.fromkeys(filter(None, lenders)))


@frozen
class Cause:
    """Who or what changed an atom, through which L0 entry and in which document."""

    by: str
    message: str | None = None
    document: str | None = None


@frozen
class StoredConflict:
    id: str
    older: str
    newer: str
    reason: str
    resolution: str | None = None
    note: str | None = None


class Stale(IntEnum):
    NO = 0
    # Just edited, so perhaps still open in an editor: it waits for news from elsewhere or for `process`.
    LATER = 1
    NOW = 2


@frozen
class Document:
    id: str
    kind: str
    # Relative to the space, with forward slashes.
    path: str
    # A persona's person or a scenario's topic.
    key: str
    title: str
    language: str = "en"
    aliases: tuple[str, ...] = ()
    # Keys of lines that a person removed without retracting an atom.
    hidden: tuple[str, ...] = ()
    # Of the file's bytes when it was last read or written.
    hash: str | None = None
    version: int = 0
    stale: Stale = Stale.NO
    problem: str | None = None
    # The file can't be read, so it is left alone and `version` serves.
    unreadable: bool = False

    @property
    def base_key(self) -> str:
        """What a scenario shares with the files of its earlier periods."""
        return self.key.partition("@")[0]


@frozen
class Line:
    """What one block of a document stands for."""

    # What regeneration knows it by: an atom's id, or "index:", "history:" or "footnote:" and an id.
    key: str
    atom: str | None
    # "item" or "prose" (an atom); "index", "history" or "footnote" (about one); "advice" (the assistant's);
    # "kept" (a person's, inert).
    role: str
    # "generated"; "pasted" from another file, "placed" or "typed" by a person.
    hold: str
    # The part of the page it belongs to, whatever a person has renamed the heading to.
    slot: str = ""
    # The Markdown that was generated for it.
    written: str = ""
    text: str = ""
    section: str = ""
    number: int = 0
    last: int = 0
    # The ids, parted by spaces, of messages that it rests on without an atom. Erasing any of them erases it.
    cites: str = ""
    # It shows a person's note on a conflict, which goes when the other side is erased.
    noted: bool = False


@frozen
class StoredVersion:
    document: str
    number: int
    # The generated version that this text is, or was edited from.
    marker: int | None
    by: str
    at: datetime
    text: str
    lines: tuple[Line, ...]
