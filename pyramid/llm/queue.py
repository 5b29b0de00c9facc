"""Running the LLM's jobs or handing them to agents, and deciding what becomes of one that fails."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from pyramid.errors import PyramidError
from pyramid.llm.prompts import read_reply
from pyramid.llm.schedule import Claimed, Schedule
from pyramid.llm.session import OutdatedError, Session
from pyramid.models.llm import (
    BadReplyError,
    LlmError,
    NotNowError,
    OverfullError,
    ServiceError,
    SetupError,
    as_one_prompt,
)
from pyramid.models.llm_choice import llm_for
from pyramid.records import Assignment
from pyramid.store.llm_jobs import StoredJob
from pyramid.store.space import Store
from pyramid.text.names import make_id
from pyramid.text.times import micros, now
from pyramid.text.tokens import count_tokens

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

log = logging.getLogger("pyramid")

# A job that can't be halved is tried this often before it fails.
_ATTEMPTS = 2
# One that takes its worker down with it gets more: the cause is usually a closed program.
_CRASHES = 25
# Each hand-out to an agent counts, and each reply that can't be used.
_AGENTS_ATTEMPTS = 5
# After this many faults in a row it is not one job that is at fault, and the queue rests. Bad replies get
# more, as halving a batch of twenty down to single messages takes several rounds.
_SERVICE_FAULTS = 3
_FAULTS = 24
_REST_SECONDS = 300.0
LEASE = timedelta(minutes=15)


class LlmQueue:
    def __init__(self, store: Store, embedder: Callable[[], Embedder | None]) -> None:
        self._store, self.llm = store, llm_for(store.settings)
        self._schedule = Schedule(store, self.llm, embedder)
        self._faults = self._service_faults = 0

    @contextmanager
    def asking(self, kind: str, instead: str) -> Iterator[Session]:
        """For a caller who is waiting. A fault is a warning, and the code after the block takes over."""
        session = Session(self._store, self.llm, StoredJob(make_id("j"), kind, state="done", attempts=1))
        try:
            yield session
        except LlmError as fault:
            log.warning("%s %s", fault, instead)
            session.job = replace(session.job, state="given up", error=str(fault))
        finally:
            self._store.llm_jobs.record(replace(session.job, shown={}))

    @property
    def is_failing(self) -> bool:
        return self._faults > 0

    def retry(self) -> None:
        self._faults = self._service_faults = 0
        self._store.llm_jobs.retry_failed()
        self._store.llm_jobs.resume()

    def run_job(self, wait: float, eager: bool) -> bool:
        """False if there is nothing to do now. Raises LockBusyError if another worker is at it."""
        store = self._store
        with store.llm_lock.held(wait):
            if (claimed := self._claim(eager)) is None:
                return False
            job, request = claimed
            session = Session(store, self.llm, job)
            try:
                if job.attempts > _CRASHES:
                    raise LlmError("Its worker kept stopping.")
                self._schedule.stages[job.kind].apply(session, session.ask(request))
            except OutdatedError:
                self._put_back(session.job)
            except LlmError as fault:
                self._failed(session.job, fault)
            except PyramidError:
                self._put_back(session.job)
                raise
            except Exception as error:
                self._failed(session.job, LlmError(f"Reading the reply raised {type(error).__name__}."))
            else:
                self._faults = self._service_faults = 0
            return True

    def hand_out(self) -> Assignment | None:
        """No other agent gets it until its lease ends."""
        store = self._store
        with store.llm_lock.held():
            while (claimed := self._claim(eager=True)) and claimed[0].attempts > _AGENTS_ATTEMPTS:
                self._failed(
                    claimed[0], LlmError("Agents took it again and again, and gave no usable reply.")
                )
            if claimed is None:
                return None
            session, request = Session(store, self.llm, claimed[0]), claimed[1]
            try:
                prompt = as_one_prompt(session.begin(request), request.schema)
            except NotNowError as fault:
                self._failed(session.job, fault)
                return None
            session.charge(count_tokens(prompt), 0)
            job = store.llm_jobs.update(replace(session.job, lease_us=micros(now() + LEASE)))
            return Assignment(job.id, prompt, request.schema)

    def take_back(self, id: str, reply: str) -> StoredJob:
        """A reply that can't be used raises, and leaves the job with its agent to try again."""
        store = self._store
        job = store.llm_jobs.one(id)
        if job is None or job.state != "waiting" or not job.shown:
            why = "has been handed in already" if job and job.state == "done" else "is not out with any agent"
            raise PyramidError(f'"{id}" {why}. `pyramid work next` gives the next piece.')
        session, stage = Session(store, self.llm, job), self._schedule.stages[job.kind]
        try:
            session.charge(0, count_tokens(reply))
            stage.apply(session, read_reply(reply, stage.schema))
        except BadReplyError as fault:
            if job.attempts >= _AGENTS_ATTEMPTS:
                self._failed(session.job, fault)
                raise BadReplyError(f"{fault} That was its last try. Take the next piece.") from None
            with store.transaction():
                if store.llm_jobs.stands(job):
                    store.llm_jobs.update(replace(session.job, attempts=job.attempts + 1))
            raise
        except OutdatedError:
            self._put_back(session.job)
            raise PyramidError(
                "Nothing was stored: something was erased, or handed in, since this piece was taken. "
                "`pyramid work next` gives it again as it now stands."
            ) from None
        return session.job

    def _claim(self, eager: bool) -> Claimed | None:
        store = self._store
        return None if store.llm_jobs.paused() or store.erasure_owed() else self._schedule.claim(eager)

    def _put_back(self, job: StoredJob) -> None:
        """It was not at fault."""
        with self._store.transaction():
            if self._store.llm_jobs.stands(job):
                self._store.llm_jobs.update(replace(job, attempts=job.attempts - 1, lease_us=0, shown={}))

    def _failed(self, job: StoredJob, fault: LlmError) -> None:
        store, jobs = self._store, self._store.llm_jobs
        with store.transaction():
            if not jobs.stands(job):
                return
            if isinstance(fault, NotNowError):
                self._put_back(job)
                return jobs.pause(str(fault), fault.seconds)
            # A request that doesn't fit costs nothing and says nothing of the service.
            self._faults += not isinstance(fault, OverfullError)
            self._service_faults += isinstance(fault, ServiceError)
            rests = (
                isinstance(fault, SetupError)
                or self._service_faults >= _SERVICE_FAULTS
                or self._faults >= _FAULTS
            )
            job, half = replace(job, error=str(fault), shown={}, lease_us=0), len(job.inputs) // 2
            if half and not rests:
                jobs.update(replace(job, state="split"))
                for part in (job.inputs[:half], job.inputs[half:]):
                    jobs.add(job.kind, part, error=job.error)
                if isinstance(fault, OverfullError):
                    stage = self._schedule.stages[job.kind]
                    stage.most = min(stage.most, half)
            else:
                jobs.update(replace(job, state="failed") if rests or job.attempts >= _ATTEMPTS else job)
            if rests:
                self._faults = self._service_faults = 0
                jobs.pause(str(fault), _REST_SECONDS)
        return None
