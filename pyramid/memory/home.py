"""What concerns a whole home: its spaces, tokens and audit log, its queue, and where it is stored."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from threading import Event
from typing import Any

from pyramid.errors import PyramidError, UnavailableError
from pyramid.home.layout import Layout
from pyramid.home.rights import Space, User
from pyramid.home.users import space_of
from pyramid.memory.blank import is_blank
from pyramid.memory.parts import doctor, fleet, moves, pipeline, space_removal, worker_background
from pyramid.records import Removed
from pyramid.store import directory
from pyramid.store.accesses import Accesses
from pyramid.store.backend import Backend, open_backend
from pyramid.store.backlog import Backlog, backlog_of
from pyramid.store.database import Database
from pyramid.store.space import Store
from pyramid.store.tokens import Tokens


class Home:
    """It opens the database on first use, so that a server can start while that is down."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    @cached_property
    def _backend(self) -> Backend:
        return open_backend(self._layout.default)

    @cached_property
    def _db(self) -> Database:
        return self._backend.database("home")

    def close(self) -> None:
        if "_db" in vars(self):
            self._db.close()

    @property
    def tokens(self) -> Tokens:
        return Tokens(self._db)

    @property
    def accesses(self) -> Accesses:
        return Accesses(self._db)

    def spaces(self) -> list[Space]:
        return directory.list_spaces(self._backend, self._db)

    def create_space(self, name: str, kind: str | None) -> None:
        with closing(Store(self._layout.named(name))) as store:
            directory.enter(self._db, store.layout, kind)

    def users(self) -> list[User]:
        return directory.list_users(self._backend, self._db)

    def has_user(self, id: str) -> bool:
        return not is_blank(self._layout.named(space_of(id)))

    def check_user(self, id: str) -> None:
        directory.check_user(self._db, id)

    def enter_user(self, id: str) -> None:
        directory.enter_user(self._db, id)

    def erase_user(self, id: str, dry_run: bool) -> Removed:
        """One who has no memory counts as erased."""
        self.check_user(id)
        layout = self._layout.named(space_of(id))
        going: dict[str, Any] = {"messages": 0, "files": 0}
        if not is_blank(layout):
            going = space_removal.remove_space(layout, dry_run, pipeline.sync)
        if not dry_run:
            # Unless a request has begun their memory anew.
            if is_blank(layout):
                directory.strike(self._db, layout.space)
            self.accesses.strike(layout.name)
            self._db.scrub()
        return Removed(id, going["messages"], going["files"])

    def remove_space(self, space: Space, dry_run: bool) -> dict[str, Any]:
        """Returns what goes."""
        layout = replace(self._layout, space=space.folder, given_name=space.name)
        return space_removal.remove_space(layout, dry_run, pipeline.sync)

    def ping(self) -> None:
        """Raises if the database does not answer."""
        self._db.setting("ready")

    def backlog(self) -> Backlog:
        return backlog_of(self._backend)

    def move(self, to_postgres: bool, on_space: Callable[[str], None]) -> list[str]:
        return moves.move(self._layout, to_postgres, on_space, pipeline.sync, pipeline.index)

    def worker(self, stop: Event) -> Callable[[], None]:
        """The loop that works on every space. A wrong setting is refused now; for a database that is down, it waits."""
        if not self._layout.settings.database_url:
            raise PyramidError(
                "`worker` is for a home in PostgreSQL. Set PYRAMID_DATABASE_URL, or run `pyramid watch`."
            )
        with suppress(UnavailableError):
            open_backend(self._layout)
        worker_background.yield_processor()
        return fleet.Fleet(self._layout, stop).run


def is_stored(layout: Layout) -> bool:
    """Whether the space has ever been opened."""
    return open_backend(layout).exists()


def diagnose(home: str | None, space: str) -> Iterator[doctor.Finding]:
    return doctor.diagnose(home, space)
