"""The command that lists and erases an app's users."""

from __future__ import annotations

from argparse import Namespace
from contextlib import closing

from pyramid.cli.flags import Add, agreed, confirmation
from pyramid.cli.output import counted, show, warn
from pyramid.home.layout import DEFAULT_SPACE, find_layout
from pyramid.memory.home import Home
from pyramid.records import Removed
from pyramid.text import arguments


def declare(add: Add) -> None:
    command = add(
        "users",
        users,
        "list or erase an app's users",
        "Any other command takes a user's id as --space.",
        opens_home=False,
    )
    command.add_argument("action", nargs="?", choices=("list", "erase"), default="list")
    command.add_argument("id", nargs="?", metavar="ID")
    confirmation(command)


def users(options: Namespace) -> None:
    if (options.action == "list") != (options.id is None):
        options.usage_error("name the user to erase, and none to list them")
    with closing(Home(find_layout(options.home, DEFAULT_SPACE, {}))) as home:
        if options.action == "erase":
            return _erase(home, arguments.name(options.id, "id"), options)
        listed = home.users()
    lines = (each.id + f"  (space {each.space})" * (each.id != each.space) for each in listed)
    return show(options, listed, lines)


def _erase(home: Home, id: str, options: Namespace) -> None:
    if not home.has_user(id):
        warn(f'"{id}" has no memory. `pyramid users` lists those who do.')
        return show(options, home.erase_user(id, dry_run=True), [])
    going = home.erase_user(id, dry_run=True)
    if not options.yes or options.dry_run:
        warn(f"This would erase {_described(going)}.")
    if is_done := agreed(options, "Erase it for good?"):
        going = home.erase_user(id, dry_run=False)
    return show(options, going, [f"Erased {_described(going)}."] * is_done)


def _described(going: Removed) -> str:
    return f'"{going.id}": {counted(going.messages, "message")}, {counted(going.files, "file")}'
