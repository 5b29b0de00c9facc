"""Running the worker in a child process, where a busy model can't hold the caller's interpreter lock."""

from __future__ import annotations

import json
import logging
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path

from pyramid.errors import PyramidError
from pyramid.home import Layout
from pyramid.settings import Settings
from pyramid.store.space import Store

_START = (
    "import json, sys; order = json.loads(sys.stdin.readline() or sys.exit()); sys.path[:] = order['path']; "
    "from pyramid.background import serve; serve(order)"
)
_LONGEST_PAUSE_SECONDS = 60.0
# The worker yields the processor to the program that it serves.
_NICENESS = 5


class Background:
    """Keeps a worker running until `stop`. Every step of its work survives being killed, so that is how it ends."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._owner = os.getpid()
        self._stopped = threading.Event()
        self._starting = threading.Lock()
        self._child = self._spawn()
        threading.Thread(target=self._supervise, daemon=True, name="pyramid-background").start()

    def _spawn(self) -> subprocess.Popen[bytes] | None:
        # In a frozen or embedding program, the executable is not Python.
        if getattr(sys, "frozen", False) or not Path(sys.executable or "").name.lower().startswith(
            ("python", "pypy")
        ):
            return None
        layout = self._layout
        order: dict[str, object] = {
            "home": str(layout.home),
            "space": layout.space,
            "settings": asdict(layout.settings),
        }
        order |= {"path": [str(each) for each in sys.path], "parent": self._owner}
        try:
            child = subprocess.Popen(
                [sys.executable, "-P", "-c", _START], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
            )
            assert child.stdin
            child.stdin.write(json.dumps(order).encode() + b"\n")
            child.stdin.flush()
        except OSError:
            return None
        return child

    def _supervise(self) -> None:
        pause = 0.5
        while child := self._child:
            child.wait()
            _close_pipe(child)
            if self._stopped.wait(pause):
                return
            pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)
            with self._starting:
                self._child = None if self._stopped.is_set() else self._spawn()
        if not self._stopped.is_set():
            _work(self._layout, self._stopped)

    def stop(self) -> None:
        if os.getpid() != self._owner:
            return
        self._stopped.set()
        with self._starting:
            if child := self._child:
                child.kill()
                child.wait()
                _close_pipe(child)


def _close_pipe(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if child.stdin:
            child.stdin.close()


def _work(layout: Layout, stop: threading.Event) -> None:
    from pyramid.worker import Worker

    try:
        with closing(Store(layout)) as store:
            Worker(store, stop).run()
    except PyramidError as error:
        logging.getLogger("pyramid").error("The background worker could not start: %s", error)


def serve(order: dict[str, object]) -> None:
    """The child's whole life. It ends with its parent, however that ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig(level=logging.ERROR, format="pyramid: %(message)s")
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    for watch in (_until_input_closes, _until_orphaned):
        threading.Thread(target=watch, args=(order["parent"],), daemon=True).start()
    values = order["settings"]
    assert isinstance(values, dict)
    settings = Settings(**{**values, "owner_names": tuple(values["owner_names"])})
    _work(Layout(Path(str(order["home"])), str(order["space"]), settings), threading.Event())
    os._exit(1)


def _until_input_closes(_: int) -> None:
    os.read(0, 1)
    os._exit(0)


def _until_orphaned(parent: int) -> None:
    """A fork of the parent inherits the pipe, and would keep it open."""
    while os.name != "posix" or os.getppid() == parent:
        threading.Event().wait(1)
    os._exit(0)
