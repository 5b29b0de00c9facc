"""The summary lines and the title that a model gave a page. Each is shown only while all its atoms hold."""

from __future__ import annotations

from dataclasses import replace

from pyramid.documents import markup, sections
from pyramid.documents.line_text import INFERRED
from pyramid.documents.patches import Wanted
from pyramid.store.proposals import Synthesis
from pyramid.store.rows import Document
from pyramid.store.space import Store


def standing(store: Store, document: Document) -> list[Synthesis]:
    kept = [
        s for s in store.proposals.of_document(document.id) if not s.retired and s.id not in document.hidden
    ]
    atoms = store.atoms.get(id for each in kept for id in each.atoms) if kept else {}
    disputed = store.conflicts.remarks(atoms) if atoms else {}
    sound = {
        id
        for id, atom in atoms.items()
        if atom.is_current
        and id not in disputed
        and document.id in (atom.scenario, document.kind != "scenario" and document.id)
    }
    return [each for each in kept if sound.issuperset(each.atoms)]


def summary_lines(store: Store, document: Document) -> list[Wanted]:
    return [summary_line(store, document, each) for each in standing(store, document) if each.kind != "title"]


def summary_line(store: Store, document: Document, synthesis: Synthesis) -> Wanted:
    atoms = store.atoms.get(synthesis.atoms)
    homes = store.documents.get(atom.scenario for atom in atoms.values())
    label = "来源" if document.language == "zh" else "source"
    links = [
        markup.link(label, document.path, homes.get(atoms[id].scenario or "", document).path, id)
        for id in synthesis.atoms
    ]
    text = markup.escape(synthesis.text + f" {INFERRED}" * (synthesis.kind == "inference"))
    return Wanted(synthesis.id, synthesis.atoms[0], "summary", sections.SUMMARY, text, " ".join(links))


def titled(store: Store, scenario: Document) -> Document:
    """With the model's title while that stands, else with the plain one. A person's own title is left alone."""
    given = [each for each in store.proposals.of_document(scenario.id) if each.kind == "title" and each.text]
    if not any(scenario.title in (each.text, each.plain_title) for each in given):
        return scenario
    current = next((each for each in standing(store, scenario) if each.kind == "title"), None)
    return replace(scenario, title=current.text if current else given[-1].plain_title)
