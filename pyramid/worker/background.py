"""Running the worker in a child process, where a busy model can't hold the caller's interpreter lock."""

from __future__ import annotations

import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pyramid.home.layout import Layout
from pyramid.home.logs import start_logging
from pyramid.settings import Settings
from pyramid.worker.guests import INVITE_SECONDS, LONGEST_SECONDS, Guests, work_on

_START = (
    "import json, sys; order = json.loads(sys.stdin.readline() or sys.exit()); sys.path[:] = order['path']; "
    "from pyramid.worker.background import serve; serve(order)"
)
_LONGEST_PAUSE_SECONDS = 60.0
# The worker yields the processor to the program that it serves.
_NICENESS = 5


class Background:
    """Keeps a worker running until `stop`. Every step of its work survives being killed, so that is how it ends."""

    def __init__(self, layout: Layout, fleet: bool = False, hosts: bool = True) -> None:
        """With `fleet`, it visits every space that has work waiting. With `hosts`, it stays with the layout's own."""
        self._layout, self._fleet, self._hosts = layout, fleet, hosts
        self._owner = os.getpid()
        self._stopped = threading.Event()
        self._starting = threading.Lock()
        self._invited: dict[str, float] = {}
        self._guests = Guests(layout, self._stopped)
        self._child = self._spawn()
        threading.Thread(target=self._supervise, daemon=True, name="pyramid-background").start()

    def include(self, space: str) -> None:
        """Have the same process, with the same models, work on another space of the home while it is in use."""
        now = time.monotonic()
        if space == self._layout.space or now - self._invited.get(space, -INVITE_SECONDS) < INVITE_SECONDS:
            return
        with self._starting:
            self._invited = {name: at for name, at in self._invited.items() if now - at < LONGEST_SECONDS}
            self._invited[space] = now
            if self._child is None:
                self._guests.invite(space)
            elif pipe := self._child.stdin:
                # A child that has died is replaced, and its successor gets the whole list.
                with suppress(OSError, ValueError):
                    pipe.write(json.dumps(space).encode() + b"\n")
                    pipe.flush()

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
        order |= {"path": [str(each) for each in sys.path], "parent": self._owner, "guests": [*self._invited]}
        order |= {"fleet": self._fleet, "hosts": self._hosts}
        try:
            child = subprocess.Popen(
                [sys.executable, "-P", "-c", _START],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                # On Windows, the child of a process without a console would open one.
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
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
            _run(self._layout, self._fleet, self._hosts, self._stopped)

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


def _run(layout: Layout, fleet: bool, hosts: bool, stop: threading.Event) -> None:
    if fleet and hosts:
        threading.Thread(target=_visit_all, args=(layout, layout.space, stop), daemon=True).start()
    if hosts:
        work_on(layout, stop)
    else:
        _visit_all(layout, None, stop)


def _visit_all(layout: Layout, hosted: str | None, stop: threading.Event) -> None:
    if layout.settings.database_url:
        from pyramid.worker.fleet import Fleet

        Fleet(layout, stop).run()
    else:
        from pyramid.worker.crew import Crew

        Crew(layout, stop, hosted).run()


def yield_processor() -> None:
    if hasattr(os, "nice"):
        os.nice(_NICENESS)


def serve(order: dict[str, Any]) -> None:
    """The child's whole life. It ends with its parent, however that ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    yield_processor()
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in order["settings"].items()
    }
    layout = Layout(Path(order["home"]), order["space"], Settings(**values))
    start_logging(layout.settings, logging.ERROR)
    # A large download must say how to refuse it.
    logging.getLogger("pyramid.models").setLevel(logging.WARNING)
    guests = Guests(layout, threading.Event())
    threading.Thread(target=_until_input_closes, args=(guests,), daemon=True).start()
    threading.Thread(target=_until_orphaned, args=(order["parent"],), daemon=True).start()
    for space in order["guests"]:
        guests.invite(space)
    _run(layout, order["fleet"], order["hosts"], threading.Event())
    os._exit(1)


def _until_input_closes(guests: Guests) -> None:
    for line in sys.stdin:
        guests.invite(json.loads(line))
    os._exit(0)


def _until_orphaned(parent: int) -> None:
    """A fork of the parent inherits the pipe, and would keep it open."""
    while os.name != "posix" or os.getppid() == parent:
        threading.Event().wait(1)
    os._exit(0)
