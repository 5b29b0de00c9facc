"""A second reading of messages that local extraction has been through: new atoms, fuller wordings, changes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pyramid.atoms.distiller import Distiller
from pyramid.atoms.labels import Verdict
from pyramid.atoms.new_atoms import atom_of
from pyramid.atoms.timeline import Timeline
from pyramid.llm.batches import Batch, batch_of, turns_of
from pyramid.llm.changes import Ruling, judge_changes
from pyramid.llm.prompts import TEXT, Schema, array, one_of, record, text_in
from pyramid.llm.session import Session
from pyramid.llm.support import claimed
from pyramid.llm.verifier import Checks, UnsupportedError, Verified, verify
from pyramid.records import ATOM_TYPES, Statement
from pyramid.store.rows import Cause, Citation, StoredAtom
from pyramid.store.space import Store
from pyramid.text.secrets import mask_secrets

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

# A reply may hold this many atoms for each sentence shown, and two more.
_ATOMS_PER_SENTENCE = 2
_MOST_ATOMS = 50


def read_messages(session: Session, checks: Checks, distiller: Distiller, embedder: Embedder | None) -> None:
    """The model runs with nothing locked. Its output commits with the job, if all that it saw still stands."""
    store = session.store
    erasures = store.messages.last_erasure()
    batch = batch_of(turns_of(store, session.job.inputs))
    verified = _verified(session, batch, checks) if batch.turns else []
    fresh = [
        atom_of(store, each.statement, session.job.made_by)[0] for each in verified if _is_new(store, each)
    ]
    local = store.atoms.get(each.atom for each in store.atoms.citing(session.job.inputs)).values()
    rulings, compared = judge_changes(session, fresh, list(local), distiller, checks.entailment, embedder)
    with store.write_lock.held(), store.transaction():
        if not store.llm_jobs.stands(session.job):
            return
        if store.erased_since(erasures):
            # The job stays queued, and will be run on what is left.
            store.llm_jobs.update(session.job)
            return
        timeline, cause = Timeline(store), Cause(session.job.made_by)
        same = {each.newer: each.older for each in rulings if each.verdict == "same"}
        for each in verified:
            _store(session, timeline, each, same)
        for ruling in rulings:
            _apply(store, timeline, ruling, cause)
        session.finish([*(message.id for message in batch.shown.values()), *compared])


def _schema(batch: Batch) -> Schema:
    atom = record(
        message=one_of(batch.turns),
        quote=TEXT,
        text=TEXT,
        type=one_of(ATOM_TYPES),
        subject=TEXT,
        entities=array(TEXT, 5),
        **{"time": TEXT, "from": TEXT, "until": TEXT},
    )
    sentences = sum(len(turn.own) for turn in batch.turns.values())
    return record(atoms=array(atom, min(_ATOMS_PER_SENTENCE * sentences + 2, _MOST_ATOMS)))


def _verified(session: Session, batch: Batch, checks: Checks) -> list[Verified]:
    listed = session.ask("atoms", batch.data, _schema(batch))["atoms"]
    distinct = {(text_in(each, "message"), text_in(each, "text")): each for each in listed}
    session.count(len(distinct))
    verified = []
    for (alias, text), proposed in distinct.items():
        try:
            if mask_secrets(text) != text and session.store.settings.mask_secrets:
                raise UnsupportedError("It holds a secret.")
            verified.append(verify(proposed, batch, checks))
        except UnsupportedError as reason:
            cites = [batch.shown[alias].id] if alias in batch.shown else []
            session.hold_back("atom", text, str(reason), cites, text_in(proposed, "quote"))
    return verified


def _kin(store: Store, statement: Statement) -> list[tuple[StoredAtom, Citation]]:
    """The atoms that rest on the same words and say much the same, whatever has become of them."""
    words = claimed(statement.text, statement.message.speaker)
    kin = []
    for cited in store.atoms.citing([statement.message.id]):
        theirs = claimed(cited.wording, statement.message.speaker)
        overlaps = cited.start < statement.end and statement.start < cited.end
        alike = 2 * len(words & theirs) >= min(len(words), len(theirs))
        if overlaps and (alike or cited.start == statement.start) and (atom := store.atoms.one(cited.atom)):
            kin.append((atom, cited))
    return kin


def _is_new(store: Store, verified: Verified) -> bool:
    return not _kin(store, verified.statement)


def _store(session: Session, timeline: Timeline, verified: Verified, same: dict[str, str]) -> None:
    store, statement = session.store, verified.statement
    new, citation = atom_of(store, statement, session.job.made_by)
    cause = Cause(new.made_by, statement.message.id)
    kin = _kin(store, statement)
    if not kin:
        atom = timeline.admit(new, citation, cause, {same[new.id]: Verdict.SAME} if new.id in same else None)
    elif any(each.status == "retracted" for each, _ in kin):
        reason = "A person removed what these words were taken to say."
        quote = statement.message.text[statement.start : statement.end]
        return session.hold_back("atom", statement.text, reason, [statement.message.id], quote)
    elif _improves(store, statement, kin):
        old, cited = kin[0]
        store.atoms.uncite(cited)
        store.atoms.cite(replace(citation, atom=old.id))
        fuller = replace(old, text=new.text, subject=new.subject, made_by=new.made_by)
        atom = store.atoms.save(fuller, "reworded", cause)
        store.matters.drop(atom.id)
    else:
        atom = kin[0][0]
    store.mentions.add_names(atom.id, verified.entities)
    timeline.index(atom)


def _improves(store: Store, statement: Statement, kin: Sequence[tuple[StoredAtom, Citation]]) -> bool:
    """Only by keeping all that the old wording said and adding from the evidence, where no person had a hand."""
    (old, cited), speaker = kin[0], statement.message.speaker
    if len(kin) > 1 or not old.is_current or old.origin != "extracted" or old.pinned:
        return False
    untouched = all(each.hold == "generated" for each in store.documents.placements([old.id]))
    words, before = claimed(statement.text, speaker), claimed(old.text, speaker)
    added = words - before
    return (
        untouched
        and store.atoms.citations([old.id])[old.id] == [cited]
        and not cited.prompted_by
        and before <= words
        and bool(added)
        and added <= claimed(statement.message.text[statement.start : statement.end])
    )


def _apply(store: Store, timeline: Timeline, ruling: Ruling, cause: Cause) -> None:
    older, newer = store.atoms.one(ruling.older), store.atoms.one(ruling.newer)
    if not (older and newer and older.is_current and newer.is_current):
        return
    if any(older.id in (each.older, each.newer) for each in store.conflicts.involving([newer.id])):
        return
    if ruling.verdict == "replaces":
        timeline.replace(older, newer, cause)
    elif ruling.verdict == "conflict":
        store.conflicts.open(older.id, newer.id, "A model judged that they can't both hold.")
