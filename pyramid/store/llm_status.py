"""How the LLM's work stands, as `status` shows it. It loads no model client."""

from __future__ import annotations

from pyramid.models.llm_listing import listing
from pyramid.records import LlmJob, LlmStatus
from pyramid.settings import UNAPPROVED
from pyramid.store.costs import Spending
from pyramid.store.llm_jobs import StoredJob
from pyramid.store.space import Store

_JOBS_SHOWN = 20


def llm_status(store: Store) -> LlmStatus | None:
    settings, jobs = store.settings, store.llm_jobs
    latest = jobs.latest(_JOBS_SHOWN)
    if not settings.llm and not latest:
        return None
    waiting = jobs.count_waiting()
    paused = None
    if pause := jobs.paused():
        paused = f"{pause[0]} It goes on at {pause[1]:%Y-%m-%d %H:%M}, or with `pyramid process`."
    if waiting and not settings.llm:
        paused = "No model is set."
    if settings.llm_command and not settings.may_run_command:
        paused = UNAPPROVED
    return LlmStatus(
        settings.llm,
        waiting,
        paused,
        *Spending(store.home_db).today(),
        daily_tokens=settings.llm_daily_tokens,
        daily_cost=settings.llm_daily_cost,
        held_back=store.proposals.count_held_back(),
        jobs=tuple(map(shown_job, latest)),
        priced=settings.calls_llm and not settings.llm_command and listing(settings.llm).prices is not None,
        leased=jobs.count_leased(),
    )


def llm_failures(store: Store) -> list[str]:
    """With no model set, nothing could be done about them."""
    failed = store.llm_jobs.failed() if store.settings.llm else []
    return [f"The LLM could not read {_what(store, job)} ({job.id}): {job.error}" for job in failed]


def _what(store: Store, job: StoredJob) -> str:
    first = job.target or job.inputs[0]
    return (
        document.path if (document := store.documents.one(first)) else first
    ) + f" and {len(job.inputs) - 1} more" * (len(job.inputs) > 1)


def shown_job(job: StoredJob) -> LlmJob:
    same = ("id", "kind", "state", "at", "made_by", "input_tokens", "output_tokens", "cost", "proposed")
    fields = {name: getattr(job, name) for name in same}
    return LlmJob(**fields, inputs=len(job.inputs), held_back=job.held_back, error=job.error or None)
