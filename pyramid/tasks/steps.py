"""Steps, into L0 and out of it. All that is known of a step is read from its messages, so it goes when they do."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pyramid.records import OWNER, Message, Step, Task
from pyramid.store.space import Store
from pyramid.store.steps import CALL, GOAL, OUTPUT, SUMMARY, Part, parts_of, task_names
from pyramid.tasks.actions import UNNAMED_TOOL, Action, read_action
from pyramid.tasks.outcomes import Outcome, clipped, read_outcome, summarise
from pyramid.tasks.vocabulary import any_of
from pyramid.text.names import make_id
from pyramid.text.secrets import mask_secrets
from pyramid.text.times import now
from pyramid.text.unicode import well_formed

LOCAL = "rules"
# Bytes that are no UTF-8 reach Python as lone surrogates, which SQLite refuses. They are stored shifted into
# the last private-use plane, and the step is marked so that they can be shifted back.
_SHIFTED = "shifted"
_SHIFT = {code: code + 0x102000 for code in range(0xD800, 0xE000)}
_UNSHIFT = {shifted: code for code, shifted in _SHIFT.items()}
_LEAD_IN = re.compile(rf"(?i)\b{any_of('lead_ins')}\b.{{0,40}}:$")
_GOAL_CHARACTERS = 160
# Compaction asks for the same steps on every turn, so their readings are kept, by the seals of their messages.
_readings: dict[tuple[str, str], tuple[Action, Outcome, datetime]] = {}
_MOST_READINGS = 10_000


@dataclass(frozen=True)
class NewStep:
    # The same key twice in one task is one step.
    key: str
    output: str
    call: str = ""
    tool: str = UNNAMED_TOOL
    exit_code: int | None = None
    at: datetime | None = None


@dataclass(frozen=True)
class StoredStep:
    # The id of its output.
    id: str
    seq: int
    key: str
    task: str
    number: int
    at: datetime
    call: str | None
    action: Action
    outcome: Outcome
    summary: str
    made_by: str = LOCAL
    # It was read from an agent's log, and has no file.
    is_logged: bool = False

    @property
    def ref(self) -> str:
        return "" if self.is_logged else f"refs/{self.id}.md"

    @property
    def messages(self) -> tuple[str, ...]:
        return (self.id, self.call) if self.call else (self.id,)


def add_steps(store: Store, task: str, steps: Sequence[NewStep], goal: str | None = None) -> None:
    """Store those that are new. One that was erased is not stored again."""
    known = {part.step for part in parts_of(store, task) if part.kind in (OUTPUT, GOAL)}
    goal_key = make_id("g", goal)
    with store.messages_db.transaction():
        if goal and goal_key not in known:
            add_part(store, task, GOAL, goal_key, goal, OWNER, steps[0].at if steps else None)
        for step in steps:
            if step.key in known:
                continue
            known.add(step.key)
            shifted = well_formed(step.output) != step.output
            details = f"{step.key}:{'' if step.exit_code is None else step.exit_code}:{_SHIFTED * shifted}"
            if store.messages.has_had(task, f"{OUTPUT}:{details}"):
                continue
            if step.call:
                add_part(store, task, CALL, step.key, step.call, "assistant", step.at)
            output = step.output.translate(_SHIFT) if shifted else step.output
            add_part(store, task, OUTPUT, details, output, step.tool, step.at)


def add_part(
    store: Store, task: str, kind: str, key: str, text: str, speaker: str, at: datetime | None = None
) -> Message | None:
    role = {GOAL: "user", OUTPUT: "tool"}.get(kind, "assistant")
    text = well_formed(mask_secrets(text) if store.settings.mask_secrets else text)
    message = Message("", text, role, well_formed(speaker), task, at or now(), f"{kind}:{key}", kind)
    return store.messages.add(message)[0]


def original(message: Message) -> str:
    shifted = message.kind == OUTPUT and (message.external_id or "").endswith(_SHIFTED)
    return message.text.translate(_UNSHIFT) if shifted else message.text


def load_steps(
    store: Store, task: str, keys: Container[str] | None = None, summarised_by: int | None = None
) -> list[StoredStep]:
    """In order. With `summarised_by`, a model's summary counts only if it came before that message number."""
    parts = parts_of(store, task)
    calls = {part.step: part for part in parts if part.kind == CALL}
    written = {
        part.step: part.id
        for part in parts
        if part.kind == SUMMARY and (summarised_by is None or part.seq < summarised_by)
    }
    summaries = store.messages.get(written.values())
    steps = []
    for number, part in enumerate((part for part in parts if part.kind == OUTPUT), 1):
        call = calls.get(part.step)
        if (keys is not None and part.step not in keys) or not (reading := _read(store, part, call)):
            continue
        action, outcome, at = reading
        summary = summarise(action, outcome)
        step = StoredStep(
            part.id,
            part.seq,
            part.step,
            task,
            number,
            at,
            call.id if call else None,
            action,
            outcome,
            summary,
        )
        better = summaries.get(written.get(part.step, ""))
        steps.append(replace(step, summary=better.text, made_by=better.speaker) if better else step)
    return steps


def _read(store: Store, output: Part, call: Part | None) -> tuple[Action, Outcome, datetime] | None:
    seals = (output.seal, call.seal if call else "")
    if reading := _readings.get(seals):
        return reading
    messages = store.messages.get([output.id, call.id if call else ""])
    if (message := messages.get(output.id)) is None:
        return None
    action = read_action(messages[call.id].text if call and call.id in messages else "", message.speaker)
    stated = re.search(r":(-?\d{1,12}):\w*$", output.external_id)
    if len(_readings) >= _MOST_READINGS:
        _readings.clear()
    outcome = read_outcome(action, message.text, int(stated[1]) if stated else None)
    _readings[seals] = reading = (action, outcome, message.at)
    return reading


def load_goal(store: Store, task: str) -> str:
    ids = [part.id for part in parts_of(store, task) if part.kind == GOAL][-1:]
    return next((goal_line(message.text) for message in store.messages.get(ids).values()), "")


def list_tasks(store: Store) -> list[Task]:
    tasks = []
    for name in task_names(store):
        outputs = [part.step for part in parts_of(store, name) if part.kind == OUTPUT]
        for last in load_steps(store, name, outputs[-1:]):
            tasks.append(Task(name, load_goal(store, name), last.number, last.at))
    return tasks


def goal_line(text: str) -> str:
    """The first line that states the task, past the tags and the lead-in that a harness puts around it."""
    lines = [re.sub(r"</?[\w-]{1,40}>", "", line).strip(" \t#*") for line in text[:10_000].splitlines()]
    worded = [line for line in lines if len(line.split()) > 1 or not line.isascii()]
    led = next((index + 1 for index, line in enumerate(worded[:3]) if _LEAD_IN.search(line)), 0)
    return clipped(next(iter(worded[led:] or worded), text), _GOAL_CHARACTERS)


def stand_in(step: StoredStep) -> str:
    return f"[offloaded {step.id}] {step.summary}"


def as_step(step: StoredStep) -> Step:
    return Step(
        id=step.id,
        task=step.task,
        number=step.number,
        at=step.at,
        tool=step.action.tool,
        command=step.action.command,
        status="failed" if step.outcome.failed else "ok",
        summary=step.summary,
        made_by=step.made_by,
        files=step.outcome.files,
        lines=step.outcome.lines,
        ref=step.ref,
        stand_in=stand_in(step),
    )
