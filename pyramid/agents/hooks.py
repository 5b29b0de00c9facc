"""A hook that no warm process has answered. It starts one, and does the work itself if it must."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
import warnings
from contextlib import ExitStack

from pyramid.agents import warm_link
from pyramid.agents.hook_events import PROMPT, START, Call, answer
from pyramid.agents.projects import is_used
from pyramid.agents.sessions import Sessions
from pyramid.errors import PyramidError
from pyramid.home.layout import Layout, space_folder
from pyramid.memory import Memory

_POLL_SECONDS = 0.02
_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from pyramid.agents.warm import serve; serve(*sys.argv[2:])"
)


class OwnProcess(ExitStack):
    """It loads no model, so it searches by keywords and distils nothing."""

    has_models = False

    def __init__(self, own: Layout) -> None:
        super().__init__()
        self._own = own

    def open(self, space: str) -> Memory:
        return self.enter_context(Memory(self._own.home, space=space, background=False))

    def finish(self, space: str) -> None:
        pass


def handle(call: Call, halfway: float) -> tuple[bytes, bytes]:
    """Its output and its errors. The time after `halfway` is kept for doing without the warm process."""
    answered: list[tuple[bytes, bytes]] = []

    def work() -> str:
        if call.input is None or not call.event or not call.workplace:
            return answer(call, OwnProcess(call.own))
        # Only a search and an unread log need a model, and so are worth waiting for.
        has_memory = is_used(call.own) or is_used(call.own.of(space_folder(call.workplace.space)))
        is_behind = call.event == START and any(Sessions(call.own).with_unread_logs())
        is_worth_a_wait = is_behind or (call.event == PROMPT and has_memory)
        if reply := _ask(call, halfway) or (
            is_worth_a_wait and _launch(call) and _ask_when_ready(call, halfway)
        ):
            answered.append(reply)
            return ""
        with OwnProcess(call.own) as host:
            output = answer(call, host)
        if not is_worth_a_wait:
            _launch(call)
        return output

    output = call.guarded(work)
    return (
        answered[0] if answered else (output.encode(errors="replace"), call.report().encode(errors="replace"))
    )


def _ask(call: Call, deadline: float) -> tuple[bytes, bytes] | None:
    if not call.own.settings.warm_seconds or time.monotonic() > deadline:
        return None
    return warm_link.ask(str(call.own.db), call.name, call.space, call.data, deadline - time.monotonic())


def _ask_when_ready(call: Call, deadline: float) -> tuple[bytes, bytes] | None:
    while time.monotonic() < deadline:
        if reply := _ask(call, deadline):
            return reply
        time.sleep(_POLL_SECONDS)
    return None


def _launch(call: Call) -> bool:
    """False if it is switched off. If one is running after all, and only slow, the new one leaves again."""
    own = call.own
    if not own.settings.warm_seconds or not call.workplace:
        return False
    # It must hold neither the hook's pipes, which the agent waits on, nor the project's folder.
    detached = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    path = json.dumps([os.path.abspath(each) for each in sys.path])  # noqa: PTH100
    try:
        own.create()
        with warnings.catch_warnings(action="ignore", category=ResourceWarning):
            subprocess.Popen(
                [sys.executable, "-P", "-c", _START, path, own.home, call.workplace.space],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=own.home.anchor,
                start_new_session=True,
                creationflags=detached,
            )
    except (OSError, PyramidError) as error:
        call.troubles.append(f"the warm process could not be started: {error}")
        return False
    return True
