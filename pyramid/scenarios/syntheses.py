"""What an LLM has planned and written for a page. Each of its lines is shown only while all its atoms hold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pyramid.documents import markup, sections
from pyramid.documents.line_text import INFERRED, notes
from pyramid.documents.patches import Wanted
from pyramid.store.proposals import Synthesis
from pyramid.store.rows import Document, StoredAtom
from pyramid.store.space import Store


@dataclass
class Plan:
    """A composition as it stands now."""

    # The slot of each atom that has a line of its own, in order.
    slots: dict[str, str] = field(default_factory=dict)
    lines: list[tuple[str, Synthesis]] = field(default_factory=list)
    # The keys of both kinds of line, the most important first.
    order: list[str] = field(default_factory=list)
    # What the model has not seen, among the atoms that were asked about. The local rules place those.
    unseen: set[str] = field(default_factory=set)


def plan_of(store: Store, document: Document, atoms: Sequence[StoredAtom]) -> Plan | None:
    if (composition := store.proposals.composition(document.id)) is None:
        return None
    sound = {each.id: each for each in standing(store, document)}
    plan = Plan(unseen=store.atoms.reworded_since((atom.id for atom in atoms), composition.at))
    if document.kind == "scenario":
        plan.unseen |= {
            a.id for a in atoms if a.id not in composition.atoms and a.changed_at > composition.at
        }
    for place in composition.lines:
        if place.synthesis in sound:
            plan.lines.append((place.slot, sound[place.synthesis]))
            plan.order.append(place.synthesis)
        elif place.synthesis not in document.hidden:
            plan.slots |= {id: place.slot for id in place.atoms if id not in plan.slots}
            plan.order += place.atoms
    return plan


def standing(store: Store, document: Document) -> list[Synthesis]:
    kept = [
        s for s in store.proposals.of_document(document.id) if not s.retired and s.id not in document.hidden
    ]
    atoms = store.atoms.get(id for each in kept for id in each.atoms) if kept else {}
    composition = store.proposals.composition(document.id) if atoms else None
    doubtful = {*store.conflicts.remarks(atoms)} if atoms else set()
    doubtful |= store.atoms.reworded_since(atoms, composition.at) if composition else set()
    sound = {
        id
        for id, atom in atoms.items()
        if atom.is_current
        and id not in doubtful
        and (atom.scenario == document.id if document.kind == "scenario" else not atom.pinned)
    }
    return [each for each in kept if sound.issuperset(each.atoms)]


def with_summaries(store: Store, document: Document, wanted: Sequence[Wanted]) -> list[Wanted]:
    """In the plan's order. With no plan, they are those that an earlier version left under "In short"."""
    if (plan := plan_of(store, document, ())) is None:
        left = (each for each in standing(store, document) if each.kind != "title")
        return [*(summary_line(store, document, each) for each in left), *wanted]
    lines = [*(summary_line(store, document, each, slot) for slot, each in plan.lines), *wanted]
    places = [
        n for n, line in enumerate(lines) if line.key in plan.order and line.role in ("item", "summary")
    ]
    planned = sorted((lines[n] for n in places), key=lambda line: plan.order.index(line.key))
    return [*planned, *(line for n, line in enumerate(lines) if n not in places)]


def summary_line(
    store: Store, document: Document, synthesis: Synthesis, slot: str = sections.SUMMARY
) -> Wanted:
    atoms = store.atoms.get(synthesis.atoms)
    homes = store.documents.get(atom.scenario for atom in atoms.values())
    label = "来源" if document.language == "zh" else "source"
    links = [
        markup.link(label, document.path, homes.get(atoms[id].scenario or "", document).path, id)
        for id in synthesis.atoms
    ]
    is_inferred = synthesis.kind == "inference" or any(
        atom.text.endswith(INFERRED) for atom in atoms.values()
    )
    text = synthesis.text.removesuffix(f" {INFERRED}") + f" {INFERRED}" * is_inferred
    text += next(filter(None, (notes(atom, None) for atom in atoms.values())), "")
    if slot in ("goals", "now", sections.STANDING, sections.OPEN):
        day = max(atom.last_said for atom in atoms.values()).date()
        text += f" ({'说于' if document.language == 'zh' else 'said'} {day})"
    return Wanted(synthesis.id, synthesis.atoms[0], "summary", slot, markup.escape(text), " ".join(links))


def titled(store: Store, scenario: Document) -> Document:
    """With the title that a model gave it before format 8, while that stands. A person's own is left alone."""
    given = [each for each in store.proposals.of_document(scenario.id) if each.kind == "title" and each.text]
    if not any(scenario.title in (each.text, each.plain_title) for each in given):
        return scenario
    current = next((each for each in standing(store, scenario) if each.kind == "title"), None)
    return replace(scenario, title=current.text if current else given[-1].plain_title)
