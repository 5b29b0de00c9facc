"""The MCP tools by which an agent does the LLM's work. Their docstrings and argument notes are what a model reads."""

from __future__ import annotations

from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from pyramid.agents.task_tools import TaskTools
from pyramid.agents.tools import Space
from pyramid.memory.llm_work import holder_of, next_among
from pyramid.records import LlmJob


class WorkTools(TaskTools):
    def work_next(
        self,
        ctx: Context,
        again: Annotated[bool, Field(description="Take back pieces that were never handed in.")] = False,
        space: Space = None,
    ) -> str:
        """Only when the user asks you to work on their memory: the id and the prompt of the next piece of that work.
        Write the JSON that the prompt asks for, hand it to `work_submit`, and repeat until no work is left."""
        assignment, why_not = next_among(self._open(ctx, space, "write"), again)
        return f"id: {assignment.id}\n{assignment.prompt}" if assignment else why_not

    def work_submit(
        self,
        ctx: Context,
        id: Annotated[str, Field(description="From `work_next`.")],
        reply: Annotated[
            dict[str, Any] | str, Field(description="The JSON object that its prompt asks for.")
        ],
        space: Space = None,
    ) -> LlmJob:
        """Hand in a piece of work. If the reply can't be used, the error says why: mend it and hand it in again."""
        return holder_of(id, self._open(ctx, space, "write")).submit_work(id, reply)
