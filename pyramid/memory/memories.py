"""A memory for each of an app's users, with one worker and a bounded number of open files."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any, Self, TypeVar, cast
from uuid import UUID

from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, find_layout
from pyramid.home.users import space_of
from pyramid.memory.memory import Memory, PathLike
from pyramid.memory.parts import acts, formats, imports, pipeline, space_removal, worker_background
from pyramid.records import Imported, Removed
from pyramid.store import directory
from pyramid.store.backend import open_backend
from pyramid.store.due_marks import LLM_WORK, LOCAL_WORK, Marks
from pyramid.store.space import Store
from pyramid.text import arguments
from pyramid.text.times import zone_named

Id = str | int | UUID
Method = TypeVar("Method", bound=Callable[..., Any])

# In SQLite, each holds three open files, and six more for each thread that has used it.
_MOST_OPEN = 12
# In PostgreSQL, one holds no file or connection.
_MOST_OPEN_SHARED = 500


def _checked(id: Id) -> str:
    return arguments.name(str(id) if isinstance(id, UUID) else id, "id")


def _leaving_work(method: Method) -> Method:
    @wraps(method)
    def call(self: _Member, *given: object, **named: object) -> object:
        with self._working():
            return method(self, *given, **named)

    return cast(Method, call)


def _after_edits(method: Method) -> Method:
    @wraps(method)
    def call(self: Memory, *given: object, **named: object) -> object:
        self._read_edits()
        return method(self, *given, **named)

    return cast(Method, call)


class _Member(Memory):
    """One user's memory. No watcher stays with it, so it tells the worker of its writes and looks for edits itself."""

    def __init__(self, store: Store, marks: Marks | None) -> None:
        self._store, self._marks, self._warned = store, marks, set()

    def close(self) -> None:
        """Other requests may be using it. Its files close when nothing holds it any more."""

    @contextmanager
    def _working(self) -> Iterator[Store]:
        """Before, in case this process dies, and after, in case the worker has been and gone."""
        self._mark()
        try:
            yield self._store
        finally:
            self._mark()

    def _mark(self) -> None:
        if self._marks and self._store.backend.is_current():
            self._marks.add(self._store.layout.space)

    append, add = _leaving_work(Memory.append), _leaving_work(Memory.add)
    remember, import_files = _leaving_work(Memory.remember), _leaving_work(Memory.import_files)
    offload, compact = _leaving_work(Memory.offload), _leaving_work(Memory.compact)
    ingest, redistil = _leaving_work(Memory.ingest), _leaving_work(Memory.redistil)
    restore, submit_work = _leaving_work(Memory.restore), _leaving_work(Memory.submit_work)
    recall, atoms = _after_edits(Memory.recall), _after_edits(Memory.atoms)


class Memories:
    """The memories of an app's users. Safe to share between threads; any number of processes may open the home."""

    def __init__(
        self,
        home: PathLike | None = None,
        *,
        background: bool = True,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        layout = find_layout(arguments.path(home, "home") if home else None, DEFAULT_SPACE, settings or {})
        is_shared = bool(layout.settings.database_url)
        self._layout = replace(layout, settings=replace(layout.settings, working_copy=False))
        self._backend = open_backend(self._layout)
        self._db = self._backend.database("home")
        # PostgreSQL marks a space itself, in the commit that calls for work.
        self._marks = [] if is_shared else [Marks(layout, kind) for kind in (LOCAL_WORK, LLM_WORK)]
        self._most = _MOST_OPEN_SHARED if is_shared else _MOST_OPEN
        self._open: dict[str, _Member] = {}
        self._lock, self._is_closed = threading.Lock(), False
        self._stop_background: Callable[[], object] = lambda: None
        if background:
            worker = worker_background.Background(self._layout, fleet=True, hosts=False)
            self._stop_background = weakref.finalize(self, worker.stop)

    def __getitem__(self, id: Id) -> Memory:
        """That user's memory, which is made if there is none. Ask again for each request, and don't close it."""
        return self._member(id)

    def __contains__(self, id: Id) -> bool:
        return self._backend.of(space_of(_checked(id))).exists()

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids())

    def ids(self) -> list[str]:
        """Every user who has a memory, sorted."""
        return directory.list_users(self._backend, self._db)

    def erase(self, id: Id, dry_run: bool = False) -> Removed:
        """Remove all that is stored of a user. One who has no memory counts as erased."""
        space = space_of(id := _checked(id))
        with ExitStack() as locks:
            for marks in self._marks * (not dry_run):
                locks.enter_context(marks.lock(space).held())
            going: dict[str, Any] = {"messages": 0, "files": 0}
            if id in self:
                going = space_removal.remove_space(self._layout.of(space), bool(dry_run), pipeline.sync)
            if not dry_run:
                with self._lock:
                    self._open.pop(space, None)
                for marks in self._marks:
                    marks.remove(space)
                directory.strike(self._db, space)
                self._db.scrub()
        return Removed(id, going["messages"], going["files"])

    def import_files(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        format: str | None = None,
        day_first: bool | None = None,
        encoding: str | None = None,
    ) -> Imported:
        """Give each record of these files to the user that its `user_id` names."""
        listed = [os.fspath(arguments.path(each, "paths")) for each in arguments.several(paths)]
        zone = zone_named(self._layout.settings.time_zone)
        options = formats.ReadOptions(
            format, day_first, None, arguments.optional_name(encoding, "encoding"), zone
        )
        return imports.import_for_users(
            listed, options, lambda id: self._member(id)._working(), acts.take_over
        )

    def close(self) -> None:
        """Returns at once. Work that is still queued waits for the next worker."""
        self._stop_background()
        self._is_closed = True
        # A request may still be using one, so each is left to close when it is let go.
        self._open = {}
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _member(self, id: Id) -> _Member:
        if self._is_closed:
            raise PyramidError("This Memories is closed. Open a new one.")
        space = space_of(id := _checked(id))
        member = self._open.get(space)
        if member is None or not member._store.backend.is_current():
            directory.enter_user(self._db, id)
            member = _Member(Store(self._layout.of(space)), next(iter(self._marks), None))
        with self._lock:
            self._open.pop(space, None)
            self._open[space] = member
            # Held until the lock is free, as closing its files takes a moment.
            _oldest = self._open.pop(next(iter(self._open))) if len(self._open) > self._most else None
        return member
