"""Which of a project's atoms make its briefing: rules, the last work, decisions, lessons and commands."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from pyramid.documents import sections
from pyramid.documents.line_text import own_words
from pyramid.personas.slots import slot_for, slot_types
from pyramid.store import rows
from pyramid.store.rows import StoredAtom
from pyramid.store.shares import Shares
from pyramid.store.space import Store
from pyramid.store.work import CORRECTION
from pyramid.text.words import content_words, similarity

# Each part's room, and the strength below which a line is not worth passing on.
_PARTS = {
    "instructions": (12, 0.55),
    "facts": (3, 0.72),
    sections.DECIDED: (3, 0.6),
    sections.LESSONS: (2, 0.7),
}
# While little is known, less will do.
_FEW, _AMONG_FEW = 8, 0.45
_LATEST = {rows.ACHIEVED: 2, rows.COMMITTED: 2, rows.CHANGED: 1}
_WORTH_TELLING = 0.3
_OPEN_ITEMS, _COMMANDS, _CANDIDATES = 4, 4, 200
# In this time a decision or a lesson loses half its place.
_HALF_LIFE = timedelta(days=30)
_A_TASK_OF_ITS_OWN = 6
_FRESH = timedelta(days=1)
_LASTING = re.compile(
    r"(?i)\b(?:always|never|from now on|in (?:the )?future|going forward|every\w*|whenever|prefer|remember|we use"
    r"|this (?:repo\w*|project|codebase)|before (?:you )?(?:commit|push|merg)\w*)\b"
    r"|, not \w|^(?:no, )?(?:use|don'?t|do not|stop|avoid)\b"
)
_TERSE = 8
_ALIKE = 0.6
# How many of the latest conversations are looked at for one in which something was done.
CONVERSATIONS = 8


def choose_for_project(store: Store, owner: str) -> list[StoredAtom]:
    types = (type for slot in _PARTS for type in slot_types(owner)[slot])
    candidates = [atom for type in types for atom in store.atoms.latest_of(owner, type, _CANDIDATES)]
    travelled = {
        tie.original for tie in Shares(store.memory_db).of(a.id for a in candidates if a.facet and a.personal)
    }
    asked = store.atoms.with_facets([owner], [rows.ASKED], 1)
    latest = max((atom.last_said for atom in (*candidates, *asked)), default=datetime.now().astimezone())
    chosen = []
    for slot, (room, least) in _PARTS.items():
        own = [a for a in candidates if slot_for(a) == slot and a.id not in travelled]
        least = least if len(candidates) > _FEW else min(least, _AMONG_FEW)
        own = [a for a in own if a.strength >= least or a.origin not in ("extracted", "reported")]
        own = [a for a in own if slot != sections.LESSONS or _is_a_lesson(store, a, latest)]
        own = [
            a
            for a in own
            if slot != "instructions" or len(candidates) <= _FEW or _is_standing(store, a, latest)
        ]
        fades = _HALF_LIFE if slot != "instructions" else timedelta.max
        chosen += distinct(
            sorted(own, key=lambda a: (-a.strength * 0.5 ** ((latest - a.last_said) / fades), a.id))
        )[:room]
    rules = [atom for atom in candidates if atom.type == "instruction"]
    commands = store.atoms.with_facets([owner], [rows.COMMAND], _CANDIDATES)
    commands = [each for each in commands if not _is_corrected(store, each, rules)]
    commands.sort(
        key=lambda atom: (-atom.mentions * 0.5 ** ((latest - atom.last_said) / _HALF_LIFE), atom.id)
    )
    usual = [each for each in commands[:_COMMANDS] if 10 * each.mentions >= commands[0].mentions]
    return [*chosen, *last_work(store, store.work.latest(CONVERSATIONS, owner)), *usual]


def last_work(store: Store, conversations: Iterable[str]) -> list[StoredAtom]:
    """Of the first of these that shows any: what was asked, what was done and what is left."""
    for conversation in conversations:
        cited = store.atoms.citing(store.work.messages_in(conversation))
        found = store.atoms.get(each.atom for each in cited).values()
        atoms = sorted((a for a in found if a.is_current), key=lambda atom: (atom.last_said, atom.seq or 0))
        asked = [atom for atom in atoms if atom.facet == rows.ASKED]
        told = [a for a in atoms if a.weight >= _WORTH_TELLING]
        done = [
            a
            for facet, most in _LATEST.items()
            for a in distinct([a for a in told if a.facet == facet][::-1])[:most]
        ]
        left = distinct([atom for atom in reversed(told) if atom.facet in rows.UNFINISHED])[:_OPEN_ITEMS]
        later = [a for a in asked[1:] if len(content_words(own_words(a))) >= _A_TASK_OF_ITS_OWN]
        if asked or done or left:
            return [*asked[:1], *later[-1:], *done, *reversed(left)]
    return []


def _is_standing(store: Store, rule: StoredAtom, latest: datetime) -> bool:
    """Many orders are for the task in hand. One outlives its day if its words, or how it came, say that it lasts."""
    words = own_words(rule)
    if rule.origin != "extracted" or rule.mentions > 1 or latest - rule.last_said < _FRESH:
        return True
    said = store.work.of(each.message for each in store.atoms.citations([rule.id])[rule.id]).values()
    is_terse_correction = len(words.split()) <= _TERSE and any(each.part == CORRECTION for each in said)
    return is_terse_correction or not words.isascii() or bool(_LASTING.search(words))


def _is_a_lesson(store: Store, atom: StoredAtom, latest: datetime) -> bool:
    """Most of an agent's findings are about a fault that it then mended. One that came of a failure may recur."""
    if atom.facet != rows.FOUND or atom.mentions > 1 or latest - atom.last_said < _FRESH:
        return True
    return any(each.prompted_by for each in store.atoms.citations([atom.id])[atom.id])


def _is_corrected(store: Store, command: StoredAtom, rules: Sequence[StoredAtom]) -> bool:
    """Since it last ran, a rule has named it or was given in that conversation. Running it again clears that."""
    later = [rule for rule in rules if rule.last_said >= command.last_said]
    cited = {
        id: each[-1].message for id, each in store.atoms.citations(a.id for a in (command, *later)).items()
    }
    said, seqs = store.messages.get(cited.values()), store.messages.seqs(cited.values())
    ran, program = said.get(cited[command.id]), command.text.lower().split()[0]
    return any(
        (given.conversation == ran.conversation or program in content_words(own_words(rule)))
        and (given.at, seqs[given.id]) > (ran.at, seqs[ran.id])
        for rule in later
        if ran and (given := said.get(cited[rule.id]))
    )


def distinct(atoms: Iterable[StoredAtom]) -> list[StoredAtom]:
    kept: list[StoredAtom] = []
    for atom in atoms:
        if all(similarity(own_words(atom), own_words(each)) < _ALIKE for each in kept):
            kept.append(atom)
    return kept
