"""The MCP tools for long tasks. Their docstrings and argument notes are what a model reads."""

from __future__ import annotations

from typing import Annotated

from mcp.server.mcpserver import Context
from pydantic import Field

from pyramid.agents.tools import Count, Space, Tools
from pyramid.records import CANVAS_TOKENS, Step
from pyramid.text.screens import without_private

# More would undo the offloading. The rest is a line range away.
_DRILL_CHARACTERS = 40_000


class TaskTools(Tools):
    def offload(
        self,
        ctx: Context,
        output: Annotated[str, Field(description="The tool's output, whole.")],
        task: Annotated[str, Field(description="The same name for all steps of one task.")] = "default",
        command: Annotated[str | None, Field(description="What was run.")] = None,
        tool: str | None = None,
        exit_code: int | None = None,
        goal: Annotated[str | None, Field(description="What the task is for. Give it once.")] = None,
        space: Space = None,
    ) -> Step:
        """Store long tool output as the next step of a task, and get a short stand-in with a node id. `drill`
        gives it back, and `canvas` shows the whole task."""
        memory = self._open(ctx, space, "write")[-1]
        return memory.offload(
            without_private(output), task=task, command=command, tool=tool, exit_code=exit_code, goal=goal
        )

    def canvas(
        self,
        ctx: Context,
        task: Annotated[str | None, Field(description="By default, the latest.")] = None,
        budget: Annotated[Count, Field(description="In tokens.")] = CANVAS_TOKENS,
        space: Space = None,
    ) -> str:
        """A task as a small Mermaid flowchart: its goal, steps, dead ends and where it stands. Read it to resume
        a task after a restart."""
        return self._wherever(ctx, space, "read", lambda memory: memory.canvas(task, budget=budget))

    def drill(
        self,
        ctx: Context,
        node: Annotated[str, Field(description="An id from a stand-in or a canvas, or a task's name.")],
        lines: Annotated[str | None, Field(description='Only these lines, such as "40-80".')] = None,
        match: Annotated[str | None, Field(description="Only the lines that have this text.")] = None,
        space: Space = None,
    ) -> str:
        """The original output of an offloaded step, or the steps under a folded node."""
        text = self._wherever(ctx, space, "read", lambda memory: memory.drill(node, lines=lines, match=match))
        if len(text) <= _DRILL_CHARACTERS:
            return text
        shown = text[:_DRILL_CHARACTERS]
        return f"{shown}\n[Cut off in line {shown.count(chr(10)) + 1:,}. Ask for `lines` or a `match`.]"
