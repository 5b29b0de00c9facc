"""Which of the LLM's work comes next. Each kind builds on those before it, so it waits for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from pyramid.llm.atoms import Reading
from pyramid.llm.changes import Comparing
from pyramid.llm.checks import Checking
from pyramid.llm.filing import Sorting
from pyramid.llm.pages import Composing, queue_pages
from pyramid.llm.session import Request
from pyramid.llm.stage import Stage
from pyramid.llm.steps import Noting, queue_steps
from pyramid.models.llm import Llm
from pyramid.store.llm_jobs import StoredJob
from pyramid.store.space import Store
from pyramid.text.names import make_id

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

# How many inputs are looked at for one request.
_GATHERED = 400
# While there is more to read, a second look waits for this many statements.
_FULL_CHECK = 50
# In a long history, reading pauses after this many atoms, so that the pages get the newest part early.
_WAVE = 600
_BEFORE = {"changes": ("atoms", "check"), "filing": ("changes",), "page": ("filing",)}
_DRAINING = "llm draining"

Claimed = tuple[StoredJob, Request]


class Schedule:
    """The caller holds the LLM's lock."""

    def __init__(self, store: Store, llm: Llm, embedder: Callable[[], Embedder | None]) -> None:
        self._store = store
        kinds = (Reading, Checking, Comparing, Sorting, Composing, Noting)
        self.stages: dict[str, Stage] = {each.kind: each(store, llm, embedder) for each in kinds}
        self.stages["atoms"].most = max(store.settings.llm_batch_messages, 1)

    def claim(self, eager: bool) -> Claimed | None:
        """Not `eager`: a page that was just planned may rest."""
        queue_steps(self._store)
        return next(filter(None, (self._claim(self.stages[kind], eager) for kind in self._kinds())), None)

    def _kinds(self) -> Iterator[str]:
        """Those that may have work, in order. It goes on to one only if those before had none to give."""
        store, jobs = self._store, self._store.llm_jobs
        is_draining = bool(store.memory_db.setting(_DRAINING, False))
        if not is_draining and jobs.count_waiting(("changes",)) >= _WAVE:
            store.memory_db.set(_DRAINING, is_draining := True)
        if jobs.count_waiting(("check",)) >= _FULL_CHECK:
            yield "check"
        if not is_draining:
            yield "atoms"
        yield "check"
        for kind in ("changes", "filing", "page"):
            if jobs.count_leased(_BEFORE[kind]) or (kind == "page" and store.is_behind()):
                break
            queue_pages(store)
            yield kind
        else:
            if is_draining:
                store.memory_db.set(_DRAINING, False)
                yield "atoms"
        yield "steps"

    def _claim(self, stage: Stage, eager: bool) -> Claimed | None:
        store, jobs = self._store, self._store.llm_jobs
        while job := self._formed(stage, eager):
            erasure = store.messages.last_erasure()
            if request := stage.request(job.inputs):
                claimed = replace(job, attempts=job.attempts + 1, erasure=erasure, lease_us=0)
                # Under a new id, so that a late reply to an earlier request can't be taken for one to this.
                claimed = replace(claimed, id=make_id("j")) if job.shown else claimed
                with store.transaction():
                    # Its last holder may have handed it in meanwhile.
                    if not jobs.stands(job):
                        continue
                    jobs.remove([job])
                    jobs.record(claimed)
                return claimed, request
            with store.write_lock.held(), store.transaction():
                jobs.remove([job])
                stage.skip(job.inputs)
        return None

    def _formed(self, stage: Stage, eager: bool) -> StoredJob | None:
        """One that was tried before, or else a new one from the inputs that wait."""
        jobs = self._store.llm_jobs
        while waiting := [job for job in jobs.waiting(stage.kind, _GATHERED) if not job.is_leased]:
            if waiting[0].is_formed:
                return waiting[0]
            ids = list(islice(dict.fromkeys(id for job in waiting for id in job.inputs), _GATHERED))
            chosen, useless = stage.gather(ids, eager)
            with self._store.transaction():
                self._take(waiting, {*chosen, *useless})
                if chosen:
                    return jobs.add(stage.kind, chosen)
            if not useless:
                break
        return None

    def _take(self, waiting: Sequence[StoredJob], ids: set[str]) -> None:
        jobs = self._store.llm_jobs
        jobs.remove(job for job in waiting if ids.issuperset(job.inputs))
        for job in (each for each in waiting if ids.intersection(each.inputs)):
            jobs.update(replace(job, inputs=tuple(id for id in job.inputs if id not in ids)))
