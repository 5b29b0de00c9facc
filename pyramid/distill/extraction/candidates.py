"""What the rules hand to the classifier."""

from __future__ import annotations

from dataclasses import dataclass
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

    @property
    def personal(self) -> bool:
        return self.form in (Form.SELF, Form.CIRCLE, Form.ORDER)


def display_name(speaker: str, *, chinese: bool = False) -> str:
    if speaker == OWNER:
        return "用户" if chinese else "User"
    return speaker
