"""L3: the lines of one person's page."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from datetime import timedelta

from pyramid.documents import markup, sections
from pyramid.documents.line_text import DATE_NOTE, notes, shortened
from pyramid.documents.patches import Wanted
from pyramid.documents.regeneration import lines_of
from pyramid.personas.choice import choose
from pyramid.personas.project_choice import choose_for_project
from pyramid.personas.slots import composed_slots, slot_for, slot_types
from pyramid.records import ATOM_TYPES
from pyramid.scenarios.briefing import overtaken
from pyramid.scenarios.general_pages import general_page
from pyramid.scenarios.states import ACTIVE, QUIET, state_of
from pyramid.scenarios.syntheses import Plan, plan_of
from pyramid.store.people import People
from pyramid.store.rows import ASKED, CORE, Document, StoredAtom
from pyramid.store.shares import Shares
from pyramid.store.space import Store
from pyramid.text.names import slug
from pyramid.text.owners import project_name
from pyramid.text.times import now
from pyramid.text.unicode import is_chinese

_INDEX_ROOM = 12
_CANDIDATES, _OF_OTHERS = 60, 20
# A scenario whose best word is slighter than this has only its link.
_HEADLINE = 0.38
# What an atom gains among an LLM's candidates for being who someone is, and for being recent.
_LASTING, _RECENT, _HALF_LIFE = 0.3, 0.3, timedelta(days=30)


def _owners(store: Store, persona: Document) -> list[str]:
    """A persona whose person turned out to be someone else's alias keeps only what was typed into it."""
    people = People(store)
    return people.keys(persona.key) if people.key(persona.key) == persona.key else []


def _held(store: Store, persona: Document) -> list[str | None]:
    return [
        line.atom for line in lines_of(store, persona) if line.hold != "generated" and line.role != "kept"
    ]


def fixed_on(store: Store, persona: Document) -> list[StoredAtom]:
    """What a person typed, placed or pinned."""
    owners = _owners(store, persona)
    fixed = [atom for atom in store.atoms.get(_held(store, persona)).values() if atom.is_current]
    fixed += store.atoms.typed_in(persona.id)
    fixed += [atom for atom in store.atoms.pinned() if slug(atom.owner) in owners]
    return list({atom.id: atom for atom in (*fixed, *store.atoms.typed_about(owners))}.values())


def candidates_for(store: Store, persona: Document) -> list[StoredAtom]:
    """What an LLM may choose from, the most needed first."""
    if project_name(persona.key):
        types = (type for slot in composed_slots(persona.key) for type in slot_types(persona.key)[slot])
        found = [atom for type in types for atom in store.atoms.latest_of(persona.key, type, 2 * _CANDIDATES)]
    else:
        owners = _owners(store, persona)
        # How their cat or their sister is doing may matter as much as anything about themselves.
        latest_said = (a for o in owners for t in ATOM_TYPES for a in store.atoms.latest_of(o, t, _OF_OTHERS))
        found = [*_candidates(store, persona, owners), *(atom for atom in latest_said if not atom.personal)]
    out = {*persona.hidden, *(atom.id for atom in fixed_on(store, persona))}
    out |= {
        tie.original
        for tie in Shares(store.memory_db).of(a.id for a in found if project_name(a.owner) and a.personal)
    }
    latest = max((atom.last_said for atom in found), default=now())

    def need(atom: StoredAtom) -> float:
        lasts = atom.facet in CORE or atom.type == "instruction"
        return (
            atom.strength
            + _LASTING * lasts
            + _RECENT * float(0.5 ** ((latest - atom.last_said) / _HALF_LIFE))
        )

    return sorted((atom for atom in found if atom.id not in out), key=lambda atom: (-need(atom), atom.id))


def persona_lines(store: Store, persona: Document) -> list[Wanted]:
    owners, held, fixed = _owners(store, persona), _held(store, persona), fixed_on(store, persona)
    listed = _listed(store, owners)
    if project_name(persona.key):
        chosen, headlines = (
            [a for a in choose_for_project(store, persona.key) if a.id not in persona.hidden],
            {},
        )
    else:
        chosen = _chosen(store, persona, owners, fixed)
        listed = [each for each in listed if general_page(each) or state_of(lines_of(store, each)) == ACTIVE]
        headlines = {
            a.id: a for a in _headlines(store, persona, listed[:_INDEX_ROOM], owners, [*fixed, *chosen])
        }
    atoms = list({atom.id: atom for atom in (*fixed, *headlines.values(), *chosen)}.values())
    atoms = _with_updates(store, atoms, persona)
    if plan := plan_of(store, persona, atoms):
        atoms = _as_planned(store, persona, plan, atoms, fixed)
    atoms = _with_challengers(store, atoms, owners)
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
            slot = "now" if atom.id in headlines and slot != "goals" else slot
            slot = plan.slots.get(atom.id, slot) if plan and not typed else slot
            slot = (
                sections.PINNED
                if atom.pinned
                else slot
                if slot in slot_types(persona.key)
                else slot_for(atom)
            )
            text = markup.escape(_worded(atom, slot) + notes(atom, None if typed else remarks.get(atom.id)))
            hold = "typed" if typed else "generated"
            wanted.append(
                Wanted(atom.id, atom.id, "item", slot, text, link, hold, remark=remarks.get(atom.id))
            )
    return [*wanted, *_index(store, persona, listed[:_INDEX_ROOM])]


def _as_planned(
    store: Store, persona: Document, plan: Plan, local: Sequence[StoredAtom], fixed: Sequence[StoredAtom]
) -> list[StoredAtom]:
    """Of the local choice there stays what the model has not seen or does not write, and what a person stated."""
    covered, own = {id for _, line in plan.lines for id in line.atoms}, composed_slots(persona.key)
    found = store.atoms.get(plan.slots)
    picked = [
        found[id] for id in plan.slots if id in found and found[id].is_current and id not in persona.hidden
    ]
    staying = (
        atom
        for atom in local
        if atom.id not in covered
        and (atom.id in plan.unseen or atom.origin == "remembered" or slot_for(atom) not in own)
    )
    return list({atom.id: atom for atom in (*fixed, *picked, *staying)}.values())


def _candidates(store: Store, persona: Document, owners: Sequence[str]) -> list[StoredAtom]:
    found = [atom for type in ATOM_TYPES for atom in store.atoms.strongest(owners, type, _CANDIDATES)]
    found += [atom for atom in store.atoms.with_facets(owners, CORE, _CANDIDATES) if atom.personal]
    return list({a.id: a for a in found if not a.prose and a.id not in persona.hidden}.values())


def _chosen(
    store: Store, persona: Document, owners: Sequence[str], fixed: Sequence[StoredAtom]
) -> list[StoredAtom]:
    candidates = _candidates(store, persona, owners)
    threads = [
        each
        for each in store.documents.get(a.scenario for a in candidates).values()
        if not general_page(each)
    ]
    states: dict[str | None, str] = {
        # An earlier period has no state of its own.
        each.id: ACTIVE if "@" in each.key else state_of(lines_of(store, each))
        for each in threads
    }
    doubtful = overtaken(store, [atom for atom in candidates if atom.scenario in states])
    return choose([atom for atom in candidates if atom.id not in doubtful], fixed, states)


def _listed(store: Store, owners: Sequence[str]) -> list[Document]:
    """Their scenarios that have not gone quiet, the most recent first, and then their general pages."""
    said = store.atoms.last_said_by_scenario(owners)
    found = store.documents.get(said).values()
    # A line that is typed today does not make the rest old.
    spoken = (
        a.last_said
        for type in ATOM_TYPES
        for a in store.atoms.strongest(owners, type, 3)
        if a.origin != "typed"
    )
    latest = max(spoken, default=min(said.values(), default=now()))
    recent = [each for each in found if general_page(each) or latest - said[each.id] < QUIET]
    return sorted(recent, key=lambda each: (bool(general_page(each)), -said[each.id].toordinal(), each.path))


def _headlines(
    store: Store,
    persona: Document,
    scenarios: Sequence[Document],
    owners: Container[str],
    chosen: Sequence[StoredAtom],
) -> Iterator[StoredAtom]:
    """One line of where each stands, unless the page has one. A line that is there stays, for a second home's sake."""
    present = {line.atom for line in lines_of(store, persona) if line.role == "item"}
    for scenario in (each for each in scenarios if not general_page(each)):
        ids = {line.atom for line in lines_of(store, scenario) if line.slot == sections.STANDING}
        own = [
            atom
            for atom in store.atoms.get(ids).values()
            if atom.is_current and slug(atom.owner) in owners and atom.id not in persona.hidden
        ]
        if not any(atom.id in ids for atom in chosen):
            best = sorted(own, key=lambda atom: (atom.id not in present, -atom.weight, atom.id))
            yield from [atom for atom in best if atom.weight >= _HEADLINE and not atom.prose][:1]


def _with_updates(store: Store, atoms: list[StoredAtom], persona: Document) -> list[StoredAtom]:
    """A line never stands without the latest word on its matter, which goes before it."""
    links = store.matters.newer_than(atom.id for atom in atoms)
    newer = store.atoms.get(id for _, id in links)
    latest = {
        older: newer[id]
        for older, id in sorted(
            (link for link in links if link[1] in newer), key=lambda link: newer[link[1]].last_said
        )
        if newer[id].is_current
        and newer[id].personal
        and _is_news(newer[id])
        and not newer[id].prose
        and id not in persona.hidden
    }
    return list({each.id: each for atom in atoms for each in (latest.get(atom.id), atom) if each}.values())


def _is_news(atom: StoredAtom) -> bool:
    return atom.origin != "extracted" or bool(atom.ending) or atom.strength >= _HEADLINE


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
    undated = (slot in ("now", "goals") or atom.facet == ASKED) and atom.origin != "typed" and not is_dated
    said = "说于" if is_chinese(text) else "said"
    return f"{text} ({said} {atom.last_said.date().isoformat()})" if undated else text


def _index(store: Store, persona: Document, scenarios: Sequence[Document]) -> list[Wanted]:
    # A link that still leads there stays, or two homes that share the file would each put their own.
    linked = store.atoms.get(line.atom for line in lines_of(store, persona) if line.role == "index").values()
    leading = {atom.scenario: atom.id for atom in linked if atom.is_current}
    lines = []
    for scenario in scenarios:
        name = project_name(persona.key) or persona.title
        title = scenario.title.removeprefix(f"{name}: ").removeprefix(f"{name}：")
        title = title if project_name(persona.key) else title[:1].upper() + title[1:]
        atom = leading.get(scenario.id) or store.atoms.first_in(scenario.id)
        link = markup.link(title[:200], persona.path, scenario.path, atom)
        lines.append(Wanted(f"index:{scenario.id}", atom, "index", sections.INDEX, link))
    return lines
