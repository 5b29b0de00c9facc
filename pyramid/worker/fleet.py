"""A worker for every space of a home in PostgreSQL. Any number may run, on any machines.

It takes the space that has waited longest and that no other worker holds, does a turn's work there, and moves on.
It keeps nothing between turns, so killing it costs at most the batch that it was reading.
"""

from __future__ import annotations

import logging
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pyramid.errors import LockBusyError
from pyramid.home.layout import Layout
from pyramid.home.logs import reason_of
from pyramid.store.backend import open_backend
from pyramid.store.postgres.backend import PostgresBackend
from pyramid.store.postgres.due_spaces import LLM_WORK, LOCAL_WORK, Waiting
from pyramid.worker.turns import (
    GATHER_SECONDS,
    LLM_THREADS,
    POLL_SECONDS,
    Turn,
    attempt,
    llm_turn,
    local_turn,
    visit,
)

log = logging.getLogger("pyramid")

_RECONNECT_SECONDS = 1.0


class Fleet:
    def __init__(self, layout: Layout, stop: threading.Event) -> None:
        # A worker starts no working copy, but keeps in step one that is there.
        self._layout = replace(layout, settings=replace(layout.settings, working_copy=False))
        self._stop = stop

    def run(self) -> None:
        """Until it is stopped. It then finishes the local turn that it is in."""
        for _ in range(LLM_THREADS if self._layout.settings.calls_llm else 0):
            threading.Thread(target=self._serve, args=(LLM_WORK, llm_turn), daemon=True).start()
        self._serve(LOCAL_WORK, partial(local_turn, self._stop))

    def _serve(self, kinds: tuple[str, ...], turn: Turn) -> None:
        reported, home = "", None
        while not self._stop.is_set():
            try:
                home = home or self._backend(self._layout)
                waiting = Waiting(home.database("home"), kinds)
                if not any(self._visit(space, kinds, turn) for space in waiting.spaces(GATHER_SECONDS)):
                    self._stop.wait(POLL_SECONDS)
                reported = ""
            except Exception as error:
                if (reason := reason_of(error)) != reported:
                    log.error("Background work is held up, and will be tried again: %s", reported := reason)
                self._stop.wait(_RECONNECT_SECONDS)

    def _backend(self, layout: Layout) -> PostgresBackend:
        backend = open_backend(layout)
        assert isinstance(backend, PostgresBackend)
        return backend

    def _visit(self, space: str, kinds: tuple[str, ...], turn: Turn) -> bool:
        """False if another worker is there."""
        backend = self._backend(self._layout.of(space))
        if not backend.attach():
            return False
        waiting = Waiting(backend.database("memory"), kinds)
        with suppress(LockBusyError), backend.lock(f"turn at {kinds[0]}").held(wait=0):
            marks = waiting.marks()
            later = attempt(space, partial(visit, backend, turn if marks else lambda _: None))
            if later is not None:
                waiting.postpone(later)
                return True
            if kinds == LOCAL_WORK and backend.layout.settings.calls_llm:
                Waiting(waiting.db, LLM_WORK).call()
            waiting.done(marks)
            return True
        return False
