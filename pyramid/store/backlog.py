"""How far behind a whole home's work is."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass

from pyramid.store.backend import Backend
from pyramid.store.due_marks import FAILED, LOCAL_WORK, Marks
from pyramid.store.space import Store
from pyramid.text.times import micros, now

_MOST_OPENED = 100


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
    spaces, unopened = _suspects(backend)
    for each in (each for each in map(backend.of, spaces) if each.exists()):
        with closing(Store(each.layout, each)) as store:
            failures = store.jobs.failed()
            failed += len(failures) + len(store.llm_jobs.failed())
            queued = set(store.jobs.unfinished()) - {job.first for job in failures}
            sql = "SELECT recorded_us FROM messages WHERE seq >= ? ORDER BY seq LIMIT 1"
            if recorded := store.messages_db.value(sql, min(queued, default=store.jobs.queued + 1)):
                ages.append((micros(now()) - recorded) / 1e6)
    return Backlog(len(ages) + unopened, max(ages, default=0.0), failed)


def _suspects(backend: Backend) -> tuple[Collection[str], int]:
    """The spaces to look into, and how many more are taken to have work."""
    local, failed = Marks(backend.layout, LOCAL_WORK), Marks(backend.layout, FAILED)
    if not local.are_kept():
        return backend.spaces(), 0
    marked = [*dict.fromkeys([*local.taken(), *(space for _, space in local.waiting())])]
    opened = {*marked[:_MOST_OPENED], *(space for _, space in failed.waiting())}
    return opened, len({*marked} - opened)
