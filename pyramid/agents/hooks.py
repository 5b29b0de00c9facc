"""Claude Code's hooks. Whatever happens, one prints its answer or nothing, and ends by its deadline."""

from __future__ import annotations

import json
import os
import re
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pyramid.agents import warm_link
from pyramid.agents.projects import has_opted_out, is_used, project_space, working_folders
from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, Layout, find_layout
from pyramid.lazy import Lazy
from pyramid.text.encodings import decoded
from pyramid.text.screens import prompt_block, startup_block

# A hook that the warm process answers needs neither.
if TYPE_CHECKING:
    from pyramid.home import troubles as trouble_log
    from pyramid.memory import briefings
else:
    briefings, trouble_log = Lazy("pyramid.memory.briefings"), Lazy("pyramid.home.troubles")

# Long enough to start the warm process, or to read a hand edit, on a busy machine.
DEADLINE_SECONDS = 4
# How long a warm process is waited for when the hook can do without it.
_PROMPTLY_SECONDS = 0.5
# Claude Code swaps longer context for a file and a preview. The rest of its 10,000 is for our tag and note.
_CONTEXT_CHARACTERS = 9_500
_INPUT_BYTES = 64_000_000
_EVENT_NAME = re.compile(r"[\w-]{1,40}")


class _Call(NamedTuple):
    input: dict[str, Any]
    own: Layout
    # The space that the turns go to: the project's, or the person's own outside any project.
    space: str
    layout: Layout
    deadline: float
    complain: Callable[[str], None]


def _start(call: _Call) -> str:
    request = {"space": call.space, "budget": call.own.settings.startup_budget}
    # This needs no model, so it is not worth waiting for a warm process to start.
    if (text := warm_link.ask(call.own, request, time.monotonic() + _PROMPTLY_SECONDS)) is None:
        text = _here(call, request)
        _launch(call)
    return startup_block(_within_limit(text))


def _prompt(call: _Call) -> str:
    prompt, budget = _text(call.input, "prompt"), call.own.settings.prompt_budget
    if prompt is None:
        raise PyramidError('the input has no "prompt".')
    if not (budget and prompt.strip() and (is_used(call.own) or is_used(call.layout))):
        return ""
    request = {"space": call.space, "prompt": prompt, "budget": budget}
    # Half the time is kept for searching by keywords here, should the warm process not answer.
    halfway = (time.monotonic() + call.deadline) / 2
    if (text := warm_link.ask(call.own, request, halfway)) is None and _launch(call):
        text = warm_link.ask_when_ready(call.own, request, halfway)
    return prompt_block(_within_limit(_here(call, request) if text is None else text))


def _stop(call: _Call) -> str:
    if not (transcript := _text(call.input, "transcript_path")):
        raise PyramidError('the input has no "transcript_path".')
    path = Path(transcript).expanduser()
    # A session that ends before its first prompt has written no log.
    if "reason" in call.input and not path.exists():
        return ""
    session, last = _text(call.input, "session_id"), _text(call.input, "last_assistant_message")
    briefings.capture_log(path, call.layout, session, last, call.complain)
    if warm_link.ask(call.own, {"space": call.space}, time.monotonic() + _PROMPTLY_SECONDS) is None:
        _launch(call)
    return ""


EVENTS = {
    "SessionStart": _start,
    "UserPromptSubmit": _prompt,
    "Stop": _stop,
    "PreCompact": _stop,
    "SessionEnd": _stop,
}
# Claude Code's other events, which need nothing from memory.
_OTHERS = re.compile(
    r"(?i)(pre|post|subagent|permission|task|teammate|worktree).+|notification|setup|stopfailure"
)


def handle(name: str | None, home: str | None, space: str | None) -> None:
    deadline, troubles, answer = time.monotonic() + DEADLINE_SECONDS, list[str](), list[str]()
    event = _known(name)

    def work() -> None:
        nonlocal name, event
        try:
            given = _read_input()
            name = name or _text(given, "hook_event_name")
            if event := _known(name):
                if call := _call(given, home, space, deadline, troubles.append):
                    answer.append(EVENTS[event](call))
            elif not _OTHERS.fullmatch(name or ""):
                raise PyramidError(f"this is not one of the events {', '.join(EVENTS)}.")
        except (PyramidError, OSError) as error:
            troubles.append(str(error))
        except Exception as error:
            # Its message might quote what was said.
            troubles.append(f"it failed with {type(error).__name__}.")

    worker = threading.Thread(target=work, daemon=True)
    with suppress(KeyboardInterrupt):
        worker.start()
        worker.join(DEADLINE_SECONDS)
    if is_late := worker.is_alive():
        troubles.append(
            f"it gave up after {DEADLINE_SECONDS} seconds. Turns that it missed are stored next time."
        )
    with suppress(OSError, ValueError, AttributeError):
        if any(answer):
            output = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": answer[0]}}
            os.write(
                sys.stdout.fileno(), json.dumps(output, ensure_ascii=False).encode(errors="replace") + b"\n"
            )
    for trouble in troubles:
        _report(home, event or (name if name and _EVENT_NAME.fullmatch(name) else "hook"), trouble)
    if is_late:
        # Every write is a transaction, so stopping in the middle is safe. Waiting for the thread is not.
        os._exit(0)


def _known(name: str | None) -> str | None:
    """Also as "session-start"."""
    plain = re.sub("[-_]", "", name or "").lower()
    return next((event for event in EVENTS if event.lower() == plain), None)


def _read_input() -> dict[str, Any]:
    data = bytearray()
    # Not through sys.stdin, whose lock a thread that is still waiting would hold at exit.
    while sys.stdin and not sys.stdin.isatty() and (chunk := os.read(sys.stdin.fileno(), 1 << 20)):
        data += chunk
        if len(data) > _INPUT_BYTES:
            raise PyramidError(f"the input is larger than the limit of {_INPUT_BYTES:,} bytes.")
    text = decoded(bytes(data), "replace").strip()
    try:
        given = json.loads(text or "{}", strict=False)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise PyramidError("the input is not a JSON object.")
    return given


def _text(given: dict[str, Any], key: str) -> str | None:
    value = given.get(key)
    return value if isinstance(value, str) else None


def _call(
    given: dict[str, Any],
    home: str | None,
    space: str | None,
    deadline: float,
    complain: Callable[[str], None],
) -> _Call | None:
    own = find_layout(home, DEFAULT_SPACE, {})
    folders = working_folders(_text(given, "cwd"))
    if has_opted_out(folders, own.settings.ignored_projects):
        return None
    space = space or (project_space(folders[0], own) if folders else None) or DEFAULT_SPACE
    return _Call(given, own, space, find_layout(own.home, space, {}), deadline, complain)


def _here(call: _Call, request: dict[str, Any]) -> str:
    """Reading creates nothing, so a folder in which nothing was said leaves no space behind."""
    layouts = {call.space: call.layout, DEFAULT_SPACE: call.own}
    return briefings.cold_briefing({name: each for name, each in layouts.items() if is_used(each)}, request)


def _launch(call: _Call) -> bool:
    try:
        return warm_link.launch(call.own, call.space)
    except (OSError, PyramidError) as error:
        call.complain(f"the warm process could not be started: {error}")
        return False


def _within_limit(text: str) -> str:
    # Claude Code counts as JavaScript does: an emoji is two.
    units = text.encode("utf-16-le", "replace")
    if len(units) <= 2 * _CONTEXT_CHARACTERS:
        return text
    start = units[: 2 * _CONTEXT_CHARACTERS].decode("utf-16-le", "ignore")
    return start.rpartition("\n")[0] + "\n(There is more than fits here. The context tool gives all of it.)"


def _report(home: str | None, event: str, trouble: str) -> None:
    with suppress(Exception):
        print(f"pyramid hook {event}: {trouble}", file=sys.stderr, flush=True)
    with suppress(Exception):
        trouble_log.note_trouble(find_layout(home, DEFAULT_SPACE, {}), event, trouble)
