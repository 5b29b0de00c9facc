"""The way down: from a node to its steps, and from a step to its output."""

from __future__ import annotations

import re

from pyramid.errors import PyramidError
from pyramid.store.space import Store
from pyramid.store.steps import parts_of, task_names, task_of
from pyramid.tasks.canvas import FOLD
from pyramid.tasks.steps import StoredStep, load_steps, original, stand_in
from pyramid.text.names import MESSAGE_ID

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def find_task(store: Store, task: str | None) -> str:
    """With no name, the task with the latest step."""
    if task is None and (names := task_names(store)):
        return names[0]
    if task is None:
        raise PyramidError("Nothing has been offloaded in this space, so there is no task.")
    if not parts_of(store, task):
        raise PyramidError(f'There is no task "{task}" in this space. `pyramid canvas --list` names them.')
    return task


def steps_under(store: Store, node: str) -> list[StoredStep]:
    """Of a task's name, a fold's id or a step's id."""
    fold = FOLD.fullmatch(node)
    if not (fold or re.fullmatch(MESSAGE_ID, node)) or parts_of(store, node):
        return load_steps(store, find_task(store, node))
    first = f"m-{fold[1]}" if fold else node
    steps = load_steps(store, task) if (task := task_of(store, first)) else []
    if (start := next((index for index, step in enumerate(steps) if step.id == first), None)) is None:
        raise _missing(store, first, node)
    return steps[start : start + (int(fold[2]) if fold else 1)]


def drill(store: Store, node: str, lines: tuple[int, int | None] | None, match: str | None) -> str:
    if re.fullmatch(MESSAGE_ID, node):
        return _part_of(_text(store, node), lines, match, "")
    if not FOLD.fullmatch(node) and not parts_of(store, node):
        raise PyramidError(f'"{node}" is not a task, nor the id of a step (m-…) or of folded steps (n-…).')
    steps = steps_under(store, node)
    if match is not None:
        return "".join(_part_of(_text(store, step.id), lines, match, f"{step.id}:") for step in steps)
    return _part_of("".join(f"{step.number}. {stand_in(step)}\n" for step in steps), lines, None, "")


def _text(store: Store, id: str) -> str:
    if (message := store.messages.get([id]).get(id)) is None:
        raise _missing(store, id, id)
    return original(message)


def _missing(store: Store, id: str, node: str) -> PyramidError:
    if store.messages.erased([id]):
        return PyramidError(
            f"{id} was erased." + " The task's canvas has new ids for the rest." * (id != node)
        )
    return PyramidError(f'There is no step "{node}" in this space.')


def _part_of(text: str, lines: tuple[int, int | None] | None, match: str | None, prefix: str) -> str:
    if lines is None and match is None:
        return text
    first, last = lines or (1, None)
    every = _LINE.findall(text)
    if first > max(len(every), 1) and not prefix:
        raise PyramidError(f"There is no line {first}: the output has {len(every)}.")
    if match is None:
        return "".join(every[first - 1 : last])
    wanted = match.casefold()
    found = (
        (number, line.rstrip("\r\n"))
        for number, line in enumerate(every[first - 1 : last], first)
        if wanted in line.casefold()
    )
    return "".join(f"{prefix}{number}:{line}\n" for number, line in found)
