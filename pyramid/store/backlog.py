"""How far behind a whole home's work is."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass

from pyramid.store.backend import Backend
from pyramid.store.space import Store
from pyramid.text.times import micros, now


@dataclass(frozen=True)
class Backlog:
    spaces: int
    # How long the first has waited.
    seconds: float
    failed: int


def backlog_of(backend: Backend) -> Backlog:
    if backend.is_shared:
        from pyramid.store.postgres.due_spaces import backlog

        return Backlog(*backlog(backend.database("home")))
    ages, failed = [], 0
    for space in backend.spaces():
        with closing(Store((each := backend.of(space)).layout, each)) as store:
            failures = store.jobs.failed()
            failed += len(failures) + len(store.llm_jobs.failed())
            queued = set(store.jobs.unfinished()) - {job.first for job in failures}
            sql = "SELECT recorded_us FROM messages WHERE seq >= ? ORDER BY seq LIMIT 1"
            if recorded := store.messages_db.value(sql, min(queued, default=store.jobs.queued + 1)):
                ages.append((micros(now()) - recorded) / 1e6)
    return Backlog(len(ages), max(ages, default=0.0), failed)
