"""The durable queue of messages to distil.

A message needs processing exactly when its number is past the `queued` cursor, so `append` commits that fact
with the message itself. A worker turns the numbers past the cursor into job rows.
"""

from __future__ import annotations

from dataclasses import dataclass

from pyramid.store.database import Database
from pyramid.text.times import micros, now

# About half a second of model time: little to redo after a crash, and others never wait long for their turn.
BATCH_MESSAGES = 100
LEASE_SECONDS = 300
# A job that raises is retried this often. One that takes its worker down with it gets more tries, since the
# cause is usually elsewhere: a closed laptop, a closed Memory.
MAX_ERRORS = 3
MAX_CRASHES = 25


@dataclass(frozen=True)
class Job:
    id: int
    first: int
    last: int
    attempts: int
    error: str | None


class Jobs:
    def __init__(self, db: Database) -> None:
        self.db = db

    @property
    def queued(self) -> int:
        return int(self.db.setting("queued"))

    def claim(self, last_seq: int) -> Job | None:
        """The next job, leased. The caller holds the worker lock, so any other lease is a dead worker's."""
        with self.db.transaction():
            self.db.run(
                "UPDATE jobs SET failed = 1, error = ? WHERE attempts >= ? AND failed = 0",
                "its worker kept stopping",
                MAX_CRASHES,
            )
            if (
                not self.db.value("SELECT 1 FROM jobs WHERE failed = 0")
                and (queued := self.queued) < last_seq
            ):
                self._add(queued + 1, last := min(queued + BATCH_MESSAGES, last_seq))
                self.db.set("queued", last)
            id = self.db.value("SELECT id FROM jobs WHERE failed = 0 ORDER BY first")
            lease = micros(now()) + LEASE_SECONDS * 1_000_000
            self.db.run("UPDATE jobs SET attempts = attempts + 1, lease_us = ? WHERE id = ?", lease, id)
            return next(iter(self._where("id = ?", id)), None)

    def skip_to(self, seq: int) -> None:
        """Count messages as done that arrive with their atoms."""
        self.db.set("queued", seq)

    def unfinished(self) -> list[int]:
        """The messages in jobs that are waiting, running or failed."""
        return [seq for job in self._where("TRUE") for seq in range(job.first, job.last + 1)]

    def stands(self, job: Job) -> bool:
        return job in self._where("id = ?", job.id)

    def finish(self, job: Job) -> None:
        self.db.run("DELETE FROM jobs WHERE id = ?", job.id)

    def release(self, job: Job) -> None:
        """Give a job back to be run again, at no cost to its attempts."""
        self.db.run("UPDATE jobs SET lease_us = NULL, attempts = attempts - 1 WHERE id = ?", job.id)

    def fail(self, job: Job, error: str) -> None:
        """Halve a batch, so that one bad message ends up failing alone."""
        with self.db.transaction():
            if job.first < job.last:
                middle = (job.first + job.last) // 2
                self.finish(job)
                self._add(job.first, middle)
                self._add(middle + 1, job.last)
            else:
                sql = "UPDATE jobs SET lease_us = NULL, error = ?, failed = ? WHERE id = ?"
                self.db.run(sql, error, job.attempts >= MAX_ERRORS, job.id)

    def retry_failed(self) -> None:
        if self.failed():
            self.db.run("UPDATE jobs SET failed = 0, attempts = 0 WHERE failed = 1")

    def forget_errors(self) -> None:
        """An error may quote the message that caused it."""
        self.db.run("UPDATE jobs SET error = 'details erased' WHERE error IS NOT NULL")

    def failed(self) -> list[Job]:
        return self._where("failed = 1")

    def waiting(self, last_seq: int) -> int:
        """How many messages up to `last_seq` are still to be distilled."""
        # One statement, so that a job being made is not counted twice or missed.
        sql = """SELECT (SELECT value FROM meta WHERE key = 'queued'), coalesce(sum(last - first + 1), 0)
            FROM jobs WHERE failed = 0 AND first <= ?"""
        queued, in_jobs = self.db.rows(sql, last_seq)[0]
        return max(0, last_seq - int(queued or 0)) + int(in_jobs)

    def _add(self, first: int, last: int) -> None:
        self.db.insert("jobs", {"first": first, "last": last, "attempts": 0, "failed": 0})

    def _where(self, condition: str, *values: object) -> list[Job]:
        sql = f"SELECT id, first, last, attempts, error FROM jobs WHERE {condition} ORDER BY first"
        return [Job(*row) for row in self.db.rows(sql, *values)]
