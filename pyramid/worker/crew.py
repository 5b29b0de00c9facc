"""One worker for every space of a home in SQLite. Of several processes one works, and the others stand by."""

from __future__ import annotations

import logging
import threading
from contextlib import suppress
from functools import partial

from pyramid.errors import LockBusyError
from pyramid.home.layout import Layout
from pyramid.home.logs import reason_of
from pyramid.store.backend import open_backend
from pyramid.store.due_marks import LLM_WORK, LOCAL_WORK, Marks
from pyramid.store.locks import FileLock
from pyramid.worker.turns import (
    GATHER_SECONDS,
    LLM_THREADS,
    POLL_SECONDS,
    RETRY_SECONDS,
    Turn,
    attempt,
    llm_turn,
    local_turn,
    visit,
)

log = logging.getLogger("pyramid")

_STAND_BY_SECONDS = 1.0


class Crew:
    def __init__(self, layout: Layout, stop: threading.Event) -> None:
        self._layout, self._stop = layout, stop
        self._local, self._llm = Marks(layout, LOCAL_WORK), Marks(layout, LLM_WORK)

    def run(self) -> None:
        """Until it is stopped."""
        while not self._stop.is_set():
            with (
                suppress(LockBusyError),
                FileLock(self._layout.default.db / "due" / "crew.lock").held(wait=0),
            ):
                self._local.put_back()
                self._llm.put_back()
                for _ in range(LLM_THREADS if self._layout.settings.calls_llm else 0):
                    threading.Thread(target=self._serve, args=(self._llm, llm_turn), daemon=True).start()
                self._serve(self._local, partial(local_turn, self._stop))
            self._stop.wait(_STAND_BY_SECONDS)

    def _serve(self, marks: Marks, turn: Turn) -> None:
        while not self._stop.wait(POLL_SECONDS):
            try:
                for space in marks.due(GATHER_SECONDS):
                    with suppress(LockBusyError), marks.lock(space).held(wait=0):
                        if not self._stop.is_set() and marks.take(space):
                            self._visit(marks, space, turn)
            except Exception as error:
                log.error("Background work is held up, and will be tried again: %s", reason_of(error))
                self._stop.wait(RETRY_SECONDS)

    def _visit(self, marks: Marks, space: str, turn: Turn) -> None:
        def work() -> float | None:
            if not (backend := open_backend(self._layout.of(space))).exists():
                return None
            later = visit(backend, turn)
            if marks is self._local and self._layout.settings.calls_llm:
                self._llm.add(space)
            return later

        later = attempt(space, work)
        if later is not None:
            marks.add(space, later)
        marks.done(space)
