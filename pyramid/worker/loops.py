"""The background loops: one works through the queue, the other reads saved files."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pyramid.documents.stamps import SAVE_SECONDS
from pyramid.documents.state import needs_reading, problems
from pyramid.editing.refresh import finish_saves
from pyramid.errors import LockBusyError
from pyramid.home.logs import reason_of
from pyramid.recall.indexer import index_words
from pyramid.records import Synced
from pyramid.store.space import Store
from pyramid.worker.pipeline import Pipeline
from pyramid.worker.watcher import moments_to_look

log = logging.getLogger("pyramid")

_POLL_SECONDS = 0.1
_LLM_POLL_SECONDS = 1.0
_RETRY_SECONDS = 2.0
# With no new message, how often to look for a model that another process may have fetched.
_UPGRADE_SECONDS = 60.0
# While a backlog lasts, the files are rewritten no more often than this.
_BACKLOG_REFRESH_SECONDS = 15.0


class Worker:
    def __init__(
        self, store: Store, stop: threading.Event, on_edit: Callable[[Synced], None] | None = None
    ) -> None:
        self._store, self._stop, self._on_edit = store, stop, on_edit
        self._pipeline = Pipeline(store)
        self._seen = self._refreshed = store.jobs.queued
        self._heard_at = self._refreshed_at = time.monotonic()
        self._drafted = 0
        self._upgraded = (0, time.monotonic())
        self._reported: set[str] = set()

    def run(self) -> None:
        # A thread of its own, so that an edit never waits behind a batch of messages.
        watching = threading.Thread(target=self._watch, daemon=True)
        watching.start()
        if self._store.settings.calls_llm:
            threading.Thread(target=self._consult, daemon=True).start()
        try:
            while not self._stop.is_set():
                with self._surviving():
                    if not self._step():
                        self._stop.wait(_POLL_SECONDS)
        finally:
            self._stop.set()

    def _watch(self) -> None:
        for _ in moments_to_look(self._store.layout.root, self._stop):
            with self._surviving():
                if needs_reading(self._store):
                    paths = self._pipeline.sync()
                    if self._on_edit:
                        self._on_edit(Synced(tuple(paths), tuple(problems(self._store))))
                finish_saves(self._store, SAVE_SECONDS)

    def _consult(self) -> None:
        """The LLM's work, in a thread of its own: a slow model holds up nothing else."""
        store, settings = self._store, self._store.settings
        while not self._stop.is_set():
            with self._surviving(), suppress(LockBusyError):
                # Fuller batches are cheaper, and give the model more to go by.
                quiet = time.monotonic() - self._heard_at >= settings.idle_seconds
                due = quiet or store.llm_jobs.count_waiting(("atoms",)) >= settings.llm_batch_messages
                if due and self._pipeline.llm_queue.run_job(wait=0, eager=False):
                    continue
            self._stop.wait(_LLM_POLL_SECONDS)

    def _step(self) -> bool:
        """Do one piece of work. False if there was none."""
        store = self._store
        if (last := store.messages.last_seq()) != self._seen:
            self._seen, self._heard_at = last, time.monotonic()
        busy = store.jobs.waiting(last) > 0
        try:
            if busy:
                self._pipeline.run_job(wait=0)
            elif store.has_unread_work():
                self._pipeline.follow_work(wait=0)
                # The next conversation may begin at any moment.
                self._pipeline.refresh()
            if self._refresh_is_due():
                with store.worker_lock.held(wait=0):
                    self._refreshed = store.jobs.queued
                    self._pipeline.refresh()
                    self._refreshed_at = time.monotonic()
            if not busy:
                if last != self._drafted and time.monotonic() - self._heard_at >= store.settings.idle_seconds:
                    self._drafted = last
                    self._pipeline.draft_skills()
                if last != self._upgraded[0] or time.monotonic() - self._upgraded[1] >= _UPGRADE_SECONDS:
                    self._upgraded = (last, time.monotonic())
                    self._pipeline.upgrade()
                index_words(store)
                if store.index.count_unembedded():
                    with store.worker_lock.held(wait=0):
                        busy = self._pipeline.embed_batch()
        except LockBusyError:
            return False
        return busy

    def _refresh_is_due(self) -> bool:
        store, settings, now = self._store, self._store.settings, time.monotonic()
        if not store.is_behind():
            return False
        if not store.documents.every("persona"):
            return True
        if store.jobs.waiting(store.messages.last_seq()):
            return now - self._refreshed_at >= _BACKLOG_REFRESH_SECONDS
        enough = store.jobs.queued - self._refreshed >= settings.refresh_messages
        return (
            enough or now - self._heard_at >= settings.idle_seconds or bool(store.atoms.stated_but_unfiled())
        )

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        """A full disk or a locked file must not end the loop. Each cause is said once."""
        try:
            yield
        except Exception as error:
            reason = reason_of(error)
            if reason not in self._reported and not self._stop.is_set():
                self._reported.add(reason)
                log.error("Background work is held up, and will be tried again: %s", reason)
            self._stop.wait(_RETRY_SECONDS)
