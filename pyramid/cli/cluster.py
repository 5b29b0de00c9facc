"""Commands for a home in PostgreSQL: moving it there and back, and working on all its spaces."""

from __future__ import annotations

import signal
from argparse import Namespace
from contextlib import suppress

from pyramid.cli.flags import Add
from pyramid.cli.output import counted, show, warn
from pyramid.errors import PyramidError, UnavailableError
from pyramid.home.layout import find_layout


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
    from pyramid.transfer.moves import move

    there = options.to == "postgres"
    spaces = move(find_layout(options.home, options.space, {}), there, lambda space: warn(f"Moved {space}."))
    advice = "Keep database_url set." if there else "Now unset database_url."
    outcome = f"{counted(len(spaces), 'space')} moved to {'PostgreSQL' if there else 'SQLite'}. {advice}"
    show(options, {"to": options.to, "spaces": spaces}, outcome)


def worker(options: Namespace) -> None:
    import threading

    from pyramid.home.logs import start_logging
    from pyramid.store.backend import open_backend
    from pyramid.worker.background import yield_processor

    layout, stop = find_layout(options.home, options.space, {}), threading.Event()
    if not layout.settings.database_url:
        raise PyramidError(
            "`worker` is for a home in PostgreSQL. Set PYRAMID_DATABASE_URL, or run `pyramid watch`."
        )
    # A wrong setting stops it here. For a database that is down, it waits.
    with suppress(UnavailableError):
        open_backend(layout)
    from pyramid.worker.fleet import Fleet

    start_logging(layout.settings)
    yield_processor()
    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, lambda *_: stop.set())
    if not layout.settings.json_logs:
        warn("Working on every space. Ctrl-C stops.")
    Fleet(layout, stop).run()
