"""The public interface. It checks arguments and wires the layers together.

Imports inside methods keep `append` and a plain `context` clear of models, NumPy and the Markdown parser.
"""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pyramid.documents.state import needs_reading, problems
from pyramid.home.layout import DEFAULT_SPACE, find_layout
from pyramid.memory.projects import Projects, Several
from pyramid.memory.reasoning import Reasoning
from pyramid.memory.stewardship import Stewardship
from pyramid.memory.tasks import Tasks
from pyramid.memory.teams import Teams
from pyramid.messages.incoming import masked, message_from, said_at
from pyramid.records import (
    ATOM_TYPES,
    LAYERS,
    STATUSES,
    Atom,
    Hit,
    Imported,
    Incoming,
    Message,
    Problem,
    Synced,
)
from pyramid.store.atoms import AtomFilter
from pyramid.store.people import People
from pyramid.store.space import Store
from pyramid.store.views import with_sources
from pyramid.text import arguments
from pyramid.text.limits import QUERY_CHARACTERS, STATEMENT_CHARACTERS
from pyramid.text.times import now, zone_named

if TYPE_CHECKING:
    from pyramid.recall.query import Query
    from pyramid.worker.pipeline import Pipeline

Time = datetime | str | None
PathLike = str | os.PathLike[str]
# Called with how much is done, and the total if it is known.
Progress = Callable[[int, int | None], None]


class Memory(Stewardship, Reasoning, Teams, Tasks, Projects):
    """One space of one home. Safe to share between threads; any number of processes may open the same home."""

    def __init__(
        self,
        home: PathLike | None = None,
        *,
        space: str = DEFAULT_SPACE,
        background: bool = True,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self._store = Store(
            find_layout(arguments.path(home, "home") if home else None, space, settings or {})
        )
        self._warned: set[Problem] = set()
        self._stop_background: Callable[[], object] = lambda: None
        if background:
            from pyramid.worker.background import Background

            self._stop_background = weakref.finalize(self, Background(self._store.layout).stop)

    @property
    def path(self) -> Path:
        """The folder of this space."""
        return self._store.layout.root

    def close(self) -> None:
        """Returns at once. Work that is still queued waits for the next worker."""
        self._stop_background()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _pipeline(self) -> Pipeline:
        from pyramid.worker.pipeline import Pipeline

        return Pipeline(self._store)

    def append(
        self,
        text: str,
        *,
        role: str = "user",
        speaker: str | None = None,
        conversation: str = "default",
        at: Time = None,
        external_id: str | None = None,
    ) -> Message:
        """Store one message. One that was erased before is not stored again, and comes back with no text."""
        incoming = Incoming(text, role, speaker, conversation, said_at(at, self._store.settings), external_id)
        message = message_from(incoming, self._store.settings)
        stored, _ = self._store.messages.add(message)
        return stored or replace(message, id=self._store.messages.erased_id(message), text="", kind="erased")

    def remember(
        self,
        text: str,
        *,
        type: str | None = None,
        subject: str | None = None,
        pinned: bool = False,
        at: Time = None,
        by: str | None = None,
        lifecycle: str | None = None,
        supersedes: Several = None,
        because: Several = None,
        concerns: Several = None,
    ) -> Atom:
        """Store one statement as an atom, in these words. `by` names the agent that reports it.

        With a lifecycle or a link it is a project's record: a decision, unless `type` says otherwise.
        """
        from pyramid.atoms.acts import remember

        store = self._store
        text = masked(arguments.text(text, "text", STATEMENT_CHARACTERS).strip(), store.settings)
        (type,) = arguments.types(type) or (None,)
        subject, by = arguments.optional_name(subject, "subject"), arguments.optional_name(by, "by")
        said = said_at(at, store.settings)
        if lifecycle is not None or supersedes or because or concerns or type not in (None, *ATOM_TYPES):
            from pyramid.projects.records import write_record

            terms = self._terms(lifecycle, supersedes, because, concerns)
            with store.write_lock.held(), store.transaction():
                atom = write_record(store, text, type or "decision", terms, said, by, subject, bool(pinned))
                return with_sources(store, [atom])[0]
        with store.write_lock.held(), store.transaction():
            return with_sources(store, [remember(store, text, type, subject, bool(pinned), said, by)])[0]

    def import_files(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        format: str | None = None,
        day_first: bool | None = None,
        conversation: str | None = None,
        me: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
    ) -> Imported:
        """Append the messages in files, folders and zips ("-" is standard input), or take in an export."""
        from pyramid.messages.importers.formats import ReadOptions
        from pyramid.messages.imports import import_files

        given = paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
        listed = [arguments.path(each, "paths") for each in given]
        options = ReadOptions(
            format,
            day_first,
            arguments.optional_name(conversation, "conversation"),
            arguments.optional_name(encoding, "encoding"),
            zone_named(self._store.settings.time_zone),
        )
        me = arguments.optional_name(me, "me")
        try:
            imported = import_files(self._store, listed, options, me, progress)
            if me:
                self._pipeline.claim(me.strip())
            return imported
        finally:
            if self._store.erasure_owed():
                self._pipeline.sync()

    def process(self, *, progress: Progress | None = None) -> None:
        """Finish all pending work now, L1 to L3."""
        # Before too, or a missing file would be written back without a word.
        self._read_edits()
        self._warn_of_problems()
        self._pipeline.process(progress)
        self._warn_of_problems()

    def sync(self) -> Synced:
        """Read hand edits now, and carry them to the other files."""
        from pyramid.editing.refresh import finish_saves

        paths = self._pipeline.sync() if self._has_edits() or self._store.is_behind() else []
        finish_saves(self._store)
        found = problems(self._store)
        self._warned = set(found)
        return Synced(tuple(paths), tuple(found))

    def watch(self, *, on_edit: Callable[[Synced], None] | None = None) -> None:
        """Run the worker and the watcher in this thread, until it is interrupted."""
        from threading import Event

        from pyramid.worker.loops import Worker

        Worker(self._store, Event(), on_edit).run()

    def context(self, *, budget: int = 800, query: str | None = None, subject: str | None = None) -> str:
        """What an agent should know at startup. Only pinned items may take it past the budget of tokens."""
        from pyramid.personas.context import startup_context

        budget, subject = arguments.number(budget, "budget"), arguments.optional_name(subject, "subject")
        self._read_edits()
        self._judge_queued()
        self._warn_of_problems()
        hits = []
        if query is not None and arguments.text(query, "query", QUERY_CHARACTERS, may_be_blank=True).strip():
            from pyramid.recall.query import Query
            from pyramid.recall.search import search

            asked = Query(arguments.text(query, "query", QUERY_CHARACTERS), now(), only_relevant=True)
            hits = search(self._store, asked, self._embedder())
        return startup_context(self._store, budget, subject, hits)

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        layer: str | None = None,
        types: Iterable[str] | None = None,
        subject: str | None = None,
        conversation: str | None = None,
        as_of: Time = None,
        known_at: Time = None,
        budget: int | None = None,
        deep: bool = False,
        explain: bool = False,
        spaces: Iterable[str] | None = None,
    ) -> list[Hit]:
        """The most relevant items, best first, each with its sources. `explain` fills in why each ranked.

        `spaces` names spaces of the home to search in place of this one; "*" is all of them.
        """
        from pyramid.recall.across_spaces import best_of
        from pyramid.recall.query import Query

        asked = Query(
            text=arguments.text(query, "query", QUERY_CHARACTERS, may_be_blank=True),
            now=now(),
            limit=arguments.number(limit, "limit"),
            layer=arguments.optional_choice(layer, "layer", LAYERS),
            types=arguments.types(types),
            subject=arguments.optional_name(subject, "subject"),
            conversation=arguments.optional_name(conversation, "conversation"),
            as_of=arguments.optional_time(as_of, "as_of"),
            known_at=arguments.optional_time(known_at, "known_at"),
            budget=arguments.optional_number(budget, "budget"),
            deep=bool(deep),
            explain=bool(explain),
        )
        self._judge_queued()
        if spaces is None:
            return self._search(self._store, asked)
        return best_of(
            [self._search(each, asked) for each in self._stores(spaces)], asked.limit, asked.budget
        )

    def _search(self, store: Store, asked: Query) -> list[Hit]:
        from pyramid.recall.search import search

        if store.erasure_owed():
            from pyramid.worker.pipeline import Pipeline

            Pipeline(store).take_edits()
        return [replace(hit, space=store.layout.name) for hit in search(store, asked, self._embedder())]

    def atoms(
        self,
        *,
        types: Iterable[str] | None = None,
        subject: str | None = None,
        status: str | None = "current",
        as_of: Time = None,
        known_at: Time = None,
        changed_since: Time = None,
        entity: str | None = None,
        not_types: Iterable[str] | None = None,
        not_subject: str | None = None,
        not_status: str | None = None,
        not_entity: str | None = None,
        lifecycle: Several = None,
        not_lifecycle: Several = None,
        concerns: str | None = None,
        has_rationale: bool | None = None,
        successors_of: str | None = None,
    ) -> list[Atom]:
        """Every atom that passes all the filters, oldest first. A lifecycle or a chain lifts "current"."""
        from pyramid.projects.filters import narrowed
        from pyramid.recall.lists import Exclusions, list_atoms

        self._judge_queued()
        records = self._record_filter(lifecycle, not_lifecycle, concerns, has_rationale, successors_of)
        status = None if records.looks_back and status == "current" else status
        wanted = AtomFilter(
            types=arguments.types(types),
            subjects=None
            if subject is None
            else People(self._store).keys(arguments.name(subject, "subject")),
            status=arguments.optional_choice(status, "status", STATUSES),
            as_of=arguments.optional_time(as_of, "as_of"),
            known_at=arguments.optional_time(known_at, "known_at"),
            changed_since=arguments.optional_time(changed_since, "changed_since"),
        )
        excluded = Exclusions(
            types=arguments.types(not_types) or (),
            subject=arguments.optional_name(not_subject, "not_subject"),
            status=arguments.optional_choice(not_status, "not_status", STATUSES),
            entity=arguments.optional_name(not_entity, "not_entity"),
        )
        atoms = list_atoms(self._store, wanted, arguments.optional_name(entity, "entity"), excluded)
        return narrowed(self._store, atoms, records)

    def log(
        self, *, conversation: str | None = None, limit: int | None = None, offset: int = 0
    ) -> list[Message]:
        """Messages in the order they were said, and then in the order they arrived."""
        conversation = arguments.optional_name(conversation, "conversation")
        limit, offset = arguments.optional_number(limit, "limit"), arguments.number(offset, "offset")
        return self._store.messages.log(conversation, limit, offset)

    def _has_edits(self) -> bool:
        return needs_reading(self._store)

    def _read_edits(self) -> None:
        if self._has_edits():
            self._pipeline.sync()

    def _warn_of_problems(self) -> None:
        found = problems(self._store)
        for problem in found:
            if problem not in self._warned:
                import logging

                logging.getLogger("pyramid").warning("%s", problem)
        self._warned = set(found)
