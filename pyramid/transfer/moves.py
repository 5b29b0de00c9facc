"""Moving a whole home between SQLite and PostgreSQL, one space at a time.

A space leaves its old store only once the new one is found to hold the same rows. So a move that is cut off
loses nothing, and running it again finishes it.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from pyramid.documents.folder import folder_of
from pyramid.documents.local_folder import LocalFolder
from pyramid.errors import PyramidError
from pyramid.home.files import digest
from pyramid.home.layout import Layout
from pyramid.store import copies
from pyramid.store.backend import MOVED, Backend, SqliteBackend, open_backend
from pyramid.store.database import Database
from pyramid.store.files import Files
from pyramid.store.space import Store
from pyramid.store.sqlite import SqliteDatabase
from pyramid.tasks.projections import restore_missing
from pyramid.text.limits import KEY_LIMIT

Work = Callable[[Store], object]


def move(
    layout: Layout, to_postgres: bool, on_space: Callable[[str], None], sync: Work, index: Work
) -> list[str]:
    """Returns the spaces that were moved."""
    if not layout.settings.database_url:
        raise PyramidError(
            "Set PYRAMID_DATABASE_URL to the PostgreSQL database first, whichever way you move."
        )
    layout = replace(layout.default, settings=replace(layout.settings, working_copy=True))
    source, target = _backends(layout, to_postgres)
    spaces = source.spaces()
    if not spaces:
        raise PyramidError(f"This home has nothing in {'SQLite' if to_postgres else 'PostgreSQL'} to move.")
    layout.create()
    for space in spaces:
        _check(*_backends(layout.of(space), to_postgres))
    # Once a space has left, SQLite is closed, and the tokens in PostgreSQL are the ones that count.
    has_left = (layout.db / MOVED).exists
    if not (to_postgres and has_left()):
        with closing(source.database("home")) as old, closing(target.database("home")) as new:
            _copy(old, new, "home", "The home's tokens and records")
    try:
        for space in spaces:
            _move_space(*_backends(layout.of(space), to_postgres), sync, index)
            on_space(space)
    except BaseException:
        # A copy that is left behind would not hear of a token's revocation.
        if not (to_postgres and has_left()):
            with suppress(PyramidError):
                target.remove_home()
        raise
    target.set_moved(False)
    source.set_moved(True)
    source.remove_home()
    return spaces


def _check(old: Backend, new: Backend) -> None:
    """Before anything moves, while the old store can still be put right."""
    space = old.layout.space
    with closing(old.database("messages")) as source:
        if isinstance(source, SqliteDatabase) and (id := copies.too_long_for_postgres(source)):
            raise PyramidError(
                f'The message {id} in "{space}" can\'t be moved. {KEY_LIMIT} Nothing was changed.'
            )
        if new.exists():
            with closing(new.database("messages")) as target:
                if copies.fingerprint(target, ["messages"]) not in (
                    None,
                    copies.fingerprint(source, ["messages"]),
                ):
                    raise _taken(f'The space "{space}"')


def _taken(what: str) -> PyramidError:
    return PyramidError(f"{what} can't be moved: the other store holds other data for it already.")


def _backends(layout: Layout, to_postgres: bool) -> tuple[Backend, Backend]:
    plain = replace(layout, settings=replace(layout.settings, database_url=""))
    local, shared = SqliteBackend(plain, moving=True), open_backend(layout, moving=True)
    return (local, shared) if to_postgres else (shared, local)


def _move_space(old: Backend, new: Backend, sync: Work, index: Work) -> None:
    layout = old.layout
    with ExitStack() as stack:
        source = stack.enter_context(closing(Store(layout, old)))
        for lock in (source.llm_lock, source.worker_lock, source.write_lock):
            stack.enter_context(lock.held())
        sync(source)
        restore_missing(source)
        if folder_of(source).problems():
            raise PyramidError(f"Some files in {layout.root} can't be read. `pyramid sync` says why.")
        messages, memory = (
            stack.enter_context(closing(new.database(name))) for name in ("messages", "memory")
        )
        with source.transaction(), source.messages_db.transaction():
            _copy(source.messages_db, messages, "messages", f'The space "{layout.space}"')
            _copy(source.memory_db, memory, "memory", f'The space "{layout.space}"')
            new.set_seal_key(old.seal_key())
            if isinstance(source.messages_db, SqliteDatabase):
                _send_files(Store(new.layout, new))
                old.set_moved(True)
                new.set_moved(False)
                copies.refuse_messages(source.messages_db, "this home was moved to PostgreSQL")
            else:
                old.remove_space()
    if not old.is_shared:
        old.remove_space()
    else:
        layout.working_copy.unlink(missing_ok=True)
    with closing(Store(new.layout, new)) as target:
        index(target)


def _copy(source: Database, target: Database, name: str, what: str) -> None:
    local = source if isinstance(source, SqliteDatabase) else target
    assert isinstance(local, SqliteDatabase)
    tables = copies.tables_of(local, name)
    with source.transaction(), target.transaction():
        if copies.fingerprint(target, tables) is None:
            copies.copy(source, target, tables)
        if copies.fingerprint(source, tables) not in (None, copies.fingerprint(target, tables)):
            raise _taken(what)


def _send_files(target: Store) -> None:
    here, shared = LocalFolder(target.layout.root), Files(target.memory_db)
    for path in here.scan():
        if (data := here.data(path)) is not None:
            shared.put(path, digest(data), data)
    target.layout.working_copy.unlink(missing_ok=True)
    folder_of(target).exchange()
