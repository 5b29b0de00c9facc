"""L2: the dated items, history and quotes of one scenario."""

from __future__ import annotations

from collections.abc import Sequence

from pyramid.atoms.acts import EDITS, REMEMBERED, SYNCED
from pyramid.documents import markup, sections
from pyramid.documents.line_text import notes, own_words
from pyramid.documents.patches import Wanted
from pyramid.documents.regeneration import lines_of
from pyramid.records import Source
from pyramid.scenarios.briefing import advice_lines, is_briefing, slots_of
from pyramid.store.people import People
from pyramid.store.rows import Document, StoredAtom
from pyramid.store.space import Store
from pyramid.store.views import sources_of
from pyramid.text.names import slug
from pyramid.text.owners import project_name

# A footnote stays one readable line. `trace` has every source in full.
_QUOTES = 3
_QUOTE_CHARACTERS = 400
_STATED = (EDITS, REMEMBERED, SYNCED)


def scenario_lines(store: Store, scenario: Document) -> list[Wanted]:
    lines = [line for line in lines_of(store, scenario) if line.role in ("item", "prose")]
    pinned_here = {line.atom for line in lines if line.slot == sections.PINNED}
    guests = store.atoms.get(line.atom for line in lines if line.hold != "generated").values()
    found = {
        atom.id: atom for atom in (*store.atoms.in_scenario(scenario.id), *store.atoms.typed_in(scenario.id))
    }
    found |= {atom.id: atom for atom in guests if atom.is_current}
    atoms = sorted(found.values(), key=lambda atom: (atom.first_said, atom.seq or 0))
    remarks = store.conflicts.remarks(found)
    person = People(store).keys(scenario.key.partition("/")[0])
    is_thread = is_briefing(scenario, lines)
    slots = slots_of(store, scenario, atoms, lines) if is_thread else {}
    wanted = []
    for atom in atoms:
        typed = atom.typed_in == scenario.id
        if atom.is_current and (typed or not atom.prose):
            slot = sections.BODY if typed else slots.get(atom.id, sections.BODY)
            slot = sections.PINNED if atom.pinned and atom.id in pinned_here else slot
            text = (
                markup.escape(atom.text) if typed else _dated(atom, person, notes(atom, remarks.get(atom.id)))
            )
            link = "" if atom.prose else markup.anchor(atom.id)
            hold = "typed" if typed else "generated"
            wanted.append(
                Wanted(atom.id, atom.id, "item", slot, text, link, hold, remark=remarks.get(atom.id))
            )
    wanted += _history(store, scenario, atoms, person)
    sources = sources_of(store, (line.atom for line in wanted if not found[line.atom].prose))
    quotes = {id: _quotes(each, found[id].origin) for id, each in sources.items()}
    wanted += advice_lines(store, scenario, atoms) if is_thread and not project_name(person[0]) else []
    return wanted + [
        Wanted(f"footnote:{id}", id, "footnote", sections.SOURCES, text) for id, text in quotes.items()
    ]


def _dated(atom: StoredAtom, person: Sequence[str], remarks: str) -> str:
    """`person` has the keys of the one whose file it is. Only the words of anyone else are named."""
    text = own_words(atom) if slug(atom.owner) in person else atom.text
    # A line typed into a persona, or remembered with a subject, may leave out whom it is about.
    is_bare = atom.origin != "extracted" and not project_name(atom.owner)
    unnamed = is_bare and slug(atom.subject) not in f"{slug(atom.text)} {slug(atom.owner)}"
    subject = f"{atom.subject}: " if unnamed and not atom.subject.startswith(atom.owner) else ""
    return markup.escape(f"{atom.first_said.date().isoformat()}: {subject}{text}{remarks}")


def _history(
    store: Store, scenario: Document, atoms: Sequence[StoredAtom], person: Sequence[str]
) -> list[Wanted]:
    successors = store.atoms.get(atom.superseded_by for atom in atoms if atom.status == "superseded")
    homes = store.documents.get(atom.scenario for atom in successors.values())
    lines = []
    for atom in atoms:
        successor = successors.get(atom.superseded_by or "") if atom.status == "superseded" else None
        if successor is None or atom.prose or _was_wrong(store, atom, successor):
            continue
        shown, links = _shown_successor(store, successor), markup.anchor(atom.id)
        home = shown and (homes.get(shown.scenario or "") or store.documents.one(shown.scenario))
        day = successor.first_said.date().isoformat()
        label = f"{day} 已被取代" if scenario.language == "zh" else f"replaced {day}"
        links += f" {markup.link(label, scenario.path, home.path, shown.id) if shown and home else label}"
        lines.append(
            Wanted(
                f"history:{atom.id}", atom.id, "history", sections.HISTORY, _dated(atom, person, ""), links
            )
        )
    return lines


def _was_wrong(store: Store, atom: StoredAtom, successor: StoredAtom) -> bool:
    """What a person corrected by hand or rejected was never true, and they would not want to see it again."""
    steps = store.atoms.history(atom.id) if atom.never_held or successor.origin == "typed" else ()
    return any(step["action"] in ("corrected", "rejected") for step in steps)


def _shown_successor(store: Store, atom: StoredAtom) -> StoredAtom | None:
    """The atom itself if it has a line, or else the hand correction that took its place."""
    seen = set()
    while atom.status == "superseded" and atom.id not in seen:
        seen.add(atom.id)
        following = store.atoms.one(atom.superseded_by or "")
        if following is None:
            return None
        if not _was_wrong(store, atom, following):
            break
        atom = following
    return None if atom.status == "retracted" or atom.prose else atom


def _quotes(sources: Sequence[Source], origin: str) -> str:
    shown = sources if len(sources) <= _QUOTES else [sources[0], *sources[1 - _QUOTES :]]
    return " · ".join(_quote(source, origin) for source in shown) or "(no source)"


def _quote(source: Source, origin: str) -> str:
    how = f"{origin} " if origin in ("typed", "remembered") and source.conversation in _STATED else ""
    words = source.quote[:_QUOTE_CHARACTERS]
    cut = " …" if len(source.quote) > _QUOTE_CHARACTERS else ""
    return markup.escape(
        f'{source.speaker}, {how}{source.at.date().isoformat()}, {source.message}: "{words}"{cut}'
    )
