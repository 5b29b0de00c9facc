"""Memory over time: its changes, a persona as it would have been, and the versions of a file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from pyramid.documents import markup, sections
from pyramid.documents.blocks import parse
from pyramid.documents.comparison import compare
from pyramid.documents.line_text import shortened
from pyramid.errors import PyramidError
from pyramid.memory.views.markdown import Json
from pyramid.memory.views.visit import PAGE, Visit
from pyramid.personas.slots import slot_for, slot_types
from pyramid.recall.priority import importance
from pyramid.store import lists
from pyramid.store.people import People
from pyramid.store.rows import PERSON, StoredAtom
from pyramid.text import arguments
from pyramid.text.times import from_micros

_SHOWN = {"all": None, "people": None, "replaced": ("superseded",), "retracted": ("retracted",)}
# As many candidates of a type, and lines under a heading, as the longest part of a persona has.
_CANDIDATES = 60
_ROOM = 12
_LINES_AROUND = 2
# Comparing word by word is quadratic.
_LONGEST_COMPARED = 2_000


def timeline(visit: Visit) -> Json:
    show = arguments.choice(visit.optional("show") or "all", "show", (*_SHOWN, "held"))
    store, offset = visit.store, visit.number("offset")
    if show == "held":
        ids = lists.latest_atoms(store, PAGE + 1, offset)
        atoms, replaced = store.atoms.get(ids), {a.superseded_by: a for a in store.atoms.replaced_by(ids)}
        events = [
            {
                "at": min(atom.valid_from, atom.first_said),
                "action": atom.type,
                "atom": _brief(atom),
                "replaces": _brief(replaced.get(atom.id)),
            }
            for atom in (atoms[id] for id in ids if id in atoms)
        ]
    else:
        rows = lists.latest_changes(
            store, _SHOWN[show], PERSON if show == "people" else None, PAGE + 1, offset
        )
        atoms = store.atoms.get(id for row in rows for id in (row["atom"], row["superseded_by"]))
        events = [
            {
                "at": from_micros(row["at_us"]),
                "action": row["action"],
                "by": row["by"],
                "atom": _brief(atoms[row["atom"]]),
                "until": atoms[row["atom"]].valid_until,
                "successor": _brief(atoms.get(row["superseded_by"])),
            }
            for row in rows
            if row["atom"] in atoms
        ]
    return {"events": events[:PAGE], "has_more": len(events) > PAGE}


def _brief(atom: StoredAtom | None) -> Json | None:
    return (
        {"id": atom.id, "text": atom.text, "status": atom.status, "said": atom.first_said} if atom else None
    )


def persona_as_of(visit: Visit) -> Json:
    """From the atoms that held then, so it reaches back before the file was first written."""
    store, moment, document = visit.store, visit.time("at"), visit.document()
    if document.kind != "persona":
        raise PyramidError(f"{document.path} is not a persona.")
    held = store.atoms.get(lists.held_at(store, People(store).keys(document.key), moment, _CANDIDATES))
    slots: dict[str, list[Json]] = {slot: [] for slot in slot_types(document.key)}
    for atom in sorted(held.values(), key=lambda atom: (-importance(atom, moment), atom.id)):
        slots[slot_for(atom)].append({"id": atom.id, "text": shortened(atom), "until": atom.valid_until})
    saved = [each.number for each in lists.saved_versions(store, document.id) if each.at <= moment]
    return {
        "title": document.title,
        "version": max(saved, default=None),
        "sections": [
            {"heading": sections.heading_of(slot, document.language), "lines": lines[:_ROOM]}
            for slot, lines in slots.items()
            if lines
        ],
    }


def documents(visit: Visit) -> list[Json]:
    listed = visit.store.documents.every(visit.optional("kind"))
    shown = (each for each in listed if each.version and (not visit.is_draft(each) or visit.allows("admin")))
    return [{"path": each.path, "title": each.title} for each in shown]


def versions(visit: Visit) -> Json:
    document = visit.document()
    if document.kind == "skill":
        # Earlier versions were drafts.
        visit.require("admin")
    saved = lists.saved_versions(visit.store, document.id)

    def text(number: int) -> str:
        if (found := lists.version_text(visit.store, document.id, number) if number else "") is None:
            raise PyramidError(f"There is no version {number} of {document.path} among those that are kept.")
        return found

    newer = visit.number("to", document.version)
    current, chosen = text(document.version), text(newer)
    # A person's save is shown together with the version after it, which gave its lines their links.
    by = {each.number: each.by for each in saved}
    first = newer - (by.get(newer) != PERSON and by.get(newer - 1) == PERSON)
    older = visit.number("from", max((number for number in by if number < first), default=0))
    held = visit.store.documents.current(document)
    lost = compare(held.lines if held else (), parse(chosen))
    gone = [*lost.gone, *(pair.line for pair in lost.pairs if pair.line and pair.reworded)]
    return {
        "versions": [each._asdict() for each in reversed(saved)],
        "from": older,
        "to": newer,
        "current": document.version,
        "difference": list(_difference(_readable(text(older)), _readable(chosen))),
        "base": current,
        "text": chosen,
        "would_go": [line.text for line in gone if line.role in ("item", "prose", "history")],
    }


def _readable(text: str) -> list[str]:
    """Without the marker and the links down, which change when nothing has."""
    lines = (line for line in text.splitlines() if not markup.FOOTNOTE_LABEL.match(line))
    bare = (markup.without_source_links(markup.MARKER.sub("", line)) for line in lines)
    return [markup.LABELLED_LINK.sub(r"\1", line) for line in bare if line.strip()]


def _difference(old: Sequence[str], new: Sequence[str]) -> Iterator[Json]:
    for number, group in enumerate(SequenceMatcher(None, old, new).get_grouped_opcodes(_LINES_AROUND)):
        if number:
            yield {"change": "gap", "parts": []}
        for kind, start, end, first, last in group:
            gone, come = old[start:end], new[first:last]
            if kind == "equal":
                yield from ({"change": "same", "parts": [(line, False)]} for line in gone)
                continue
            for change, own, others in (("removed", gone, come), ("added", come, gone)):
                for place, line in enumerate(own):
                    other = others[place] if len(own) == len(others) else line
                    yield {"change": change, "parts": _changed_words(line, other)}


def _changed_words(line: str, other: str) -> list[tuple[str, bool]]:
    if line == other or max(len(line), len(other)) > _LONGEST_COMPARED:
        return [(line, False)]
    own, others = (re.findall(r"[A-Za-z0-9À-ɏ]+|.", each) for each in (line, other))
    steps = SequenceMatcher(None, own, others, autojunk=False).get_opcodes()
    return [("".join(own[start:end]), kind != "equal") for kind, start, end, _, _ in steps if end > start]
