"""One visit's work on a space, for a worker that serves many and keeps nothing between visits."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from pyramid.documents.stamps import SAVE_SECONDS, has_unstamped
from pyramid.editing.refresh import finish_saves
from pyramid.errors import LockBusyError
from pyramid.home.logs import reason_of
from pyramid.recall.indexer import index_words
from pyramid.store.backend import Backend
from pyramid.store.space import Store
from pyramid.text.times import micros, now
from pyramid.worker.pipeline import Pipeline

log = logging.getLogger("pyramid")

POLL_SECONDS = 0.25
# Messages that arrive within this of each other are one turn's work.
GATHER_SECONDS = 0.5
RETRY_SECONDS = 10.0
# These mostly wait for the model, each on one connection.
LLM_THREADS = 4
# A space with a long queue gives way to the others after this.
_TURN_SECONDS = 5.0
_LLM_LATER_SECONDS = 60.0

# Does some of a space's work. Returns None if none is left, or else in how many seconds to come back.
Turn = Callable[[Pipeline], float | None]


def attempt(space: str, work: Callable[[], float | None]) -> float | None:
    """As a `Turn` returns. A space that is busy or fails is come back to."""
    try:
        return work()
    except LockBusyError:
        return GATHER_SECONDS
    except Exception as error:
        fields = {"fields": {"space": space}}
        log.error("Work on a space failed, and will be tried again: %s", reason_of(error), extra=fields)
        return RETRY_SECONDS


def visit(backend: Backend, turn: Turn) -> float | None:
    with closing(Store(backend.layout, backend)) as store:
        return turn(Pipeline(store))


def local_turn(stop: threading.Event, pipeline: Pipeline) -> float | None:
    store, deadline = pipeline.store, time.monotonic() + _TURN_SECONDS

    def has_time() -> bool:
        return time.monotonic() < deadline and not stop.is_set()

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
    finish_saves(store, SAVE_SECONDS)
    if more or store.jobs.waiting(goal):
        return 0
    return SAVE_SECONDS if has_unstamped(store) else None


def llm_turn(pipeline: Pipeline) -> float | None:
    store, queue, deadline = pipeline.store, pipeline.llm_queue, time.monotonic() + _TURN_SECONDS
    jobs, settings = store.llm_jobs, store.settings
    # Fuller batches are cheaper, and give the model more to go by.
    until_quiet = settings.idle_seconds - (micros(now()) - store.messages.last_recorded_us()) / 1e6
    if (
        0 < until_quiet <= settings.idle_seconds
        and jobs.count_waiting(("atoms",)) < settings.llm_batch_messages
    ):
        return until_quiet
    while queue.run_job(wait=0, eager=False):
        # Only faults in a row, which the next turn would not know of, show that the model is down.
        if time.monotonic() > deadline and not queue.is_failing:
            return 0
    if not jobs.count_waiting():
        return None
    return (paused[1] - now()).total_seconds() if (paused := jobs.paused()) else _LLM_LATER_SECONDS
