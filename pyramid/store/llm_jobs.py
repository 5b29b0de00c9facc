"""The durable queue of work for an LLM. A finished job stays, as the record of what read what, at what cost."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from pyramid.store.database import IN_LIST, Database, Row, as_list
from pyramid.text.names import make_id
from pyramid.text.times import from_micros, micros, now


@dataclass(frozen=True)
class StoredJob:
    id: str
    # "atoms", "page", "steps" or "answer".
    kind: str
    # The ids of the messages or atoms that the model is given.
    inputs: tuple[str, ...] = ()
    # For a page, its document.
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

    @property
    def at(self) -> datetime:
        return from_micros(self.at_us).astimezone()


class LlmJobs:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, kind: str, inputs: Iterable[str] = (), target: str = "", error: str = "") -> StoredJob:
        job = StoredJob(make_id("j"), kind, tuple(inputs), target, error=error, at_us=micros(now()))
        self.record(job)
        return job

    def record(self, job: StoredJob) -> None:
        self.db.insert("llm_jobs", {**vars(job), "inputs": as_list(job.inputs), "at_us": micros(now())})

    def update(self, job: StoredJob) -> StoredJob:
        """Does nothing to a job that a restore has removed."""
        job = replace(job, at_us=micros(now()))
        row = {**vars(job), "inputs": as_list(job.inputs)}
        self.db.run(
            f"UPDATE llm_jobs SET {', '.join(f'{name} = ?' for name in row)} WHERE id = ?",
            *row.values(),
            job.id,
        )
        return job

    def remove(self, jobs: Iterable[StoredJob]) -> None:
        self.db.run(f"DELETE FROM llm_jobs WHERE id {IN_LIST}", as_list(job.id for job in jobs))

    def stands(self, job: StoredJob) -> bool:
        return bool(self.db.value("SELECT 1 FROM llm_jobs WHERE id = ? AND state = 'waiting'", job.id))

    def waiting(self, kind: str, limit: int = -1) -> list[StoredJob]:
        return self._where("state = 'waiting' AND kind = ? ORDER BY seq LIMIT ?", kind, limit)

    def failed(self) -> list[StoredJob]:
        return self._where("state = 'failed' ORDER BY seq")

    def retry_failed(self) -> None:
        if self.failed():
            self.db.run("UPDATE llm_jobs SET state = 'waiting', attempts = 0 WHERE state = 'failed'")

    def latest(self, limit: int) -> list[StoredJob]:
        """Those that have been run, newest first."""
        return self._where("state != 'waiting' ORDER BY at_us DESC, seq DESC LIMIT ?", limit)

    def of_page(self, document: str) -> list[StoredJob]:
        """The last two, newest first."""
        return self._where("target = ? ORDER BY seq DESC LIMIT 2", document)

    def covered(self, kind: str, made_by: str) -> set[str]:
        """The inputs that this model and prompt have read, or that are queued already."""
        sql = """SELECT each.value FROM llm_jobs, json_each(inputs) each
            WHERE kind = ? AND (state IN ('waiting', 'failed') OR (state = 'done' AND made_by = ?))"""
        return set(self.db.column(sql, kind, made_by))

    def count_waiting(self, kinds: Sequence[str]) -> int:
        """Messages, steps and pages, each counted as one."""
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


def _job(row: Row) -> StoredJob:
    values: dict[str, Any] = {**dict(row), "inputs": tuple(json.loads(row["inputs"]))}
    del values["seq"]
    return StoredJob(**values)
