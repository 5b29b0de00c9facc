"""A model's note on an offloaded step. It follows the local summary, so the command and outcome always stay."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pyramid.llm import details
from pyramid.llm.prompts import TEXT, Fields, line_in, record
from pyramid.llm.session import Request, Session
from pyramid.llm.stage import Stage, within
from pyramid.store.space import Store
from pyramid.tasks.steps import load_steps
from pyramid.tasks.summaries import Unsummarised, store_summary, unsummarised

_LONGEST_NOTE = 140
# Paths, identifiers and numbers: what an agent would act on, and so must not be made up.
_EXACT = re.compile(r"\w*(?:[\d_]|[a-z][A-Z]|\w[./]\w)[\w./]*(?<![./])")


class Noting(Stage):
    kind = prompt = "steps"
    schema = record(note=TEXT)

    def gather(self, waiting: Sequence[str], eager: bool) -> tuple[Sequence[str], Sequence[str]]:
        return waiting[:1], ()

    def request(self, inputs: Sequence[str]) -> Request | None:
        if (step := _step(self.store, inputs[0])) is None:
            return None
        return Request(self.prompt, {"step": within(step.text, self.room)}, self.schema, {"step": step.id})

    def apply(self, session: Session, reply: Fields) -> None:
        step, note = _step(self.store, session.job.inputs[0]), line_in(reply, "note")
        if step and note:
            session.count()
            cites = [id for each in load_steps(self.store, step.task, {step.key}) for id in each.messages]
            session.job = replace(session.job, shown=dict(zip(cites, cites, strict=True)))
            if reason := details.misshapen(note, _LONGEST_NOTE):
                session.hold_back("step", note, reason, [step.id])
            elif any(each not in step.text for each in _EXACT.findall(note)):
                session.hold_back("step", note, "It has a name or number that the step doesn't.", [step.id])
            else:
                claim = {"id": step.id, "note": note, "by": session.job.made_by, "room": self.room}
                session.put_to_a_second_look("step", note, cites, {"step": claim})
        with session.committing():
            pass


def queue_steps(store: Store) -> None:
    seen, last = store.memory_db.setting("summarised"), store.messages.last_seq()
    if seen != last and not store.llm_jobs.waiting("steps", 1):
        found = unsummarised(store, seen)
        with store.transaction():
            store.memory_db.set("summarised", found[-1].seq if found else last)
            store.llm_jobs.add("steps", (each.id for each in found))


def _step(store: Store, id: str) -> Unsummarised | None:
    seq = store.messages.seqs([id]).get(id)
    return next((each for each in unsummarised(store, seq - 1, 1) if each.id == id), None) if seq else None


def evidence(store: Store, claim: Mapping[str, Any]) -> list[str]:
    step = _step(store, claim["id"])
    return [within(step.text, claim["room"])] if step else []


def keep(store: Store, claim: Mapping[str, Any]) -> None:
    if step := _step(store, claim["id"]):
        for stored in load_steps(store, step.task, {step.key}):
            store_summary(store, step, f"{stored.summary} — {claim['note']}", claim["by"])
