"""The logs of Claude Code and Codex. Each reader remembers what it needs of the records before."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pyramid.ingest.blocks import as_dict, content_parts, hidden, merged, screened, tool_parts
from pyramid.ingest.drafts import BadInput, Draft, Part
from pyramid.ingest.fields import name_in, voice
from pyramid.ingest.harness import is_wrapped
from pyramid.ingest.identity import digest
from pyramid.text.screening import Screen

_CLAUDE_CODE_NOTES = ("summary", "file-history-snapshot", "queue-operation")
_NOT_SAID = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage", "isSynthetic")
_CODEX_RECORDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_CODEX_EVENTS = {"user_message": "user", "agent_message": "assistant"}
# The two copies of a Codex turn are written within a few records of each other.
_PAIRING_DISTANCE = 16
# How Claude Code names the tools of the server that `connect` sets up.
_OWN_TOOLS = "mcp__pyramid__"


def is_claude_code(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    if kind in ("user", "assistant") and isinstance(record.get("message"), dict):
        return True
    if "role" in record or not isinstance(kind, str):
        return False
    return kind in _CLAUDE_CODE_NOTES or "parentUuid" in record or ("sessionId" in record and len(record) < 4)


def is_codex(record: dict[str, Any]) -> bool:
    return ("payload" in record and record.get("type") in _CODEX_RECORDS) or _is_early_codex_header(record)


def _is_early_codex_header(record: dict[str, Any]) -> bool:
    return record.keys() >= {"id", "timestamp", "instructions"} and "content" not in record


def _spoken_parts(content: object, role: str, by_agent: bool, screen: Screen) -> tuple[str, tuple[Part, ...]]:
    found = screened(content_parts(hidden(content, screen), role), screen)
    parts = [p for p in found if p.role != "user" or not is_wrapped(p.text)]
    if by_agent and role == "user":
        # A sub-agent's prompt is written by the agent that started it.
        role, parts = "system", [Part("system", p.text) if p.role == "user" else p for p in parts]
    return role, merged(parts, role)


@dataclass
class ClaudeCodeLog:
    # The conversation of each session, and the latest of them.
    names: dict[str, str] = field(default_factory=dict)
    last: str | None = None
    # Calls to this memory's own tools, whose results are still to come.
    own_calls: list[str] = field(default_factory=list)
    screen: Screen = field(default_factory=Screen)

    def read(self, record: dict[str, Any], line: int) -> Iterator[Draft]:
        role, message = record.get("type"), record.get("message")
        attachment = as_dict(record.get("attachment"))
        if attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
            # Typed while the agent was working.
            role, message = "user", {"content": attachment.get("prompt")}
        if role not in ("user", "assistant"):
            return
        if not isinstance(message, dict):
            raise BadInput('the record has no "message".')
        id = name_in(record.get("uuid"), "uuid")
        conversation = self._conversation(record, id, message)
        if any(record.get(flag) for flag in _NOT_SAID) or message.get("model") == "<synthetic>":
            return
        origin = as_dict(record.get("origin") or attachment.get("origin")).get("kind", "human")
        by_agent = bool(record.get("isSidechain") or record.get("parent_tool_use_id")) or origin != "human"
        content = message.get("content")
        if isinstance(content, list):
            content = [block for block in content if not self._is_own_tool(as_dict(block))]
        role, parts = _spoken_parts(content, role, by_agent, self.screen)
        yield Draft(line, role, parts, None, conversation, id, record.get("timestamp"), "timestamp")

    def _is_own_tool(self, block: dict[str, Any]) -> bool:
        """What memory answered is not stored again: erasing the original would miss the copy."""
        if block.get("type") == "tool_use" and str(block.get("name")).startswith(_OWN_TOOLS):
            self.own_calls.append(str(block.get("id")))
            return True
        if block.get("tool_use_id") in self.own_calls:
            self.own_calls.remove(block["tool_use_id"])
            return True
        return False

    def _conversation(self, record: dict[str, Any], id: str | None, message: dict[str, Any]) -> str | None:
        """Named after the opening record: a resumed session repeats it, but under a new session id."""
        session = name_in(record.get("sessionId") or record.get("session_id"), "sessionId")
        if id is None:
            return session
        session = session or ""
        if session not in self.names:
            if self.last and record.get("parentUuid"):
                self.names[session] = self.last
            else:
                # A real UUID is enough. A short id may well be used again in another log.
                words = merged(content_parts(message.get("content"), "system"), "system")
                opening = [id] if len(id) >= 32 else [id, str(record.get("timestamp")), repr(words)]
                self.names[session] = f"claude-code-{digest(*opening)[:16]}"
        self.last = self.names[session]
        return self.last


class CodexLog:
    def __init__(self) -> None:
        self._session: str | None = None
        self._began: object = None
        self._by_agent = False
        self._turn = ""
        self._screen = Screen()
        # Words of this turn that came as an event (True) or as an item (False), but not yet as both.
        self._unpaired: deque[tuple[bool, str]] = deque(maxlen=_PAIRING_DISTANCE)

    def read(self, record: dict[str, Any], line: int) -> Iterator[Draft]:
        # Early versions wrote the items bare.
        kind = record.get("type") if "payload" in record else "response_item"
        item = as_dict(record.get("payload", record))
        if kind == "session_meta" or _is_early_codex_header(record):
            self._session, self._began = name_in(item.get("id"), "id"), item.get("timestamp")
            self._by_agent = "subagent" in as_dict(item.get("source"))
            self._unpaired.clear()
            return
        if kind == "event_msg" and (role := _CODEX_EVENTS.get(str(item.get("type")))):
            role, parts = _spoken_parts(item.get("message"), role, self._by_agent, self._screen)
        elif kind == "response_item" and item.get("type", "message") == "message" and "role" in item:
            role, _ = voice(item["role"], None)
            if role == "system":
                return
            role, parts = _spoken_parts(item.get("content"), role, self._by_agent, self._screen)
        elif kind == "response_item":
            role, parts = "tool", merged(screened(tool_parts(item), self._screen), "tool")
        else:
            return
        if parts and (role == "tool" or not self._is_second_copy(role, parts, kind == "event_msg")):
            at = record.get("timestamp")
            # A fork writes the earlier records again with new times.
            yield Draft(
                line,
                role,
                parts,
                None,
                self._session,
                None,
                at,
                "timestamp",
                self._began,
                time_identifies=False,
            )

    def _is_second_copy(self, role: str, parts: tuple[Part, ...], is_event: bool) -> bool:
        if role != self._turn:
            self._turn = role
            self._unpaired.clear()
        words = "".join("".join(part.text for part in parts).split())
        if (not is_event, words) in self._unpaired:
            self._unpaired.remove((not is_event, words))
            return True
        self._unpaired.append((is_event, words))
        return False
