"""A tool's output as a caller gives it, checked and stored as the next step of a task."""

from __future__ import annotations

from datetime import datetime

from pyramid.errors import PyramidError
from pyramid.messages.incoming import masked
from pyramid.records import Step
from pyramid.store.space import Store
from pyramid.tasks.actions import UNNAMED_TOOL
from pyramid.tasks.projections import record
from pyramid.tasks.steps import NewStep, as_step, load_steps
from pyramid.text import arguments
from pyramid.text.limits import MESSAGE_CHARACTERS, check_length
from pyramid.text.names import make_id


def task_name(store: Store, value: object, what: str = "task") -> str:
    # It names a file too, so a secret in it must go first.
    return masked(arguments.name(value, what), store.settings)


def offload(
    store: Store,
    output: str | bytes,
    task: str,
    command: str | None,
    tool: str | None,
    exit_code: int | None,
    goal: str | None,
    at: datetime | str | None,
    external_id: str | None,
) -> Step:
    if isinstance(output, bytes):
        output = output.decode("utf-8", "surrogateescape")
    if not isinstance(output, str):
        raise PyramidError(f'"output" must be text or bytes, not {type(output).__name__}.')
    check_length(output, MESSAGE_CHARACTERS, '"output"')
    if exit_code is not None and (type(exit_code) is not int or abs(exit_code) > 2**32):
        raise PyramidError(f'"exit_code" is {exit_code!r}; it must be a whole number such as 0 or 1.')
    task, external_id = task_name(store, task), arguments.optional_name(external_id, "external_id")
    step = NewStep(
        key=make_id("s", external_id) if external_id else make_id("s"),
        output=output,
        call="" if command is None else arguments.text(command, "command", MESSAGE_CHARACTERS, True),
        tool=arguments.optional_name(tool, "tool") or UNNAMED_TOOL,
        exit_code=exit_code,
        at=arguments.optional_time(at, "at"),
    )
    goal = None if goal is None else arguments.text(goal, "goal", MESSAGE_CHARACTERS)
    record(store, task, [step], goal)
    for stored in load_steps(store, task, {step.key}):
        return as_step(stored)
    raise PyramidError("This step was erased before, so it was not stored again.")
