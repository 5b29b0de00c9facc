"""Every command and flag, with its help."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable, Container
from typing import Any, cast

from pyramid.cli import (
    agents,
    audit,
    cluster,
    corrections,
    doctor,
    llm,
    projects,
    queries,
    tasks,
    teams,
    writes,
)
from pyramid.cli.flags import Add, atom_type, atom_types, confirmation, filters, paging, whole_number
from pyramid.records import ALL_TYPES, LAYERS, REPORT_FORMATS, RESOLUTIONS, ROLES, STATUSES

_ABOUT = "Long-term memory for AI agents that people can read, correct and audit."
_START = """\
To begin:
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
    "status",
    "conflicts",
    "canvas",
    "drill",
    "code",
)


class _Unused:
    """Takes the declarations of a command that was not asked for."""

    def add_argument(self, *_: object, **__: object) -> None:
        pass

    def add_mutually_exclusive_group(self, **_: object) -> _Unused:
        return self


def build_parser(words: Container[str] | None = None) -> ArgumentParser:
    """With `words`, only the commands among them: making all takes a tenth of a cold `context`."""
    parser = ArgumentParser(
        "pyramid", description=_ABOUT, epilog=_START, formatter_class=RawDescriptionHelpFormatter
    )
    _shared(parser)
    parser.set_defaults(home=None, space="default", json=False)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(
        name: str, run: Callable[..., Any], summary: str, more: str = "", opens_home: bool = True
    ) -> ArgumentParser:
        if words is not None and name not in words:
            return cast(ArgumentParser, _Unused())
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}. {more}"
        )
        command.set_defaults(
            run=run, opens_home=opens_home, only_reads=name in _READING, usage_error=command.error
        )
        _shared(command)
        return command

    areas = (
        _writing,
        _reading,
        llm.declare,
        _correcting,
        _auditing,
        tasks.declare,
        projects.declare,
        agents.declare,
        teams.declare,
        cluster.declare,
    )
    for declare in areas:
        declare(add)
    return parser if commands.choices else build_parser()


def _shared(parser: ArgumentParser) -> None:
    """Accepted before or after the command."""
    group = parser.add_argument_group("on every command")
    group.add_argument(
        "--home", metavar="DIR", default=SUPPRESS, help="default: PYRAMID_HOME, else your user data folder"
    )
    group.add_argument("--space", metavar="NAME", default=SUPPRESS, help="a separate memory within the home")
    group.add_argument("--json", action="store_true", default=SUPPRESS, help="print one JSON value")


def _writing(add: Add) -> None:
    formats = "ChatGPT and Claude exports, Claude Code and Codex logs, API message lists, JSON Lines, CSV, transcripts"
    command = add(
        "import",
        writes.import_files,
        "import chat history and distil it",
        f"Reads {formats}, and what `export` wrote. Importing again adds only what is new.",
    )
    command.add_argument(
        "paths", nargs="+", metavar="PATH", help="a file, folder or zip; - for standard input"
    )
    command.add_argument(
        "--format",
        help="if it is not detected: native, openai, anthropic, chatgpt, claude, claude-code, codex, csv or transcript",
    )
    command.add_argument("--day-first", action="store_const", const=True, help="03/04/2026 is 3 April")
    command.add_argument(
        "--month-first", action="store_const", const=False, dest="day_first", help="03/04/2026 is 4 March"
    )
    command.add_argument("--conversation", metavar="NAME", help="for records that name none")
    command.add_argument("--me", metavar="NAME", help="the named speaker who is you")
    command.add_argument(
        "--encoding", metavar="NAME", help="of text that is not Unicode, such as windows-1250"
    )
    command.add_argument("--no-process", action="store_true", help="store the messages and distil them later")

    command = add(
        "append",
        writes.append,
        "store one message",
        "It is searchable at once. `process` or `watch` distils it.",
    )
    command.add_argument("text", metavar="TEXT", help="- for standard input")
    command.add_argument("--role", choices=ROLES, default="user")
    command.add_argument("--speaker", metavar="NAME", help="default: you")
    command.add_argument("--conversation", metavar="NAME", default="default")
    command.add_argument("--at", metavar="TIME", help="when it was said (default: now)")
    command.add_argument("--external-id", metavar="ID", help="your own id; the same one twice is one message")

    command = add("remember", writes.remember, "store one statement as an atom, in your words")
    command.add_argument("text", metavar="TEXT", help="- for standard input")
    command.add_argument("--type", type=atom_type, metavar="TYPE", help=f"one of {', '.join(ALL_TYPES)}")
    command.add_argument("--subject", metavar="NAME", help="whom or what it is about")
    command.add_argument("--pinned", "--pin", action="store_true", help="always give it to agents")
    command.add_argument("--at", metavar="TIME", help="when it was said (default: now)")
    command.add_argument("--by", metavar="AGENT", help="mark it as reported by this agent")
    projects.record_terms(command)

    add(
        "process",
        writes.process,
        "finish all pending work",
        "Distils new messages, retries failed ones and rewrites the files.",
    )
    command = add(
        "reread",
        writes.reread,
        "read old history again with the trained reader",
        "It replaces the atoms of an earlier version or the provisional reader. All that you touched stays.",
    )
    command.add_argument(
        "--dry-run", action="store_true", help="only count what would be read, dropped and kept"
    )
    add("sync", writes.sync, "read hand edits now")
    add("watch", writes.watch, "distil new messages and read saved files until interrupted")


def _reading(add: Add) -> None:
    command = add("context", queries.context, "print what an agent should know at startup")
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

    command = add("recall", queries.recall, "search every layer by words and meaning")
    command.add_argument("query", nargs="+", metavar="QUERY")
    command.add_argument("--limit", type=whole_number, default=10, metavar="N", help="default: 10")
    command.add_argument("--layer", choices=LAYERS, help="default: the best of all, without repeats")
    filters(command)
    command.add_argument("--conversation", metavar="NAME", help="only from this conversation")
    command.add_argument("--budget", type=whole_number, metavar="TOKENS", help="stop at this much text")
    command.add_argument("--deep", action="store_true", help="rerank with a cross-encoder; slower")
    command.add_argument(
        "--spaces", type=lambda text: text.split(","), metavar="NAMES", help="search these spaces; * is all"
    )
    command.add_argument("--explain", action="store_true", help="show why each hit ranked")

    command = add("list", queries.list_atoms, "list every atom that fits the filters")
    filters(command)
    command.add_argument("--status", choices=(*STATUSES, "all"), help="default: current")
    command.add_argument("--entity", metavar="NAME", help="only those that name this person or thing")
    command.add_argument("--changed-since", metavar="TIME", help="only those recorded or changed since then")
    command.add_argument(
        "--not-type", type=atom_types, action="extend", metavar="TYPE", help="leave these out"
    )
    command.add_argument("--not-subject", metavar="NAME", help="leave these out")
    command.add_argument("--not-status", choices=STATUSES, help="every status but this")
    command.add_argument("--not-entity", metavar="NAME", help="leave these out")
    projects.record_filters(command)
    paging(command)

    command = add(
        "trace", queries.trace, "follow an item down to its words, or a message up to what rests on it"
    )
    command.add_argument(
        "target", metavar="ID_OR_LOCATION", help="a-…, m-…, personas/user.md:12 or a whole file"
    )

    command = add("log", queries.log, "print the messages in the order they were said")
    command.add_argument("--conversation", metavar="NAME", help="only this conversation")
    paging(command)

    add("status", queries.status, "count what each layer holds, and show waiting and failed work")
    add(
        "doctor",
        doctor.doctor,
        "test this installation and home, and say what to do about each fault",
        opens_home=False,
    )


def _correcting(add: Add) -> None:
    command = add("pin", corrections.pin, "keep an atom in the startup context")
    command.add_argument("id", metavar="ID")
    command.add_argument("--undo", action="store_true", help="unpin it")

    command = add(
        "retract",
        corrections.retract,
        "withdraw an atom, as deleting its line does",
        "Its history stays; `forget` erases.",
    )
    command.add_argument("id", metavar="ID", help="an atom, or a file to withdraw all of")
    command.add_argument(
        "--undo", action="store_true", help="bring back an atom that was retracted or superseded"
    )

    command = add("conflicts", corrections.conflicts, "list pairs of atoms that may not both hold")
    command.add_argument("--resolved", "--all", action="store_true", help="also those that are settled")
    paging(command)

    command = add(
        "resolve",
        corrections.resolve,
        "settle a conflict",
        "supersede: one atom replaces the other. retain: both hold. annotate: both stay, with your note.",
    )
    command.add_argument("id", metavar="ID")
    command.add_argument("how", nargs="?", choices=RESOLUTIONS)
    command.add_argument("words", nargs="?", metavar="NOTE", help="the same as --note")
    command.add_argument("--note", help="why")
    command.add_argument(
        "--keep", metavar="ATOM", help="with supersede: the atom that stays (default: the newer)"
    )
    command.add_argument("--undo", action="store_true", help="open it again")

    command = add(
        "entities", corrections.entities, "list, merge or split the people, places and things that atoms name"
    )
    command.add_argument("name", nargs="?", metavar="NAME", help="show this one, with its relations")
    change = command.add_mutually_exclusive_group()
    change.add_argument("--merge-into", metavar="OTHER", help="say that NAME is another name for OTHER")
    change.add_argument(
        "--split",
        nargs="*",
        metavar="ATOM",
        help="part NAME from other names, or what these atoms mean by it from the rest",
    )
    paging(command)

    command = add("versions", corrections.versions, "list, show or put back earlier versions of a file")
    command.add_argument("path", metavar="FILE", help="such as personas/user.md")
    choice = command.add_mutually_exclusive_group()
    choice.add_argument("--show", type=whole_number, metavar="N", help="print version N")
    choice.add_argument(
        "--revert", "--restore", type=whole_number, metavar="N", help="put version N back; memory follows"
    )


def _auditing(add: Add) -> None:
    command = add(
        "forget",
        audit.forget,
        "erase a message, atom, conversation or person for good",
        "It shows what would go, and asks first.",
    )
    target = command.add_mutually_exclusive_group(required=True)
    target.add_argument("id", nargs="?", metavar="ID", help="a message (m-…) or an atom (a-…)")
    target.add_argument("--conversation", metavar="NAME")
    target.add_argument("--subject", metavar="NAME", help="all they said, and every sentence that names them")
    command.add_argument("--related", action="store_true", help="also what the preview says probably belongs")
    confirmation(command)
    command.add_argument(
        "--shown", metavar="FINGERPRINT", help="erase only if it is what that preview showed"
    )

    command = add(
        "prune", audit.prune, "erase what is past its retention", "Current atoms and their evidence stay."
    )
    command.add_argument(
        "--message-days", type=whole_number, metavar="N", help="default: the message_retention_days setting"
    )
    command.add_argument(
        "--atom-days", type=whole_number, metavar="N", help="default: the atom_retention_days setting"
    )
    confirmation(command)
    command.add_argument(
        "--shown", metavar="FINGERPRINT", help="erase only if it is what that preview showed"
    )

    add(
        "check",
        audit.check,
        "verify every message, quote, link, file and index entry",
        "Exits 1 if it finds a fault.",
    )

    command = add(
        "report",
        audit.report,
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

    command = add("export", audit.export, "write everything as JSON Lines that `import` restores whole")
    command.add_argument("path", nargs="?", metavar="FILE", help="default: standard output")

    command = add("backup", audit.backup, "write the home to a zip; safe while it is in use")
    command.add_argument(
        "path", nargs="?", metavar="FILE", help="default: a dated name in the working folder"
    )

    command = add("restore", audit.restore, "go back to a backup", "What this home has erased stays erased.")
    command.add_argument("path", metavar="FILE")
    command.add_argument("--yes", "-y", action="store_true", help="replace what the home holds now")

    add("reindex", audit.reindex, "rebuild the search index")
