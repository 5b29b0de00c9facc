"""Whether a scenario is active, done or dropped. Its file says which, by a heading, so a person can change it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import timedelta

from pyramid.documents import sections
from pyramid.store.rows import Line, StoredAtom

ACTIVE = "active"
# With no word for this long, a scenario that never ended is no longer on the persona.
QUIET = timedelta(days=120)
# After its end, a scenario may get this many further words and stay ended. A new plan opens it at once.
_AFTERTHOUGHTS = 2


def state_of(lines: Iterable[Line]) -> str:
    """A person's line counts before the product's."""
    ended = [line for line in lines if line.slot in sections.ENDED and line.role in ("item", "prose")]
    return min(ended, key=lambda line: line.hold == "generated").slot if ended else ACTIVE


def ending_of(atoms: Sequence[StoredAtom]) -> StoredAtom | None:
    """The atom that ended it, unless it went on after that. `atoms` are current, and oldest first."""
    ending = next((atom for atom in reversed(atoms) if atom.ending), None)
    later = [atom for atom in atoms if ending and atom.first_said.date() > ending.first_said.date()]
    goes_on = len(later) > _AFTERTHOUGHTS or any(atom.type in ("goal", "commitment") for atom in later)
    return None if goes_on else ending
