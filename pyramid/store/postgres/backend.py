"""Opening one space of a home that is in PostgreSQL."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, Layout
from pyramid.store.backend import FORMAT, MIGRATIONS, Backend, key_in, new_key
from pyramid.store.locks import Lock
from pyramid.store.postgres.connections import HOME, pool_for
from pyramid.store.postgres.database import PostgresDatabase, PostgresLock
from pyramid.store.postgres.schema import prepare

if TYPE_CHECKING:
    from pyramid.store.index import Index

_MOVED = "moved "


class PostgresBackend(Backend):
    is_shared = True

    def __init__(self, layout: Layout, *, moving: bool = False) -> None:
        super().__init__(layout)
        if not moving and (layout.db / "messages.db").exists():
            # Its files would be read as typed, and its messages would be left behind.
            raise PyramidError(
                f"database_url is set, but {layout.root} has its memory in SQLite. "
                "Run `pyramid move --to postgres`, or use another folder as the home."
            )
        settings = layout.settings
        self._pool = partial(pool_for, settings.database_url, settings.database_connections)
        self._pool().users.add(self)
        with self._pool().session() as session:
            self.schema = prepare(session, FORMAT, MIGRATIONS)
        self.identity = self.schema.identity.removeprefix(_MOVED)
        if not moving and self.identity != self.schema.identity:
            raise PyramidError(
                "The home in this database was moved to SQLite. Unset PYRAMID_DATABASE_URL in the folder that it "
                "went to, or bring it back from there with `pyramid move --to postgres`."
            )

    @cached_property
    def _space(self) -> tuple[int, str]:
        """Its number and its seal key."""
        while (found := self._looked_up()) is None:
            insert = "INSERT OR IGNORE INTO pyramid_data.space_numbers (name, seal_key) VALUES (?, ?)"
            self.database("home").run(insert, self.layout.space, new_key().decode())
        return found

    def _looked_up(self, through: str = "home") -> tuple[int, str] | None:
        sql = "SELECT id, seal_key FROM pyramid_data.space_numbers WHERE name = ?"
        row = self.database(through).row(sql, self.layout.space)
        return (row[0], row[1]) if row else None

    def database(self, name: str) -> PostgresDatabase:
        return PostgresDatabase(self._pool, self.schema, HOME if name == "home" else self._space[0], name)

    def lock(self, name: str) -> Lock:
        return PostgresLock(self._pool, self._space[0], name)

    def index(self) -> Index:
        from pyramid.store.postgres.index import PostgresIndex

        return PostgresIndex(self.database("index"), self.layout.space == DEFAULT_SPACE)

    def close(self) -> None:
        self._pool().leave(self)

    def discard_index(self) -> None:
        self.database("index").set("layout", None)

    def seal_key(self) -> bytes:
        if self.layout.settings.seal_key_file:
            return key_in(self.layout.seal_key, self.lock("migrate"))
        return self._space[1].encode()

    def set_seal_key(self, key: bytes) -> None:
        sql = "UPDATE pyramid_data.space_numbers SET seal_key = ? WHERE id = ?"
        self.database("home").run(sql, key.decode(), self._space[0])
        del self._space

    def exists(self) -> bool:
        return self._looked_up() is not None

    def attach(self) -> bool:
        """As `exists`. If the space is removed after this, using it does not make it again."""
        if found := self._looked_up():
            self._space = found
        return bool(found)

    def is_current(self) -> bool:
        return self._space == self._looked_up("messages")

    def spaces(self) -> list[str]:
        return self.database("home").column(
            'SELECT name FROM pyramid_data.space_numbers ORDER BY name COLLATE "C"'
        )

    def remove_space(self) -> None:
        memory, messages = self.database("memory"), self.database("messages")
        with memory.transaction(), messages.transaction():
            self.index().clear()
            self._delete_rows(memory)
            memory.run("DELETE FROM pyramid_data.space_numbers WHERE id = ?", memory.space)
        del self._space

    def remove_home(self) -> None:
        with (home := self.database("home")).transaction():
            self._delete_rows(home)

    def set_moved(self, moved: bool) -> None:
        self.database("home").run(
            "UPDATE pyramid_data.about SET identity = ?", _MOVED * moved + self.identity
        )

    def _delete_rows(self, db: PostgresDatabase) -> None:
        for table in (*self.schema.tables, "counters"):
            db.run(f"DELETE FROM pyramid_data.{table} WHERE space = ?", db.space)
