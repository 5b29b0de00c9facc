"""The parser of the command line. Each group of commands declares its own flags and help."""

from __future__ import annotations

from argparse import SUPPRESS, Action, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable, Collection
from importlib import import_module
from typing import Any

_ABOUT = "Long-term memory for AI agents that people can read, correct and audit."
_START = """\
To begin:
  pyramid setup                         connect your coding agents, and import their histories
  pyramid import chatgpt-export.zip     distil your history into a persona and scenarios
  pyramid context                       what an agent reads at startup
  pyramid trace personas/user.md:12     the words behind a line

`pyramid COMMAND --help` describes each command. Times are ISO 8601, such as 2026-03-09."""

_READING = (
    "context",
    "recall",
    "answer",
    "list",
    "trace",
    "log",
    "conversations",
    "status",
    "conflicts",
    "canvas",
    "drill",
    "code",
)


# The module that declares each command. Loading and declaring them all would take a fifth of a cold `context`.
_MODULES = {
    "writes": ("import", "append", "add", "remember", "process", "reread", "sync", "watch"),
    "context": ("context",),
    "queries": ("recall", "list", "trace", "log", "conversations", "status"),
    "doctor": ("doctor",),
    "llm": ("answer", "digest", "redistil", "proposals"),
    "llm_choice": ("llm",),
    "work": ("work",),
    "corrections": ("pin", "retract", "conflicts", "resolve", "entities", "versions"),
    "erasure": ("forget", "prune"),
    "audit": ("check", "report", "export", "backup", "restore", "reindex"),
    "tasks": ("offload", "canvas", "drill", "compact", "skills"),
    "projects": ("ingest", "amend", "code"),
    "agents": ("connect", "mcp", "hook", "serve"),
    "setup": ("setup", "briefing"),
    "teams": ("spaces", "token", "share", "audit"),
    "users": ("users",),
    "cluster": ("move", "worker"),
}


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object) -> None:
        # Only when asked, as it reads every installed package's name.
        from importlib.metadata import version

        print(f"pyramid {version('memory-pyramid')}")
        parser.exit()


def build_parser(words: Collection[str] = ()) -> ArgumentParser:
    """If a command is among `words`, only the modules of the commands there are loaded."""
    parser = ArgumentParser(
        "pyramid", description=_ABOUT, epilog=_START, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    _shared(parser)
    parser.set_defaults(home=None, space="default", json=False)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(
        name: str, run: Callable[..., Any], summary: str, more: str = "", opens_home: bool = True
    ) -> ArgumentParser:
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}. {more}"
        )
        command.set_defaults(
            run=run, opens_home=opens_home, only_reads=name in _READING, usage_error=command.error
        )
        _shared(command)
        return command

    for module in [each for each, names in _MODULES.items() if {*names} & {*words}] or _MODULES:
        import_module(f"pyramid.cli.{module}").declare(add)
    return parser


def _shared(parser: ArgumentParser) -> None:
    """Accepted before or after the command."""
    group = parser.add_argument_group("on every command")
    group.add_argument(
        "--home", metavar="DIR", default=SUPPRESS, help="default: PYRAMID_HOME, else your user data folder"
    )
    group.add_argument(
        "--space", metavar="NAME", default=SUPPRESS, help="a separate memory within the home, or a user's id"
    )
    group.add_argument("--json", action="store_true", default=SUPPRESS, help="print one JSON value")
