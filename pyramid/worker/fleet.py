"""A worker for every space of a home in PostgreSQL. Any number may run, on any machines.

It takes the space that has waited longest and that no other worker holds, does a turn's work there, and moves on.
It keeps nothing between turns, so killing it costs at most the batch that it was reading.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

from pyramid.errors import LockBusyError
from pyramid.home.layout import Layout
from pyramid.home.logs import reason_of
from pyramid.recall.indexer import index_words
from pyramid.store.backend import open_backend
from pyramid.store.postgres.backend import PostgresBackend
from pyramid.store.postgres.due_spaces import LLM_WORK, LOCAL_WORK, Waiting
from pyramid.store.space import Store
from pyramid.worker.pipeline import Pipeline

log = logging.getLogger("pyramid")

_POLL_SECONDS = 0.25
# Messages that arrive within this of each other are one turn's work.
_GATHER_SECONDS = 0.5
# A space with a long queue gives way to the others after this.
_TURN_SECONDS = 5.0
_RETRY_SECONDS = 10.0
_RECONNECT_SECONDS = 1.0
_LLM_LATER_SECONDS = 60.0
# These mostly wait for the model, each on one connection.
_LLM_THREADS = 4

# Does some of a space's work. Returns None if none is left, or else in how many seconds to come back.
Turn = Callable[[Pipeline], float | None]


class Fleet:
    def __init__(self, layout: Layout, stop: threading.Event) -> None:
        # A worker starts no working copy, but keeps in step one that is there.
        self._layout = replace(layout, settings=replace(layout.settings, working_copy=False))
        self._stop = stop

    def run(self) -> None:
        """Until it is stopped. It then finishes the local turn that it is in."""
        for _ in range(_LLM_THREADS if self._layout.settings.calls_llm else 0):
            threading.Thread(target=self._serve, args=(LLM_WORK, self._llm_turn), daemon=True).start()
        self._serve(LOCAL_WORK, self._local_turn)

    def _serve(self, kinds: tuple[str, ...], turn: Turn) -> None:
        reported, home = "", None
        while not self._stop.is_set():
            try:
                home = home or self._backend(self._layout)
                waiting = Waiting(home.database("home"), kinds)
                if not any(self._visit(space, kinds, turn) for space in waiting.spaces(_GATHER_SECONDS)):
                    self._stop.wait(_POLL_SECONDS)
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
        if not backend.exists():
            return False
        waiting = Waiting(backend.database("memory"), kinds)
        with suppress(LockBusyError), backend.lock(f"turn at {kinds[0]}").held(wait=0):
            marks = waiting.marks()
            try:
                with closing(Store(backend.layout, backend)) as store:
                    later = turn(Pipeline(store)) if marks else None
            except LockBusyError:
                later = _GATHER_SECONDS
            except Exception as error:
                log.error(
                    "Work on a space failed, and will be tried again: %s",
                    reason_of(error),
                    extra={"fields": {"space": space}},
                )
                later = _RETRY_SECONDS
            if later is not None:
                waiting.postpone(later)
                return True
            if kinds == LOCAL_WORK and backend.layout.settings.calls_llm:
                Waiting(waiting.db, LLM_WORK).call()
            waiting.done(marks)
            return True
        return False

    def _local_turn(self, pipeline: Pipeline) -> float | None:
        store, deadline = pipeline.store, time.monotonic() + _TURN_SECONDS

        def has_time() -> bool:
            return time.monotonic() < deadline and not self._stop.is_set()

        goal = store.messages.last_seq()
        pipeline.take_edits()
        while store.jobs.waiting(goal) and has_time():
            pipeline.run_job(wait=0)
        if store.has_unread_work():
            pipeline.follow_work(wait=0)
        pipeline.upgrade()
        with store.worker_lock.held(wait=0):
            if store.is_behind():
                pipeline.refresh()
            pipeline.draft_skills()
            index_words(store)
            while (more := bool(store.index.count_unembedded()) and pipeline.embed_batch()) and has_time():
                pass
        return 0 if more or store.jobs.waiting(goal) else None

    def _llm_turn(self, pipeline: Pipeline) -> float | None:
        jobs, deadline = pipeline.store.llm_jobs, time.monotonic() + _TURN_SECONDS
        while pipeline.llm_queue.run_job(wait=0, eager=False):
            if time.monotonic() > deadline:
                return 0
        return _LLM_LATER_SECONDS if jobs.count_waiting() else None
