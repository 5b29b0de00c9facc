"""A model's verified summary at the top of each wiki page that lacks one."""

from __future__ import annotations

from pyramid.documents import sections
from pyramid.documents.regeneration import lines_of
from pyramid.editing.kinds import propose, wanted_lines
from pyramid.llm.pages import FEWEST_ATOMS
from pyramid.llm.summaries import Asking, as_lines, shown_atoms, sum_up
from pyramid.store.rows import Document, StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import make_id

# For each page, a hash of the atoms that the model last saw, so that an unchanged page costs no request.
_SEEN = "wiki summaries"


def sum_up_wiki(store: Store, asking: Asking) -> None:
    for document in store.documents.every("wiki"):
        atoms = _atoms_on(store, document)
        state = make_id("s", store.settings.llm, [(atom.id, atom.text) for atom in atoms])
        refused = any(key.startswith("summary-") for key in document.hidden)
        if (
            len(atoms) < FEWEST_ATOMS
            or refused
            or store.memory_db.setting(_SEEN, {}).get(document.id) == state
        ):
            continue
        erasures, items = store.messages.last_erasure(), None
        with asking() as session:
            items = sum_up(session, document, atoms)
        if items is None:
            # The model is down or capped, and would be for the other pages too.
            return
        with store.write_lock.held():
            page = store.documents.one(document.id)
            if not page or store.erased_since(erasures) or _atoms_on(store, page) != atoms:
                continue
            summary = as_lines(store, page, items)
            rest = [
                w for w in wanted_lines(store, page) if (w.slot, w.hold) != (sections.SUMMARY, "generated")
            ]
            if propose(store, page, [*summary, *rest]):
                store.memory_db.set(_SEEN, {**store.memory_db.setting(_SEEN, {}), page.id: state})


def _atoms_on(store: Store, page: Document) -> list[StoredAtom]:
    ids = [line.atom or "" for line in lines_of(store, page) if line.key.startswith("current:")]
    found = store.atoms.get(ids)
    return shown_atoms(store, [found[id] for id in ids if id in found])
