"""What every format's reader produces: a record, before it is dated and given its identity."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from pyramid.text.unicode import well_formed


class BadInput(Exception):
    """A record or a file cannot be used. Whoever catches this adds the file and the line."""


@dataclass(frozen=True)
class Fault:
    """A `Problem` that does not know its file yet."""

    line: int | None
    reason: str


@dataclass(frozen=True)
class LeftOut:
    """One record or file that is not stored, and is counted under these words."""

    what: str


ABANDONED = LeftOut("messages on a branch that was abandoned")
NO_WORDS = LeftOut("records that hold no message, such as reasoning and a program's own notes")
NO_CHAT = LeftOut("files that hold no conversation")
OWN_ANSWER = LeftOut("calls to this memory")


@dataclass(frozen=True)
class Notice:
    """A guess that the user should know of."""

    text: str


@dataclass(frozen=True)
class Title:
    conversation: str
    text: str


@dataclass(frozen=True)
class Part:
    """One voice in a record: a "user" record can hold typed words and a tool's output."""

    role: str
    text: str
    # As in `Work`.
    part: str = field(default="", compare=False)
    call: str = field(default="", compare=False)


@dataclass(frozen=True)
class Draft:
    line: int
    role: str
    parts: tuple[Part, ...]
    speaker: str | None = None
    conversation: str | None = None
    id: str | None = None
    # The time as it was written, and what the file calls it.
    at: object = None
    at_field: str = "at"
    # The conversation's own time, as written.
    began: object = None
    # Tells apart the lists of one file that name no conversation.
    group: int = 0
    # False where a copy of the record may carry another time.
    time_identifies: bool = True
    # True where the id is the user's own choice, which they will look for in `external_id`.
    keeps_id: bool = False
    # Ids may come from all the records before. One that is left out still counts in them, and an aside does not.
    left_out: LeftOut | None = None
    is_aside: bool = False
    # Its date is that of a heading above it, so it may have passed midnight.
    has_only_clock: bool = False
    # Fields that look like its time, if it has none.
    unused_times: tuple[str, ...] = ()
    # Fields that may name its speaker, if it has none.
    unused_names: tuple[str, ...] = ()
    # Where a coding agent was started, and its branch. The folder is empty if its log does not say.
    folder: str | None = None
    branch: str = ""
    # As in `Incoming`.
    metadata: dict[str, Any] | None = None
    user: str | None = None
    distilled_by: str | None = None


Item = Draft | Fault | LeftOut | Notice | Title


def shown(value: object) -> str:
    """A value quoted for a message: short, on one line and printable."""
    text = str(value)
    text = "".join(c if c.isprintable() else " " for c in well_formed(text[:60]))
    return f'"{text}…"' if len(str(value)) > 60 else f'"{text}"'
