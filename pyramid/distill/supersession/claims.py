"""What the judge is given, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


@dataclass(frozen=True)
class Claim:
    text: str
    subject: str
    type: str


class Verdict(Enum):
    SAME = "same"
    REPLACES = "replaces"
    CONFLICT = "conflict"
    COMPATIBLE = "compatible"


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    # Shown to people beside a conflict. It quotes neither claim, so erasure has nothing to clean here.
    reason: str = ""
