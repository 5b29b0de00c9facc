"""Writing the wiki: each page is merged with what a person made of it, and only if its lines have changed."""

from __future__ import annotations

from collections.abc import Sequence

from pyramid.documents import markup, sections
from pyramid.documents.folder import folder_of
from pyramid.documents.patches import Wanted
from pyramid.documents.regeneration import discard, lines_of
from pyramid.editing.kinds import propose
from pyramid.store.rows import Document, Line
from pyramid.store.space import Store

_CURSOR = "wiki"


def follow_records(store: Store) -> None:
    """Write the wiki if a record has changed since it was last written."""
    if store.knowledge.changed_after(store.memory_db.setting(_CURSOR)):
        write_wiki(store)


def write_wiki(store: Store) -> list[Document]:
    """Returns the pages that have lost their subject, and stay only for what a person wrote in them."""
    with store.write_lock.held():
        existing = {each.id: each for each in store.documents.every("wiki")}
        if not (existing or store.knowledge.changed_after(0) or store.knowledge.taken()):
            return []
        from pyramid.projects.pages import wiki_pages

        last = store.atoms.last_change()
        for new, wanted in wiki_pages(store):
            old = existing.pop(new.id, None)
            lines = lines_of(store, old) if old else ()
            wanted = [*_summary(lines, wanted), *wanted]
            if old is None or old.stale or _differs(old, lines, wanted):
                propose(store, new, wanted)
        for document in existing.values():
            _retire(store, document)
        store.memory_db.set(_CURSOR, last)
        return [each for each in store.documents.get(existing).values() if not each.key.startswith("wiki:~")]


def _summary(lines: Sequence[Line], wanted: Sequence[Wanted]) -> list[Wanted]:
    """A model's lines stand as long as the page shows all their atoms as current."""
    current = {each.atom for each in wanted if each.key.startswith("current:")}
    return [
        Wanted(line.key, line.atom or "", line.role, line.slot, line.written, cites=line.cites)
        for line in lines
        if (line.slot, line.hold) == (sections.SUMMARY, "generated")
        and current.issuperset(markup.named_atoms(line.written))
    ]


def _differs(document: Document, lines: Sequence[Line], wanted: Sequence[Wanted]) -> bool:
    held = {*document.hidden, *(line.key for line in lines if line.hold != "generated")}
    shown = {(line.key, line.slot, line.written, line.cites) for line in lines if line.key not in held}
    return shown != {
        (each.key, each.slot, each.written, each.cites) for each in wanted if each.key not in held
    }


def _retire(store: Store, document: Document) -> None:
    """A page whose subject has gone goes too, but for what a person wrote in it."""
    if store.documents.ever_edited(document.id):
        if _differs(document, lines_of(store, document), []):
            propose(store, document, [])
    elif folder_of(store).scan().get(document.path) in (None, document.hash):
        discard(store, document)
