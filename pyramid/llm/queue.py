"""Running the LLM's jobs one at a time, and deciding what becomes of one that fails."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from pyramid.atoms.distiller import Distiller
from pyramid.errors import PyramidError
from pyramid.home.layout import ATOM_KINDS
from pyramid.llm import atoms, pages, steps
from pyramid.llm.batches import fitting, turns_of
from pyramid.llm.session import Session, made_by
from pyramid.llm.verifier import Checks
from pyramid.models.catalog import NO_MODEL, load_entailment
from pyramid.models.llm import Llm, LlmError, NotNowError, OverfullError, ServiceError, SetupError
from pyramid.store.llm_jobs import StoredJob
from pyramid.store.space import Store
from pyramid.text.names import make_id
from pyramid.text.times import now

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder
    from pyramid.models.entailment import Entailment

log = logging.getLogger("pyramid")

# A job that can't be halved is tried this often before it fails.
_ATTEMPTS = 2
# One that takes its worker down with it gets more: the cause is usually a closed program.
_CRASHES = 25
# After this many faults in a row it is not one job that is at fault, and the queue rests. Bad replies get
# more, as halving a batch of twenty down to single messages takes several rounds.
_SERVICE_FAULTS = 3
_FAULTS = 24
_REST_SECONDS = 300.0
# In the background, a page that keeps growing is summed up no more often than this.
_PAGE_SECONDS = 900.0
_GATHERED = 200


def entailment_for(store: Store) -> Entailment | None:
    """With the embedding model switched off, nothing is downloaded."""
    return None if store.settings.embedding_model == NO_MODEL else load_entailment()


class LlmQueue:
    def __init__(self, store: Store, distiller: Distiller, embedder: Callable[[], Embedder | None]) -> None:
        self._store, self._distiller, self._embedder = store, distiller, embedder
        self.llm = Llm(store.settings)
        self._batch = store.settings.llm_batch_messages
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
            self._store.llm_jobs.record(session.job)

    def retry(self) -> None:
        self._faults = self._service_faults = 0
        self._store.llm_jobs.retry_failed()
        self._store.llm_jobs.resume()

    def run_job(self, wait: float, eager: bool) -> bool:
        """False if there is nothing to do now. Raises LockBusyError if another worker is at it."""
        store = self._store
        with store.llm_lock.held(wait):
            if store.llm_jobs.paused() or store.erasure_owed() or (job := self._claim(eager)) is None:
                return False
            session = Session(store, self.llm, job)
            try:
                self._run(session)
            except LlmError as fault:
                self._failed(session.job, fault)
            except PyramidError:
                store.llm_jobs.update(replace(session.job, attempts=job.attempts - 1))
                raise
            except Exception as error:
                self._failed(session.job, LlmError(f"Reading the reply raised {type(error).__name__}."))
            else:
                self._faults = self._service_faults = 0
            return True

    def _run(self, session: Session) -> None:
        if session.job.attempts > _CRASHES:
            raise LlmError("Its worker kept stopping.")
        # A missing litellm shows before the checking model is downloaded for nothing.
        self.llm.price(0, 0)
        if session.job.kind == "atoms":
            checks = Checks(entailment_for(self._store), self._distiller.weigh)
            atoms.read_messages(session, checks, self._distiller, self._embedder())
        elif session.job.kind == "steps":
            steps.summarise(session)
        else:
            pages.compose(session, entailment_for(self._store))

    def _claim(self, eager: bool) -> StoredJob | None:
        jobs = self._store.llm_jobs
        job = self._next_batch() or self._next_page(eager) or steps.next_job(self._store)
        return job and jobs.update(replace(job, attempts=job.attempts + 1))

    def _next_batch(self) -> StoredJob | None:
        """Messages are queued as they come, and gathered into batches here."""
        store, jobs = self._store, self._store.llm_jobs
        while waiting := jobs.waiting("atoms", _GATHERED):
            if tried := next((job for job in waiting if job.attempts or job.error), None):
                return tried
            gathered: list[StoredJob] = []
            while waiting and sum(len(job.inputs) for job in gathered) < max(self._batch, 1):
                gathered.append(waiting.pop(0))
            turns = turns_of(store, (id for job in gathered for id in job.inputs))
            ids, count = [turn.message.id for turn in turns], fitting(turns, self._batch)
            with store.transaction():
                jobs.remove(gathered[:-1] if ids[count:] else gathered)
                if ids[count:]:
                    jobs.update(replace(gathered[-1], inputs=tuple(ids[count:])))
                if ids:
                    return jobs.add("atoms", ids[:count])
        return None

    def _next_page(self, eager: bool) -> StoredJob | None:
        store, jobs = self._store, self._store.llm_jobs
        if store.is_behind():
            return None
        self._queue_touched_pages()
        prompt = made_by(store, "page")
        for job in jobs.waiting("page"):
            document = store.documents.one(job.target)
            last = next((each for each in jobs.of_page(job.target) if each.state == "done"), None)
            if last and not eager and (now() - last.at).total_seconds() < _PAGE_SECONDS:
                continue
            if document and (job.attempts or pages.is_due(store, document, last, prompt)):
                return job
            jobs.remove([job])
        return None

    def _queue_touched_pages(self) -> None:
        store = self._store
        seen, last = store.memory_db.setting("composed"), store.atoms.last_change()
        if seen == last:
            return
        changed = {change["atom"] for change in store.atoms.changes_after(seen)}
        touched = {each.document for each in store.documents.placements(changed) if each.kind in ATOM_KINDS}
        touched |= {atom.scenario for atom in store.atoms.get(changed).values() if atom.scenario}
        with store.transaction():
            for id in sorted(touched):
                if all(job.state == "done" for job in store.llm_jobs.of_page(id)):
                    store.llm_jobs.add("page", target=id)
            store.memory_db.set("composed", last)

    def _failed(self, job: StoredJob, fault: LlmError) -> None:
        store, jobs = self._store, self._store.llm_jobs
        with store.transaction():
            if not jobs.stands(job):
                return
            if isinstance(fault, NotNowError):
                jobs.update(replace(job, attempts=job.attempts - 1))
                return jobs.pause(str(fault), fault.seconds)
            # A request that doesn't fit costs nothing and says nothing of the service.
            self._faults += not isinstance(fault, OverfullError)
            self._service_faults += isinstance(fault, ServiceError)
            rests = (
                isinstance(fault, SetupError)
                or self._service_faults >= _SERVICE_FAULTS
                or self._faults >= _FAULTS
            )
            job, half = replace(job, error=str(fault)), len(job.inputs) // 2
            if half and job.kind != "page" and not rests:
                jobs.update(replace(job, state="split"))
                for part in (job.inputs[:half], job.inputs[half:]):
                    jobs.add(job.kind, part, error=job.error)
                if isinstance(fault, OverfullError):
                    self._batch = min(self._batch, half)
            else:
                jobs.update(replace(job, state="failed") if rests or job.attempts >= _ATTEMPTS else job)
            if rests:
                self._faults = self._service_faults = 0
                jobs.pause(str(fault), _REST_SECONDS)
        return None
