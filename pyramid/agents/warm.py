"""The warm process: one per home. It holds the models for the prompt hook and keeps the worker running."""

from __future__ import annotations

import hmac
import json
import os
import secrets
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any

from filelock import FileLock, Timeout

from pyramid.agents.projects import is_used
from pyramid.agents.warm_link import LOOPBACK, address_file
from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, Layout, find_layout
from pyramid.home.notes import read_note, write_note
from pyramid.home.troubles import note_trouble
from pyramid.memory import Memory
from pyramid.memory.briefings import briefing, warm_up
from pyramid.memory.spaces import Spaces

_TICK_SECONDS = 0.25
# Long enough for a predecessor that is leaving to let go of the lock.
_HANDOVER_SECONDS = 1.0
# Work that never ends, such as on a full disk, must not keep it alive for good.
_OVERTIME_SECONDS = 3_600


class _Server(ThreadingTCPServer):
    daemon_threads = True
    timeout = _TICK_SECONDS
    request_queue_size = 64

    def __init__(self, spaces: Spaces) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.spaces = spaces
        self.greeting, self.key = secrets.token_hex(16), secrets.token_hex(16)
        self.used_at = time.monotonic()
        self._served: set[str] = set()

    def answer(self, request: dict[str, Any]) -> str:
        self.used_at = time.monotonic()
        text = (
            briefing(self._memories(request["space"]), request, by_meaning=True)
            if "budget" in request
            else ""
        )
        if "prompt" not in request:
            threading.Thread(target=self._prepare, args=(request["space"],), daemon=True).start()
        return text

    def _prepare(self, space: str) -> None:
        with suppress(PyramidError):
            for memory in self._memories(space).values():
                warm_up(memory)

    def _memories(self, space: str) -> dict[str, Memory]:
        names = (
            [DEFAULT_SPACE, space]
            if is_used(find_layout(self.spaces.layout.home, space, {}))
            else [DEFAULT_SPACE]
        )
        self._served.update(names)
        return {name: self.spaces.open(name) for name in names}

    def has_work(self) -> bool:
        with suppress(PyramidError):
            return any(self.spaces.has_work(name) for name in [*self._served])
        return False


class _Handler(StreamRequestHandler):
    server: _Server
    timeout = 10
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.wfile.write(f"{self.server.greeting}\n".encode())
        if not hmac.compare_digest(self.rfile.readline(200).strip(), self.server.key.encode()):
            return
        reply: dict[str, object]
        try:
            reply = {"text": self.server.answer(json.loads(self.rfile.readline()))}
        except PyramidError as error:
            reply = {"error": str(error)}
        except Exception as error:
            reply = {"error": f"the warm process failed with {type(error).__name__}."}
        self.wfile.write(json.dumps(reply).encode() + b"\n")


def serve(home: str, space: str) -> None:
    """The process's whole life."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Nobody is there to see, or to refuse, a large download that a hook has caused.
    own = find_layout(home, DEFAULT_SPACE, {"fetch_multilingual": False})
    # A home that was removed while this started must not be made again.
    if not own.db.is_dir():
        return
    try:
        with FileLock(own.db / "warm.lock", _HANDOVER_SECONDS), Spaces(own, DEFAULT_SPACE) as spaces:
            _listen(spaces, space)
    except (Timeout, KeyboardInterrupt):
        pass
    except (PyramidError, OSError) as error:
        if own.db.is_dir():
            note_trouble(own, "warm process", str(error))
    # A thread may be in the middle of a search.
    os._exit(0)


def _listen(spaces: Spaces, space: str) -> None:
    own, file = spaces.layout, address_file(spaces.layout)
    began_with = _installation(own)
    with _Server(spaces) as server:
        port = server.server_address[1]
        address = {"pid": os.getpid(), "port": port, "greeting": server.greeting, "key": server.key}
        write_note(file, address)
        try:
            server.answer({"space": space})
            # It also leaves when its home is removed, the settings change or the package is upgraded.
            while read_note(file) == address and _installation(own) == began_with:
                overdue = time.monotonic() - server.used_at - own.settings.warm_seconds
                if overdue > _OVERTIME_SECONDS or (overdue > 0 and not server.has_work()):
                    break
                server.handle_request()
        finally:
            if read_note(file) == address:
                file.unlink(missing_ok=True)


def _installation(own: Layout) -> list[int | None]:
    files = (own.home / "config.toml", Path(__file__))
    return [file.stat().st_mtime_ns if file.exists() else None for file in files]
