"""How a hook finds, starts and asks the warm process.

They talk over loopback, in lines of JSON. Each side first shows a secret from a file that only the home's
owner can read, so a prompt never goes to another program that has since taken the port.
"""

from __future__ import annotations

import json
import os
import socket
import sys
import time
from pathlib import Path
from typing import Any

from pyramid.errors import PyramidError
from pyramid.home.layout import Layout
from pyramid.home.notes import read_note

LOOPBACK = "127.0.0.1"
_POLL_SECONDS = 0.02
_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from pyramid.agents.warm import serve; serve(*sys.argv[2:])"
)


def address_file(own: Layout) -> Path:
    return own.db / "warm.json"


def ask(own: Layout, request: dict[str, Any], deadline: float) -> str | None:
    """None if no warm process answers in time. A request with only a space has it look after that space."""
    address = read_note(address_file(own)) if own.settings.warm_seconds else {}
    try:
        with socket.socket() as link, link.makefile("rb") as replies:
            link.settimeout(max(deadline - time.monotonic(), _POLL_SECONDS))
            link.connect((LOOPBACK, address["port"]))
            if replies.readline(200).strip() != address["greeting"].encode():
                return None
            link.sendall(f"{address['key']}\n{json.dumps(request)}\n".encode())
            link.settimeout(max(deadline - time.monotonic(), _POLL_SECONDS))
            reply = json.loads(replies.readline())
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if "error" in reply:
        raise PyramidError(reply["error"])
    return str(reply["text"])


def ask_when_ready(own: Layout, request: dict[str, Any], deadline: float) -> str | None:
    while time.monotonic() < deadline:
        if (text := ask(own, request, deadline)) is not None:
            return text
        time.sleep(_POLL_SECONDS)
    return None


def launch(own: Layout, space: str) -> bool:
    """False if it is switched off. If one is running after all, and only slow, the new one leaves again."""
    if not own.settings.warm_seconds:
        return False
    import subprocess
    import warnings

    own.create()
    # It must hold neither the hook's pipes, which Claude Code waits on, nor the project's folder.
    detached = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    path = json.dumps([os.path.abspath(each) for each in sys.path])  # noqa: PTH100
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        subprocess.Popen(
            [sys.executable, "-P", "-c", _START, path, own.home, space],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=own.home.anchor,
            start_new_session=True,
            creationflags=detached,
        )
    return True
