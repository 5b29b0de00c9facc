"""Keeping what new turns of work show as atoms, and closing the open items that they finish."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pyramid.atoms.findings import Finding
from pyramid.atoms.languages import language_of
from pyramid.atoms.new_atoms import may_stand
from pyramid.atoms.passages import Turn as Said
from pyramid.atoms.shelf import Shelf
from pyramid.atoms.timeline import Timeline, supersede
from pyramid.coding.episodes import Turn, turns_of
from pyramid.coding.notes import Note
from pyramid.documents.line_text import own_words
from pyramid.models.catalog import ENGLISH
from pyramid.models.embedder import Embedder
from pyramid.records import OWNER, Message, Statement
from pyramid.scenarios.gists import meanings_of
from pyramid.store import rows
from pyramid.store.llm_backlog import enqueue
from pyramid.store.rows import Cause, Citation, StoredAtom, times_of
from pyramid.store.space import Store
from pyramid.tasks.logged import entries_of, told
from pyramid.text.names import make_id

_TYPES = {
    rows.ASKED: "context",
    rows.ACHIEVED: "event",
    rows.COMMITTED: "event",
    rows.CHANGED: "artifact",
    rows.LEFT: "commitment",
    rows.TO_DO: "commitment",
    rows.FAILING: "error",
    rows.FOUND: "learning",
    rows.CHOSEN: "decision",
    rows.COMMAND: "artifact",
}
_ASSISTANT, _SUBJECT = "assistant", "the project"
# Later work finishes an open item if their cosine is this high.
_FINISHES = 0.62
_OPEN_ITEMS = 40


def keep_episode(
    store: Store, conversation: str, news: set[str], shelf: Shelf, embedder: Embedder | None
) -> bool:
    """False if an erasure came between, and it must be done again. Doing it twice adds nothing."""
    erasures = store.messages.last_erasure()
    entries = entries_of(store, conversation)
    for turn in turns_of(entries, news, partial(_read, shelf)):
        notes = [each for each in turn.notes if _is_new(store, each)]
        closing = _finished(store, turn, notes, embedder)
        with store.write_lock.held(), store.transaction():
            if erasures != store.messages.last_erasure():
                return False
            kept = {
                note: _keep(store, turn.owner, note) for note in dict.fromkeys([*notes, *closing.values()])
            }
            for id, item in store.atoms.get(closing).items():
                if item.is_current and not item.pinned and (by := kept[closing[id]]):
                    supersede(store, item, by, Cause(_ASSISTANT, closing[id].spans[0].message.id))
    if store.settings.llm:
        with store.transaction():
            enqueue(store, (each for each in told(entries) if each.id in news))
    return True


def read_without_project(store: Store, messages: Sequence[str]) -> list[str]:
    """Those that were read before their project was known, so that their atoms are the person's."""
    cited = store.atoms.citing(messages)
    atoms = store.atoms.get(each.atom for each in cited)
    found = store.messages.seqs(c.message for c in cited if atoms[c.atom].owner == OWNER)
    return sorted(found, key=found.__getitem__)


def _read(shelf: Shelf, report: Message) -> Sequence[Finding]:
    reader = shelf.reader(language_of(report.text)) or shelf.reader(ENGLISH)
    return reader.read(Said(report)).findings if reader else ()


def _is_new(store: Store, note: Note) -> bool:
    """A request that is a rule is kept as that."""
    span = note.spans[0]
    cited = [c for c in store.atoms.citing([span.message.id]) if c.start < span.end and span.start < c.end]
    atoms = store.atoms.get(each.atom for each in cited).values()
    is_known = any(
        atom.facet == note.facet or atom.type == "instruction" or atom.origin == "reported" for atom in atoms
    )
    may = all(may_stand(Statement(s.message, s.start, s.end, note.text, "", "")) for s in note.spans)
    return may and not is_known


def _finished(store: Store, turn: Turn, notes: Sequence[Note], embedder: Embedder | None) -> dict[str, Note]:
    """By the id of an open item, what finishes it."""
    done = [each for each in notes if each.facet in (rows.ACHIEVED, rows.COMMITTED)]
    items = store.atoms.with_facets([turn.owner], rows.UNFINISHED, _OPEN_ITEMS)
    closing = {item.id: turn.closing[item.text] for item in items if item.text in turn.closing}
    if done and items:
        cosines = (
            meanings_of([own_words(a) for a in items], embedder)
            @ meanings_of([n.text for n in done], embedder).T
        )
        closing |= {
            a.id: done[row.argmax()] for a, row in zip(items, cosines, strict=True) if row.max() >= _FINISHES
        }
    said = {item.id: item.last_said for item in items}
    return {id: note for id, note in closing.items() if said[id] <= note.spans[0].message.at}


def _keep(store: Store, owner: str, note: Note) -> StoredAtom | None:
    message = note.spans[0].message
    is_own = message.role == "user"
    atom = StoredAtom(
        id=make_id("a", message.id, note.spans[0].start, note.facet),
        text=note.text,
        type=_TYPES[note.facet],
        subject=OWNER if is_own else _SUBJECT,
        owner=owner,
        personal=False,
        origin="extracted" if is_own else "reported",
        made_by="log" if is_own else _ASSISTANT,
        weight=note.weight,
        facet=note.facet,
        **times_of(message.at),
    )
    if not store.atoms.is_free(atom.id):
        return store.atoms.one(atom.id)
    first, *others = (
        Citation(
            atom.id,
            s.message.id,
            s.start,
            s.end,
            s.wording or note.text,
            atom.origin,
            s.message.at,
            note.prompted_by,
        )
        for s in note.spans
    )
    timeline, cause = Timeline(store), Cause(atom.made_by, message.id)
    # The same request or change on another day is another piece of work.
    atom = (
        timeline.create(atom, first, cause)
        if note.facet in rows.OUTCOME
        else timeline.admit(atom, first, cause, {})
    )
    for each in others:
        store.atoms.cite(replace(each, atom=atom.id))
    return atom
