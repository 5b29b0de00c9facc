"""Commands for a home in PostgreSQL: moving it there and back, and working on all its spaces."""

from __future__ import annotations

import signal
import threading
from argparse import Namespace

from pyramid.cli.flags import Add
from pyramid.cli.output import counted, show, warn
from pyramid.home.layout import find_layout
from pyramid.home.logs import start_logging
from pyramid.memory.home import Home


def declare(add: Add) -> None:
    command = add(
        "move",
        move,
        "move the whole home to PostgreSQL, or back",
        "PYRAMID_DATABASE_URL names the database, whichever way. Stop other programs that use the home first.",
        opens_home=False,
    )
    command.add_argument("--to", required=True, type=_store, choices=("postgres", "sqlite"))

    add(
        "worker",
        worker,
        "distil every space of a home in PostgreSQL until interrupted",
        "Run as many as you like, on any machines.",
        opens_home=False,
    )


def _store(text: str) -> str:
    return text.lower().removesuffix("ql") if text.lower() == "postgresql" else text.lower()


def move(options: Namespace) -> None:
    there = options.to == "postgres"
    home = Home(find_layout(options.home, options.space, {}))
    spaces = home.move(there, lambda space: warn(f"Moved {space}."))
    advice = "Keep database_url set." if there else "Now unset database_url."
    outcome = f"{counted(len(spaces), 'space')} moved to {'PostgreSQL' if there else 'SQLite'}. {advice}"
    show(options, {"to": options.to, "spaces": spaces}, outcome)


def worker(options: Namespace) -> None:
    layout, stop = find_layout(options.home, options.space, {}), threading.Event()
    work = Home(layout).worker(stop)
    start_logging(layout.settings)
    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, lambda *_: stop.set())
    if not layout.settings.json_logs:
        warn("Working on every space. Ctrl-C stops.")
    work()
