"""What each kind of document should show.

Personas and scenarios are made of atoms, and are worked out again whenever those change. Any other kind
is written by whoever calls `propose`, and between proposals keeps the lines that it has.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from pyramid.atoms.acts import was_dropped
from pyramid.documents.patches import Wanted
from pyramid.documents.regeneration import lines_of, regenerate
from pyramid.editing.reconcile import read_edits
from pyramid.home.layout import ATOM_KINDS
from pyramid.personas.selection import persona_lines
from pyramid.scenarios.lines import scenario_lines
from pyramid.scenarios.syntheses import with_summaries
from pyramid.store.rows import Document, Line, Stale
from pyramid.store.space import Store
from pyramid.text.names import fold

LINES: dict[str, Callable[[Store, Document], list[Wanted]]] = {
    "persona": persona_lines,
    "scenario": scenario_lines,
}


def wanted_lines(store: Store, document: Document) -> list[Wanted]:
    wanted = LINES.get(document.kind, _standing)(store, document)
    if document.kind not in ATOM_KINDS:
        return _with_held(store, document, wanted)
    return wanted and with_summaries(store, document, wanted)


def propose(
    store: Store,
    new: Document,
    wanted: Sequence[Wanted],
    fields: Mapping[str, str] | None = None,
    revive: bool = False,
) -> Document | None:
    """Merge lines into the document with this id, which starts from its kind's template, filled with `fields`.

    None if nothing was written: a person dropped the document (unless `revive`), has a file of their own at its
    path, or is saving it just now. The caller holds the write lock since it read what the lines cite.
    """
    read_edits(store)
    document = store.documents.one(new.id)
    if document is None:
        taken = map(fold, (*store.documents.hashes(), *store.documents.strays()))
        if not wanted or (was_dropped(store, new.id) and not revive) or fold(new.path) in taken:
            return None
        store.documents.put(document := replace(new, stale=Stale.NOW))
    if document.unreadable or not regenerate(store, document, _with_held(store, document, wanted), fields):
        return None
    return store.documents.one(new.id)


def _standing(store: Store, document: Document) -> list[Wanted]:
    lines = [line for line in lines_of(store, document) if line.role != "kept"]
    atoms = store.atoms.get(line.atom for line in lines).values()
    # The wiki shows rejected records on purpose, and follows their changes itself.
    retracted = {atom.id for atom in atoms if atom.status == "retracted" and not atom.is_record}
    return [_as_it_is(line) for line in lines if line.atom not in retracted]


def _with_held(store: Store, document: Document, wanted: Sequence[Wanted]) -> list[Wanted]:
    """What a person typed or placed stays, whatever is proposed."""
    keys = {each.key for each in wanted}
    held = (line for line in lines_of(store, document) if line.hold != "generated" and line.role != "kept")
    return [*wanted, *(_as_it_is(line) for line in held if line.key not in keys)]


def _as_it_is(line: Line) -> Wanted:
    return Wanted(line.key, line.atom or "", line.role, line.slot, line.written, "", line.hold, line.cites)
