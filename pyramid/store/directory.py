"""A home's spaces, by the names that people gave them, and whose each is."""

from __future__ import annotations

from pyramid.home.layout import Layout
from pyramid.home.rights import Space
from pyramid.home.users import space_of
from pyramid.store.backend import Backend
from pyramid.store.database import Database

KINDS = ("person", "agent", "team")
# Before a space's name, the key of a user's id that is not that name.
_USER_OF = "user of "


def list_spaces(backend: Backend, db: Database) -> list[Space]:
    known = {row[2]: Space(*row) for row in db.rows("SELECT name, kind, folder FROM directory")}
    return [known.get(folder) or Space(folder, KINDS[0], folder) for folder in backend.spaces()]


def enter(db: Database, layout: Layout, kind: str | None = None) -> None:
    """With no `kind`, one that was given before stays."""
    if kind or not db.value("SELECT 1 FROM directory WHERE folder = ?", layout.space):
        db.insert(
            "directory", {"folder": layout.space, "name": layout.name, "kind": kind or KINDS[0]}, "REPLACE"
        )


def strike(db: Database, folder: str) -> None:
    db.run("DELETE FROM directory WHERE folder = ?", folder)
    db.unset(_USER_OF + folder)


def enter_user(db: Database, id: str) -> None:
    if (space := space_of(id)) != id and db.setting(_USER_OF + space, None) is None:
        db.set(_USER_OF + space, id)


def list_users(backend: Backend, db: Database) -> list[str]:
    ids = ((each, db.setting(_USER_OF + each, None) if "+" in each else each) for each in backend.spaces())
    return sorted(id for space, id in ids if id and space_of(id) == space)
