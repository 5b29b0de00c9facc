"""What each layer holds, and what work is waiting or has failed."""

from __future__ import annotations

from pyramid.atoms.distiller import Distiller
from pyramid.documents.state import problems
from pyramid.records import Status
from pyramid.store.llm_status import llm_failures, llm_status
from pyramid.store.space import Store


def status_of(store: Store) -> Status:
    documents = [document.kind for document in store.documents.every()]
    atoms = store.atoms.counts()
    return Status(
        path=str(store.layout.root),
        messages=store.messages.count(),
        atoms=atoms.get("current", 0),
        superseded=atoms.get("superseded", 0),
        retracted=atoms.get("retracted", 0),
        scenarios=documents.count("scenario"),
        personas=documents.count("persona"),
        conflicts=len(store.conflicts.unresolved()),
        waiting=store.jobs.waiting(store.messages.last_seq()),
        failed=(*store.failures(), *llm_failures(store)),
        problems=tuple(problems(store)),
        llm=llm_status(store),
        notices=tuple(Distiller(store).notices()),
    )
