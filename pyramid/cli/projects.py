"""Commands for a project's records, documents and code."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Sequence

from pyramid.cli.flags import Add, whole_number
from pyramid.cli.output import atom_line, counted, progress_bar, show, warn_of
from pyramid.errors import PyramidError
from pyramid.memory import Memory
from pyramid.records import LIFECYCLES, Code, Use
from pyramid.text.record_words import lifecycle_named

_USES_SHOWN = 40


def declare(add: Add) -> None:
    command = add(
        "ingest",
        ingest,
        "take in a project's decision records, documents, code and git history",
        "Writes the wiki. Running it again takes only what changed. It respects .gitignore.",
    )
    command.add_argument("path", metavar="PATH", help="a repository, a folder or one file")

    command = add("amend", amend, "change a record's lifecycle, or add links to it")
    command.add_argument("id", metavar="ID", help="an atom, or the number or path of a decision record")
    record_terms(command)
    command.add_argument("--by", metavar="AGENT", help="mark it as reported by this agent")

    command = add(
        "code",
        code,
        "show where a symbol is defined, who calls it, what it affects and what was decided about it",
        "It answers from the last `ingest`. A question mark marks what is uncertain.",
    )
    command.add_argument("symbol", metavar="SYMBOL", help="name, Class.method, path/file.py:name, or a file")
    command.add_argument(
        "--depth", type=whole_number, default=3, metavar="N", help="how far to follow callers (default: 3)"
    )
    command.add_argument("--all", action="store_true", help=f"print more than {_USES_SHOWN} of each")


def record_terms(command: ArgumentParser) -> None:
    command.add_argument(
        "--lifecycle", type=_lifecycle, metavar="STATE", help=f"one of {', '.join(LIFECYCLES)}"
    )
    command.add_argument("--supersedes", action="append", metavar="ID", help="a record that this replaces")
    command.add_argument("--because", action="append", metavar="WHY", help="a reason, or the id of one")
    command.add_argument("--concerns", action="append", metavar="PATH", help="a file, folder or component")


def record_filters(command: ArgumentParser) -> None:
    states = f"any of {', '.join(LIFECYCLES)}; lifts the default of --status"
    command.add_argument("--lifecycle", type=_lifecycles, action="extend", metavar="STATE", help=states)
    command.add_argument(
        "--not-lifecycle", type=_lifecycles, action="extend", metavar="STATE", help="all but these"
    )
    command.add_argument("--concerns", metavar="PATH", help="only about this file, folder or component")
    for flag, value in (("--has-rationale", True), ("--no-rationale", False)):
        about = f"only records that give {'a' if value else 'no'} reason"
        command.add_argument(flag, action="store_const", const=value, dest="has_rationale", help=about)
    command.add_argument("--successors-of", metavar="ID", help="what replaced it, to the end of the chain")


def _lifecycle(text: str) -> str:
    try:
        return lifecycle_named(text)
    except PyramidError:
        raise ArgumentTypeError(f'"{text}" is not one of {", ".join(LIFECYCLES)}') from None


def _lifecycles(text: str) -> list[str]:
    return [_lifecycle(each) for each in text.split(",")]


def ingest(memory: Memory, options: Namespace) -> None:
    with progress_bar("Reading", " files") as progress:
        result = memory.ingest(options.path, progress=progress)
    warn_of(result.problems)
    taken = (
        f"{counted(result.decisions, 'decision record')}, {counted(result.documents, 'document')}, "
        f"{counted(result.code_files, 'code file')} and {counted(result.commits, 'commit')}"
    )
    rest = {
        "unchanged": result.unchanged,
        "removed": result.removed,
        "forgotten and left out": result.forgotten,
    }
    lines = [f"{result.project}: took {taken}{''.join(f'; {n:,} {what}' for what, n in rest.items() if n)}."]
    index = memory.path / "wiki" / "index.md"
    lines += [f"The wiki starts at {index}"] * index.exists()
    lines += ["`pyramid process` makes it searchable by meaning too."] * bool(
        result.decisions or result.documents
    )
    show(options, result, lines)


def amend(memory: Memory, options: Namespace) -> None:
    atom = memory.amend(
        options.id,
        lifecycle=options.lifecycle,
        supersedes=options.supersedes,
        because=options.because,
        concerns=options.concerns,
        by=options.by,
    )
    show(options, atom, atom_line(atom))


def code(memory: Memory, options: Namespace) -> None:
    found = memory.code(options.symbol, depth=options.depth)
    show(options, found, _code_lines(found, None if options.all else _USES_SHOWN))


def _code_lines(found: Code, limit: int | None) -> Iterator[str]:
    parts: dict[str, Sequence[str]] = {
        "Defined": [f"{each.path}:{each.line}  {each.kind} {each.name}" for each in found.definitions],
        "Called by": [_use_line(each) for each in found.callers],
        "Imported by": [_use_line(each) for each in found.importers],
        "Also affects": [_use_line(each) for each in found.affected if each.depth > 1],
        "Records": [atom_line(each) for each in found.records],
    }
    for title, lines in parts.items():
        if lines or title == "Called by":
            yield f"{title} ({len(lines):,}):"
            yield from (f"  {line}" for line in lines[:limit])
        if limit and lines[limit:]:
            yield f"  …and {len(lines[limit:]):,} more, which --all prints."


def _use_line(use: Use) -> str:
    return f"{use.path}:{use.line}  {use.name}{'' if use.certain else '  ?'}"
