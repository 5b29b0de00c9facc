"""Which of a person's atoms a new assistant most needs, chosen as a whole. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from pyramid.documents.line_text import shortened
from pyramid.personas.slots import slot_for
from pyramid.recall.priority import importance
from pyramid.scenarios.briefing import is_open
from pyramid.scenarios.states import ACTIVE
from pyramid.store.rows import CORE, StoredAtom
from pyramid.text.names import slug
from pyramid.text.words import content_words

# About a page in all. Lines that a person typed, placed or pinned come on top, and so does each active scenario's.
_ROOM = {"instructions": 12, "facts": 12, "people": 8, "preferences": 10, "goals": 4, "now": 4}
# An empty place is better than a slight line. A line needs the first strength while the page has few, and then the
# second. Someone of whom only a few things are known gets them all.
_FEW, _ON_A_BARE_PAGE, _WORTH_A_LINE = 8, 0.42, 0.58
# What stands in a scenario of its own is on the persona too only from this strength.
_BEYOND_ITS_SCENARIO = 0.68
_A_RULE = 0.55
# Each further line from one scenario counts for this much of the one before.
_SAME_THREAD = 0.85
# One person or animal gets one line, and a second only of this strength.
_SECOND_LINE = 0.7
# How long an event is news, and the strengths below which a fact matters for months only, or for weeks.
_NEWS = timedelta(days=60)
_LASTING, _SLIGHT = 0.6, 0.5
# A line adds nothing if a stronger one already has this share of its words.
_COVERED = 0.75
# What is said this long before a move or a new job is about the old home or job.
_BEFORE_A_CHANGE = timedelta(days=1)


def choose(
    candidates: Sequence[StoredAtom], fixed: Iterable[StoredAtom], states: Mapping[str | None, str]
) -> list[StoredAtom]:
    """`states` has the state of each of their scenarios, general pages aside."""
    # Age counts from the last thing said, not from today, so a page doesn't decay while nobody speaks.
    latest = max(
        (a.last_said for a in candidates if a.origin != "typed"), default=datetime.now().astimezone()
    )
    changes = {a.facet: a.last_said for a in sorted(candidates, key=lambda a: a.last_said) if _is_change(a)}
    holding = [
        atom
        for atom in candidates
        if not _has_passed(atom, latest, states.get(atom.scenario, ACTIVE))
        and (
            atom.origin != "extracted"
            or changes.get(atom.facet, atom.last_said) - atom.last_said < _BEFORE_A_CHANGE
        )
    ]
    shown = {atom.id: set(content_words(shortened(atom))) for atom in fixed}
    room, entries = Counter(_ROOM | CORE), Counter[str]()
    chosen: list[StoredAtom] = []
    for atom in _varied(holding, latest, states):
        slot, words, subject = slot_for(atom), set(content_words(shortened(atom))), slug(atom.subject)
        if atom.id in shown or not room[slot]:
            continue
        if atom.origin == "extracted" and slot == "instructions":
            if atom.strength < _A_RULE and len(candidates) > _FEW:
                continue
        elif atom.origin == "extracted":
            is_core = room[atom.facet or ""] > 0
            least = _BEYOND_ITS_SCENARIO if atom.scenario in states and not is_core else _WORTH_A_LINE
            least = least if len(chosen) >= _FEW else _ON_A_BARE_PAGE * (len(candidates) > _FEW)
            is_slight = atom.strength < least
            covered = any(len(words & other) >= _COVERED * len(words) for other in shown.values())
            has_entry = entries[subject] > (atom.strength >= _SECOND_LINE)
            if is_slight or has_entry or (covered and not _has_own_detail(atom, shown)):
                continue
        room.subtract([slot, atom.facet or ""])
        entries[subject] += subject != slug(atom.owner)
        shown[atom.id] = words
        chosen.append(atom)
    return chosen


def _is_change(atom: StoredAtom) -> bool:
    return atom.facet in ("home", "work") and bool(atom.ending or atom.type == "event")


def _has_passed(atom: StoredAtom, latest: datetime, state: str) -> bool:
    """A plan leaves when its date has passed or it has ended, and a passing state when it is no longer news."""
    slot, age = slot_for(atom), latest - atom.last_said
    if atom.valid_until and atom.valid_until < latest and slot != "now":
        return True
    if atom.origin != "extracted":
        return False
    if slot in ("goals", "now") and state != ACTIVE:
        return not atom.ending or age > _NEWS
    if slot == "goals" and not atom.ending:
        return not is_open(atom, latest)
    if slot in ("goals", "now"):
        return age > _NEWS and (atom.type not in ("decision", "learning") or atom.strength < _LASTING)
    if slot not in ("facts", "people") or atom.type in ("relationship", "preference") or atom.facet in CORE:
        return False
    return atom.strength < _LASTING and age > (_NEWS / 2 if atom.strength < _SLIGHT else 2 * _NEWS)


def _varied(atoms: Sequence[StoredAtom], now: datetime, states: Mapping[str | None, str]) -> list[StoredAtom]:
    """The most important first, but one enthusiasm must not fill a heading."""
    ranked = sorted(atoms, key=lambda atom: (-importance(atom, now), -atom.last_said.timestamp(), atom.id))
    seen: Counter[tuple[str, str | None]] = Counter()
    scores = {}
    for atom in ranked:
        scores[atom.id], group = importance(atom, now), (slot_for(atom), atom.scenario)
        if atom.facet in CORE:
            scores[atom.id] = max(scores[atom.id], atom.strength)
        elif atom.scenario in states and atom.type != "instruction":
            scores[atom.id] *= _SAME_THREAD ** seen[group]
            seen[group] += 1
    return sorted(ranked, key=lambda atom: -scores[atom.id])


def _has_own_detail(atom: StoredAtom, shown: dict[str, set[str]]) -> bool:
    """A name or number that no chosen line has: two children differ by nothing else."""
    details = [word for word in shortened(atom).split()[1:] if word[0].isupper() or word[0].isdigit()]
    return bool(set(content_words(" ".join(details))) - set().union(*shown.values()))
