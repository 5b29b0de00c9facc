"""Better summaries, written by a model after the fact. Each is an L0 message, and goes when its step changes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pyramid.store.messages import Cut
from pyramid.store.space import Store
from pyramid.store.steps import CALL, OUTPUT, SUMMARY, parts_of, task_names
from pyramid.tasks.outcomes import clipped
from pyramid.tasks.projections import rewrite_steps
from pyramid.tasks.steps import add_part, load_steps

# What a model reads of a call, and of each end of a long output.
_READ_CHARACTERS = 4_000
# Room for the longest local summary and a sentence after it.
_SUMMARY_CHARACTERS = 640


@dataclass(frozen=True)
class Unsummarised:
    id: str
    # Its message number: pass the last one as `after` to go on from there.
    seq: int
    task: str
    key: str
    # The local summary, the call and the output, for a model to read.
    text: str


def unsummarised(store: Store, after: int = 0, limit: int = 20) -> list[Unsummarised]:
    """The steps whose summary is still local, oldest first."""
    waiting = []
    for task in task_names(store, after):
        parts = parts_of(store, task)
        done = {part.step for part in parts if part.kind == SUMMARY}
        waiting += [(p.seq, task, p.step) for p in parts if p.kind == OUTPUT and p.step not in done]
    found: list[Unsummarised] = []
    for seq, task, key in sorted(waiting):
        if seq > after and len(found) < limit and not store.messages.has_had(task, f"{SUMMARY}:{key}"):
            found += _as_it_stands(store, task, key)
    return found


def store_summary(store: Store, step: Unsummarised, summary: str, made_by: str) -> bool:
    """False, with nothing stored, if the summary is blank or any of the step was erased since it was listed."""
    # Erasure holds the write lock from its plan to its end.
    with store.write_lock.held():
        line = clipped(summary, _SUMMARY_CHARACTERS)
        if not line or _as_it_stands(store, step.task, step.key) != [step]:
            return False
        stored = add_part(store, step.task, SUMMARY, step.key, line, made_by)
        rewrite_steps(store, step.task)
        return stored is not None


def _as_it_stands(store: Store, task: str, key: str) -> list[Unsummarised]:
    found = []
    for step in load_steps(store, task, {key}):
        texts = {id: message.text for id, message in store.messages.get(step.messages).items()}
        call, output = texts.get(step.call or "", "")[:_READ_CHARACTERS], texts.get(step.id, "")
        if len(output) > 2 * _READ_CHARACTERS:
            output = f"{output[:_READ_CHARACTERS]}\n[…]\n{output[-_READ_CHARACTERS:]}"
        text = f"Summary so far: {step.summary}\n\nCall:\n{call}\n\nOutput:\n{output}"
        found.append(Unsummarised(step.id, step.seq, task, key, text))
    return found


def with_dependents(store: Store, cuts: Iterable[Cut]) -> list[Cut]:
    """A step's call goes with its output, and its summary with any word of either."""
    cuts = list(cuts)
    touched, whole = {cut.message for cut in cuts}, {cut.message for cut in cuts if cut.start is None}
    for task in task_names(store):
        parts = parts_of(store, task)
        changed = {part.step for part in parts if part.id in touched}
        gone = {part.step for part in parts if part.id in whole and part.kind == OUTPUT}
        cuts += [
            Cut(part.id)
            for part in parts
            if part.id not in whole and part.step in {SUMMARY: changed, CALL: gone}.get(part.kind, ())
        ]
    return cuts
