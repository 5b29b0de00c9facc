"""Commands that put things into memory."""

from __future__ import annotations

import json
import signal
import sys
from argparse import Namespace
from contextlib import suppress

from pyramid.cli import projects
from pyramid.cli.flags import Add, atom_type
from pyramid.cli.output import atom_line, counted, progress_bar, show, warn, warn_of
from pyramid.errors import PyramidError
from pyramid.memory import Memory
from pyramid.records import (
    ALL_TYPES,
    ROLES,
    Imported,
    Problem,
    Status,
    Synced,
)
from pyramid.settings import AGENT
from pyramid.text.encodings import EVERYDAY, encoding_of
from pyramid.text.limits import MESSAGE_CHARACTERS
from pyramid.text.screens import without_private

_PROBLEMS_SHOWN = 50


def declare(add: Add) -> None:
    formats = (
        "ChatGPT and Claude exports, logs of Claude Code, Codex, Cursor and Gemini CLI, "
        "API message lists, JSON Lines, CSV, transcripts"
    )
    command = add(
        "import",
        import_files,
        "import chat history and distil it",
        f"Reads {formats}, and what `export` wrote. Importing again adds only what is new.",
    )
    command.add_argument(
        "paths", nargs="+", metavar="PATH", help="a file, folder or zip; - for standard input"
    )
    command.add_argument(
        "--format",
        help="if it is not detected: native, openai, anthropic, chatgpt, claude, claude-code, codex, "
        "gemini, cursor, csv or transcript",
    )
    command.add_argument("--day-first", action="store_const", const=True, help="03/04/2026 is 3 April")
    command.add_argument(
        "--month-first", action="store_const", const=False, dest="day_first", help="03/04/2026 is 4 March"
    )
    command.add_argument("--conversation", metavar="NAME", help="for records that name none")
    command.add_argument("--me", metavar="NAME", help="the named speaker who is you")
    command.add_argument("--user", metavar="ID", help="only the records with this user_id; * merges them all")
    command.add_argument(
        "--encoding", metavar="NAME", help="of text that is not Unicode, such as windows-1250"
    )
    command.add_argument("--no-process", action="store_true", help="store the messages and distil them later")

    command = add(
        "append",
        append,
        "store one message",
        "It is searchable at once. `process` or `watch` distils it.",
    )
    command.add_argument("text", metavar="TEXT", help="- for standard input")
    command.add_argument("--role", choices=ROLES, default="user")
    command.add_argument("--speaker", metavar="NAME", help="default: you")
    command.add_argument("--conversation", metavar="NAME", default="default")
    command.add_argument("--at", metavar="TIME", help="when it was said (default: now)")
    command.add_argument("--external-id", metavar="ID", help="your own id; the same one twice is one message")
    command.add_argument("--metadata", metavar="JSON", help='an object of your own, such as {"plan": "pro"}')

    command = add("add", add_messages, "store a JSON list of messages, without those that it repeats")
    command.add_argument("text", metavar="JSON", help="- for standard input")
    command.add_argument("--conversation", metavar="NAME", default="default")
    command.add_argument("--metadata", metavar="JSON", help="an object of your own, for each new message")

    command = add("remember", remember, "store one statement as an atom, in your words")
    command.add_argument("text", metavar="TEXT", help="- for standard input")
    command.add_argument("--type", type=atom_type, metavar="TYPE", help=f"one of {', '.join(ALL_TYPES)}")
    command.add_argument("--subject", metavar="NAME", help="whom or what it is about")
    command.add_argument("--pinned", "--pin", action="store_true", help="always give it to agents")
    command.add_argument("--at", metavar="TIME", help="when it was said (default: now)")
    command.add_argument("--by", metavar="AGENT", help="mark it as reported by this agent")
    command.add_argument("--metadata", metavar="JSON", help="an object of your own, kept with its source")
    projects.record_terms(command)

    add(
        "process",
        process,
        "finish all pending work",
        "Distils new messages, retries failed ones and rewrites the files.",
    )
    command = add(
        "reread",
        reread,
        "read old history again with the trained reader",
        "It replaces the atoms of an earlier version or the provisional reader. All that you touched stays.",
    )
    command.add_argument(
        "--dry-run", action="store_true", help="only count what would be read, dropped and kept"
    )
    add("sync", sync, "read hand edits now")
    add("watch", watch, "distil new messages and read saved files until interrupted")


def import_files(memory: Memory, options: Namespace) -> int:
    with progress_bar("Reading", "B") as progress:
        result = memory.import_files(
            options.paths,
            format=options.format,
            day_first=options.day_first,
            conversation=options.conversation,
            me=options.me,
            user=options.user,
            encoding=options.encoding,
            progress=progress,
        )
    lines = [told_of_import(result)]
    if not options.no_process and (result.added or result.already_known):
        lines.append(summary(finish(memory)))
    show(options, result, lines)
    return 1 if result.problems else 0


def told_of_import(result: Imported) -> str:
    """Warns of its problems, and returns its counts."""
    warn_of(result.problems[:_PROBLEMS_SHOWN])
    if more := len(result.problems[_PROBLEMS_SHOWN:]):
        warn(f"…and {more:,} more. --json lists them all.")
    for notice in result.notices[:_PROBLEMS_SHOWN]:
        warn(notice)
    return f"Added {counted(result.added, 'message')}; {result.already_known:,} already known."


def append(memory: Memory, options: Namespace) -> None:
    message = memory.append(
        _text(options),
        role=options.role,
        speaker=options.speaker,
        conversation=options.conversation,
        at=options.at,
        external_id=options.external_id,
        metadata=options.metadata,
    )
    if message.kind == "erased":
        warn("This message was erased before, so it was not stored again.")
    show(options, message, message.id)


def add_messages(memory: Memory, options: Namespace) -> None:
    try:
        messages = json.loads(_text(options))
    except (ValueError, RecursionError) as error:
        raise PyramidError(f"The messages are not valid JSON: {error}.") from None
    added = memory.add(messages, options.conversation, options.metadata)
    show(options, added, f"Added {counted(len(added), 'message')}.")


def remember(memory: Memory, options: Namespace) -> None:
    text = without_private(_text(options))
    memory.sync()
    atom = memory.remember(
        text,
        type=options.type,
        subject=options.subject,
        pinned=options.pinned,
        at=options.at,
        by=options.by,
        lifecycle=options.lifecycle,
        supersedes=options.supersedes,
        because=options.because,
        concerns=options.concerns,
        metadata=options.metadata,
    )
    warn_of(memory.sync().problems)
    show(options, atom, atom_line(atom))


def _text(options: Namespace) -> str:
    if options.text != "-":
        return str(options.text)
    # Four bytes hold any character, so this much is over the limit in every encoding.
    data = sys.stdin.buffer.read(4 * MESSAGE_CHARACTERS + 8)
    if len(data) > 4 * MESSAGE_CHARACTERS + 4:
        raise PyramidError(f"The input is longer than the limit of {MESSAGE_CHARACTERS:,} characters.")
    return data.decode(encoding_of(data, EVERYDAY), "replace").removesuffix("\n").removesuffix("\r")


def process(memory: Memory, options: Namespace) -> int:
    status = finish(memory)
    show(options, status, summary(status))
    return 1 if status.failed else 0


def reread(memory: Memory, options: Namespace) -> None:
    with progress_bar("Rereading", " messages") as progress:
        done = memory.reread(dry_run=options.dry_run, progress=progress)
    messages, dropped = counted(done.messages, "message"), counted(done.dropped, "old atom")
    if not done.messages:
        line = "Nothing to reread: the trained reader has read every message."
    elif options.dry_run:
        line = f"Would reread {messages}, drop {dropped} and keep {done.kept:,}."
    else:
        line = f"Reread {messages}: dropped {dropped}, kept {done.kept:,} and added {done.added:,}."
    show(options, done, line)


def finish(memory: Memory) -> Status:
    with progress_bar("Distilling", " messages") as progress:
        memory.process(progress=progress)
    return memory.status()


def summary(status: Status) -> str:
    if status.messages and not (status.atoms or status.personas):
        return "No lasting facts yet: questions and one-off requests yield none. `pyramid recall` searches it all."
    layers = (
        counted(status.atoms, "atom"),
        counted(status.scenarios, "scenario"),
        counted(status.personas, "persona"),
    )
    conflicts = (
        f" {counted(status.conflicts, 'conflict')} to look at: pyramid conflicts" if status.conflicts else ""
    )
    llm = status.llm
    work = (
        "\nWork waits for an agent: pyramid work next" if llm and llm.waiting and llm.model == AGENT else ""
    )
    return f"{layers[0]}, {layers[1]} and {layers[2]} in {status.path}.{conflicts}{work}"


def sync(memory: Memory, options: Namespace) -> None:
    result = memory.sync()
    warn_of(result.problems)
    show(options, result, [f"Read {path}" for path in result.files] or "No edits to read.")


def watch(memory: Memory, options: Namespace) -> None:
    reported: set[Problem] = set()
    read: list[str] = []

    def report(result: Synced) -> None:
        nonlocal reported
        for path in result.files:
            warn(f"Read {path}")
        warn_of(problem for problem in result.problems if problem not in reported)
        reported = set(result.problems)
        read.extend(result.files)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        warn(f"Watching {memory.path}. Ctrl-C stops.")
        report(memory.sync())
        memory.watch(on_edit=report)
    show(options, Synced(tuple(dict.fromkeys(read)), tuple(reported)), [])
