"""Conversations as ChatGPT and Claude export them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from pyramid.messages.importers.blocks import content_parts, merged
from pyramid.messages.importers.drafts import (
    ABANDONED,
    NO_WORDS,
    BadInput,
    Draft,
    Fault,
    Item,
    Part,
    Title,
    shown,
)
from pyramid.messages.importers.fields import name_in, voice
from pyramid.text.json_shapes import as_dict, as_list
from pyramid.text.unicode import well_formed

_UNTITLED = ("", "new chat", "untitled")
_SPOKEN = ("text", "multimodal_text")
# Reasoning, and the custom instructions and memories that ChatGPT puts into every conversation.
_DROPPED = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context")
# ChatGPT marks its citations with private-use characters.
_CITATION = re.compile("\ue200(?:file)?cite[^\ue200\ue201]*\ue201|[\ue200-\ue206]")
_UNSUPPORTED_BLOCK = re.compile(r"```\s*This block is not supported on your current device yet\.\s*```")


def read_chatgpt(chat: dict[str, Any], line: int) -> Iterator[Item]:
    if not isinstance(chat["mapping"], dict):
        raise BadInput('"mapping" must be an object that holds the messages.')
    nodes = {key: as_dict(node) for key, node in chat["mapping"].items()}
    name = name_in(chat.get("conversation_id") or chat.get("id"), "id")
    yield from _title(name, chat.get("title"))
    began = chat.get("create_time")
    live = _live_branch(nodes, chat.get("current_node"))
    yield from (ABANDONED for key in nodes.keys() - live if nodes[key].get("message"))
    for key in live:
        message = as_dict(nodes[key].get("message"))
        if not message or as_dict(message.get("metadata")).get("is_visually_hidden_from_conversation"):
            yield from [NO_WORDS] * bool(message)
            continue
        try:
            role, parts = _chatgpt_parts(message)
            id = name_in(message.get("id"), "id") or key
        except BadInput as error:
            yield Fault(line, f"message {shown(key)}: {error}")
            continue
        at = message.get("create_time")
        yield Draft(line, role, merged(parts, role), None, name, id, at, "create_time", began)


def _title(name: str | None, title: object) -> Iterator[Title]:
    if name and isinstance(title, str) and title.strip().lower() not in _UNTITLED:
        yield Title(well_formed(name), title)


def _live_branch(nodes: dict[str, dict[str, Any]], current: object) -> list[str]:
    """The nodes from the root to the one on screen. Edits and retries leave other branches behind."""
    if not isinstance(current, str) or current not in nodes:
        parents = {str(node.get("parent")) for node in nodes.values()}
        leaves = [key for key in nodes if key not in parents]
        current = max(reversed(leaves), key=lambda key: _created(nodes[key]), default=None)
    branch: dict[str, None] = {}
    while isinstance(current, str) and current in nodes and current not in branch:
        branch[current] = None
        current = nodes[current].get("parent")
    return list(reversed(branch))


def _created(node: dict[str, Any]) -> float:
    created = as_dict(node.get("message")).get("create_time")
    return created if isinstance(created, int | float) else 0


def _chatgpt_parts(message: dict[str, Any]) -> tuple[str, list[Part]]:
    role, _ = voice(as_dict(message.get("author")).get("role") or "system", None)
    content = message.get("content")
    if not isinstance(content, dict):
        return role, content_parts(content, role)
    kind = content.get("content_type", "text")
    if kind in _DROPPED:
        return role, []
    if kind not in _SPOKEN or message.get("recipient") not in (None, "all"):
        role = "tool"
    parts = content_parts(content.get("parts") or content.get("text") or content.get("result"), role)
    return role, parts if role == "user" else [Part(p.role, _CITATION.sub("", p.text)) for p in parts]


def read_claude(chat: dict[str, Any], line: int) -> Iterator[Item]:
    if not isinstance(chat["chat_messages"], list | None):
        raise BadInput('"chat_messages" must be a list.')
    name = name_in(chat.get("uuid"), "uuid")
    yield from _title(name, chat.get("name"))
    began = chat.get("created_at")
    messages = chat["chat_messages"] or []
    abandoned = _abandoned(messages, chat.get("current_leaf_message_uuid"))
    for number, message in enumerate(messages, 1):
        if str(as_dict(message).get("uuid")) in abandoned:
            yield ABANDONED
            continue
        try:
            if not isinstance(message, dict) or not message.get("sender"):
                raise BadInput('it has no "sender".')
            role, _ = voice(message["sender"], None)
            parts = _claude_parts(message, role)
            id = name_in(message.get("uuid"), "uuid")
        except BadInput as error:
            yield Fault(line, f"message {number}: {error}")
            continue
        at = message.get("created_at")
        yield Draft(line, role, merged(parts, role), None, name, id, at, "created_at", began)


def _abandoned(messages: list[Any], current: object) -> set[str]:
    """The ids of messages that an edit or a retry replaced. Older exports do not say which they are."""
    nodes = {str(m.get("uuid")): {"parent": m.get("parent_message_uuid")} for m in map(as_dict, messages)}
    parents = [node["parent"] for node in nodes.values()]
    # Links that do not form one tree say nothing sure, and a guess would lose messages.
    if not all(parents[1:]) or not set(map(str, parents[1:])) & nodes.keys():
        return set()
    if len({str(parent) for parent in parents} - nodes.keys()) > 1:
        return set()
    return nodes.keys() - _live_branch(nodes, current)


def _claude_parts(message: dict[str, Any], role: str) -> list[Part]:
    parts = content_parts(message.get("content"), role)
    # "text" repeats the blocks, with reasoning and placeholders mixed in. Older exports have only that.
    if not any(part.text.strip() for part in parts) and isinstance(message.get("text"), str):
        parts = content_parts(_UNSUPPORTED_BLOCK.sub("", message["text"]), role)
    for attachment in as_list(message.get("attachments")):
        parts += content_parts(as_dict(attachment).get("extracted_content"), "tool")
    return parts
