"""The part of `Memory` for long tasks: offloaded output, canvases, compaction and skills."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pyramid.errors import PyramidError
from pyramid.memory.facade import Facade
from pyramid.messages.incoming import masked
from pyramid.records import Skill, Step, Task
from pyramid.text import arguments
from pyramid.text.limits import MESSAGE_CHARACTERS, QUERY_CHARACTERS, check_length
from pyramid.text.names import make_id

CANVAS_TOKENS = 500


class Tasks(Facade):
    def offload(
        self,
        output: str | bytes,
        *,
        task: str = "default",
        command: str | None = None,
        tool: str | None = None,
        exit_code: int | None = None,
        goal: str | None = None,
        at: datetime | str | None = None,
        external_id: str | None = None,
    ) -> Step:
        """Store a tool's output whole as the next step of a task. `str` of the result is its stand-in."""
        from pyramid.tasks.actions import UNNAMED_TOOL
        from pyramid.tasks.projections import record
        from pyramid.tasks.steps import NewStep, as_step, load_steps

        if isinstance(output, bytes):
            output = output.decode("utf-8", "surrogateescape")
        if not isinstance(output, str):
            raise PyramidError(f'"output" must be text or bytes, not {type(output).__name__}.')
        check_length(output, MESSAGE_CHARACTERS, '"output"')
        if exit_code is not None and (type(exit_code) is not int or abs(exit_code) > 2**32):
            raise PyramidError(f'"exit_code" is {exit_code!r}; it must be a whole number such as 0 or 1.')
        task, external_id = self._task_name(task), arguments.optional_name(external_id, "external_id")
        step = NewStep(
            key=make_id("s", external_id) if external_id else make_id("s"),
            output=output,
            call="" if command is None else arguments.text(command, "command", MESSAGE_CHARACTERS, True),
            tool=arguments.optional_name(tool, "tool") or UNNAMED_TOOL,
            exit_code=exit_code,
            at=arguments.optional_time(at, "at"),
        )
        goal = None if goal is None else arguments.text(goal, "goal", MESSAGE_CHARACTERS)
        record(self._store, task, [step], goal)
        for stored in load_steps(self._store, task, {step.key}):
            return as_step(stored)
        raise PyramidError("This step was erased before, so it was not stored again.")

    def canvas(self, task: str | None = None, *, budget: int = CANVAS_TOKENS) -> str:
        """A task as a Mermaid flowchart: by default, the one with the latest step."""
        from pyramid.tasks.canvas import draw
        from pyramid.tasks.drill import find_task
        from pyramid.tasks.steps import load_goal, load_steps

        budget = arguments.number(budget, "budget")
        task = find_task(self._store, None if task is None else self._task_name(task))
        return draw(load_goal(self._store, task) or task, load_steps(self._store, task), budget)

    def tasks(self) -> list[Task]:
        """Every task, the one with the latest step first."""
        from pyramid.tasks.steps import list_tasks

        return list_tasks(self._store)

    def steps(self, node: str) -> list[Step]:
        """The steps under a node of a canvas, or all those of a task."""
        from pyramid.tasks.drill import steps_under
        from pyramid.tasks.steps import as_step

        return [as_step(step) for step in steps_under(self._store, self._task_name(node, "node"))]

    def drill(self, node: str, *, lines: str | Sequence[int] | None = None, match: str | None = None) -> str:
        """A step's output as it was given, or some lines of it. For folded steps or a task, their stand-ins."""
        from pyramid.tasks.drill import drill

        match = None if match is None else arguments.text(match, "match", QUERY_CHARACTERS)
        span = None if lines is None else arguments.line_range(lines)
        return drill(self._store, self._task_name(node, "node"), span, match)

    def compact(
        self,
        messages: Sequence[Any],
        *,
        budget: int | None = None,
        task: str | None = None,
        system: str | Sequence[Any] | None = None,
    ) -> list[Any]:
        """An OpenAI or Anthropic message list, made small. `system` counts towards the budget, and is not returned."""
        from pyramid.tasks.compaction import compact
        from pyramid.tasks.thinking_blocks import still_valid
        from pyramid.tasks.turns import checked

        budget = arguments.optional_number(budget, "budget")
        task = None if task is None else self._task_name(task)
        if not isinstance(system, str | list | tuple | None):
            raise PyramidError(f'"system" must be text or a list of blocks, not {type(system).__name__}.')
        try:
            read = checked(messages)
            given = {id(message): each for message, each in zip(read, messages, strict=True)}
            compacted = still_valid(compact(self._store, read, budget, task, system), read)
            return [given.get(id(each), each) for each in compacted]
        except RecursionError:
            raise PyramidError('"messages" is nested too deeply.') from None

    def skills(self, *, drafts: bool = False) -> list[Skill]:
        """The approved skills. With `drafts`, also all that waits for a person, which no agent should get."""
        from pyramid.tasks.skills.documents import list_skills

        self._read_edits()
        if drafts:
            self._pipeline.draft_skills()
        return list_skills(self._store, bool(drafts))

    def approve_skill(self, name: str, *, undo: bool = False) -> Skill:
        """Let agents have a skill, as setting its status in the file does. Again, to take in proposed lines."""
        from pyramid.tasks.skills.documents import approve

        self._read_edits()
        return approve(self._store, arguments.name(name, "name"), not undo)

    def install_skills(self, folder: str | os.PathLike[str]) -> list[Skill]:
        """Copy the approved skills into an agent's own skills folder."""
        from pyramid.tasks.skills.installs import install

        skills = self.skills()
        install(self._store, skills, arguments.path(folder, "folder").expanduser())
        return skills

    def _task_name(self, value: object, what: str = "task") -> str:
        # It names a file too, so a secret in it must go first.
        return masked(arguments.name(value, what), self._store.settings)
