"""The command that lists, imports and erases an app's users."""

from __future__ import annotations

from argparse import Namespace
from contextlib import closing

from pyramid.cli.flags import Add, agreed, confirmation
from pyramid.cli.output import counted, show, warn
from pyramid.cli.writes import told_of_import
from pyramid.home.layout import DEFAULT_SPACE, find_layout
from pyramid.home.users import checked_id
from pyramid.memory.home import Home
from pyramid.memory.memories import Memories
from pyramid.records import Removed


def declare(add: Add) -> None:
    command = add(
        "users",
        users,
        "list an app's users, import a file of several, or erase one",
        "For other commands, name a user with --space.",
        opens_home=False,
    )
    command.add_argument("action", nargs="?", choices=("list", "import", "erase"), default="list")
    command.add_argument("which", nargs="?", metavar="PATH|ID", help="what to import, or whom to erase")
    confirmation(command)


def users(options: Namespace) -> int:
    if (options.action == "list") != (options.which is None):
        options.usage_error("give a path to import, an id to erase, and neither to list the users")
    if options.action == "import":
        return _import(options)
    with closing(Home(find_layout(options.home, DEFAULT_SPACE, {}))) as home:
        if options.action == "erase":
            _erase(home, checked_id(options.which, "id"), options)
        else:
            listed = home.users()
            show(options, listed, (e.id + f"  (space {e.space})" * (e.id != e.space) for e in listed))
    return 0


def _import(options: Namespace) -> int:
    if options.dry_run:
        options.usage_error("--dry-run goes with `users erase`")
    with Memories(options.home, background=False) as memories:
        result = memories.import_files(options.which)
    show(options, result, [told_of_import(result), "Your app or `pyramid serve` will distil them."])
    return 1 if result.problems else 0


def _erase(home: Home, id: str, options: Namespace) -> None:
    going = home.erase_user(id, dry_run=True)
    if not home.has_user(id):
        warn(f'"{id}" has no memory. `pyramid users` lists those who do.')
        return show(options, going, [])
    if not options.yes or options.dry_run:
        warn(f"This would erase {_described(going)}.")
    if is_done := agreed(options, "Erase it for good?"):
        going = home.erase_user(id, dry_run=False)
    return show(options, going, [f"Erased {_described(going)}."] * is_done)


def _described(going: Removed) -> str:
    return f'"{going.id}": {counted(going.messages, "message")}, {counted(going.files, "file")}'
