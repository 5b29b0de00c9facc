"""One worker for every space of a home in SQLite. Of several processes one works, and the others stand by."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pyramid.errors import LockBusyError
from pyramid.home.layout import Layout
from pyramid.home.logs import reason_of
from pyramid.home.notes import read_note, write_note
from pyramid.store.backend import SqliteBackend
from pyramid.store.due_marks import FAILED, LLM_WORK, LOCAL_WORK, Marks
from pyramid.store.locks import FileLock
from pyramid.worker.pipeline import Pipeline
from pyramid.worker.turns import (
    GATHER_SECONDS,
    LLM_THREADS,
    POLL_SECONDS,
    RETRY_SECONDS,
    attempt,
    llm_turn,
    local_turn,
    visit,
)

log = logging.getLogger("pyramid")

_STAND_BY_SECONDS = 1.0
# Which models the working crew uses.
_MODELS = "models.json"
# Thousands may be put off, as when the LLM's daily cap is reached, and each look reads them all.
_REST_SECONDS_A_MARK = 0.002


class Crew:
    def __init__(self, layout: Layout, stop: threading.Event, hosted: str | None = None) -> None:
        """The space `hosted` has a worker of its own in this process."""
        self._layout, self._stop, self._hosted = layout, stop, hosted
        self._folder = layout.default.db / "due"
        settings = layout.settings
        # A command may hold a key.
        llm = settings.llm_model or "a command" * bool(settings.llm_command)
        self._models = {"llm_model": llm, "embedding_model": settings.embedding_model}
        self._warned_of: object = None
        self._local, self._llm, self._failed = (
            Marks(layout, each) for each in (LOCAL_WORK, LLM_WORK, FAILED)
        )

    def run(self) -> None:
        """Until it is stopped."""
        while not self._stop.is_set():
            try:
                self._layout.default.create()
                self._folder.mkdir(exist_ok=True)
                with FileLock(self._folder / "crew.lock").held(wait=0):
                    self._take_over()
                    for _ in range(LLM_THREADS if self._layout.settings.calls_llm else 0):
                        threading.Thread(
                            target=self._serve, args=(self._llm, self._consult), daemon=True
                        ).start()
                    self._serve(self._local, self._work)
            except LockBusyError:
                self._stop.wait(_STAND_BY_SECONDS)
                self._compare_models()
            except Exception as error:
                self._held_up(error)

    def _take_over(self) -> None:
        write_note(self._folder / _MODELS, self._models)
        for marks in (self._failed, self._llm, self._local):
            marks.create()
            marks.put_back()
        # Until now the home kept no marks, so any space may have work.
        if not (begun := self._folder / "begun").exists():
            for space in SqliteBackend(self._layout.default).spaces():
                self._local.add(space)
            begun.touch()

    def _compare_models(self) -> None:
        if (used := read_note(self._folder / _MODELS)) not in ({}, self._models, self._warned_of):
            self._warned_of = used
            log.error(
                "Another process does this home's background work, with %s. Give all the same in config.toml.",
                " and ".join(f'{name} = "{value}"' for name, value in used.items()),
            )

    def _held_up(self, error: Exception) -> None:
        log.error("Background work is held up, and will be tried again: %s", reason_of(error))
        self._stop.wait(RETRY_SECONDS)

    def _serve(self, marks: Marks, work: Callable[[str], float | None]) -> None:
        put_off = 0
        while not self._stop.wait(POLL_SECONDS + put_off * _REST_SECONDS_A_MARK):
            try:
                waiting = marks.waiting()
                due = [space for at, space in waiting if at <= time.time() - GATHER_SECONDS]
                put_off = 0 if due else len(waiting)
                for space in due:
                    with suppress(LockBusyError), marks.lock(space).held(wait=0):
                        if not self._stop.is_set() and marks.take(space):
                            if (later := attempt(space, partial(work, space))) is not None:
                                marks.add(space, later)
                            marks.done(space)
            except Exception as error:
                self._held_up(error)

    def _work(self, space: str) -> float | None:
        backend = SqliteBackend(self._layout.of(space), leaves_marks=False)
        return visit(backend, self._local_turn) if backend.exists() else None

    def _local_turn(self, pipeline: Pipeline) -> float | None:
        store, space = pipeline.store, pipeline.store.layout.space
        if space == self._hosted:
            # The mark stays until the work is done, in case this process dies first.
            later = _STAND_BY_SECONDS if store.has_work() else None
        else:
            later = local_turn(self._stop, pipeline)
            if store.settings.calls_llm:
                self._llm.add(space)
        (self._failed.add if store.jobs.failed() or store.llm_jobs.failed() else self._failed.remove)(space)
        return later

    def _consult(self, space: str) -> float | None:
        """What the model changes marks the space for local work."""
        backend = SqliteBackend(self._layout.of(space))
        return visit(backend, llm_turn) if backend.exists() else None
