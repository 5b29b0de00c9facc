"""What each hook does. The warm process runs this or, where there is none, the hook's own process."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from pyramid.agents.projects import is_used, workplace_at
from pyramid.agents.sessions import Session, Sessions
from pyramid.agents.warm_link import WORKING_FOLDER
from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, Layout, find_layout, space_folder
from pyramid.home.troubles import note_trouble
from pyramid.memory import Memory
from pyramid.memory.briefings import Briefer, await_log, capture_log
from pyramid.memory.workplaces import Workplace
from pyramid.text.encodings import decoded
from pyramid.text.json_shapes import as_dict, as_list, string_in
from pyramid.text.names import ATOM_ID, MESSAGE_ID
from pyramid.text.screens import prompt_block, startup_block

START, PROMPT, FAILURE = "SessionStart", "UserPromptSubmit", "PostToolUseFailure"
STOP, COMPACT, END = "Stop", "PreCompact", "SessionEnd"
# By the names that Claude Code and Codex use. Then Gemini CLI's and Cursor's own.
EVENTS = (START, PROMPT, FAILURE, STOP, COMPACT, END)
_OTHER_NAMES = {
    "BeforeAgent": PROMPT,
    "AfterAgent": STOP,
    "PreCompress": COMPACT,
    "beforeSubmitPrompt": PROMPT,
}
# Events that need nothing from memory.
_OTHERS = re.compile(
    r"(?i)(pre|post|before|after|subagent|permission|task|teammate|worktree).+|notification|setup|stopfailure|interrupt"
)
_EVENT_NAME = re.compile(r"[\w-]{1,40}")
# Claude Code swaps longer context for a file and a preview. The rest of its 10,000 is for our tag and note.
_CONTEXT_CHARACTERS = 9_500
_GIVEN = re.compile(rf"(?m)\[({ATOM_ID}|{MESSAGE_ID}|(?:scenarios|skills)/[^\[\]\n]+\.md)\]$")


class Host(Protocol):
    """The process that runs a hook."""

    has_models: bool

    def open(self, space: str) -> Memory: ...

    def finish(self, space: str) -> None:
        """Give the worker a moment for what was just stored."""


@dataclass
class Call:
    home: str | None
    # As the command line names them, if it does.
    name: str | None
    space: str | None
    data: bytes
    # The hook's own, which a warm process does not share.
    variables: Mapping[str, str]
    troubles: list[str] = field(default_factory=list)

    @cached_property
    def input(self) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            if isinstance(
                given := json.loads(decoded(self.data, "replace").strip() or "{}", strict=False), dict
            ):
                return given
        raise PyramidError("the input is not a JSON object.")

    @cached_property
    def own(self) -> Layout:
        return find_layout(self.home, DEFAULT_SPACE, {}, self.variables)

    @cached_property
    def event(self) -> str | None:
        """Also as "session-start"."""
        self.name = self.name or self.text("hook_event_name")
        plain = re.sub("[-_]", "", self.name or "").lower()
        names = {**{each: each for each in EVENTS}, **_OTHER_NAMES}
        event = next((event for name, event in names.items() if name.lower() == plain), None)
        if not event and not _OTHERS.fullmatch(self.name or ""):
            raise PyramidError(f"this is not one of the events {', '.join(EVENTS)}.")
        return event

    @cached_property
    def folders(self) -> list[str | None]:
        roots = [each for each in as_list(self.input.get("workspace_roots")) if isinstance(each, str)]
        return [*map(self.path, (self.variables.get("CLAUDE_PROJECT_DIR"), *roots[:1], self.text("cwd")))]

    @cached_property
    def workplace(self) -> Workplace | None:
        return workplace_at(self.folders, self.own, self.space)

    def text(self, key: str) -> str | None:
        value = self.input.get(key)
        return value if isinstance(value, str) else None

    def path(self, given: str | None) -> str | None:
        """From the hook's working folder."""
        return given and str(Path(self.variables.get(WORKING_FOLDER, ""), os.path.expanduser(given)))  # noqa: PTH111

    def guarded(self, work: Callable[[], str]) -> str:
        try:
            return work()
        except (PyramidError, OSError) as error:
            self.troubles.append(str(error))
        except Exception as error:
            # Its message might quote what was said.
            self.troubles.append(f"it failed with {type(error).__name__}.")
        return ""

    def report(self) -> str:
        """Leaves word for `doctor`, and returns the same for standard error."""
        event = self.name if self.name and _EVENT_NAME.fullmatch(self.name) else "hook"
        for trouble in self.troubles:
            with suppress(Exception):
                note_trouble(self.own, event, trouble)
        return "".join(f"pyramid hook {event}: {trouble}\n" for trouble in self.troubles)


def answer(call: Call, host: Host) -> str:
    """What the hook prints."""
    if call.input is None or not call.event:
        return ""
    sessions, id = Sessions(call.own), call.text("session_id") or call.text("conversation_id")
    if not call.workplace:
        # Or the next start would read its log, as one that a crash had left.
        sessions.drop(id)
        return ""
    session = sessions.open(id)
    session.log = call.path(call.text("transcript_path")) or session.log
    session.folders, session.space = call.folders, call.space
    context = ""
    if call.event == START:
        context = _start(call, host, session, sessions)
    elif call.event in (PROMPT, FAILURE):
        context = _remind(call, host, session)
    else:
        _stop(call, host, session, sessions)
    session.given += _GIVEN.findall(context)
    sessions.save(session)
    return _output(call, context) if context else ""


def _start(call: Call, host: Host, session: Session, sessions: Sessions) -> str:
    source = call.text("source")
    for earlier in sessions.with_unread_logs():
        if workplace := workplace_at(earlier.folders, call.own, earlier.space):
            earlier = session if earlier.id == session.id else earlier
            call.guarded(lambda: _capture(call, host, earlier, workplace, None))  # noqa: B023 (it is called at once)
            sessions.save(earlier)
    assert call.workplace
    host.finish(call.workplace.space)
    session.given = session.given if source == "resume" else []
    session.was_compacted |= source == "compact"
    in_hand = session.conversation if source == "compact" else None
    text = _briefer(call, host).startup(
        call.own.settings.startup_budget, in_hand=in_hand, given={*session.given}
    )
    return startup_block(_within_limit(text))


def _remind(call: Call, host: Host, session: Session) -> str:
    budget, prompt = call.own.settings.prompt_budget, call.text("prompt")
    if call.event == FAILURE:
        command = string_in(as_dict(call.input.get("tool_input")), "command")
        output = call.text("error") or call.text("error_message") or ""
        text = _briefer(call, host).for_failure(command, output, budget, session.in_view) if budget else ""
    elif prompt is None:
        raise PyramidError('the input has no "prompt".')
    else:
        text = (
            _briefer(call, host).for_prompt(prompt, budget, session.in_view)
            if budget and prompt.strip()
            else ""
        )
    session.was_prompted = True
    return prompt_block(_within_limit(text))


def _stop(call: Call, host: Host, session: Session, sessions: Sessions) -> None:
    # A session that ends before its first prompt has written no log.
    if "reason" in call.input and not Path(session.log or "").is_file():
        return
    if not session.log:
        raise PyramidError('the input has no "transcript_path".')
    # First, so that the next start finds it should this run out of time.
    sessions.save(session)
    assert call.workplace
    _capture(call, host, session, call.workplace, call.text("last_assistant_message"))


def _capture(call: Call, host: Host, session: Session, workplace: Workplace, last_reply: str | None) -> str:
    log = Path(session.log or "")
    await_log(log, last_reply)
    size, memory = log.stat().st_size, host.open(workplace.space)
    conversation = capture_log(memory, log, session.id or None, workplace, last_reply, call.troubles.append)
    session.read, session.conversation = size, conversation or session.conversation
    return ""


def _briefer(call: Call, host: Host) -> Briefer:
    assert call.workplace
    return briefer_for(call.own, call.workplace, host)


def briefer_for(own: Layout, workplace: Workplace, host: Host) -> Briefer:
    """Reading creates nothing, so a folder in which nothing was said leaves no space behind."""
    has_own = workplace.space != DEFAULT_SPACE and is_used(own.of(space_folder(workplace.space)))
    personal = host.open(DEFAULT_SPACE) if is_used(own) else None
    return Briefer(personal, host.open(workplace.space) if has_own else None, workplace, host.has_models)


def _output(call: Call, context: str) -> str:
    # Gemini CLI has its own names for events, and Cursor its own name for this.
    name = call.name if call.name in _OTHER_NAMES else call.event
    nested = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}
    output = {"additional_context": context} if "cursor_version" in call.input else nested
    return json.dumps(output, ensure_ascii=False) + "\n"


def _within_limit(text: str) -> str:
    # Claude Code counts as JavaScript does: an emoji is two.
    units = text.encode("utf-16-le", "replace")
    if len(units) <= 2 * _CONTEXT_CHARACTERS:
        return text
    start = units[: 2 * _CONTEXT_CHARACTERS].decode("utf-16-le", "ignore")
    return start.rpartition("\n")[0] + "\n(There is more than fits here. The context tool gives all of it.)"
