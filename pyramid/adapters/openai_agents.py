"""A session for the OpenAI Agents SDK."""

from __future__ import annotations

from typing import Any, cast

from agents import SessionSettings, TResponseInputItem
from agents.run import CallModelData, ModelInputData

from pyramid.errors import PyramidError
from pyramid.memory.awaited import AsyncMemory
from pyramid.records import Message
from pyramid.text.json_shapes import as_dict, as_list
from pyramid.text.limits import QUERY_CHARACTERS
from pyramid.text.screens import startup_block

_OF_TOOLS = ("function_call", "function_call_output")


class MemorySession:
    """One conversation of one user. Its history is what the user and the agent said, without the tools' turns."""

    def __init__(self, memory: AsyncMemory, session_id: str, *, budget: int = 800) -> None:
        if not isinstance(memory, AsyncMemory):
            raise PyramidError("MemorySession needs an AsyncMemory, such as AsyncMemories(home)[user_id].")
        self.session_id, self._memory, self._budget = str(session_id), memory, budget
        self._added: set[str] = set()
        self.session_settings: SessionSettings | None = None

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        said = [_item(each) for each in await self._stored() if each.role in ("user", "assistant")]
        return said if limit is None else said[max(len(said) - limit, 0) :]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        # The SDK has many kinds of item that hold no words.
        said = [each for each in map(as_dict, items) if "role" in each or each.get("type") in _OF_TOOLS]
        self._added.update(each.id for each in await self._memory.add(said, self.session_id, all_new=True))

    async def pop_item(self) -> TResponseInputItem | None:
        """Erases it, with all that was learned from it."""
        for each in reversed(await self._stored()):
            if each.role in ("user", "assistant"):
                await self._memory.forget(each.id)
                return _item(each)
        return None

    async def clear_session(self) -> None:
        """Erases the conversation, with all that was learned from it."""
        if await self._stored():
            await self._memory.forget(conversation=self.session_id)

    async def with_memory(self, call: CallModelData[Any]) -> ModelInputData:
        """For `RunConfig.call_model_input_filter`: adds the persona, and what bears on the latest prompt."""
        data = call.model_data
        prompts = [each.get("content") for each in map(as_dict, data.input) if each.get("role") == "user"]
        parts = [
            *prompts[-1:],
            *(as_dict(each).get("text") for last in prompts[-1:] for each in as_list(last)),
        ]
        query = " ".join(each for each in parts if isinstance(each, str))[:QUERY_CHARACTERS]
        lines = (await self._memory.context(budget=self._budget, query=query)).splitlines()
        # The prompt is stored by now, and is its own best match.
        lines = [each for each in lines if each.rpartition("[")[2].rstrip("]") not in self._added]
        while lines and (not lines[-1] or lines[-1].startswith("#")):
            del lines[-1]
        known = startup_block("\n".join(lines))
        return ModelInputData(data.input, "\n\n".join(filter(None, (data.instructions, known))) or None)

    async def _stored(self) -> list[Message]:
        """A name that is no conversation's id might be taken for the title of another."""
        found = await self._memory.log(conversation=self.session_id)
        return [each for each in found if each.conversation == self.session_id]


def _item(message: Message) -> TResponseInputItem:
    return cast(TResponseInputItem, {"role": message.role, "content": message.text})
