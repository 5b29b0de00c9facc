"""Codex's rollouts. The reader remembers what it needs of the records before."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pyramid.messages.importers.blocks import (
    OWN_TOOLS,
    as_correction,
    call_part,
    merged,
    screened,
    spoken_parts,
    tool_parts,
)
from pyramid.messages.importers.drafts import NO_WORDS, OWN_ANSWER, BadInput, Draft, Part
from pyramid.messages.importers.fields import name_in, voice
from pyramid.store.work import FAILURE, RESULT
from pyramid.text.json_shapes import as_dict, as_list, string_in
from pyramid.text.screens import Screen

_CODEX_RECORDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_CODEX_EVENTS = {"user_message": "user", "agent_message": "assistant"}
# The two copies of a Codex turn are written within a few records of each other.
_PAIRING_DISTANCE = 16
_SCRIPTED_STEPS = {"CommandExecution": "shell", "FileChange": "apply_patch"}
_ASKING = "request_user_input"


def is_codex(record: dict[str, Any]) -> bool:
    return ("payload" in record and record.get("type") in _CODEX_RECORDS) or _is_early_codex_header(record)


def _is_early_codex_header(record: dict[str, Any]) -> bool:
    return record.keys() >= {"id", "timestamp", "instructions"} and "content" not in record


def _is_scripted(header: dict[str, Any]) -> bool:
    """Started by `codex exec`, an SDK, an MCP client or another agent."""
    source = header.get("source")
    is_program = source in ("exec", "mcp") or {"subagent", "internal"} & as_dict(source).keys()
    is_its_own = header.get("thread_source") in ("subagent", "memory_consolidation")
    return bool(
        is_program or is_its_own or str(header.get("originator")).startswith(("codex_exec", "codex_sdk"))
    )


def rolled_back(records: Iterable[tuple[int, dict[str, Any]]]) -> list[range]:
    """The lines of the turns that the person took back."""
    log, prompts, found = CodexLog(), list[int](), []
    for line, record in records:
        event = as_dict(record.get("payload"))
        if (
            event.get("type") == "thread_rolled_back"
            and isinstance(count := event.get("num_turns"), int)
            and count > 0
        ):
            found += [range(first, line) for first in prompts[-count:][:1]]
            del prompts[-count:]
        elif "role" in event or event.get("type") in _CODEX_EVENTS:
            with suppress(BadInput):
                prompts += [line for each in log.read(record, line) if each.role == "user"]
    return found


def _fields(text: object) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return as_dict(json.loads(str(text)))
    return {}


class CodexLog:
    def __init__(self) -> None:
        self._session: str | None = None
        self._began: object = None
        self._by_agent = False
        self._turn = self._folder = self._branch = ""
        # The person has stopped the agent; the agent calls its tools from scripts.
        self._is_stopped = self._writes_scripts = False
        self._screen = Screen()
        # Calls whose results are still to come: to this memory's own tools, and with questions to the person.
        self._own_calls: set[str] = set()
        self._questions: dict[str, list[Any]] = {}
        # Words of this turn that came as an event (True) or as an item (False), but not yet as both.
        self._unpaired: deque[tuple[bool, str]] = deque(maxlen=_PAIRING_DISTANCE)

    def read(self, record: dict[str, Any], line: int) -> Iterator[Draft]:
        # Early versions wrote the items bare.
        kind = record.get("type") if "payload" in record else "response_item"
        item = as_dict(record.get("payload", record))
        if kind == "session_meta" or _is_early_codex_header(record):
            self._session, self._began = name_in(item.get("id"), "id"), item.get("timestamp")
            self._by_agent = _is_scripted(item)
            self._folder, self._branch = string_in(item, "cwd"), string_in(as_dict(item.get("git")), "branch")
            self._unpaired.clear()
            return
        self._is_stopped |= item.get("type") == "turn_aborted"
        self._writes_scripts |= (item.get("type"), item.get("name")) == ("custom_tool_call", "exec")
        if item.get("type") == "item_completed" and self._writes_scripts:
            yield from self._scripted_step(as_dict(item.get("item")), self._draft(record, line, "tool", ()))
            return
        if kind == "event_msg" and (role := _CODEX_EVENTS.get(str(item.get("type")))):
            role, parts = spoken_parts(item.get("message"), role, self._by_agent, self._screen)
        elif kind == "response_item" and item.get("type", "message") == "message" and "role" in item:
            role, _ = voice(item["role"], None)
            if role == "system":
                return
            role, parts = spoken_parts(item.get("content"), role, self._by_agent, self._screen)
        elif kind == "response_item":
            role, parts = "tool", merged(screened(tool_parts(item), self._screen), "tool")
        else:
            return
        if parts and (role == "tool" or not self._is_second_copy(role, parts, kind == "event_msg")):
            if role == "user" and self._is_stopped:
                self._is_stopped, parts = False, as_correction(parts)
            draft = self._draft(record, line, role, parts)
            yield from self._opened(item, draft) if role == "tool" else [draft]

    def _draft(self, record: dict[str, Any], line: int, role: str, parts: tuple[Part, ...]) -> Draft:
        at = record.get("timestamp")
        draft = Draft(line, role, parts, None, self._session, None, at, "timestamp", self._began)
        # A fork writes the earlier records again with new times.
        return replace(draft, time_identifies=False, folder=self._folder, branch=self._branch)

    def _scripted_step(self, step: dict[str, Any], draft: Draft) -> Iterator[Draft]:
        """Only these events say which commands a script ran, and which files it changed."""
        if (tool := _SCRIPTED_STEPS.get(string_in(step, "type"))) and (id := string_in(step, "id")):
            paths = [{"path": each} for each in as_dict(step.get("changes"))]
            arguments = paths or {"command": step.get("command")}
            ending = RESULT if step.get("status") == "completed" else FAILURE
            output = string_in(step, "aggregated_output") or string_in(step, "status")
            parts = [
                call_part({"id": id, "name": tool, "input": arguments}),
                Part("tool", output, ending, id),
            ]
            yield replace(draft, parts=screened(parts, self._screen), id=f"step-{id}", is_aside=True)

    def _opened(self, item: dict[str, Any], draft: Draft) -> Iterator[Draft]:
        """What memory answered is left out: erasure would miss the copy. A person's answers become their words."""
        call, name = str(item.get("call_id")), str(item.get("name"))
        if name.startswith(OWN_TOOLS) or f"{str(item.get('namespace')).rstrip('_')}__" in OWN_TOOLS:
            self._own_calls.add(call)
        if name == _ASKING:
            self._questions[call] = as_list(_fields(item.get("arguments")).get("questions"))
        is_answer = "output" in item and call in self._questions and not self._by_agent
        answers = as_dict(_fields(item.get("output")).get("answers")) if is_answer else {}
        yield replace(
            draft, left_out=OWN_ANSWER if call in self._own_calls else NO_WORDS if answers else None
        )
        asked = {
            str(each.get("id")): each.get("question") for each in map(as_dict, self._questions.get(call, ()))
        }
        for id, given in answers.items():
            words = "\n".join(
                str(each).removeprefix("user_note: ") for each in as_list(as_dict(given).get("answers"))
            )
            for role, text in (("assistant", str(asked.get(id) or "")), ("user", words)):
                parts = spoken_parts(text, role, False, self._screen)[1]
                yield replace(draft, role=role, parts=parts, id=f"{call}:{id}:{role}", is_aside=True)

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
