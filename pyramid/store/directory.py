"""A home's spaces, by the names that people gave them, and whose each is."""

from __future__ import annotations

from pyramid.errors import PyramidError
from pyramid.home.layout import Layout, space_folder
from pyramid.home.rights import Space, User
from pyramid.home.users import space_of
from pyramid.store.backend import Backend
from pyramid.store.database import Database

TEAM = "team"
KINDS = ("person", "agent", TEAM)
# Before a space's name, the key of a user's id that is not that name.
_USER_OF = "user of "


def list_spaces(backend: Backend, db: Database) -> list[Space]:
    known = {row[2]: Space(*row) for row in db.rows("SELECT name, kind, folder FROM directory")}
    return [known.get(folder) or Space(folder, KINDS[0], folder) for folder in backend.spaces()]


def enter(db: Database, layout: Layout, kind: str | None = None) -> None:
    """With no `kind`, one that was given before stays."""
    while (name := db.value("SELECT name FROM directory WHERE folder = ?", layout.space)) is None:
        row: dict[str, object] = {"folder": layout.space, "name": layout.name, "kind": kind or KINDS[0]}
        db.insert("directory", row, "INSERT OR IGNORE")
    # A folder's name has only a short hash of the space's, so someone could seek out a second name for it.
    if name != layout.name:
        raise PyramidError(f'The folder for "{layout.name}" belongs to another space. Use another name.')
    if kind:
        db.run("UPDATE directory SET kind = ? WHERE folder = ?", kind, layout.space)


def strike(db: Database, folder: str) -> None:
    db.run("DELETE FROM directory WHERE folder = ?", folder)
    db.unset(_USER_OF + folder)


def check_user(db: Database, id: str) -> None:
    """Nobody gets at a team's memory by choosing its name as their id."""
    if db.value("SELECT 1 FROM directory WHERE folder = ? AND kind = ?", space_folder(space_of(id)), TEAM):
        raise PyramidError(f"\"{id}\" is the name of a team's space, so it can't be a user's id.")


def enter_user(db: Database, id: str) -> None:
    if (space := space_of(id)) != id and db.setting(_USER_OF + space, None) is None:
        db.set(_USER_OF + space, id)


def list_users(backend: Backend, db: Database) -> list[User]:
    names = (each.name for each in list_spaces(backend, db) if each.kind != TEAM)
    ids = ((name, name if space_of(name) == name else db.setting(_USER_OF + name, None)) for name in names)
    return sorted(User(id, name) for name, id in ids if id)
