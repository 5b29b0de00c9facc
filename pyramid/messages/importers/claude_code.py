"""Claude Code's logs. The reader remembers what it needs of the records before."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pyramid.messages.importers.blocks import OWN_TOOLS, as_correction, content_parts, merged, spoken_parts
from pyramid.messages.importers.drafts import BadInput, Draft, Part
from pyramid.messages.importers.fields import name_in
from pyramid.messages.importers.identity import digest
from pyramid.text.json_shapes import as_dict, as_list, string_in
from pyramid.text.screens import Screen

_NOTES = ("summary", "file-history-snapshot", "queue-operation")
_NOT_SAID = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage", "isSynthetic")
# Where prompts come from a program: `claude -p`, an SDK, a workflow or another agent.
_SCRIPTED = ("sdk", "mcp", "claude-code-github-action")
_REFUSAL = re.compile(
    r"(?s)((?:The user doesn't want to proceed with this tool use|Permission for this tool use was denied)\."
    r"[^\n]{0,200}[Tt]he user said:)\s*(?!\s|The user wants to clarify these questions)(.*?)"
    r"(?:\n\nNote: The user's next message .*)?"
)
_STOPPED = re.compile(
    r"\[Request interrupted by user|The user doesn't want to proceed|Permission for this tool use was"
)
_ASKING = "AskUserQuestion"
_ANSWER = re.compile(r'(?s)"([^"]+)"="(.*?)"(?=, "[^"]+"="|\. You can now|\.?$)')
# The agent's own plan, sent as the first prompt of a cleared context.
_PLAN, _PLAN_FEEDBACK = "Implement the following plan:\n", "\n\nUser feedback on this plan: "


def is_claude_code(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    if kind in ("user", "assistant") and isinstance(record.get("message"), dict):
        return True
    if "role" in record or not isinstance(kind, str):
        return False
    return kind in _NOTES or "parentUuid" in record or ("sessionId" in record and len(record) < 4)


def rewound(records: Iterable[tuple[int, dict[str, Any]]]) -> list[range]:
    """The lines from each prompt to a later one that has the same parent, and so took its place."""
    prompts: dict[tuple[str, str], tuple[int, str]] = {}
    forks: list[tuple[range, list[str]]] = []
    lines: dict[str, int] = {}
    links: list[tuple[int, int]] = []
    for line, record in records:
        id, parent = record.get("uuid"), record.get("parentUuid")
        if not isinstance(id, str) or record.get("isSidechain") or id in lines:
            continue
        links += [(line, lines[parent])] if isinstance(parent, str) and parent in lines else []
        lines[id] = line
        if _is_prompt(record) and "parentUuid" in record:
            if earlier := prompts.get(key := (str(record.get("sessionId")), str(parent))):
                # Records that all lack a parent are not linked at all.
                forks.append((range(earlier[0], line), [] if parent else [earlier[1], id]))
            prompts[key] = (line, id)
    parents = {parent for _, parent in links}
    return [
        span
        for span, roots in forks
        if all(lines[root] in parents for root in roots)
        and not any(child > span.stop and parent in span for child, parent in links)
    ]


def _is_prompt(record: dict[str, Any]) -> bool:
    if record.get("type") != "user" or any(map(record.get, _NOT_SAID)):
        return False
    content = as_dict(record.get("message")).get("content")
    has_result = any(as_dict(block).get("type") == "tool_result" for block in as_list(content))
    return (
        isinstance(content, str | list)
        and not has_result
        and bool(spoken_parts(content, "user", False, Screen())[1])
    )


@dataclass
class ClaudeCodeLog:
    # The conversation of each session, and the latest of them.
    names: dict[str, str] = field(default_factory=dict)
    last: str | None = None
    # Calls whose results are still to come: to this memory's own tools, and questions to the person.
    own_calls: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    screen: Screen = field(default_factory=Screen)
    # Prompts typed while the agent works: those that wait, and those that it has just been handed.
    queue: list[Draft] = field(default_factory=list)
    handed: list[Draft] = field(default_factory=list)
    is_scripted: bool = False
    # Where the session began, and the branch that it is on now.
    folder: str = ""
    branch: str = ""
    # The person has stopped the agent, and has yet to say why.
    is_stopped: bool = False

    def read(self, record: dict[str, Any], line: int) -> Iterator[Draft]:
        self.folder = self.folder or string_in(record, "cwd")
        self.branch = string_in(record, "gitBranch") or self.branch
        self.is_stopped |= record.get("type") == "user" and bool(_STOPPED.match(_opening(record)))
        return map(self._placed, self._drafts(record, line))

    def _placed(self, draft: Draft) -> Draft:
        if self.is_stopped and draft.parts and draft.role == "user" and draft.parts[0].role == "user":
            self.is_stopped, draft = False, replace(draft, parts=as_correction(draft.parts))
        return replace(draft, folder=self.folder, branch=self.branch)

    def _drafts(self, record: dict[str, Any], line: int) -> Iterator[Draft]:
        role, message = record.get("type"), record.get("message")
        attachment = as_dict(record.get("attachment"))
        if attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
            role, message = "user", {"content": attachment.get("prompt")}
        elif (
            role == "system"
            and record.get("subtype") == "local_command"
            and "<command-args>" in str(record.get("content"))
        ):
            role, message = "user", {"content": record["content"]}
        elif role == "queue-operation":
            self._follow_queue(record, line)
        if role not in ("user", "assistant"):
            return
        if not isinstance(message, dict):
            raise BadInput('the record has no "message".')
        id = name_in(record.get("uuid"), "uuid")
        if record.get("type") == "system":
            # It may come before the record that gives the conversation its name.
            parts = spoken_parts(message["content"], "user", False, self.screen)[1]
            self.handed.append(Draft(line, "user", parts, id=id, at=record.get("timestamp"), is_aside=True))
            return
        conversation = self._conversation(record, id, message)
        draft = Draft(line, str(role), (), None, conversation, id, record.get("timestamp"), "timestamp")
        if any(map(record.get, _NOT_SAID)) or message.get("model") == "<synthetic>":
            yield draft
            return
        origin = as_dict(record.get("origin") or attachment.get("origin")).get("kind")
        entrypoint = str(record.get("entrypoint"))
        self.is_scripted = entrypoint.startswith(_SCRIPTED) and (origin != "human" or entrypoint == "sdk-cli")
        is_relayed = (
            record.get("isSidechain")
            or record.get("parent_tool_use_id")
            or record.get("promptSource") == "system"
        )
        by_agent = bool(self.is_scripted or is_relayed or origin not in (None, "human"))
        typed: list[tuple[str, str]] = []
        content = message.get("content")
        if isinstance(content, list):
            content = [self._opened(block, record, [] if by_agent else typed) for block in content]
        role, parts = spoken_parts(content, str(role), by_agent, self.screen)
        if role == "user" and parts and (record.get("planContent") or parts[0].text.startswith(_PLAN)):
            plan, _, feedback = parts[0].text.partition(_PLAN_FEEDBACK)
            role, parts, typed = "system", (Part("system", plan), *parts[1:]), [("user", feedback)]
        # Later versions log a queued prompt again when they hand it over.
        self.handed = [each for each in self.handed if each.parts != parts]
        self.queue = [replace(each, parts=()) if each.parts == parts else each for each in self.queue]
        if role == "assistant":
            yield from self.finish()
        yield replace(draft, role=role, parts=parts)
        for number, (voice, text) in enumerate(typed):
            _, words = spoken_parts(text, voice, False, self.screen)
            yield replace(draft, role=voice, parts=words, id=id and f"{id}:typed-{number}", is_aside=bool(id))

    def finish(self) -> Iterator[Draft]:
        handed, self.handed = self.handed, []
        for each in handed if not self.is_scripted else ():
            yield self._placed(replace(each, conversation=self.last or each.conversation))

    def _follow_queue(self, record: dict[str, Any], line: int) -> None:
        """The operation "remove" hands a prompt to the agent in mid-turn. After "dequeue" it gets a record."""
        operation, at, content = record.get("operation"), record.get("timestamp"), record.get("content")
        _, parts = spoken_parts(
            content if isinstance(content, str | list) else "", "user", False, self.screen
        )
        if operation == "enqueue":
            id = f"queued-{digest(str(at), *(part.text for part in parts))}"
            session = name_in(record.get("sessionId"), "sessionId")
            self.queue.append(Draft(line, "user", parts, None, session, id, at, "timestamp", is_aside=True))
        elif operation == "popAll":
            # Taken back into the input box.
            self.queue.clear()
        elif self.queue:
            taken = self.queue.pop(
                next((n for n, each in enumerate(self.queue) if parts and each.parts == parts), 0)
            )
            if operation == "remove" and (typed := _typed(taken.parts)):
                self.handed.append(replace(taken, parts=typed))

    def _opened(self, given: object, record: dict[str, Any], typed: list[tuple[str, str]]) -> object:
        """A block, without what a person typed into it. What memory answered goes: erasure would miss the copy."""
        block = as_dict(given)
        call, name = str(block.get("id") or block.get("tool_use_id")), str(block.get("name"))
        if block.get("type") == "tool_use":
            self.questions += [call] * (name == _ASKING)
            self.own_calls += [call] * name.startswith(OWN_TOOLS)
            return None if name.startswith(OWN_TOOLS) else given
        if block.get("type") != "tool_result":
            return given
        is_own, is_answer = call in self.own_calls, call in self.questions
        self.own_calls, self.questions = (
            [c for c in calls if c != call] for calls in (self.own_calls, self.questions)
        )
        text = "".join(part.text for part in content_parts([block], "tool"))
        is_refused = block.get("is_error") and record.get("toolDenialKind") in (None, "user-rejected")
        if refusal := _REFUSAL.fullmatch(text) if is_refused else None:
            typed.append(("user", refusal[2].strip()))
            block = {**block, "content": refusal[1]}
        elif answers := list(_answers(text, record)) if is_answer and not block.get("is_error") else None:
            typed += answers
            return None
        return None if is_own else block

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


def _opening(record: dict[str, Any]) -> str:
    content = as_dict(record.get("message")).get("content")
    first = as_dict(next(iter(as_list(content)), None))
    return content if isinstance(content, str) else string_in(first, "text") or string_in(first, "content")


def _typed(parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """Of a queued slash command, what follows its name."""
    words = (
        Part("user", re.sub(r"^/[\w:-]+(?:\s+|$)", "", each.text)) for each in parts if each.role == "user"
    )
    return tuple(each for each in words if each.text)


def _answers(text: str, record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each after its question, without which it would mean little."""
    result = as_dict(record.get("toolUseResult"))
    for question, answer in (as_dict(result.get("answers")) or dict(_ANSWER.findall(text))).items():
        notes = as_dict(as_dict(result.get("annotations")).get(question)).get("notes")
        chosen = ", ".join(map(str, answer)) if isinstance(answer, list) else str(answer or "")
        yield "assistant", str(question)
        yield "user", "\n".join(filter(None, (chosen, str(notes or ""))))
