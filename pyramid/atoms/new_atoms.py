"""L0 to L1: turning a batch of messages into atoms. Models run first, with nothing locked."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass

from pyramid.atoms.rivals import Judged, Rivals, keep_vector
from pyramid.atoms.shelf import Shelf
from pyramid.atoms.timeline import Timeline
from pyramid.atoms.turns import Read, read_messages
from pyramid.documents import sections
from pyramid.records import Statement
from pyramid.store.jobs import BATCH_MESSAGES, Job
from pyramid.store.llm_backlog import enqueue
from pyramid.store.messages import BLACKOUT
from pyramid.store.rows import Cause, Citation, StoredAtom, times_of
from pyramid.store.space import Store
from pyramid.text.names import ATOM_ID
from pyramid.text.owners import owner_of

_ATOM_ID = re.compile(rf"(?<![\w-]){ATOM_ID}")
# How far to look either way from a quote for the id that ends a line of injected memory.
_LINE_CHARACTERS = 2_000
# Words that the reader is less sure of are kept, but retire nothing.
_SURE = 0.65


@dataclass(frozen=True)
class Batch:
    """What the models made of some messages, ready to be stored."""

    reads: Sequence[Read]
    drafts: Sequence[tuple[StoredAtom, Citation]]
    judged: dict[str, Judged]
    # Atoms that a rereading is about to drop.
    leaving: Container[str]

    def stands(self, store: Store) -> bool:
        """False if an erasure has touched any message that was read."""
        turns = [read.turn for read in self.reads]
        seen = {message.id: message for turn in turns for message in (turn.message, *turn.before)}
        return store.messages.get(seen) == seen

    def store_in(self, store: Store) -> None:
        """The caller holds the write lock and a transaction."""
        timeline = Timeline(store, self.leaving)
        became: dict[str, str] = {}
        for draft, citation in self.drafts:
            judged = self.judged[draft.id]
            # A draft that repeated an atom has become that atom.
            verdicts = {became.get(id, id): verdict for id, verdict in judged.verdicts.items()}
            atom = timeline.admit(draft, citation, Cause(draft.made_by, citation.message), verdicts)
            became[draft.id] = atom.id
            if atom.id == draft.id:
                keep_vector(store, atom, judged)
        for read in self.reads:
            store.readings.put(read.record)


def prepare(store: Store, rivals: Rivals, reads: Sequence[Read], leaving: Container[str] = ()) -> Batch:
    found = [(each, read.record.reader) for read in reads for each in read.statements if may_stand(each)]
    drafts = [atom_of(store, statement, reader) for statement, reader in found]
    doubtful = {atom.id for (atom, _), (each, _) in zip(drafts, found, strict=True) if each.certainty < _SURE}
    return Batch(reads, drafts, rivals.judge([atom for atom, _ in drafts], leaving, doubtful), leaving)


def distil(store: Store, job: Job, shelf: Shelf, rivals: Rivals) -> None:
    """The output commits with the job, if the input still stands."""
    erasures = store.messages.last_erasure()
    messages = store.messages.after(job.first - 1, job.last - job.first + 1, job.last).values()
    ids = [message.id for message in messages]
    done = {*(citation.message for citation in store.atoms.citing(ids)), *store.readings.get(ids)}
    spoken = [m for m in messages if m.role == "user" and m.kind == "said" and m.id not in done]
    batch = prepare(store, rivals, read_messages(store, shelf, spoken))
    store.messages_db.flush()
    with store.write_lock.held(), store.transaction():
        if not store.jobs.stands(job):
            return
        if erasures != store.messages.last_erasure() and not batch.stands(store):
            store.jobs.release(job)
            return
        batch.store_in(store)
        if spoken and store.settings.llm:
            # A coding agent's work is queued with its episode.
            of_work = store.work.of(ids)
            enqueue(store, (message for message in spoken if message.id not in of_work))
        store.jobs.finish(job)


def judge_queued(store: Store, shelf: Shelf, rivals: Rivals) -> None:
    """For what was remembered or typed: it was stored at once, and is set against the others only now."""
    while ids := store.matters.queued(shelf.languages(), BATCH_MESSAGES):
        stored = store.atoms.get(ids)
        judged = rivals.judge([stored[id] for id in ids if id in stored])
        with store.write_lock.held(), store.transaction():
            timeline = Timeline(store)
            # Another process may have judged some meanwhile, and a person may have undone that.
            for id in [id for id in store.matters.queued(shelf.languages(), BATCH_MESSAGES) if id in ids]:
                store.matters.unqueue(id)
                if id not in judged or not (atom := store.atoms.one(id)) or atom.status == "retracted":
                    continue
                # "Fully recovered", typed to end a scenario, is no news of any one line in it.
                if atom.origin == "typed" and sections.slot_of(atom.section or "") in sections.ENDED:
                    continue
                if judged[id].judge is None:
                    store.matters.queue(id, judged[id].language)
                else:
                    cited = store.atoms.citations([id])[id][-1]
                    timeline.settle(
                        atom, judged[id].verdicts, Cause(atom.made_by, cited.message, atom.typed_in)
                    )


def may_stand(statement: Statement) -> bool:
    text, start, end = statement.message.text, statement.start, statement.end
    if not 0 <= start < end <= len(text) or BLACKOUT in text[start:end] or BLACKOUT in statement.text:
        return False
    # Every line of memory that we hand out names its atom. Echoed back, it is not the person speaking.
    before = text[max(start - _LINE_CHARACTERS, 0) : start].rpartition("\n")[2]
    after = text[end : end + _LINE_CHARACTERS].partition("\n")[0]
    return not _ATOM_ID.search(before + text[start:end] + after)


def atom_of(store: Store, statement: Statement, made_by: str) -> tuple[StoredAtom, Citation]:
    message = statement.message
    work = store.work.of([message.id]).get(message.id)
    atom = StoredAtom(
        id=store.atoms.free_id(message.id, statement.start, statement.text),
        text=statement.text,
        type=statement.type,
        subject=statement.subject,
        owner=owner_of(work.project) if work and work.project else message.speaker,
        personal=statement.personal,
        origin="extracted",
        made_by=made_by,
        weight=statement.weight,
        facet=statement.facet,
        ending=statement.ending,
        **times_of(message.at, statement.valid_from, statement.valid_until),
    )
    citation = Citation(
        atom.id,
        message.id,
        statement.start,
        statement.end,
        atom.text,
        atom.origin,
        message.at,
        statement.prompted_by,
    )
    return atom, citation
