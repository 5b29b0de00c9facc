"""How the LLM's work stands, as `status` shows it. It loads no model client."""

from __future__ import annotations

from pyramid.records import LlmJob, LlmStatus
from pyramid.store.costs import Spending
from pyramid.store.llm_jobs import StoredJob
from pyramid.store.space import Store

_JOBS_SHOWN = 20


def llm_status(store: Store) -> LlmStatus | None:
    settings, jobs = store.settings, store.llm_jobs
    latest = jobs.latest(_JOBS_SHOWN)
    if not settings.llm_model and not latest:
        return None
    waiting = jobs.count_waiting(("atoms", "steps", "page"))
    paused = None
    if pause := jobs.paused():
        paused = f"{pause[0]} It goes on at {pause[1]:%Y-%m-%d %H:%M}, or with `pyramid process`."
    if waiting and not settings.llm_model:
        paused = "No model is set."
    return LlmStatus(
        settings.llm_model,
        waiting,
        paused,
        *Spending(store.home_db).today(),
        daily_tokens=settings.llm_daily_tokens,
        daily_cost=settings.llm_daily_cost,
        held_back=store.proposals.count_held_back(),
        jobs=tuple(map(_shown, latest)),
    )


def llm_failures(store: Store) -> list[str]:
    """With no model set, nothing could be done about them."""
    failed = store.llm_jobs.failed() if store.settings.llm_model else []
    return [f"The LLM could not read {_what(store, job)} ({job.id}): {job.error}" for job in failed]


def _what(store: Store, job: StoredJob) -> str:
    if job.kind == "page":
        return document.path if (document := store.documents.one(job.target)) else "a page"
    return job.inputs[0] + f" and {len(job.inputs) - 1} more" * (len(job.inputs) > 1)


def _shown(job: StoredJob) -> LlmJob:
    same = ("id", "kind", "state", "at", "made_by", "input_tokens", "output_tokens", "cost", "proposed")
    fields = {name: getattr(job, name) for name in same}
    return LlmJob(**fields, inputs=len(job.inputs), held_back=job.held_back, error=job.error or None)
