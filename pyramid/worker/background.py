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
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pyramid.errors import PyramidError
from pyramid.home.layout import Layout
from pyramid.home.logs import start_logging
from pyramid.settings import Settings
from pyramid.store.space import Store

_START = (
    "import json, sys; order = json.loads(sys.stdin.readline() or sys.exit()); sys.path[:] = order['path']; "
    "from pyramid.worker.background import serve; serve(order)"
)
_LONGEST_PAUSE_SECONDS = 60.0
# The worker yields the processor to the program that it serves.
_NICENESS = 5
# Another space is worked on until it has gone unused for this long, and has nothing left to do.
_GUEST_SECONDS = 15.0
_LLM_GUEST_SECONDS = 900.0
# Each costs a few threads and open files. Past this many, those with nothing to do make room.
_MOST_GUESTS = 16
# The worker hears of a space at most this often, so it stays for longer than this even when others wait.
_INVITE_SECONDS = 1.0


class Background:
    """Keeps a worker running until `stop`. Every step of its work survives being killed, so that is how it ends."""

    def __init__(self, layout: Layout, fleet: bool = False, hosts: bool = True) -> None:
        """With `fleet`, it visits every space that has work waiting. With `hosts`, it stays with the layout's own."""
        self._layout, self._fleet, self._hosts = layout, fleet, hosts
        self._owner = os.getpid()
        self._stopped = threading.Event()
        self._starting = threading.Lock()
        self._invited: dict[str, float] = {}
        self._guests = _Guests(layout, self._stopped)
        self._child = self._spawn()
        threading.Thread(target=self._supervise, daemon=True, name="pyramid-background").start()

    def include(self, space: str) -> None:
        """Have the same process, with the same models, work on another space of the home while it is in use."""
        now = time.monotonic()
        if space == self._layout.space or now - self._invited.get(space, -_GUEST_SECONDS) < _INVITE_SECONDS:
            return
        with self._starting:
            self._invited = {name: at for name, at in self._invited.items() if now - at < _LLM_GUEST_SECONDS}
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
            (_work if self._hosts else _visit_all)(self._layout, self._stopped)

    def stop(self) -> None:
        if os.getpid() != self._owner:
            return
        self._stopped.set()
        with self._starting:
            if child := self._child:
                child.kill()
                child.wait()
                _close_pipe(child)


class _Guests:
    """Workers for a home's other spaces, each in a thread for as long as its space is in use."""

    def __init__(self, host: Layout, stop: threading.Event) -> None:
        self._host, self._stop = host, stop
        self._invited: dict[str, float] = {}
        self._present: set[str] = set()
        self._lock = threading.Lock()

    def invite(self, space: str) -> None:
        with self._lock:
            self._invited[space] = time.monotonic()
            self._admit()

    def _admit(self) -> None:
        waiting = [space for space in self._invited if space not in self._present]
        for space in waiting[: _MOST_GUESTS - len(self._present)]:
            self._present.add(space)
            threading.Thread(target=self._stay, args=(space,), daemon=True).start()

    def _stay(self, space: str) -> None:
        layout, leave = self._host.of(space), threading.Event()
        worker = threading.Thread(target=_work, args=(layout, leave), daemon=True)
        worker.start()
        heard = self._invited[space]
        with suppress(PyramidError), closing(Store(layout)) as store:
            while worker.is_alive() and not self._stop.wait(_INVITE_SECONDS):
                heard = self._invited[space]
                welcome = 2 * _INVITE_SECONDS if len(self._invited) > _MOST_GUESTS else _GUEST_SECONDS
                if not store.backend.is_current():
                    break
                if (unused := time.monotonic() - heard) > welcome and not has_work(store):
                    awaits_llm = store.settings.calls_llm and store.llm_jobs.count_waiting()
                    if not awaits_llm or welcome < _GUEST_SECONDS or unused > _LLM_GUEST_SECONDS:
                        break
        leave.set()
        worker.join()
        with self._lock:
            self._present.remove(space)
            if self._invited[space] == heard:
                del self._invited[space]
            if not self._stop.is_set():
                self._admit()


def has_work(store: Store) -> bool:
    return store.jobs.waiting(store.messages.last_seq()) > 0 or store.has_unread_work() or store.is_behind()


def _close_pipe(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if child.stdin:
            child.stdin.close()


def _work(layout: Layout, stop: threading.Event) -> None:
    from pyramid.worker.loops import Worker

    try:
        with closing(Store(layout)) as store:
            Worker(store, stop).run()
    except PyramidError as error:
        logging.getLogger("pyramid").error("The background worker could not start: %s", error)


def _visit_all(layout: Layout, stop: threading.Event) -> None:
    if layout.settings.database_url:
        from pyramid.worker.fleet import Fleet

        Fleet(layout, stop).run()
    else:
        from pyramid.worker.crew import Crew

        Crew(layout, stop).run()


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
    if order["fleet"] and order["hosts"]:
        threading.Thread(target=_visit_all, args=(layout, threading.Event()), daemon=True).start()
    guests = _Guests(layout, threading.Event())
    threading.Thread(target=_until_input_closes, args=(guests,), daemon=True).start()
    threading.Thread(target=_until_orphaned, args=(order["parent"],), daemon=True).start()
    for space in order["guests"]:
        guests.invite(space)
    (_work if order["hosts"] else _visit_all)(layout, threading.Event())
    os._exit(1)


def _until_input_closes(guests: _Guests) -> None:
    for line in sys.stdin:
        guests.invite(json.loads(line))
    os._exit(0)


def _until_orphaned(parent: int) -> None:
    """A fork of the parent inherits the pipe, and would keep it open."""
    while os.name != "posix" or os.getppid() == parent:
        threading.Event().wait(1)
    os._exit(0)
