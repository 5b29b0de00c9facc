"""Opening a space's databases: format check, migrations, and the locks that order its writers."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pyramid.errors import PyramidError
from pyramid.home import Layout
from pyramid.store.atoms import Atoms
from pyramid.store.conflicts import Conflicts
from pyramid.store.database import Database
from pyramid.store.documents import Documents
from pyramid.store.jobs import Jobs
from pyramid.store.locks import Lock
from pyramid.store.messages import Messages

if TYPE_CHECKING:
    from pyramid.store.index import Index
    from pyramid.store.llm_jobs import LlmJobs
    from pyramid.store.mentions import Mentions
    from pyramid.store.proposals import Proposals

# The `user_version` that the last migration of both files sets.
FORMAT = 2
_NOTHING_MORE: dict[str, list[str]] = {"atoms": [], "documents": [], "names": []}


class Store:
    """Messages have a file of their own, so that `append` never waits for the worker."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.settings = layout.settings
        layout.create()
        self.messages_db = Database(layout.db / "messages.db", durable=layout.settings.durable)
        self.memory_db = Database(layout.db / "memory.db", durable=layout.settings.durable)
        # Held briefly by whoever changes atoms or files, and never while a batch runs through a model.
        self.write_lock = Lock(layout.db / "write.lock")
        # Held for a whole job, so that a dead worker's job is taken up at once.
        self.worker_lock = Lock(layout.db / "worker.lock")
        # Apart from the worker lock, so that a slow LLM holds up no local work.
        self.llm_lock = Lock(layout.db / "llm.lock")
        # Held while steps and their files change, so that `offload` never waits for the worker.
        self.task_lock = Lock(layout.db / "task.lock")
        try:
            self._migrate()
            self.messages = Messages(self.messages_db, self._seal_key())
        except BaseException:
            self.close()
            raise
        self.atoms = Atoms(self.memory_db)
        self.conflicts = Conflicts(self.memory_db)
        self.documents = Documents(self.memory_db)
        self.jobs = Jobs(self.memory_db)

    @cached_property
    def index(self) -> Index:
        from pyramid.store.index import Index

        return Index(self.layout.db / "index.db")

    @cached_property
    def mentions(self) -> Mentions:
        from pyramid.store.mentions import Mentions

        return Mentions(self.memory_db)

    @cached_property
    def llm_jobs(self) -> LlmJobs:
        from pyramid.store.llm_jobs import LlmJobs

        return LlmJobs(self.memory_db)

    @cached_property
    def proposals(self) -> Proposals:
        from pyramid.store.proposals import Proposals

        return Proposals(self.memory_db)

    def transaction(self) -> AbstractContextManager[None]:
        return self.memory_db.transaction()

    def is_behind(self) -> bool:
        """Whether the files have yet to show some change."""
        changed = self.atoms.last_change() > self.memory_db.setting("refreshed")
        return changed or self.documents.any_stale()

    def begin_erasure(
        self, atoms: Iterable[str], documents: Iterable[str], names: Iterable[str] = ()
    ) -> None:
        """Record what must go besides all that rests on erased messages, until `end_erasure`."""
        owed = self.memory_db.setting("erasing", None) or _NOTHING_MORE
        more = {"atoms": atoms, "documents": documents, "names": names}
        self.memory_db.set("erasing", {kind: [*owed[kind], *each] for kind, each in more.items()})

    def erasure_owed(self) -> dict[str, list[str]] | None:
        owed: dict[str, list[str]] | None = self.memory_db.setting("erasing", None)
        if owed is None and self.messages.last_erasure() > self.memory_db.setting("swept"):
            return _NOTHING_MORE
        return owed

    def end_erasure(self) -> None:
        self.memory_db.set("erasing", None)

    def damage(self) -> list[str]:
        """What SQLite finds wrong with the two files that can't be rebuilt."""
        return [*self.messages_db.faults(), *self.memory_db.faults()]

    def failures(self) -> list[str]:
        jobs = self.jobs.failed()
        messages = self.messages.by_seq(job.first for job in jobs)
        return [
            f"{messages[job.first].id} could not be processed: {job.error}"
            for job in jobs
            if job.first in messages
        ]

    def reset_index(self) -> None:
        """Empty the index in place, so that other processes follow. A damaged one is replaced."""
        try:
            self.index.clear()
            if not self.index.db.faults():
                return
        except PyramidError:
            pass
        if damaged := vars(self).pop("index", None):
            damaged.db.close()
        for suffix in ("", "-wal", "-shm"):
            (self.layout.db / f"index.db{suffix}").unlink(missing_ok=True)

    def close(self) -> None:
        self.messages_db.close()
        self.memory_db.close()
        if "index" in vars(self):
            self.index.db.close()

    def _migrate(self) -> None:
        databases = (self.messages_db, self.memory_db)
        formats = [db.value("PRAGMA user_version") if db.path.exists() else 0 for db in databases]
        refuse_newer(max(formats), self.layout.root)
        if min(formats) == FORMAT:
            return
        import sqlite_utils

        from pyramid.store import migrations

        with Lock(self.layout.db / "migrate.lock").held():
            for db, steps in zip(databases, (migrations.messages, migrations.memory), strict=True):
                db.use_wal()
                with db.explained():
                    steps.apply(sqlite_utils.Database(db.connection, execute_plugins=False))

    def _seal_key(self) -> bytes:
        file = self.layout.seal_key
        try:
            if not file.exists():
                with Lock(self.layout.db / "migrate.lock").held():
                    if not file.exists():
                        write_key(file, os.urandom(32).hex().encode())
            return file.read_bytes().strip()
        except OSError as error:
            raise PyramidError(f"The seal key {file} can't be used: {error.strerror}.") from error


def refuse_newer(format: int, what: Path | str) -> None:
    if format > FORMAT:
        raise PyramidError(
            f"{what} was written by a newer version (format {format}; this version reads up to {FORMAT}). "
            "Upgrade memory-pyramid. Nothing was changed."
        )


def write_key(file: Path, key: bytes) -> None:
    draft = file.with_name(f"{file.name}.new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
        stream.write(key)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)
