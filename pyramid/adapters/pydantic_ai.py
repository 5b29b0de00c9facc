"""A capability for Pydantic AI's agents."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic_ai import AgentRunResult, RunContext
from pydantic_ai.capabilities import AbstractCapability

from pyramid.errors import PyramidError
from pyramid.memory.awaited import AsyncMemory
from pyramid.text.limits import QUERY_CHARACTERS
from pyramid.text.screens import startup_block


@dataclass
class LongTermMemory(AbstractCapability[Any]):
    """Adds the user's memory to the instructions of each run, and stores the run's new messages."""

    memory_of: Callable[[RunContext[Any]], AsyncMemory]
    budget: int = 800

    def get_instructions(self) -> Callable[[RunContext[Any]], Awaitable[str]]:
        async def known(run: RunContext[Any]) -> str:
            parts = [run.prompt] if isinstance(run.prompt, str) else run.prompt or ()
            query = " ".join(each for each in parts if isinstance(each, str))[:QUERY_CHARACTERS]
            return startup_block(await self._memory(run).context(budget=self.budget, query=query))

        return known

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        await self._memory(ctx).add(result.new_messages(), ctx.conversation_id or "default", all_new=True)
        return result

    def _memory(self, run: RunContext[Any]) -> AsyncMemory:
        if not isinstance(memory := self.memory_of(run), AsyncMemory):
            raise PyramidError("LongTermMemory needs an AsyncMemory, such as AsyncMemories(home)[user_id].")
        return memory
