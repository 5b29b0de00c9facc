"""L3: choosing the page of lines that an agent should know about one person."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from datetime import datetime, timedelta

from pyramid.documents import markup, sections
from pyramid.documents.line_text import DATE_NOTE, notes, shortened
from pyramid.documents.patches import Wanted
from pyramid.documents.regeneration import lines_of
from pyramid.recall.priority import importance
from pyramid.records import ATOM_TYPES
from pyramid.scenarios.briefing import is_open, overtaken
from pyramid.scenarios.general_pages import general_page
from pyramid.store.people import People
from pyramid.store.rows import Document, StoredAtom
from pyramid.store.space import Store
from pyramid.text.mentions import mentions_someone
from pyramid.text.names import slug
from pyramid.text.unicode import is_chinese
from pyramid.text.words import content_words

# The first type of each part is what a line becomes when a person types or moves it there.
SLOT_TYPES = {
    "instructions": ("instruction",),
    "facts": ("fact",),
    "people": ("relationship",),
    "preferences": ("preference",),
    "goals": ("goal", "commitment"),
    "now": ("context", "event", "decision", "learning", "observation", "error", "artifact"),
}
# About a page in all. Lines that a person typed, placed or pinned come on top.
_ROOM = {"instructions": 12, "facts": 12, "people": 8, "preferences": 10, "goals": 5, "now": 6}
_INDEX_ROOM = 12
_CANDIDATES = 60
# What weighs this much says who someone is, even if it is an event, such as a move or a new job.
_CORE = 0.8
# Each further line from one thread counts for this much of the one before, and its last word for this much more.
_SAME_THREAD, _LAST_WORD = 0.85, 1.1
# How many lines one person or animal gets.
_EACH = 2
# How long an event is news, and the strengths below which a fact matters for months only, or for weeks.
_NEWS = timedelta(days=60)
_LASTING, _SLIGHT = 0.6, 0.5
# A thread with no word for this long is no longer listed.
_QUIET = timedelta(days=120)
# A line adds nothing if a stronger one already has this share of its words.
_COVERED = 0.75


def slot_for(atom: StoredAtom) -> str:
    slot = next(slot for slot, types in SLOT_TYPES.items() if atom.type in types)
    if atom.origin == "extracted":
        if slot in ("facts", "preferences") and slug(atom.subject) != slug(atom.owner) and _is_someone(atom):
            return "people"
        if atom.type == "event" and atom.weight >= _CORE:
            return "facts" if slug(atom.subject) == slug(atom.owner) else slot
    return slot


def _is_someone(atom: StoredAtom) -> bool:
    """The reader has found it to be about a person or an animal in their life."""
    return atom.personal or mentions_someone(atom.subject)


def persona_lines(store: Store, persona: Document) -> list[Wanted]:
    people = People(store)
    # A persona whose person turned out to be someone else's alias keeps only what was typed into it.
    owners = people.keys(persona.key) if people.key(persona.key) == persona.key else []
    held = {
        line.atom: line
        for line in lines_of(store, persona)
        if line.hold != "generated" and line.role != "kept"
    }
    fixed = [atom for atom in store.atoms.get(held).values() if atom.is_current]
    fixed += store.atoms.typed_in(persona.id)
    fixed += [atom for atom in store.atoms.pinned() if slug(atom.owner) in owners]
    fixed += store.atoms.typed_about(owners)
    candidates = [atom for type in ATOM_TYPES for atom in store.atoms.strongest(owners, type, _CANDIDATES)]
    candidates = [atom for atom in candidates if not atom.prose and atom.id not in persona.hidden]
    homes = store.documents.get(atom.scenario for atom in candidates)
    threads = {id for id, home in homes.items() if not general_page(home)}
    doubtful = overtaken(store, [atom for atom in candidates if atom.scenario in threads])
    candidates = [atom for atom in candidates if atom.id not in doubtful]
    atoms = list({atom.id: atom for atom in (*fixed, *_choose(candidates, fixed, threads))}.values())
    atoms = _with_challengers(store, _with_updates(store, atoms, persona), owners)
    scenarios = store.documents.get(atom.scenario for atom in atoms)
    remarks = store.conflicts.remarks(atom.id for atom in atoms)
    label = "来源" if persona.language == "zh" else "source"
    wanted = []
    for atom in atoms:
        scenario = scenarios.get(atom.scenario or "")
        link = markup.link(label, persona.path, scenario.path, atom.id) if scenario and not atom.prose else ""
        typed = atom.typed_in == persona.id
        if link or typed or atom.id in held:
            slot = (typed and sections.slot_of(atom.section or "")) or slot_for(atom)
            slot = sections.PINNED if atom.pinned else slot if slot in SLOT_TYPES else slot_for(atom)
            text = markup.escape(_worded(atom, slot) + notes(atom, None if typed else remarks.get(atom.id)))
            hold = "typed" if typed else "generated"
            wanted.append(
                Wanted(atom.id, atom.id, "item", slot, text, link, hold, remark=remarks.get(atom.id))
            )
    return [*wanted, *_index(store, persona, owners)]


def _choose(
    candidates: Sequence[StoredAtom], fixed: Iterable[StoredAtom], threads: Set[str]
) -> list[StoredAtom]:
    # Age counts from the last thing said, not from today, so a page doesn't decay while nobody speaks.
    latest = max(
        (a.last_said for a in candidates if a.origin != "typed"), default=datetime.now().astimezone()
    )
    shown = {atom.id: set(content_words(shortened(atom))) for atom in fixed}
    room, entries = dict(_ROOM), Counter[str]()
    chosen = []
    for atom in _varied([each for each in candidates if not _has_passed(each, latest)], latest, threads):
        slot, words = slot_for(atom), set(content_words(shortened(atom)))
        is_found = atom.origin == "extracted" and slot != "instructions"
        covered = any(len(words & other) >= _COVERED * len(words) for other in shown.values())
        is_repeat = (covered and not _has_own_detail(atom, shown)) or entries[slug(atom.subject)] >= _EACH
        if atom.id in shown or not room[slot] or (is_found and is_repeat):
            continue
        room[slot] -= 1
        entries[slug(atom.subject)] += slug(atom.subject) != slug(atom.owner)
        shown[atom.id] = words
        chosen.append(atom)
    return chosen


def _has_passed(atom: StoredAtom, latest: datetime) -> bool:
    """A plan leaves when its date has passed, and a passing state when it is no longer news."""
    slot, age = slot_for(atom), latest - atom.last_said
    if atom.valid_until and atom.valid_until < latest and slot != "now":
        return True
    if atom.origin != "extracted":
        return False
    if slot == "goals":
        return not is_open(atom, latest)
    if slot == "now":
        return age > _NEWS and atom.type not in ("decision", "learning")
    if slot not in ("facts", "people") or atom.type in ("relationship", "preference"):
        return False
    return atom.strength < _LASTING and age > (_NEWS / 2 if atom.strength < _SLIGHT else 2 * _NEWS)


def _varied(atoms: Sequence[StoredAtom], now: datetime, threads: Set[str]) -> list[StoredAtom]:
    """The most important first, but one enthusiasm must not fill a heading, and a thread gives its latest word."""
    ranked = sorted(atoms, key=lambda atom: (-importance(atom, now), -atom.last_said.timestamp(), atom.id))
    last = {atom.scenario: atom.last_said for atom in sorted(atoms, key=lambda atom: atom.last_said)}
    seen: Counter[tuple[str, str | None]] = Counter()
    scores = {}
    for atom in ranked:
        scores[atom.id], group = importance(atom, now), (slot_for(atom), atom.scenario)
        if atom.scenario in threads and atom.type != "instruction":
            scores[atom.id] *= _SAME_THREAD ** seen[group] * (
                _LAST_WORD if atom.last_said == last[atom.scenario] else 1
            )
            seen[group] += 1
    return sorted(ranked, key=lambda atom: -scores[atom.id])


def _has_own_detail(atom: StoredAtom, shown: dict[str, set[str]]) -> bool:
    """A name or number that no chosen line has: two children differ by nothing else."""
    details = [word for word in shortened(atom).split()[1:] if word[0].isupper() or word[0].isdigit()]
    return bool(set(content_words(" ".join(details))) - set().union(*shown.values()))


def _with_updates(store: Store, atoms: list[StoredAtom], persona: Document) -> list[StoredAtom]:
    """A line never stands without the latest word on its matter, which goes before it."""
    links = store.matters.newer_than(atom.id for atom in atoms)
    newer = store.atoms.get(id for _, id in links)
    latest = {
        older: newer[id]
        for older, id in sorted(
            (link for link in links if link[1] in newer), key=lambda link: newer[link[1]].last_said
        )
        if newer[id].is_current and newer[id].personal and not newer[id].prose and id not in persona.hidden
    }
    return list({each.id: each for atom in atoms for each in (latest.get(atom.id), atom) if each}.values())


def _with_challengers(store: Store, atoms: list[StoredAtom], owners: Sequence[str]) -> list[StoredAtom]:
    """Where a shown line is disputed, the newer words are shown too: first, unless only an agent said them."""
    for conflict in store.conflicts.unresolved(atom.id for atom in atoms):
        newer = store.atoms.one(conflict.newer)
        if any(atom.id == conflict.older for atom in atoms) and newer and slug(newer.owner) in owners:
            atoms = [atom for atom in atoms if atom.id != newer.id]
            place = [atom.id for atom in atoms].index(conflict.older)
            atoms.insert(place + (newer.origin == "reported"), newer)
    return atoms


def _worded(atom: StoredAtom, slot: str) -> str:
    """A plan or a passing state means little without its date."""
    text = shortened(atom)
    # Judged by the words, which are all that a second home has of it.
    years = re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", text)
    is_dated = years and (DATE_NOTE.search(text) or int(max(years)) >= atom.last_said.year)
    undated = slot in ("now", "goals") and atom.origin != "typed" and not is_dated
    said = "说于" if is_chinese(text) else "said"
    return f"{text} ({said} {atom.last_said.date().isoformat()})" if undated else text


def _index(store: Store, persona: Document, owners: Sequence[str]) -> list[Wanted]:
    overview = store.atoms.scenario_overview(owners)
    latest = max((said for said, _ in overview.values()), default=None)
    found = store.documents.get(overview).values()
    scenarios = [
        each for each in found if general_page(each) or (latest and latest - overview[each.id][0] < _QUIET)
    ]
    scenarios.sort(key=lambda each: (bool(general_page(each)), -overview[each.id][0].toordinal(), each.path))
    # A link that still leads there stays, or two homes that share the file would each put their own.
    linked = store.atoms.get(line.atom for line in lines_of(store, persona) if line.role == "index").values()
    leading = {atom.scenario: atom.id for atom in linked if atom.is_current}
    lines = []
    for scenario in scenarios[:_INDEX_ROOM]:
        title = scenario.title.removeprefix(f"{persona.title}: ").removeprefix(f"{persona.title}：")
        atom = leading.get(scenario.id) or overview[scenario.id][1]
        link = markup.link(title[:1].upper() + title[1:200], persona.path, scenario.path, atom)
        lines.append(Wanted(f"index:{scenario.id}", atom, "index", sections.INDEX, link))
    return lines
