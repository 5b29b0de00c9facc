"""The frozen records that the layers pass to each other and to callers."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

OWNER = "user"
ROLES = ("user", "assistant", "tool", "system")
LAYERS = ("message", "atom", "scenario", "persona")
STATUSES = ("current", "superseded", "retracted")
ATOM_TYPES = (
    "fact",
    "preference",
    "decision",
    "commitment",
    "goal",
    "event",
    "instruction",
    "relationship",
    "context",
    "learning",
    "observation",
    "error",
    "artifact",
)


@dataclass(frozen=True)
class Message:
    """What was said, verbatim. `at` keeps the offset it was given with."""

    id: str
    text: str
    role: str
    speaker: str
    conversation: str
    at: datetime
    external_id: str | None = None
    # "said" in a conversation, "remembered" through `remember`, or a hand "edit" of a file.
    kind: str = "said"


@dataclass(frozen=True)
class Incoming:
    """A message on its way into L0. With no `at`, it is dated when it is stored."""

    text: str
    role: str = "user"
    speaker: str | None = None
    conversation: str = "default"
    at: datetime | None = None
    external_id: str | None = None


@dataclass(frozen=True)
class Problem:
    """Input that could not be read. The rest of the input is still used."""

    file: str
    line: int | None
    reason: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{place}: {self.reason}"


@dataclass(frozen=True)
class Statement:
    """A proposed atom: `message.text[start:end]`, reworded so that it stands alone."""

    message: Message
    start: int
    end: int
    text: str
    type: str
    # Who or what it is about: the speaker, "user's sister", "Mira", "the dashboard".
    subject: str
    # True if it is about the speaker or their circle, and so may go on their persona.
    personal: bool = True
    # How durable and worth keeping it is, from 0 (a passing remark) to 1.
    weight: float = 0.5
    # When it began and ceased to hold, if the words say so.
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    # The earlier message whose words completed this one, such as the question it answers.
    prompted_by: str | None = None
