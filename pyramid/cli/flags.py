"""Flags and value checks that several commands share."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable

from pyramid.errors import PyramidError
from pyramid.records import ALL_TYPES, TYPE_ALIASES

# Declares a command: add(name, run, summary, more="", opens_home=True).
Add = Callable[..., ArgumentParser]


def whole_number(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise ArgumentTypeError(f'"{text}" is not a whole number, 0 or more')
    return int(text)


def atom_type(text: str) -> str:
    name = text.strip().lower()
    if name not in (*ALL_TYPES, *TYPE_ALIASES):
        raise ArgumentTypeError(f'"{text}" is not one of {", ".join(ALL_TYPES)}')
    return TYPE_ALIASES.get(name, name)


def atom_types(text: str) -> list[str]:
    return [atom_type(each) for each in text.split(",")]


def paging(command: ArgumentParser) -> None:
    command.add_argument("--count", action="store_true", help="print only how many there are")
    command.add_argument("--limit", type=whole_number, metavar="N", help="print at most N")
    command.add_argument("--offset", type=whole_number, default=0, metavar="N", help="skip the first N")


def filters(command: ArgumentParser) -> None:
    command.add_argument(
        "--type", "--types", type=atom_types, action="extend", help=f"any of {', '.join(ALL_TYPES)}"
    )
    command.add_argument("--subject", metavar="NAME", help="only about this person or thing")
    command.add_argument("--as-of", metavar="TIME", help="what held at that time")
    command.add_argument("--known-at", metavar="TIME", help="what had been recorded by that time")
    where(command)


def confirmation(command: ArgumentParser) -> None:
    command.add_argument("--yes", "-y", action="store_true", help="go ahead without asking")
    command.add_argument("--dry-run", action="store_true", help="only show what would go")


def where(command: ArgumentParser) -> None:
    command.add_argument("--where", metavar="JSON", help='only with this metadata, such as {"plan": "pro"}')


def agreed(options: Namespace, question: str) -> bool:
    if options.yes or options.dry_run:
        return not options.dry_run
    if not sys.stdin.isatty():
        raise PyramidError("Nothing was changed. To go ahead, pass --yes.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise PyramidError("Nothing was changed.")
    return True
