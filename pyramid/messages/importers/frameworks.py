"""Pydantic AI's messages and mem0's memories, as the plain records that `plain_records.py` reads."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pyramid.messages.importers.identity import digest
from pyramid.text.json_shapes import as_dict, as_list

MEM0 = "mem0"


def is_mem0(record: Mapping[str, Any]) -> bool:
    marks = record.keys() & {"hash", "user_id", "agent_id", "run_id", "created_at"}
    return isinstance(record.get("memory"), str) and bool(marks) and not record.keys() & {"content", "text"}


def is_pydantic_ai(record: Mapping[str, Any]) -> bool:
    return record.get("kind") in ("request", "response") and isinstance(record.get("parts"), list)


def as_plain(record: dict[str, Any]) -> dict[str, Any]:
    """Any other record is returned as it is."""
    if is_mem0(record):
        own = {key: record[key] for key in ("agent_id", "run_id", "categories") if record.get(key)}
        return {
            "role": "user",
            "content": record["memory"],
            "conversation": MEM0,
            # Whatever else an export holds, and in whatever order. mem0 keeps its id when it rewords a memory.
            "id": digest(str(record.get("user_id")), str(record.get("id")), record["memory"]),
            "at": record.get("updated_at") or record.get("created_at"),
            "user_id": record.get("user_id"),
            "metadata": own | as_dict(record.get("metadata")),
        }
    if is_pydantic_ai(record):
        parts = list(map(as_dict, record["parts"]))
        times = (each.get("timestamp") for each in (record, *parts))
        return {
            "role": "user" if record["kind"] == "request" else "assistant",
            "content": [block for part in parts for block in _blocks(part)],
            "conversation": record.get("conversation_id"),
            "at": next(filter(None, times), None),
        }
    return record


def _blocks(part: Mapping[str, Any]) -> list[object]:
    """Instructions, system prompts and thinking are the app's and the model's own."""
    kind, content = str(part.get("part_kind")), part.get("content")
    if kind in ("user-prompt", "text"):
        return [each for each in (content, *as_list(content)) if isinstance(each, str)]
    if kind.endswith("tool-call"):
        return [{"type": "tool_use", "name": part.get("tool_name"), "input": part.get("args")}]
    if kind.endswith(("tool-return", "retry-prompt")):
        return [{"type": "tool_result", "content": content}]
    return []
