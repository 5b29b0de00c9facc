"""Reading the content of a message: plain text, or the blocks of the OpenAI and Anthropic APIs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pyramid.messages.importers.drafts import BadInput, Part
from pyramid.messages.importers.fields import is_missing, plain
from pyramid.messages.importers.harness import is_wrapped, split_user_text
from pyramid.store.work import CALL, CORRECTION, FAILURE, RESULT
from pyramid.text.json_shapes import as_dict
from pyramid.text.screens import Screen, has_words

# How agents name the tools of the server that `connect` sets up.
OWN_TOOLS = ("mcp__pyramid__", "pyramid__")
# As Codex gives it, beside a command's output.
_EXIT_CODE = re.compile(r'(?<!\\)"exit_code": ?[1-9]')
_TEXT_BLOCKS = frozenset(
    map(plain, ("text", "input_text", "output_text", "audio_transcription", "refusal", ""))
)


def content_parts(content: object, role: str) -> list[Part]:
    """The text in a message's content. Reasoning, images and audio have none to keep."""
    if isinstance(content, str):
        return split_user_text(content) if role == "user" else [Part(role, content)]
    if isinstance(content, list):
        return [part for block in content for part in _block_parts(block, role)]
    if isinstance(content, dict):
        if role == "tool":
            return [Part(role, _output_text(content))]
        if "parts" in content:
            return content_parts(content["parts"], role)
        if "type" in content or "text" in content:
            return _block_parts(content, role)
    elif is_missing(content):
        return []
    elif not isinstance(content, bool):
        return [Part(role, str(content))]
    raise BadInput('"content" must be text or a list of content blocks.')


def _block_parts(block: object, role: str) -> list[Part]:
    if not isinstance(block, dict):
        return content_parts(block, role) if isinstance(block, str) else []
    kind = str(block.get("type") or block.get("content_type") or "")
    if plain(kind) in _TEXT_BLOCKS:
        text = block.get("text") or block.get("refusal")
        return content_parts(text, role) if isinstance(text, str) and not block.get("thought") else []
    if kind == "document":
        source = as_dict(block.get("source"))
        return [Part("tool", _output_text(source.get("data")))] if source.get("type") == "text" else []
    return tool_parts(block)


def tool_parts(item: dict[str, Any]) -> list[Part]:
    """A tool call or a tool result in any of the APIs' shapes; nothing if the item is neither."""
    kind = str(item.get("type"))
    if kind.endswith(("tool_result", "search_result", "_call_output")):
        output = item.get("content", item.get("output"))
        failed = item.get("is_error") or (isinstance(output, str) and _EXIT_CODE.search(output[-200:]))
        call = str(item.get("tool_use_id") or item.get("call_id") or "")
        return [Part("tool", _output_text(output), FAILURE if failed else RESULT, call)]
    if kind.endswith(("tool_use", "_call")):
        return [call_part(item)]
    return []


def call_part(call: dict[str, Any]) -> Part:
    """A tool call as its name, then a line for each argument."""
    id, call = str(call.get("call_id") or call.get("id") or ""), as_dict(call.get("function")) or call
    arguments = _unpacked(
        call.get("arguments") or call.get("input") or call.get("args") or call.get("action")
    )
    return Part(
        "tool", "\n".join([str(call.get("name") or call.get("type") or ""), *_lines(arguments)]), CALL, id
    )


def _output_text(output: object) -> str:
    if isinstance(output, str):
        # Codex wraps a command's output in JSON, together with its exit code.
        wrapped = as_dict(_unpacked(output)).get("output") if output.startswith('{"output"') else None
        return wrapped if isinstance(wrapped, str) else output
    if isinstance(output, list):
        return "\n\n".join(filter(None, map(_output_text, output)))
    if isinstance(output, dict) and "type" in output:
        return _output_text(output.get("text") or output.get("content"))
    return "\n".join(_lines(output))


def _unpacked(value: object) -> object:
    try:
        return json.loads(value) if isinstance(value, str) and value.startswith("{") else value
    except (ValueError, RecursionError):
        return value


def _lines(value: object, label: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _lines(inner, f"{key}: ")
    elif isinstance(value, list) and all(isinstance(inner, str) for inner in value):
        yield label + " ".join(value)
    elif isinstance(value, list):
        for inner in value:
            yield from _lines(inner, label)
    elif value is not None:
        yield f"{label}{value}"


def hidden(content: object, screen: Screen) -> object:
    """The content without its private text. This comes first: a tag may span blocks and pasted material."""
    if isinstance(content, str):
        return screen.hide([content])[0]
    if not isinstance(content, list):
        return content
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]
    places = [place for place, block in enumerate(blocks) if isinstance(as_dict(block).get("text"), str)]
    for place, text in zip(places, screen.hide([blocks[place]["text"] for place in places]), strict=True):
        blocks[place] = {**blocks[place], "text": text}
    return blocks


def screened(parts: Iterable[Part], screen: Screen) -> tuple[Part, ...]:
    cleaned = (replace(part, text=screen.clean(part.text)) for part in parts)
    return tuple(part for part in cleaned if has_words(part.text))


def spoken_parts(content: object, role: str, by_agent: bool, screen: Screen) -> tuple[str, tuple[Part, ...]]:
    """For an agent's log. With `by_agent`, a program wrote the prompt, and no person stands behind it."""
    found = screened(content_parts(hidden(content, screen), role), screen)
    parts = [p for p in found if p.role != "user" or not is_wrapped(p.text)]
    if by_agent and role == "user":
        role, parts = "system", [Part("system", p.text) if p.role == "user" else p for p in parts]
    return role, merged(parts, role)


def merged(parts: Iterable[Part], role: str) -> tuple[Part, ...]:
    """Drop what is blank, and join the record's own words into one part. Tool parts stay apart."""
    kept = [part for part in parts if part.text.strip()]
    own = [index for index, part in enumerate(kept) if part.role == role]
    if len(own) > 1:
        kept[own[0]] = Part(role, "\n\n".join(kept[index].text for index in own))
        kept = [part for index, part in enumerate(kept) if part.role != role or index == own[0]]
    return tuple(kept)


def as_correction(parts: Iterable[Part]) -> tuple[Part, ...]:
    return tuple(replace(part, part=CORRECTION) if part.role == "user" else part for part in parts)
