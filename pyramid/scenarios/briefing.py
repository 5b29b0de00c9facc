"""A thread as a briefing: where it stands, what was decided, what is open, and what the assistant advised."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta

from pyramid.documents import markup, sections
from pyramid.documents.patches import Wanted
from pyramid.scenarios.general_pages import THREAD
from pyramid.scenarios.states import ACTIVE, ending_of, state_of
from pyramid.scenarios.syntheses import plan_of
from pyramid.store.messages import BLACKOUT
from pyramid.store.rows import Document, Line, StoredAtom
from pyramid.store.space import Store
from pyramid.text.owners import project_name
from pyramid.text.prose import sentences
from pyramid.text.words import content_words

# The parts that an LLM writes.
COMPOSED = (sections.STANDING, sections.DECIDED, sections.OPEN)
_STANDING, _DECIDED, _OPEN, _ADVICE = 3, 8, 6, 3
# How long a plan with no date of its own counts as open.
_LASTS = {"commitment": timedelta(days=45), "goal": timedelta(days=180)}
# In this time an atom loses half of its claim to say where things stand.
_HALF_LIFE = timedelta(days=10)
_ADVICE_WORDS = range(5, 30)
_FIRST_SENTENCES = 3


def is_briefing(scenario: Document, lines: Sequence[Line]) -> bool:
    """A thread that came from another home shows it by its headings."""
    has_headings = any(line.slot in sections.BRIEFING and line.hold == "generated" for line in lines)
    return "@" not in scenario.key and (f"/{THREAD}/" in scenario.key or has_headings)


def is_open(atom: StoredAtom, moment: datetime) -> bool:
    """Whether it is a plan that still lies ahead."""
    if atom.type not in _LASTS:
        return False
    due = atom.valid_until or (
        atom.valid_from + timedelta(days=1) if atom.valid_from > atom.last_said else None
    )
    return (due or atom.last_said + _LASTS[atom.type]) > moment


def overtaken(store: Store, atoms: Sequence[StoredAtom]) -> set[str]:
    """The plans that were made before another plan of their scenario was changed or called off."""
    by_id = {atom.id: atom for atom in atoms}
    changed = (by_id[old.superseded_by or ""] for old in store.atoms.replaced_by(by_id) if old.type in _LASTS)
    turns = {new.scenario: new.first_said for new in sorted(changed, key=lambda atom: atom.first_said)}
    plans = (atom for atom in atoms if atom.type == "commitment" and atom.origin == "extracted")
    return {atom.id for atom in plans if atom.last_said < turns.get(atom.scenario, atom.last_said)}


def slots_of(
    store: Store, scenario: Document, atoms: Sequence[StoredAtom], lines: Sequence[Line]
) -> dict[str, str]:
    """`atoms` are oldest first. Time is counted from the thread's last word, so a file at rest stays as it is."""
    current = [atom for atom in atoms if atom.is_current and not atom.prose]
    if not current:
        return {}
    slots = {atom.id: sections.STORY for atom in current}
    slots |= {a.id: sections.DECIDED for a in [a for a in current if a.type == "decision"][-_DECIDED:]}
    held = {line.atom: line for line in lines if line.hold != "generated"}
    ending = ending_of(current)
    if ending and ending.ending and ending.id not in held:
        slots[ending.id] = ending.ending
    elif state_of(held.values()) == ACTIVE:
        slots |= _present(store, current)
    if plan := plan_of(store, scenario, current):
        seen = (id for id, slot in slots.items() if slot in COMPOSED and id not in plan.unseen)
        slots |= dict.fromkeys(seen, sections.STORY)
        slots |= {id: slot for id, slot in plan.slots.items() if slots.get(id) == sections.STORY}
    # Another home knows its own atoms better, and the two must not move them back and forth.
    moved = (
        line
        for line in lines
        if line.slot in sections.BRIEFING and slots.get(line.key, line.slot) != line.slot
    )
    return slots | {line.key: line.slot for line in moved if store.atoms.came_from_elsewhere(line.key)}


def _present(store: Store, current: Sequence[StoredAtom]) -> dict[str, str]:
    last, doubtful = current[-1].first_said, overtaken(store, current)
    plans = [atom for atom in current if is_open(atom, last) and atom.id not in doubtful]
    holding = [
        a
        for a in current
        if a.type not in (*_LASTS, "decision") or a in plans or a.first_said.date() == last.date()
    ]
    scores = {atom.id: atom.weight * 0.5 ** ((last - atom.first_said) / _HALF_LIFE) for atom in holding}
    best = sorted(scores, key=lambda id: -scores[id])[:_STANDING]
    standing = {id: sections.STANDING for id in best if scores[id] >= scores[best[0]] / 2}
    return {atom.id: sections.OPEN for atom in plans[-_OPEN:]} | standing


def advice_lines(store: Store, scenario: Document, atoms: Sequence[StoredAtom]) -> list[Wanted]:
    """From the replies to the thread's latest messages, one for each day. A coding agent's only announce its work."""
    if any(project_name(atom.owner) for atom in atoms):
        return []
    days = {atom.first_said.date(): atom.id for atom in reversed(atoms) if atom.is_current}
    latest = sorted(days.items())[-_ADVICE:]
    cited = store.atoms.citations(id for _, id in latest)
    lines = {}
    for prompt in (cited[id][0].message for _, id in latest if cited.get(id)):
        for reply in store.messages.following(prompt, 1):
            key, words = f"advice:{reply.id}", _advice_in(reply.text)
            if reply.role == "assistant" and reply.kind == "said" and words and key not in scenario.hidden:
                text = markup.escape(f"{reply.at.date()}: {words} (assistant, {reply.id})")
                lines[key] = Wanted(key, "", "advice", sections.ADVICE, text, cites=f"{reply.id} {prompt}")
    return list(lines.values())


def _advice_in(reply: str) -> str:
    """The fullest of its first sentences that neither asks nor announces."""
    told = (
        each.replace("**", "") for _, each in sentences(reply[:2_000]) if each[-1] in ".。" and each[0] != "#"
    )
    fitting = [each for each in told if len(content_words(each)) in _ADVICE_WORDS and BLACKOUT not in each]
    return max(fitting[:_FIRST_SENTENCES], key=len, default="")
