"""Workers for the few other spaces that an agent uses, such as its projects'. Each stays while its space is in use."""

from __future__ import annotations

import logging
import threading
import time
from contextlib import closing, suppress

from pyramid.errors import PyramidError
from pyramid.home.layout import Layout
from pyramid.store.space import Store

# A worker hears of a space at most this often.
INVITE_SECONDS = 1.0
# It stays until the space has gone unused for this long and has nothing left to do, or for this long at most
# while it waits for an LLM.
_WELCOME_SECONDS = 15.0
LONGEST_SECONDS = 900.0


def work_on(layout: Layout, stop: threading.Event) -> None:
    """Distil one space's messages and watch its files, until stopped."""
    from pyramid.worker.loops import Worker

    try:
        with closing(Store(layout)) as store:
            Worker(store, stop).run()
    except PyramidError as error:
        logging.getLogger("pyramid").error("The background worker could not start: %s", error)


class Guests:
    def __init__(self, host: Layout, stop: threading.Event) -> None:
        self._host, self._stop = host, stop
        self._invited: dict[str, float] = {}
        self._lock = threading.Lock()

    def invite(self, space: str) -> None:
        with self._lock:
            is_present, self._invited[space] = space in self._invited, time.monotonic()
        if not is_present:
            threading.Thread(target=self._stay, args=(space,), daemon=True).start()

    def _stay(self, space: str) -> None:
        layout, leave = self._host.of(space), threading.Event()
        worker = threading.Thread(target=work_on, args=(layout, leave), daemon=True)
        worker.start()
        heard = self._invited[space]
        with suppress(PyramidError), closing(Store(layout)) as store:
            while worker.is_alive() and not self._stop.wait(INVITE_SECONDS):
                heard = self._invited[space]
                if not store.backend.is_current() or _is_done(store, time.monotonic() - heard):
                    break
        leave.set()
        worker.join()
        with self._lock:
            is_wanted = self._invited.pop(space) != heard
        if is_wanted and not self._stop.is_set():
            self.invite(space)


def _is_done(store: Store, unused: float) -> bool:
    if unused <= _WELCOME_SECONDS or store.has_work():
        return False
    return unused > LONGEST_SECONDS or not (store.settings.calls_llm and store.llm_jobs.count_waiting())
