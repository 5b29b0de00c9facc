"""What the rules hand to the classifier."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from pyramid.records import OWNER


class Form(Enum):
    """The grammatical shape of a clause, which limits the types it can have."""

    SELF = "self"  # "I live in Leeds", "Running calms me"
    CIRCLE = "circle"  # "My sister is a nurse"
    TEAM = "team"  # "We use Postgres"
    WORLD = "world"  # "The dashboard listens on port 2019"
    ORDER = "order"  # "Never use tabs"
    CORRECTION = "correction"  # "sorry, Tuesday, not Monday"


# What the rules add to the classifier's log-odds of keeping a clause. LIKELY outweighs a doubtful
# classifier but not a confident one; SURE leaves it only the choice of type.
UNLIKELY = -1.5
LIKELY = 2.0
SURE = 100.0


@dataclass(frozen=True)
class Candidate:
    start: int
    end: int
    # The clause, tidied but still in the speaker's voice. This is what the classifier reads.
    said: str
    # The clause in the third person, with relative dates still unresolved.
    text: str
    subject: str
    form: Form
    lean: float = 0.0
    prompted_by: str | None = None
    # Taken for granted by a longer sentence, and so of use only if that sentence isn't kept itself.
    implied: bool = False

    @property
    def personal(self) -> bool:
        return self.form in (Form.SELF, Form.CIRCLE, Form.ORDER)


@dataclass(frozen=True)
class Setting:
    """Who is talking to whom, and how. It shifts the odds for whole kinds of clause."""

    speaker: str
    # The person spoken to, if it is a person and not an agent.
    listener: str | None
    # Whether the message is a single sentence, or a list of them: then a plain fact is its whole point.
    terse: bool
    # Whether the message asks for something to be made: then its other orders are terms of that task.
    tasked: bool

    def world_lean(self, *, flat: bool, anchored: bool) -> float:
        """A `flat` clause neither praises nor exclaims. An `anchored` one holds a name, number or path."""
        factual = flat and anchored
        if self.listener:
            # Between friends, "the game" or "the trip" is one that both know of, and goes unnamed.
            return (LIKELY if self.terse else UNLIKELY / 2) if factual else 2 * UNLIKELY
        if self.terse:
            return SURE if factual else LIKELY if flat else UNLIKELY
        return LIKELY / 2 if factual else UNLIKELY

    def order_lean(self, *, standing: bool) -> float:
        """A `standing` order says so: "always", "from now on"."""
        if self.listener:
            # Between friends, an imperative is advice or encouragement.
            return 2 * UNLIKELY
        return 1.5 * LIKELY if standing else 4 * UNLIKELY if self.tasked else 0.0


@dataclass(frozen=True)
class Description:
    """What the rules make of a line that is kept verbatim, and so is never judged."""

    type: str
    subject: str
    personal: bool
    valid_from: datetime | None = None
    valid_until: datetime | None = None


def display_name(speaker: str, *, chinese: bool = False) -> str:
    if speaker == OWNER:
        return "用户" if chinese else "User"
    return speaker
