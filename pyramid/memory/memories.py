"""A memory for each of an app's users, with one worker and a bounded number of open files."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Self
from uuid import UUID

from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, find_layout
from pyramid.home.users import checked_id, space_of
from pyramid.memory.home import Home
from pyramid.memory.members import Member
from pyramid.memory.memory import Memory, PathLike
from pyramid.memory.open_spaces import OpenSpaces
from pyramid.memory.parts import acts, formats, imports, worker_background
from pyramid.records import Imported, Removed
from pyramid.text import arguments
from pyramid.text.times import zone_named

Id = str | int | UUID


class Memories:
    """The memories of an app's users. Safe to share between threads; any number of processes may open the home."""

    def __init__(
        self,
        home: PathLike | None = None,
        *,
        background: bool = True,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self._settings = {**(settings or {}), "working_copy": False}
        self._layout = find_layout(
            arguments.path(home, "home") if home else None, DEFAULT_SPACE, self._settings
        )
        self._home, self._open, self._is_closed = Home(self._layout), OpenSpaces(), False
        self._home.ping()
        self._stop_background: Callable[[], object] = lambda: None
        if background:
            worker = worker_background.Background(self._layout, fleet=True, hosts=False)
            self._stop_background = weakref.finalize(self, worker.stop)

    def __getitem__(self, id: Id) -> Memory:
        """That user's memory, which their first write makes."""
        id = self._checked(id)
        return Member(self._layout.named(space_of(id)), partial(self._opened, id))

    def __contains__(self, id: Id) -> bool:
        return self._home.has_user(self._checked(id))

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids())

    def ids(self) -> list[str]:
        """Every user who has a memory, sorted."""
        return [each.id for each in self._home.users()]

    def erase(self, id: Id, dry_run: bool = False) -> Removed:
        """Remove all that is stored of a user. One who has no memory counts as erased."""
        removed = self._home.erase_user(id := self._checked(id), bool(dry_run))
        if not dry_run:
            self._open.drop(space_of(id))
        return removed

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
            listed, options, lambda id: self._opened(self._checked(id), True)._store, acts.take_over
        )

    def close(self) -> None:
        """Returns at once. Work that is still queued waits for the next worker."""
        self._stop_background()
        self._is_closed = True
        # A request may still be using one, so each is left to close when it is let go.
        self._open.clear()
        self._home.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _checked(self, id: Id) -> str:
        if self._is_closed:
            raise PyramidError("This Memories is closed. Open a new one.")
        return checked_id(id, "id")

    def _opened(self, id: str, makes: bool) -> Memory:
        return self._open.open(self._layout, space_of(self._checked(id)), makes, partial(self._new, id))

    def _new(self, id: str) -> Memory:
        self._home.check_user(id)
        memory = Memory(self._layout.home, space=space_of(id), background=False, settings=self._settings)
        self._home.enter_user(id)
        return memory
