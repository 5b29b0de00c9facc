"""Commands that verify memory, report on it and copy it."""

from __future__ import annotations

import re
import sys
from argparse import Namespace
from pathlib import Path

from pyramid.cli.flags import Add
from pyramid.cli.output import counted, show
from pyramid.memory import Memory
from pyramid.records import OWNER, REPORT_FORMATS
from pyramid.text.names import ATOM_ID, MESSAGE_ID
from pyramid.text.times import now

_FACT = rf"{ATOM_ID}|{MESSAGE_ID}|\.(?i:md|markdown)(?::\d+)?$"


def declare(add: Add) -> None:
    add(
        "check",
        check,
        "verify every message, quote, link, file and index entry",
        "Exits 1 if it finds a fault.",
    )

    command = add(
        "report",
        report,
        "write an audit report on a person or a fact",
        "It has each atom with its evidence and history, as one HTML file or as CSV.",
    )
    target = command.add_mutually_exclusive_group()
    target.add_argument(
        "target",
        nargs="?",
        metavar="ID_OR_NAME",
        help="a-…, m-…, personas/user.md:12 or a name (default: you)",
    )
    target.add_argument("--subject", metavar="NAME", help="a person: what they said, and what names them")
    command.add_argument("--format", choices=REPORT_FORMATS, help="default: csv for a .csv file, else html")
    command.add_argument("--output", "-o", metavar="FILE", help="a new file (default: standard output)")

    command = add("export", export, "write everything as JSON Lines that `import` restores whole")
    command.add_argument("path", nargs="?", metavar="FILE", help="default: standard output")

    command = add("backup", backup, "write the home to a zip; safe while it is in use")
    command.add_argument(
        "path", nargs="?", metavar="FILE", help="default: a dated name in the working folder"
    )

    command = add("restore", restore, "go back to a backup", "What this home has erased stays erased.")
    command.add_argument("path", metavar="FILE")
    command.add_argument("--yes", "-y", action="store_true", help="replace what the home holds now")

    add("reindex", reindex, "rebuild the search index")


def check(memory: Memory, options: Namespace) -> int:
    faults = memory.check()
    show(options, {"ok": not faults, "faults": faults}, faults or "No faults found.")
    return 1 if faults else 0


def report(memory: Memory, options: Namespace) -> None:
    is_fact = bool(options.target and re.search(_FACT, options.target))
    name = next(each for each in (options.subject, options.target, OWNER) if each is not None)
    path = None if options.output == "-" else options.output
    format = options.format or ("csv" if str(path).lower().endswith(".csv") else "html")
    text = memory.report(
        options.target if is_fact else None, subject=None if is_fact else name, format=format, path=path
    )
    if path is not None:
        show(options, {"format": format, "path": path}, f"Wrote the report to {path}.")
    elif options.json or sys.stdout.isatty():
        show(options, {"format": format, "text": text}, text)
    else:
        # As bytes, or Windows would double the line ends of a CSV.
        sys.stdout.buffer.write(text.encode(errors="replace"))


def export(memory: Memory, options: Namespace) -> None:
    if options.path not in (None, "-"):
        memory.export(options.path)
        show(options, {"path": options.path}, f"Exported to {options.path}.")
    elif options.json:
        options.usage_error("an export is JSON Lines already; leave out --json, or name a file")
    else:
        memory.export(sys.stdout)


def backup(memory: Memory, options: Namespace) -> None:
    path = Path(options.path or ".")
    if path.is_dir():
        path /= f"pyramid-backup-{now():%Y%m%d-%H%M%S}.zip"
    memory.backup(path)
    show(options, {"path": str(path)}, f"Backed up to {path}.")


def restore(memory: Memory, options: Namespace) -> None:
    memory.restore(options.path, overwrite=options.yes)
    status = memory.status()
    show(
        options,
        status,
        f"Restored {counted(status.messages, 'message')} and {counted(status.atoms, 'atom')}.",
    )


def reindex(memory: Memory, options: Namespace) -> None:
    memory.reindex()
    status = memory.status()
    show(
        options, status, f"Indexed {counted(status.messages, 'message')} and {counted(status.atoms, 'atom')}."
    )
