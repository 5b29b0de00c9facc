"""Removing a whole space: its data, its folder, its tokens' rights to it, and what it shared."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyramid.erasure.copies import copies_of, erase_copies, names_of
from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, Layout
from pyramid.store import directory, transfer
from pyramid.store.copies import refuse_messages
from pyramid.store.due_marks import without_visits
from pyramid.store.shares import Shares
from pyramid.store.space import Store
from pyramid.store.sqlite import REMOVED, SqliteDatabase
from pyramid.store.tokens import Tokens

_ASIDE, _LEFT_SECONDS = ".removed-", 60


def remove_space(layout: Layout, dry_run: bool, sync: Callable[[Store], object]) -> dict[str, Any]:
    """Returns what goes."""
    if layout.space == DEFAULT_SPACE:
        raise PyramidError("The default space holds the home's settings and tokens, so it can't be removed.")
    with nullcontext() if dry_run else without_visits(layout):
        return _remove_space(layout, dry_run, sync)


def _remove_space(layout: Layout, dry_run: bool, sync: Callable[[Store], object]) -> dict[str, Any]:
    with closing(Store(replace(layout, settings=replace(layout.settings, working_copy=False)))) as store:
        with store.llm_lock.held(), store.worker_lock.held(), store.write_lock.held():
            copies = copies_of(store, (tie.original for tie in Shares(store.memory_db).every()))
            going: dict[str, Any] = {
                "name": layout.name,
                "messages": store.messages.count(),
                "files": len(store.documents.every()),
                "shared_into": names_of(store, copies),
            }
            if dry_run:
                return going
            Tokens(store.home_db).withdraw(layout.name)
            erase_copies(store, copies)
            if isinstance(store.messages_db, SqliteDatabase):
                # A process that still has the files open must find nothing in them, and add nothing.
                with store.transaction(), store.messages_db.transaction():
                    transfer.wipe(store)
                    refuse_messages(store.messages_db, REMOVED)
        for target in copies:
            with closing(store.sibling(target)) as other:
                sync(other)
        directory.strike(store.home_db, layout.space)
    folders = [layout.root, *[layout.db] * (not layout.db.is_relative_to(layout.root))]
    if store.backend.is_shared or any(each.is_symlink() for each in (layout.db, layout.root)):
        store.backend.remove_space()
    for folder in folders:
        _remove(folder)
    return going


def _remove(folder: Path) -> None:
    """It is first moved aside in one step, so that a request which meets it makes a new space, and not half of one."""
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        with TemporaryDirectory(prefix=_ASIDE, dir=folder.parent) as aside, suppress(FileNotFoundError):
            folder.rename(Path(aside, "space"))
    # What a process that was killed at this step left.
    for each in folder.parent.glob(f"{_ASIDE}*"):
        with suppress(FileNotFoundError):
            if time.time() - each.stat().st_mtime > _LEFT_SECONDS:
                shutil.rmtree(each, ignore_errors=True)
