"""The durable queue of work for an LLM. A finished job stays, as the record of what read what, at what cost."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from pyramid.store.database import IN_LIST, Database, Row, as_list
from pyramid.text.names import make_id
from pyramid.text.times import from_micros, micros, now

KINDS = ("check", "atoms", "changes", "filing", "page", "steps")


@dataclass(frozen=True)
class StoredJob:
    id: str
    # One of KINDS, or "answer".
    kind: str
    # The ids of the messages, proposals, atoms or documents that the model is to work on.
    inputs: tuple[str, ...] = ()
    # Until format 8, a page's document.
    target: str = ""
    # "waiting", "done", "failed", or "split" into two smaller jobs.
    state: str = "waiting"
    attempts: int = 0
    error: str = ""
    # The model and the version of its prompt.
    made_by: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    proposed: int = 0
    held_back: int = 0
    at_us: int = 0
    # The highest goes first.
    rank: int = 0
    # Until when an agent has it.
    lease_us: int = 0
    # The last erasure before its request was made, and the id behind each alias in that request.
    erasure: int = 0
    shown: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_formed(self) -> bool:
        """It is one request. Any other waiting job is only a list of inputs, yet to be gathered."""
        return bool(self.attempts or self.error)

    @property
    def is_leased(self) -> bool:
        return self.lease_us > micros(now())

    @property
    def at(self) -> datetime:
        return from_micros(self.at_us).astimezone()


class LlmJobs:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, kind: str, inputs: Iterable[str], error: str = "", rank: int = 0) -> StoredJob:
        job = StoredJob(make_id("j"), kind, tuple(inputs), error=error, at_us=micros(now()), rank=rank)
        if job.inputs:
            self.record(job)
        return job

    def record(self, job: StoredJob) -> None:
        self.db.insert("llm_jobs", _row(replace(job, at_us=micros(now()))))

    def update(self, job: StoredJob) -> StoredJob:
        """Does nothing to a job that a restore has removed."""
        row = _row(job := replace(job, at_us=micros(now())))
        self.db.run(
            f"UPDATE llm_jobs SET {', '.join(f'{name} = ?' for name in row)} WHERE id = ?",
            *row.values(),
            job.id,
        )
        return job

    def one(self, id: str) -> StoredJob | None:
        return next(iter(self._where("id = ?", id)), None)

    def remove(self, jobs: Iterable[StoredJob]) -> None:
        self.db.run(f"DELETE FROM llm_jobs WHERE id {IN_LIST}", as_list(job.id for job in jobs))

    def stands(self, job: StoredJob) -> bool:
        return bool(self.db.value("SELECT 1 FROM llm_jobs WHERE id = ? AND state = 'waiting'", job.id))

    def waiting(self, kind: str, limit: int = -1) -> list[StoredJob]:
        """Those that are formed come first."""
        order = "(attempts > 0 OR error != '') DESC, coalesce(rank, 0) DESC, seq"
        return self._where(f"state = 'waiting' AND kind = ? ORDER BY {order} LIMIT ?", kind, limit)

    def waiting_inputs(self, kind: str) -> list[str]:
        return [id for job in self.waiting(kind) for id in job.inputs]

    def count_leased(self, kinds: Sequence[str] = KINDS) -> int:
        sql = f"SELECT count(*) FROM llm_jobs WHERE state = 'waiting' AND lease_us > ? AND kind {IN_LIST}"
        return int(self.db.value(sql, micros(now()), as_list(kinds)))

    def end_leases(self) -> None:
        self.db.run("UPDATE llm_jobs SET lease_us = 0 WHERE state = 'waiting' AND lease_us > 0")

    def failed(self) -> list[StoredJob]:
        return self._where("state = 'failed' ORDER BY seq")

    def retry_failed(self) -> None:
        if self.failed():
            self.db.run("UPDATE llm_jobs SET state = 'waiting', attempts = 0 WHERE state = 'failed'")

    def latest(self, limit: int) -> list[StoredJob]:
        """Those that have been run, newest first."""
        return self._where("state != 'waiting' ORDER BY at_us DESC, seq DESC LIMIT ?", limit)

    def covered(self, kind: str, made_by: str) -> set[str]:
        """The inputs that this model and prompt have read, or that are queued already."""
        sql = """SELECT each.value FROM llm_jobs, json_each(inputs) each
            WHERE kind = ? AND (state IN ('waiting', 'failed') OR (state = 'done' AND made_by = ?))"""
        return set(self.db.column(sql, kind, made_by))

    def count_waiting(self, kinds: Sequence[str] = KINDS) -> int:
        """Each input counts as one."""
        sql = f"""SELECT sum(CASE inputs WHEN '[]' THEN 1 ELSE json_array_length(inputs) END) FROM llm_jobs
            WHERE state = 'waiting' AND kind {IN_LIST}"""
        return int(self.db.value(sql, as_list(kinds)) or 0)

    def forget_errors(self) -> None:
        """An error may quote the text that caused it."""
        self.db.run("UPDATE llm_jobs SET error = 'details erased' WHERE error != ''")
        self.resume()

    def pause(self, reason: str, seconds: float) -> None:
        self.db.set("llm paused", [reason, micros(now()) + int(seconds * 1_000_000)])

    def resume(self) -> None:
        if self.db.setting("llm paused", None):
            self.db.set("llm paused", None)

    def paused(self) -> tuple[str, datetime] | None:
        """Why the work waits, and until when."""
        reason, until = self.db.setting("llm paused", None) or ("", 0)
        return (reason, from_micros(until).astimezone()) if until > micros(now()) else None

    def _where(self, condition: str, *values: object) -> list[StoredJob]:
        return [_job(row) for row in self.db.rows(f"SELECT * FROM llm_jobs WHERE {condition}", *values)]


def _row(job: StoredJob) -> dict[str, object]:
    return {**vars(job), "inputs": as_list(job.inputs), "shown": json.dumps(dict(job.shown))}


def _job(row: Row) -> StoredJob:
    values: dict[str, Any] = {k: v for k, v in dict(row).items() if k != "seq" and v is not None}
    values |= {"inputs": tuple(json.loads(row["inputs"])), "shown": json.loads(row["shown"] or "{}")}
    return StoredJob(**values)
