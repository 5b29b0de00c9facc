"""An OpenAI or Anthropic message list, read as turns: an assistant's message and all that answers it."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from typing import Any

from pyramid.errors import PyramidError
from pyramid.tasks.actions import UNNAMED_TOOL, find_action, written_call
from pyramid.tasks.speakers import Speakers, is_harness_note, is_labelled
from pyramid.tasks.steps import NewStep
from pyramid.text.limits import MESSAGE_CHARACTERS, check_length

Chat = Mapping[str, Any]
ROLES = ("system", "developer", "user", "assistant", "tool", "function")

# A budget must hold for any model, so this counts as the most wasteful tokenizers do: indentation by the space.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,3}|[0-9]{1,2}| (?= )|[=*#_.-]{2,8}|[^ ]")
_MESSAGE_TOKENS = 5
# Providers charge an image or a file by its size, not by its bytes; this is a large image.
_ATTACHMENT_TOKENS = 1_600
_ATTACHMENTS = ("image", "image_url", "input_image", "input_audio", "document", "file")
_NOT_SAID = ("tool_use", "thinking", "redacted_thinking")


@dataclass(frozen=True)
class Result:
    """A tool's output: the content of a message, or of one `tool_result` block in it."""

    message: int
    block: int | None
    step: NewStep


@dataclass(frozen=True)
class Turn:
    start: int
    end: int
    results: tuple[Result, ...]
    # It holds a person's words, or something else that no step accounts for, so it is never folded away.
    stays: bool
    tokens: int


def tokens_in(value: object) -> int:
    """An estimate for a text, a message or a list of either."""
    if isinstance(value, str):
        wide = 0 if value.isascii() else (len(value.encode("utf-8", "replace")) - len(value)) // 2
        return _TOKEN.subn("", value)[1] + wide
    if isinstance(value, Mapping):
        if value.get("type") in _ATTACHMENTS:
            return _ATTACHMENT_TOKENS
        return _MESSAGE_TOKENS + sum(tokens_in(each) for key, each in value.items() if key != "signature")
    return sum(map(tokens_in, value)) if isinstance(value, list | tuple) else int(value is not None)


def checked(messages: object) -> list[Chat]:
    """The messages as mappings. SDK objects are read through their `model_dump`."""
    if not isinstance(messages, list | tuple):
        raise PyramidError(f'"messages" must be a list of messages, not {type(messages).__name__}.')
    read = []
    for index, given in enumerate(messages):
        message = _dumped(given)
        if not isinstance(message, Mapping) or message.get("role") not in ROLES:
            raise PyramidError(
                f'messages[{index}] must be an object whose "role" is one of {", ".join(ROLES)}.'
            )
        for key, allowed in (("content", (Mapping, str)), ("tool_calls", (Mapping,))):
            value = message.get(key)
            if isinstance(value, list | tuple):
                message = {**message, key: (value := [_dumped(each) for each in value])}
            parts = value if isinstance(value, list) else [value] * (value is not None)
            if not all(isinstance(part, allowed) for part in parts) or isinstance(value, Mapping):
                expected = "text or a list of blocks" if key == "content" else "a list of objects"
                raise PyramidError(f'messages[{index}]: "{key}" must be {expected}.')
        check_length(text_of(message.get("content")), MESSAGE_CHARACTERS, f"messages[{index}]")
        read.append(message)
    return read


def _dumped(value: Any) -> Any:
    return value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else value


def blocks_of(message: Chat, type: str) -> list[tuple[int, Chat]]:
    content = message.get("content")
    found = enumerate(content) if isinstance(content, list) else ()
    return [(index, each) for index, each in found if isinstance(each, Mapping) and each.get("type") == type]


def text_of(content: object) -> str:
    """Blocks that are not text, such as images, are written as JSON, so that they can be had back."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list | tuple):
        said = (each for each in content if not (isinstance(each, Mapping) and each.get("type") in _NOT_SAID))
        return "\n".join(map(text_of, said))
    if isinstance(content, Mapping) and content.get("type") in ("text", "tool_result"):
        return text_of(content.get("text", content.get("content")))
    return json.dumps(content, ensure_ascii=False, default=str)


def read_turns(messages: Sequence[Chat]) -> list[Turn]:
    """What comes before the first turn is the system prompt and the task."""
    starts = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    reader = _Reader(messages)
    return [reader.turn(start, end) for start, end in zip(starts, [*starts[1:], len(messages)], strict=False)]


def outputs_as_user(messages: Sequence[Chat]) -> set[int]:
    """Which user messages are a tool's answer to the action before them."""
    reader = _Reader(messages)
    return {
        index
        for index, (before, message) in enumerate(pairwise(messages), 1)
        if before["role"] == "assistant"
        and reader.answers(message, text_of(before.get("content")), any(_calls(before)))
    }


def _calls(message: Chat) -> Iterator[tuple[str, str, object]]:
    """The id, tool and arguments of each."""
    legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
    for call in message.get("tool_calls") or legacy:
        named = call.get("function") or call.get("custom")
        named = named if isinstance(named, Mapping) else call
        yield str(call.get("id")), _tool(named.get("name")), named.get("arguments", named.get("input"))
    for _, block in blocks_of(message, "tool_use"):
        yield str(block.get("id")), _tool(block.get("name")), block.get("input")


def _tool(name: object) -> str:
    return re.sub(r'[\s<>"\0]+', " ", str(name or ""))[:200].strip() or UNNAMED_TOOL


class _Reader:
    def __init__(self, messages: Sequence[Chat]) -> None:
        self._messages = messages
        self._speakers = Speakers()
        self._seen: Counter[str] = Counter()

    def turn(self, start: int, end: int) -> Turn:
        said = text_of(self._messages[start].get("content"))
        calls = list(_calls(self._messages[start]))
        results: list[Result] = []
        stays = False

        def answer(index: int, block: int | None, id: object, content: object, failed: bool = False) -> None:
            call = next((each for each in calls if each[0] == str(id)), calls[0] if calls else None)
            if call:
                calls.remove(call)
            thought = "" if results else said
            text, tool = (written_call(thought, *call[1:]), call[1]) if call else (thought, UNNAMED_TOOL)
            results.append(Result(index, block, self._step(str(id), text, tool, text_of(content), failed)))

        for index in range(start + 1, end):
            message = self._messages[index]
            content = message.get("content")
            if message["role"] in ("tool", "function"):
                answer(index, None, message.get("tool_call_id"), content)
            elif blocks := blocks_of(message, "tool_result"):
                for place, block in blocks:
                    answer(
                        index,
                        place,
                        block.get("tool_use_id"),
                        block.get("content"),
                        bool(block.get("is_error")),
                    )
                rest = [each for place, each in enumerate(message["content"]) if place not in dict(blocks)]
                stays |= not all(is_harness_note(text_of(each)) for each in rest)
            elif index == start + 1 and self.answers(message, said, bool(calls)):
                answer(index, None, None, content)
            else:
                stays = True
        return Turn(start, end, tuple(results), stays or not results, tokens_in(self._messages[start:end]))

    def answers(self, message: Chat, said: str, called: bool) -> bool:
        content = message.get("content")
        only_text = not isinstance(content, list) or len(blocks_of(message, "text")) == len(content)
        if message["role"] != "user" or not only_text:
            return False
        text = text_of(content)
        if text.startswith("[offloaded "):
            return True
        action = find_action(said)
        acted = called or action is not None or is_labelled(text)
        return acted and self._speakers.is_output(text, action.path if action else "")

    def _step(self, id: str, call: str, tool: str, output: str, failed: bool) -> NewStep:
        """Its key comes from its content, so a history that is sent again is stored once."""
        check_length(call, MESSAGE_CHARACTERS, "A tool call")
        digest = sha256("\0".join((id, call, output)).encode("utf-8", "surrogatepass")).hexdigest()[:20]
        self._seen[digest] += 1
        return NewStep(f"{digest}-{self._seen[digest]}", output, call, tool, 1 if failed else None)
