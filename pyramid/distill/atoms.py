"""L0 to L1: turning the messages of one job into atoms."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pyramid.distill.timeline import Timeline
from pyramid.records import Message, Statement
from pyramid.store.jobs import Job
from pyramid.store.messages import BLACKOUT
from pyramid.store.rows import Cause, Citation, StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import ATOM_ID
from pyramid.text.times import now

if TYPE_CHECKING:
    from pyramid.distill.extraction import Extractor

_ATOM_ID = re.compile(rf"(?<![\w-]){ATOM_ID}")
# How far to look either way from a quote for the id that ends a line of injected memory.
_LINE_CHARACTERS = 2_000


def distil(store: Store, job: Job, extractor: Extractor) -> None:
    """The model runs first, with nothing locked. Its output commits with the job, if the input still stands."""
    erasures = store.messages.last_erasure()
    messages = store.messages.after(job.first - 1, job.last - job.first + 1, job.last).values()
    done = {citation.message for citation in store.atoms.citing(message.id for message in messages)}
    spoken = [m for m in messages if m.role == "user" and m.kind == "said" and m.id not in done]
    turns = [(message, next(iter(store.messages.before(message.id, 1)), None)) for message in spoken]
    statements = [each for each in extractor.extract(turns) if may_stand(each)]
    store.messages_db.flush()
    with store.write_lock.held(), store.transaction():
        if not store.jobs.stands(job):
            return
        if erasures != store.messages.last_erasure() and not _unchanged(store, turns):
            store.jobs.release(job)
            return
        timeline = Timeline(store)
        for statement in statements:
            cause, just_said = (
                Cause(extractor.name, statement.message.id),
                _just_said(store, statement.message),
            )
            timeline.admit(*atom_of(store, statement, extractor.name), cause, just_said)
        if spoken and store.settings.llm_model:
            store.llm_jobs.add("atoms", (message.id for message in spoken))
        store.jobs.finish(job)


def _unchanged(store: Store, turns: Sequence[tuple[Message, Message | None]]) -> bool:
    read = {message.id: message for turn in turns for message in turn if message}
    return store.messages.get(read) == read


def may_stand(statement: Statement) -> bool:
    text, start, end = statement.message.text, statement.start, statement.end
    if not 0 <= start < end <= len(text) or BLACKOUT in text[start:end] or BLACKOUT in statement.text:
        return False
    # Every line of memory that we hand out names its atom. Echoed back, it is not the person speaking.
    before = text[max(start - _LINE_CHARACTERS, 0) : start].rpartition("\n")[2]
    after = text[end : end + _LINE_CHARACTERS].partition("\n")[0]
    return not _ATOM_ID.search(before + text[start:end] + after)


def atom_of(store: Store, statement: Statement, extractor: str) -> tuple[StoredAtom, Citation]:
    message = statement.message
    atom = StoredAtom(
        id=store.atoms.free_id(message.id, statement.start, statement.text),
        text=statement.text,
        type=statement.type,
        subject=statement.subject,
        owner=message.speaker,
        personal=statement.personal,
        origin="extracted",
        made_by=extractor,
        weight=statement.weight,
        first_said=message.at,
        last_said=message.at,
        valid_from=statement.valid_from or message.at,
        valid_until=statement.valid_until,
        stated_until=statement.valid_until,
        recorded_at=now(),
        changed_at=now(),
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


def _just_said(store: Store, message: Message) -> list[StoredAtom]:
    """The atoms of this message so far and of its speaker's last one: what a bare correction may mean."""
    own = [
        m.id for m in store.messages.before(message.id, 3) if (m.role, m.speaker) == ("user", message.speaker)
    ]
    citations = store.atoms.citing([*own[:1], message.id])
    atoms = store.atoms.get(citation.atom for citation in citations)
    return [atoms[citation.atom] for citation in reversed(citations) if citation.atom in atoms]
