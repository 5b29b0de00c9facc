"""Gemini CLI's chats: one JSON document or, in later versions, lines that add, replace and take back messages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyramid.messages.importers.blocks import call_part, screened, spoken_parts
from pyramid.messages.importers.drafts import ABANDONED, NO_WORDS, OWN_ANSWER, Draft, Fault, Item, Part
from pyramid.messages.importers.json_stream import Record
from pyramid.store.work import FAILURE, RESULT
from pyramid.text.json_shapes import as_dict, as_list, string_in
from pyramid.text.screens import Screen

_ROLES = {"user": "user", "gemini": "assistant"}
_INJECTED = re.compile(
    r"<(session_context|hook_context|state_snapshot)>.*?(?:</\1>|\Z)|--- Content from referenced files ---.*",
    re.DOTALL,
)
_OWN_TOOL = "mcp_pyramid_"


def is_gemini(record: dict[str, Any]) -> bool:
    return record.keys() >= {"sessionId", "projectHash"}


def read_gemini(records: Iterable[Record | Fault], file: Path) -> Iterator[Item]:
    """Compression rewrites and removes old messages too. That is not followed, since they were said."""
    header: dict[str, Any] = {}
    messages: dict[str, tuple[int, dict[str, Any]]] = {}
    for record in records:
        if isinstance(record, Fault):
            yield record
            continue
        value = as_dict(record.value)
        header = header or record.wrapper or value
        if (target := string_in(value, "$rewindTo")) in messages:
            for id in [*messages][[*messages].index(target) :]:
                yield ABANDONED
                del messages[id]
        for listed in map(as_dict, as_list(as_dict(value.get("$set", value)).get("messages"))):
            messages.setdefault(string_in(listed, "id"), (record.line, listed))
        if id := string_in(value, "id"):
            messages[id] = (record.line, value)
    screen, by_agent = Screen(), header.get("kind") == "subagent"
    # Without its folder, a project still stays apart from the others.
    folder = _folder(file) or f"gemini-{string_in(header, 'projectHash')[:8]}"
    blank = Draft(0, "", (), conversation=string_in(header, "sessionId") or None, folder=folder)
    for id, (line, message) in messages.items():
        draft = replace(blank, line=line, id=id, at=message.get("timestamp"), at_field="timestamp")
        yield from _drafts(message, draft, by_agent, screen)


def _drafts(message: dict[str, Any], draft: Draft, by_agent: bool, screen: Screen) -> Iterator[Item]:
    if not (role := _ROLES.get(string_in(message, "type"))):
        yield NO_WORDS
        return
    content = message.get("displayContent") or message.get("content")
    blocks = [each for each in map(as_dict, as_list(content)) if not each.get("thought")]
    text = content if isinstance(content, str) else "\n".join(string_in(each, "text") for each in blocks)
    role, parts = spoken_parts(_INJECTED.sub("", text).strip(), role, by_agent, screen)
    yield replace(draft, role=role, parts=parts)
    for call in map(as_dict, as_list(message.get("toolCalls"))):
        if string_in(call, "name").startswith(_OWN_TOOL):
            yield OWN_ANSWER
            continue
        if call.get("status") == "cancelled":
            yield ABANDONED
            continue
        id = string_in(call, "id")
        responses = (as_dict(as_dict(each).get("functionResponse")) for each in as_list(call.get("result")))
        outputs = (as_dict(each.get("response")) for each in responses)
        output = "\n".join(string_in(each, "output") or string_in(each, "error") for each in outputs)
        result = Part("tool", output, RESULT if call.get("status") == "success" else FAILURE, id)
        steps = screened([call_part({**call, "input": call.get("args")}), result], screen)
        yield replace(draft, role="tool", parts=steps, id=f"{draft.id}:{id}")


def _folder(file: Path) -> str:
    """The chats do not name their project. A file beside their folder does."""
    for folder in file.absolute().parents[1:3]:
        with suppress(OSError, ValueError):
            return (folder / ".project_root").read_text(encoding="utf-8-sig").strip()
    return ""
