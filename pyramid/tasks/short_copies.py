"""Copies of messages with less in them. A caller's own messages are never changed."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from pyramid.tasks.turns import Chat


def with_result(message: Chat, block: int | None, text: str) -> Chat:
    """The message with one tool result replaced, in the same shape, and with its cache mark if it had one."""
    content = message.get("content")
    if block is not None:
        return {
            **message,
            "content": [with_result(b, None, text) if i == block else b for i, b in enumerate(content or ())],
        }
    if not isinstance(content, list):
        return {**message, "content": text}
    marks = [
        each["cache_control"] for each in content if isinstance(each, Mapping) and "cache_control" in each
    ]
    return {
        **message,
        "content": [{"type": "text", "text": text, **({"cache_control": marks[-1]} if marks else {})}],
    }


def excerpt(text: str, length: int, note: str) -> str:
    """Both ends, which is where a command, an error or a conclusion stands."""
    if len(text) <= length + 2 * len(note):
        return text
    return f"{text[: length // 2]}[… {note} …]{text[len(text) - length // 2 :]}"


def shortened(message: Chat, length: int, id: str | None) -> Chat:
    """An assistant's message with its long texts and arguments cut. Thinking is signed, so it stays as it is."""
    note = f"cut, whole in {id}" if id else "cut"

    def cut(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: cut(each) for key, each in value.items()}
        if isinstance(value, list):
            return [cut(each) for each in value]
        return excerpt(value, length, note) if isinstance(value, str) else value

    def block(each: Any) -> Any:
        key = (
            {"text": "text", "tool_use": "input"}.get(str(each.get("type")))
            if isinstance(each, Mapping)
            else None
        )
        return {**each, key: cut(each[key])} if key in (each if key else ()) else each

    def call(each: Any) -> Any:
        try:
            arguments = json.loads(each["function"]["arguments"])
        except (KeyError, TypeError, ValueError, RecursionError):
            return each
        if (shorter := cut(arguments)) == arguments:
            return each
        return {
            **each,
            "function": {**each["function"], "arguments": json.dumps(shorter, ensure_ascii=False)},
        }

    content, copy = message.get("content"), dict(message)
    if content:
        # Text that carries its own action has two things to keep: the thought and the call.
        copy["content"] = (
            list(map(block, content)) if isinstance(content, list) else excerpt(content, 2 * length, note)
        )
    if message.get("tool_calls"):
        copy["tool_calls"] = list(map(call, message["tool_calls"]))
    return copy
