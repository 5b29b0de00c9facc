"""How much an atom of each type matters, and how fast that fades. Decay changes rank, never existence."""

from __future__ import annotations

import math
from datetime import datetime

from pyramid.store.rows import StoredAtom

# Priority, and the days in which the part that fades halves. Set by judgement: what would a good assistant
# still be expected to know after that long?
_TYPES: dict[str, tuple[float, float | None]] = {
    "instruction": (1.0, None),
    "fact": (0.95, None),
    "relationship": (0.95, None),
    "preference": (0.9, 1460),
    "decision": (0.9, 365),
    "constraint": (0.95, None),
    "lesson": (0.85, 730),
    "rationale": (0.75, 730),
    "goal": (0.85, 240),
    "commitment": (0.85, 60),
    "learning": (0.8, 365),
    "event": (0.75, 120),
    "artifact": (0.7, 180),
    "error": (0.7, 45),
    "observation": (0.6, 45),
    "context": (0.65, 14),
}
# The share of an atom's priority that never fades.
_FLOOR = 0.4
# What a person chose to write down outranks what was picked up in passing; an agent's report does not.
_ORIGIN_BONUS = {"typed": 2.0, "remembered": 0.5}


def fading_of(atom: StoredAtom) -> tuple[float, float]:
    base, half_life = _TYPES[atom.type]
    return base, math.inf if half_life is None or atom.pinned or atom.origin == "typed" else half_life


def faded(base: float, half_life: float, days: float) -> float:
    """From 0 to 1."""
    return float(base * (_FLOOR + (1 - _FLOOR) * 0.5 ** (max(days, 0.0) / half_life)))


def priority(atom: StoredAtom, now: datetime) -> float:
    return faded(*fading_of(atom), (now - atom.last_said).total_seconds() / 86_400)


def importance(atom: StoredAtom, now: datetime) -> float:
    """What decides which lines a persona and the startup context have room for."""
    return priority(atom, now) * atom.strength + _ORIGIN_BONUS.get(atom.origin, 0.0)
