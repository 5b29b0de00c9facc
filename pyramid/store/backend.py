"""Where a space's data is: in SQLite files under its folder or, with `database_url`, in PostgreSQL."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, Layout
from pyramid.store.database import Database
from pyramid.store.due_marks import LOCAL_WORK, Marks
from pyramid.store.locks import FileLock, Lock
from pyramid.store.sqlite import SqliteDatabase

if TYPE_CHECKING:
    from pyramid.store.index import Index

# The `user_version` that the last migration of each file sets, and how many migrations there are in all.
FORMAT = 9
MIGRATIONS = 27
# Left in `db/` by a move to PostgreSQL.
MOVED = "moved-to-postgresql"
# In a `memory.db` that was made anew: the last message whose atoms were lost with the old one.
LOST = "lost"


class Backend(ABC):
    # Whether other machines have the same data, so that the space's folder is only a working copy.
    is_shared = False
    # Tells a shared database from any other.
    identity = ""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def of(self, folder: str) -> Backend:
        """For another space of the home. Looking into a thousand must not start a working copy of each."""
        layout = self.layout.of(folder)
        return type(self)(replace(layout, settings=replace(layout.settings, working_copy=False)))

    def close(self) -> None:  # noqa: B027 (each SQLite file is closed by whoever opened it)
        """When the space is closed."""

    @abstractmethod
    def is_current(self) -> bool:
        """False once the space that was opened has been removed, even if another has taken its name."""

    @abstractmethod
    def database(self, name: str) -> Database:
        """The space's "messages" or "memory", or "home", which all spaces share. It is up to date."""

    @abstractmethod
    def lock(self, name: str) -> Lock: ...

    @abstractmethod
    def index(self) -> Index: ...

    @abstractmethod
    def discard_index(self) -> None:
        """For one that is too damaged to be emptied."""

    @abstractmethod
    def seal_key(self) -> bytes: ...

    @abstractmethod
    def set_seal_key(self, key: bytes) -> None: ...

    @abstractmethod
    def exists(self) -> bool:
        """Whether the space has ever been opened. Asking does not create it."""

    @abstractmethod
    def spaces(self) -> list[str]:
        """Every space of the home, by the name of its folder."""

    @abstractmethod
    def remove_space(self) -> None:
        """All that is stored for it, but for the Markdown and other files in its folder."""

    @abstractmethod
    def remove_home(self) -> None:
        """What the spaces share."""

    @abstractmethod
    def set_moved(self, moved: bool) -> None:
        """A store that its home has left opens only for a move, or it would pass for an empty home."""


class SqliteBackend(Backend):
    def __init__(self, layout: Layout, *, moving: bool = False, leaves_marks: bool = True) -> None:
        """With `leaves_marks`, each change to the space calls for the crew, as a trigger does in PostgreSQL."""
        super().__init__(layout)
        self._leaves_marks = leaves_marks
        self._file: int | None = None
        if not moving and (layout.default.db / MOVED).exists():
            raise PyramidError(f"{layout.home} was moved to PostgreSQL. Set PYRAMID_DATABASE_URL to use it.")
        if (
            not moving
            and not self.exists()
            and any(e.working_copy.exists() for e in (layout, layout.default))
        ):
            raise PyramidError(
                f"{layout.home} is a working copy of a home in PostgreSQL. Set PYRAMID_DATABASE_URL to use it."
            )

    def database(self, name: str) -> Database:
        layout = self.layout.default if name == "home" else self.layout
        layout.create()
        if name == "messages" and (layout.db / "memory.db").exists() and not self.exists():
            raise PyramidError(f"{messages_lost(layout)}.")
        if name == "messages":
            # Neither of a space's files is touched if either is from a later version.
            with closing(SqliteDatabase(layout.db / "memory.db")) as other:
                refuse_newer(other.format(), layout.root)
        db = SqliteDatabase(layout.db / f"{name}.db", durable=layout.settings.durable)
        try:
            refuse_newer(format := db.format(), layout.root)
            if format < FORMAT:
                with FileLock(layout.db / "migrate.lock").held():
                    _prepare(db, name, layout)
        except BaseException:
            db.close()
            raise
        if self._leaves_marks and name != "home":
            db.announce = partial(Marks(layout, LOCAL_WORK).add, layout.space)
        self._file = self._file or self._file_number()
        return db

    def lock(self, name: str) -> Lock:
        return FileLock(self.layout.db / f"{name}.lock")

    def index(self) -> Index:
        from pyramid.store.sqlite_index import SqliteIndex

        return SqliteIndex(self.layout.db / "index.db")

    def discard_index(self) -> None:
        _remove_files(self.layout.db, "index")

    def seal_key(self) -> bytes:
        return key_in(self.layout.seal_key, self.lock("migrate"))

    def is_current(self) -> bool:
        return self._file is not None and self._file == self._file_number()

    def _file_number(self) -> int | None:
        """No other file gets it while a connection is open."""
        try:
            return (self.layout.db / "messages.db").stat().st_ino
        except OSError:
            return None

    def set_seal_key(self, key: bytes) -> None:
        if not self.layout.settings.seal_key_file:
            write_whole(self.layout.seal_key, key)

    def exists(self) -> bool:
        return (self.layout.db / "messages.db").exists()

    def spaces(self) -> list[str]:
        base = self.layout.default.db if self.layout.settings.db_dir else self.layout.home
        names = [DEFAULT_SPACE, *sorted(each.name for each in base.glob("spaces/*"))]
        return [name for name in names if (self.layout.of(name).db / "messages.db").exists()]

    def remove_space(self) -> None:
        # The messages go last, so that a space that is half removed still counts as there.
        _remove_files(self.layout.db, "index", "memory", "messages")
        (self.layout.db / "seal.key").unlink(missing_ok=True)

    def remove_home(self) -> None:
        _remove_files(self.layout.default.db, "home")

    def set_moved(self, moved: bool) -> None:
        if moved:
            write_whole(self.layout.default.db / MOVED, b"")
        else:
            (self.layout.default.db / MOVED).unlink(missing_ok=True)


def messages_lost(layout: Layout) -> str:
    return (
        f"{layout.db / 'messages.db'} is missing, or older than memory.db. Put it back, restore a backup into a "
        "new home, or move the whole db folder away to start again from the Markdown"
    )


def _prepare(db: SqliteDatabase, name: str, layout: Layout) -> None:
    """A new file gets its name only when it is whole, as another request may open it at that moment."""
    lost = 0
    if name == "memory" and not db.format():
        with closing(SqliteDatabase(layout.db / "messages.db")) as messages:
            lost = messages.format() and messages.last_number("messages")
    if db.path.exists():
        _migrate(db, name)
    else:
        # The log of a file that was deleted would be read into this one.
        _remove_files(layout.db, name)
        try:
            write_whole(db.path, _empty(name), mode=0o644)
        except OSError as error:
            raise PyramidError(f"{db.path} can't be made: {error.strerror}.") from error
    if lost:
        db.set(LOST, lost)


@cache
def _empty(name: str) -> bytes:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="pyramid-") as folder:
        with closing(SqliteDatabase(Path(folder, "empty.db"))) as db:
            _migrate(db, name)
        return db.path.read_bytes()


def _remove_files(folder: Path, *names: str) -> None:
    for name in names:
        for suffix in ("", "-wal", "-shm"):
            (folder / f"{name}.db{suffix}").unlink(missing_ok=True)


def open_backend(layout: Layout, *, moving: bool = False) -> Backend:
    if not layout.settings.database_url:
        return SqliteBackend(layout)
    try:
        from pyramid.store.postgres.backend import PostgresBackend
    except ImportError:
        raise PyramidError(
            "database_url is set, but psycopg is not installed. Install memory-pyramid with its postgres extra."
        ) from None
    return PostgresBackend(layout, moving=moving)


def _migrate(db: SqliteDatabase, name: str) -> None:
    import sqlite_utils

    from pyramid.store.migrations import ALL

    db.use_wal()
    with db.connected() as connection:
        ALL[name].apply(sqlite_utils.Database(connection, execute_plugins=False))


def refuse_newer(format: int, what: Path | str) -> None:
    if format > FORMAT:
        raise PyramidError(
            f"{what} was written by a newer version (format {format}; this version reads up to {FORMAT}). "
            "Upgrade memory-pyramid. Nothing was changed."
        )


def key_in(file: Path, lock: Lock) -> bytes:
    """The seal key in a file, which is made if there is none."""
    try:
        if not file.exists():
            with lock.held():
                if not file.exists():
                    write_whole(file, new_key())
        return file.read_bytes().strip()
    except OSError as error:
        raise PyramidError(f"The seal key {file} can't be used: {error.strerror}.") from error


def new_key() -> bytes:
    return os.urandom(32).hex().encode()


def write_whole(file: Path, data: bytes, mode: int = 0o600) -> None:
    draft = file.with_name(f"{file.name}.new")
    with open(draft, "wb", opener=partial(os.open, mode=mode)) as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)
