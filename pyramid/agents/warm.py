"""The warm process: one per home. It holds the models for the prompt hook and keeps the worker running."""

from __future__ import annotations

import hmac
import os
import secrets
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

from filelock import FileLock, Timeout

from pyramid.agents.hook_events import START, Call, answer, briefer_for
from pyramid.agents.warm_link import ADDRESS_FILE, LOOPBACK
from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, Layout, find_layout
from pyramid.home.notes import read_note, write_note
from pyramid.home.troubles import note_trouble
from pyramid.memory import Memory
from pyramid.memory.spaces import Spaces
from pyramid.memory.workplaces import Workplace

_TICK_SECONDS, _POLL_SECONDS = 0.25, 0.02
# How long a start waits for the last conversation to be distilled.
_CATCH_UP_SECONDS = 1.5
# Long enough for a predecessor that is leaving to let go of the lock.
_HANDOVER_SECONDS = 1.0
# Work that never ends, such as on a full disk, must not keep it alive for good.
_OVERTIME_SECONDS = 3_600


class _Server(ThreadingTCPServer):
    daemon_threads = True
    timeout = _TICK_SECONDS
    request_queue_size = 64
    has_models = True

    def __init__(self, spaces: Spaces) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.spaces = spaces
        self.greeting, self.key = secrets.token_hex(16), secrets.token_hex(16)
        self.used_at = time.monotonic()
        self._served: set[str] = set()

    def open(self, space: str) -> Memory:
        self._served.add(space)
        return self.spaces.open(space)

    def finish(self, space: str) -> None:
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while space in self._served and self.spaces.has_work(space) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def answer(self, call: Call) -> bytes:
        self.used_at = time.monotonic()
        output = call.guarded(lambda: answer(call, self))
        if not call.troubles and call.event == START and call.workplace:
            threading.Thread(target=self.prepare, args=(call.workplace,), daemon=True).start()
        return f"{output}\0{call.report().replace(chr(0), '')}\0".encode(errors="replace")

    def prepare(self, workplace: Workplace) -> None:
        with suppress(PyramidError):
            briefer_for(self.spaces.layout, workplace, self).warm_up()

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
        name, space, *pairs = map(os.fsdecode, self.rfile.read(int(self.rfile.readline(20))).split(b"\0"))
        variables = dict(zip(pairs[::2], pairs[1::2], strict=True))
        call = Call(
            str(self.server.spaces.layout.home), name or None, space or None, self.rfile.read(), variables
        )
        self.wfile.write(self.server.answer(call))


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
    own, file = spaces.layout, spaces.layout.db / ADDRESS_FILE
    began_with = _installation(own)
    with _Server(spaces) as server:
        port = server.server_address[1]
        address = {"pid": os.getpid(), "port": port, "greeting": server.greeting, "key": server.key}
        write_note(file, address)
        try:
            threading.Thread(target=server.prepare, args=(Workplace(space),), daemon=True).start()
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
