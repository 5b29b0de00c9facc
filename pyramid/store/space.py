"""One space's databases, and the locks that order its writers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing
from functools import cached_property
from typing import TYPE_CHECKING

from pyramid.errors import PyramidError
from pyramid.home.layout import Layout
from pyramid.home.notes import read_note
from pyramid.lazy import Lazy
from pyramid.store.atoms import Atoms
from pyramid.store.backend import Backend, messages_lost, open_backend
from pyramid.store.conflicts import Conflicts
from pyramid.store.database import Database
from pyramid.store.documents import Documents
from pyramid.store.jobs import Jobs
from pyramid.store.matters import Matters
from pyramid.store.messages import Messages
from pyramid.store.sqlite import SqliteDatabase
from pyramid.store.work import WorkLog

# A cold `append` or `context` uses none of these tables.
if TYPE_CHECKING:
    from pyramid.store import directory
    from pyramid.store import knowledge as knowledge_rows
    from pyramid.store import llm_jobs as job_rows
    from pyramid.store import mentions as mention_rows
    from pyramid.store import proposals as proposal_rows
    from pyramid.store import readings as reading_rows
    from pyramid.store.index import Index
else:
    directory = Lazy("pyramid.store.directory")
    mention_rows = Lazy("pyramid.store.mentions")
    knowledge_rows = Lazy("pyramid.store.knowledge")
    job_rows = Lazy("pyramid.store.llm_jobs")
    proposal_rows = Lazy("pyramid.store.proposals")
    reading_rows = Lazy("pyramid.store.readings")

EMBEDDER_FAULT = "embedder fault"
_NOTHING_MORE: dict[str, list[str]] = {"atoms": [], "documents": [], "names": []}


class Store:
    """Messages have a file of their own, so that `append` never waits for the worker."""

    def __init__(self, layout: Layout, backend: Backend | None = None) -> None:
        self.layout = layout
        self.settings = layout.settings
        self.backend = backend = backend or open_backend(layout)
        if self.has_folder():
            layout.create()
        # Held briefly by whoever changes atoms or files, and never while a batch runs through a model.
        self.write_lock = backend.lock("write")
        # Held for a whole job, so that a dead worker's job is taken up at once.
        self.worker_lock = backend.lock("worker")
        # Apart from the worker lock, so that a slow LLM holds up no local work.
        self.llm_lock = backend.lock("llm")
        # Held while steps and their files change, so that `offload` never waits for the worker.
        self.task_lock = backend.lock("task")
        with ExitStack() as opened:
            self.messages_db = opened.enter_context(closing(backend.database("messages")))
            self.memory_db = opened.enter_context(closing(backend.database("memory")))
            self.messages = Messages(self.messages_db, backend.seal_key())
            opened.pop_all()
        self.atoms = Atoms(self.memory_db)
        self.conflicts = Conflicts(self.memory_db)
        self.documents = Documents(self.memory_db)
        self.jobs = Jobs(self.memory_db)
        self.matters = Matters(self.memory_db)
        self.work = WorkLog(self.messages_db)
        # No message up to this number is a task's step. It spares a home with no tasks from searching for them.
        self.stepless = 0
        if layout.name != layout.space:
            directory.enter(self.home_db, layout)

    def sibling(self, folder: str) -> Store:
        """Another space of the same home, which the caller closes."""
        backend = self.backend.of(folder)
        return Store(backend.layout, backend)

    @cached_property
    def index(self) -> Index:
        return self.backend.index()

    @cached_property
    def home_db(self) -> Database:
        """What all spaces of the home share."""
        return self.backend.database("home")

    @cached_property
    def mentions(self) -> mention_rows.Mentions:
        return mention_rows.Mentions(self.memory_db)

    @cached_property
    def knowledge(self) -> knowledge_rows.Knowledge:
        return knowledge_rows.Knowledge(self.memory_db)

    @cached_property
    def llm_jobs(self) -> job_rows.LlmJobs:
        return job_rows.LlmJobs(self.memory_db)

    @cached_property
    def proposals(self) -> proposal_rows.Proposals:
        return proposal_rows.Proposals(self.memory_db)

    @cached_property
    def readings(self) -> reading_rows.Readings:
        return reading_rows.Readings(self.memory_db)

    def has_folder(self) -> bool:
        """False for a space in PostgreSQL of which this machine keeps no working copy."""
        return not self.backend.is_shared or self.settings.working_copy or self.layout.working_copy.exists()

    def transaction(self) -> AbstractContextManager[None]:
        return self.memory_db.transaction()

    def is_behind(self) -> bool:
        """Whether the files have yet to show some change."""
        changed = self.atoms.last_change() > self.memory_db.setting("refreshed")
        return changed or self.documents.any_stale()

    def has_work(self) -> bool:
        """Whether a worker has yet to distil some message or bring some file up to date."""
        return self.jobs.waiting(self.messages.last_seq()) > 0 or self.has_unread_work() or self.is_behind()

    def call_for_work(self) -> None:
        if isinstance(self.memory_db, SqliteDatabase) and self.has_work():
            self.memory_db.announce()

    def has_unread_work(self) -> bool:
        """Whether an agent's log has messages from which no episode has been made yet."""
        return bool(self.work.last_seq() != self.memory_db.setting("worked"))

    def has_erased_files(self) -> bool:
        """Whether this machine's working copy may still hold what another machine has erased."""
        if not self.backend.is_shared or not self.has_folder():
            return False
        return bool(read_note(self.layout.working_copy).get("erasures", 0) != self.messages.last_erasure())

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

    def erased_since(self, last_erasure: int) -> bool:
        """If so, what a model made of the words that it read before then must not be stored."""
        return last_erasure != self.messages.last_erasure() or bool(self.erasure_owed())

    def end_erasure(self) -> None:
        self.memory_db.set("erasing", None)

    def damage(self) -> list[str]:
        """What SQLite finds wrong with the two files that can't be rebuilt."""
        return [*self.messages_db.faults(), *self.memory_db.faults()]

    def has_lost_messages(self) -> bool:
        """New ones would then get numbers that count as distilled."""
        return self.jobs.queued > self.messages.last_seq()

    def failures(self) -> list[str]:
        jobs = self.jobs.failed()
        messages = self.messages.by_seq(job.first for job in jobs)
        general = (
            self.has_lost_messages() and messages_lost(self.layout),
            self.memory_db.setting(EMBEDDER_FAULT, None),
        )
        return [each for each in general if each] + [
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
        self.backend.discard_index()

    def open_files(self) -> int:
        return sum(db.open_files() for db in self._opened())

    def close(self) -> None:
        for db in self._opened():
            db.close()
        self.backend.close()

    def _opened(self) -> Iterator[Database]:
        yield from (self.messages_db, self.memory_db)
        if "index" in vars(self):
            yield self.index.db
        if "home_db" in vars(self):
            yield self.home_db
