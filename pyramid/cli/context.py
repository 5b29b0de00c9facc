"""`context`, in a module of its own: agents run it at every start, and it should load nothing else."""

from __future__ import annotations

from argparse import Namespace

from pyramid.cli.flags import Add, whole_number
from pyramid.cli.output import show, warn
from pyramid.memory import Memory


def declare(add: Add) -> None:
    command = add("context", context, "print what an agent should know at startup")
    command.add_argument("words", nargs="?", metavar="QUERY", help="the same as --query")
    command.add_argument(
        "--budget",
        type=whole_number,
        default=800,
        metavar="TOKENS",
        help="default: 800; pinned items always go in",
    )
    command.add_argument("--query", help="add what is relevant to this")
    command.add_argument("--subject", metavar="NAME", help="whose persona (default: yours)")


def context(memory: Memory, options: Namespace) -> None:
    text = memory.context(
        budget=options.budget, query=options.query or options.words, subject=options.subject
    )
    show(options, text, text.splitlines())
    if not text and not options.json:
        warn("Nothing is known yet that fits. `pyramid status` shows what the home holds.")
