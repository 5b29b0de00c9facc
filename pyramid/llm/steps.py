"""A model's note on an offloaded step. It follows the local summary, so the command and outcome always stay."""

from __future__ import annotations

import re

from pyramid.llm.prompts import TEXT, record, text_in
from pyramid.llm.session import Session
from pyramid.llm.support import NEGATION, claimed
from pyramid.store.llm_jobs import StoredJob
from pyramid.store.space import Store
from pyramid.tasks.steps import load_steps
from pyramid.tasks.summaries import store_summary, unsummarised

_LONGEST_NOTE = 140
# Paths, identifiers and numbers: what an agent would act on, and so must not be made up.
_EXACT = re.compile(r"\w*(?:[\d_]|[a-z][A-Z]|\w[./]\w)[\w./]*(?<![./])")
_WENT_WELL = re.compile(r"(?i)\b(?:pass(?:e[sd])?|succe\w+|works?|worked|fixed|ok|fine|green)\b|成功|通过")
_WENT_WRONG = re.compile(r"(?i)\b(?:fail|error|crash|broke)|失败|错误")


def next_job(store: Store) -> StoredJob | None:
    if waiting := store.llm_jobs.waiting("steps", 1):
        return waiting[0]
    seen, last = store.memory_db.setting("summarised"), store.messages.last_seq()
    if seen == last:
        return None
    found = unsummarised(store, seen, 1)
    with store.transaction():
        store.memory_db.set("summarised", found[0].seq if found else last)
        return store.llm_jobs.add("steps", [found[0].id]) if found else None


def summarise(session: Session) -> None:
    store, (id,) = session.store, session.job.inputs
    seq = store.messages.seqs([id]).get(id)
    step = next((each for each in unsummarised(store, seq - 1, 1) if each.id == id), None) if seq else None
    if step is None:
        return store.llm_jobs.remove([session.job])
    erasures = store.messages.last_erasure()
    note = " ".join(text_in(session.ask("steps", {"step": step.text}, record(note=TEXT)), "note").split())
    session.count(bool(note))
    with store.write_lock.held():
        if store.erased_since(erasures):
            store.llm_jobs.update(session.job)
            return None
        stored = next(iter(load_steps(store, step.task, {step.key})), None)
        if note and (reason := _doubt(note, step.text, bool(stored and stored.outcome.failed))):
            session.hold_back("step", note, reason, [id])
        elif note and stored:
            store_summary(store, step, f"{stored.summary} — {note}", session.job.made_by)
        with store.transaction():
            session.finish(stored.messages if stored else [id])
    return None


def _doubt(note: str, text: str, failed: bool) -> str | None:
    if len(note) > _LONGEST_NOTE:
        return "It is not one short sentence."
    if any(each not in text for each in _EXACT.findall(note)):
        return "It has a name or number that the step doesn't."
    # Tools deny things all the time, so the step must deny the very word that the note does.
    denials = (note[found.start() :].lower().split()[:2] for found in NEGATION.finditer(note))
    if any(" ".join(each).rstrip(".,;:") not in text.lower() for each in denials):
        return "It and the step differ by a negation."
    good, bad = _WENT_WELL.search(note), _WENT_WRONG.search(note)
    if (good and not bad) if failed else (bad and bad[0].lower() not in text.lower()):
        return "It tells of another outcome than the step's."
    words = claimed(note)
    return "It says more than the step shows." if 2 * len(words - claimed(text)) >= len(words) else None
