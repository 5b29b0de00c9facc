"""The work between the layers, in the order it runs. `process` and the background worker both go through here."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from pyramid.atoms.distiller import Distiller
from pyramid.editing.owner import claim
from pyramid.editing.reconcile import read_edits
from pyramid.editing.refresh import finish_saves, refresh
from pyramid.erasure.sweep import finish_erasure
from pyramid.errors import LockBusyError, PyramidError
from pyramid.lazy import Lazy
from pyramid.models.catalog import embedder_for
from pyramid.projects.wiki import follow_records
from pyramid.recall.indexer import drop_removed_atoms, index_vectors, index_words
from pyramid.records import Assignment, Reread
from pyramid.scenarios.assignment import Filing
from pyramid.settings import AGENT
from pyramid.store.backend import messages_lost
from pyramid.store.rows import Stale
from pyramid.store.space import EMBEDDER_FAULT, Store
from pyramid.tasks.projections import follow_erasures, restore_missing
from pyramid.tasks.skills.documents import is_due, redraft
from pyramid.worker.recovery import recover

if TYPE_CHECKING:
    from pyramid.coding import journal, travel
    from pyramid.llm import history as llm_history
    from pyramid.llm.queue import LlmQueue
    from pyramid.models.embedder import Embedder
    from pyramid.store.llm_jobs import StoredJob
else:
    journal, travel = Lazy("pyramid.coding.journal"), Lazy("pyramid.coding.travel")
    llm_history = Lazy("pyramid.llm.history")

log = logging.getLogger("pyramid")

_TURN_SECONDS = 0.5


class Pipeline:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.distiller = Distiller(store)

    def embedder(self) -> Embedder | None:
        return embedder_for(self.store.settings)

    @cached_property
    def llm_queue(self) -> LlmQueue:
        from pyramid.llm.queue import LlmQueue

        return LlmQueue(self.store, self.embedder)

    def process(self, progress: Callable[[int, int | None], None] | None = None) -> None:
        """Finish everything that was stored before this call, even if more keeps arriving."""
        store = self.store
        total = self._finish_local_work(progress)
        if store.settings.llm:
            self._finish_llm_work(progress)
        if progress:
            progress(total, total)
        for notice in self.distiller.notices_of_models():
            log.warning("%s", notice)
        if fault := store.memory_db.setting(EMBEDDER_FAULT, None):
            log.warning("%s", fault)
        if failed := store.jobs.failed():
            log.warning("%d messages could not be processed. `pyramid status` says why.", len(failed))

    def _finish_local_work(self, progress: Callable[[int, int | None], None] | None) -> int:
        """Returns how many messages there were to distil."""
        store = self.store
        if store.has_lost_messages():
            raise PyramidError(f"{messages_lost(store.layout)}.")
        self.take_edits()
        store.jobs.retry_failed()
        goal = store.messages.last_seq()
        total = store.jobs.waiting(goal)
        while waiting := store.jobs.waiting(goal := min(goal, store.messages.last_seq())):
            if progress:
                progress(total - waiting, total)
            with suppress(LockBusyError):
                self.run_job(_TURN_SECONDS)
        while store.has_unread_work() and not store.jobs.waiting(store.messages.last_seq()):
            with suppress(LockBusyError):
                self.follow_work(_TURN_SECONDS)
        travel.travel(store, sync)
        self.distiller.judge_queued()
        while True:
            with suppress(LockBusyError):
                self.upgrade(progress)
                break
        self.refresh(Stale.LATER)
        finish_saves(store)
        self.index_everything()
        restore_missing(store)
        self.draft_skills()
        return total

    def _finish_llm_work(self, progress: Callable[[int, int | None], None] | None) -> None:
        """It comes last, so that all else is done however the model behaves."""
        store, jobs = self.store, self.store.llm_jobs
        self.llm_queue.retry()
        total, busy = jobs.count_waiting(("atoms",)), store.settings.calls_llm
        if forecast := llm_history.forecast(store, self.llm_queue.llm):
            log.warning("%s", forecast)
        while busy:
            if progress:
                progress(max(total - jobs.count_waiting(("atoms",)), 0), total)
            with suppress(LockBusyError):
                if not (busy := self.llm_queue.run_job(_TURN_SECONDS, eager=True)) and store.is_behind():
                    # Pages are planned as they stand once the new atoms are in them.
                    self.refresh(Stale.LATER)
                    busy = self.llm_queue.run_job(_TURN_SECONDS, eager=True)
        self.refresh(Stale.LATER)
        self.index_everything()
        if paused := jobs.paused():
            log.warning("Local extraction is done. The LLM's work waits. %s", paused[0])
        elif failed := jobs.failed():
            log.warning("%d of the LLM's jobs failed. `pyramid status` says why.", len(failed))

    def hand_out(self, again: bool) -> Assignment | None:
        """The model builds on the local work, so that is finished first."""
        store = self.store
        if store.settings.llm != AGENT:
            raise PyramidError(
                'No work waits for an agent unless llm_model is "agent". Run `pyramid llm use agent`.'
            )
        if again:
            store.llm_jobs.end_leases()
            store.llm_jobs.retry_failed()
        store.llm_jobs.resume()
        self._finish_local_work(None)
        if (assignment := self.llm_queue.hand_out()) is None and store.is_behind():
            self.refresh(Stale.LATER)
            assignment = self.llm_queue.hand_out()
        return assignment

    def take_back(self, id: str, reply: str) -> StoredJob:
        self.take_edits()
        job = self.llm_queue.take_back(id, reply)
        self.refresh()
        self.index_everything()
        return job

    def run_job(self, wait: float) -> None:
        """Distil and index the next batch of messages. Raises LockBusyError if another worker is at it."""
        store = self.store
        recover(store, self.distiller)
        with store.worker_lock.held(wait):
            self.distiller.fetch_needed()
            if (job := store.jobs.claim(store.messages.last_seq())) is None:
                return
            try:
                self.distiller.distil(job)
            except PyramidError:
                with suppress(PyramidError):
                    store.jobs.release(job)
                raise
            except Exception as error:
                store.jobs.fail(job, f"{type(error).__name__}: {error}"[:500])
            index_words(store)
            for _ in range(2):
                self.embed_batch()

    def follow_work(self, wait: float) -> None:
        """Make episodes of agents' new messages, once the reader has had them. Raises LockBusyError."""
        store = self.store
        with store.worker_lock.held(wait):
            last = store.work.last_seq()
            if store.jobs.waiting(store.messages.last_seq()):
                return
            done = store.memory_db.setting("worked")
            news = store.work.news(done if done <= last else 0, last)
            if mixed := journal.read_without_project(store, [id for each in news.values() for id in each]):
                self.reread(lambda: mixed, None)
            # In the order of the work, so that later work finds the items that it closes.
            for conversation in sorted(news, key=lambda each: [m.at for m in store.messages.log(each, 1, 0)]):
                while not journal.keep_episode(
                    store, conversation, news[conversation], self.distiller.shelf, self.embedder()
                ):
                    pass
            store.memory_db.set("worked", last)
        travel.travel(store, sync)

    def upgrade(self, progress: Callable[[int, int | None], None] | None = None) -> None:
        """Fetch the models that this history has turned out to need, and reread what was read without them."""
        self.distiller.fetch_needed()
        if self.distiller.upgradable():
            self.reread(self.distiller.upgradable, progress)
        if self.distiller.has_unjudged():
            self.refresh()

    def reread_history(self, dry_run: bool, progress: Callable[[int, int | None], None] | None) -> Reread:
        from pyramid.atoms.old_atoms import outdated, survey

        self.take_edits()
        messages = outdated(self.store)
        if not dry_run and not messages:
            self._refile()
        if dry_run or not messages:
            return survey(self.store, messages)
        before = survey(self.store, messages := self.distiller.fetch_for(messages))
        count = sum(self.store.atoms.counts().values())
        self.reread(lambda: messages, progress)
        self._refile()
        self.index_everything()
        return replace(before, added=sum(self.store.atoms.counts().values()) - count + before.dropped)

    def _refile(self) -> None:
        with self.store.write_lock.held():
            self.take_edits()
            with self.store.transaction():
                Filing(self.store).unfile_buckets()
        self.refresh(Stale.LATER)

    def reread(
        self, messages: Callable[[], list[str]], progress: Callable[[int, int | None], None] | None
    ) -> None:
        with self.store.worker_lock.held():
            write_files = partial(refresh, self.store, self.embedder)
            self.distiller.reread(messages(), self.take_edits, write_files, progress)
            drop_removed_atoms(self.store)

    def draft_skills(self) -> None:
        if is_due(self.store):
            redraft(self.store)

    def index_everything(self) -> None:
        index_words(self.store)
        # A space that has never held anything needs no model.
        if self.store.index.model or self.store.index.count_unembedded():
            while self.embed_batch():
                pass

    def embed_batch(self) -> bool:
        return index_vectors(self.store, self.embedder()) > 0

    def take_edits(self) -> list[str]:
        recover(self.store, self.distiller)
        finish_erasure(self.store, self.embedder)
        if self.store.has_erased_files():
            with self.store.write_lock.held():
                follow_erasures(self.store)
        return read_edits(self.store)

    def claim(self, name: str) -> None:
        """Make the speaker of stored messages the home's owner."""
        with self.store.write_lock.held():
            self.take_edits()
            claim(self.store, name)

    def sync(self) -> list[str]:
        """Read hand edits and carry them to the other files."""
        paths = self.take_edits()
        self.refresh()
        return paths

    def refresh(self, level: Stale = Stale.NOW) -> None:
        recover(self.store, self.distiller)
        self.distiller.judge_queued()
        refresh(self.store, self.embedder, level)
        follow_records(self.store)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """For a person's command: it acts on the files as they are now, and shows in them when it returns."""
        with self.store.write_lock.held():
            self.take_edits()
            with self.store.transaction():
                yield
        self.refresh()


def sync(store: Store) -> list[str]:
    """For work that opens other spaces than its own."""
    return Pipeline(store).sync()


def index(store: Store) -> None:
    Pipeline(store).index_everything()
