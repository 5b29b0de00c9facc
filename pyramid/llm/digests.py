"""Writing a day's digest, under a summary if there is a model to give one."""

from __future__ import annotations

from datetime import date

from pyramid.editing.kinds import propose
from pyramid.errors import PyramidError
from pyramid.llm.pages import FEWEST_ATOMS
from pyramid.llm.summaries import Asking, as_lines, shown_atoms, sum_up
from pyramid.records import Digest
from pyramid.scenarios.digests import Day, day_of, digest_document, digest_lines
from pyramid.store.proposals import Synthesis
from pyramid.store.rows import Document
from pyramid.store.space import Store


def write_digest(store: Store, day: date, asking: Asking) -> Digest:
    new = digest_document(day)
    erasures = store.messages.last_erasure()
    summary = _summary(store, new, day_of(store, day), asking) if store.settings.calls_llm else []
    with store.write_lock.held():
        document = store.documents.one(new.id) or new
        summary = [] if store.erased_since(erasures) else summary
        lines = as_lines(store, document, summary)
        lines += digest_lines(store, document, day_of(store, day))
        if not lines and document is new:
            return Digest(day, None, "")
        written = propose(store, new, lines, revive=True)
        version = written and store.documents.current(written)
    if not written or not version:
        raise PyramidError(
            f"{document.path} was not written: it is a file of your own, can't be read, or was saved just now."
        )
    return Digest(day, written.path, version.text)


def _summary(store: Store, document: Document, day: Day, asking: Asking) -> list[Synthesis]:
    atoms = shown_atoms(store, [*day.learned, *(new for _, new in day.changed)])
    if len(atoms) >= FEWEST_ATOMS:
        with asking() as session:
            return sum_up(session, document, atoms)
    return []
