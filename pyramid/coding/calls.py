"""What an agent's tool calls show: files, commits, commands, and what failed. No output is ever quoted."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from pyramid.coding.notes import Note, Span
from pyramid.records import Message
from pyramid.store.rows import ACHIEVED, CHANGED, COMMAND, COMMITTED, FAILING, FOUND
from pyramid.tasks.actions import CREATE, EDIT, RUN, base_name, read_action
from pyramid.tasks.skills.episodes import retries
from pyramid.tasks.steps import StoredStep
from pyramid.tasks.vocabulary import any_of, listed
from pyramid.text.words import similarity

_PATH = re.compile(r"(?m)^(?:(?:file_|notebook_)?path|\*\*\* (?:Add|Update|Delete) File): (\S.*)")
# An agent's own plans and scratch files.
_NOT_THE_PROJECTS = re.compile(
    r"^/(?:private/)?tmp/[^/]+$|[/\\]\.(?:claude|codex|cursor|gemini)[/\\](?:plans|projects|tmp)[/\\]"
)
_COMMIT = re.compile(
    r"""(?m)(?:^(?:command: |cmd: )?|&& |; |sh -l?c )git\b[^\n&;|]*? commit\b[^\n&;|]*? (?:-a?m|--message)[ =]*"""
    r"""(?:"\$\(cat <<-?['"]?\w+['"]?\s+(\S.*)|"([^"$\n]+)|'([^'\n]+))"""
)
# What follows is the text of a file, not commands.
_HEREDOC = re.compile(r"(?<!\$\(cat )<<.*", re.DOTALL)
_CHAINED = re.compile(r"&&|;|\n")
_PLAIN_COMMAND = re.compile(r"\s*((?:[\w./:=@+-]+ ){0,4}[\w./:=@+-]+)(?: 2>&1)?\s*(?:\|.*)?")
_BUILDING = re.compile(
    rf"(?:{any_of('check_words')}|fmt|format|typecheck|vet|clippy|pytest|mypy|tsc|vitest|jest)\b"
)
_NO_BUILD_TOOLS = ("git", "gh", "cd", "echo", "rm", "mkdir", "cp", "mv", "which", "kubectl")
_ONE_TARGET = re.compile(r"::|\s\S+\.\w{1,4}(?:\s|$)|\s-(?:k|t|run)\b|\s\S*\w/\w")
_TRIMMING = re.compile(r"\s+(?:2>&1|\|\s).*")
_FAILING = "Still failing: {}"
_VARIANT = 0.65
_MOST_FILES = 8
_LONGEST_COMMAND = 120


def notes_of(
    steps: Sequence[StoredStep], calls: Mapping[str | None, Message], has_ended: bool
) -> Iterator[Note]:
    """For the steps of one turn. Until it has ended, more files may change and a failing check may pass."""
    for step in (each for each in steps if each.action.is_shell and not each.outcome.failed):
        call = calls[step.call]
        for found in _COMMIT.finditer(_HEREDOC.sub("", call.text)):
            span = found.span(found.lastindex or 0)
            yield Note(COMMITTED, f'Committed "{call.text[slice(*span)].strip()}"', (Span(call, *span),))
        yield from (
            Note(COMMAND, each, (_span(call, each),))
            for each in commands_in(step.action.argument("command_arguments"))
        )
    yield from _other_ways(steps, calls)
    if has_ended:
        yield from _changes(steps, calls)
        checks = list(filter(_is_check, steps))
        for last in (each for each in checks[-1:] if each.outcome.failed and _is_short(each)):
            said = _span(calls[last.call], command := _checked(last))
            yield Note(FAILING, _FAILING.format(command), (said,), 0.6, last.id)


def passed(steps: Sequence[StoredStep], calls: Mapping[str | None, Message]) -> dict[str, Note]:
    """By the words of the open item that each passing check would close."""
    passing = {
        _checked(each): calls[each.call] for each in steps if _is_check(each) and not each.outcome.failed
    }
    return {
        _FAILING.format(command): Note(ACHIEVED, f"Passes again: {command}", (_span(call, command),), 0.25)
        for command, call in passing.items()
    }


def _checked(step: StoredStep) -> str:
    """Its command, without what only trims its output."""
    return _TRIMMING.sub("", step.action.command)


def commands_in(script: str) -> Iterator[str]:
    """Those that build or check the project as a whole."""
    for part in _CHAINED.split(re.split("<<|[\"']", script)[0]):
        if (found := _PLAIN_COMMAND.fullmatch(part)) and not _ONE_TARGET.search(found[1]):
            program, *words = found[1].split()
            runs = program not in _NO_BUILD_TOOLS and read_action(found[1], "shell").kind == RUN
            if runs and (program in listed("test_programs") or any(map(_BUILDING.match, words[:2]))):
                yield found[1]


def _is_check(step: StoredStep) -> bool:
    return step.action.is_shell and (step.action.is_check or any(commands_in(step.action.command)))


def _other_ways(steps: Sequence[StoredStep], calls: Mapping[str | None, Message]) -> Iterator[Note]:
    """A command that failed, and worked when it was put another way."""
    for retry in retries(steps):
        pair = (retry.success, retry.failure)
        same_start = len({(*each.action.command.split()[:2],) for each in pair}) == 1
        is_variant = same_start and similarity(*(each.action.command for each in pair)) >= _VARIANT
        if is_variant and all(each.action.is_shell and _is_short(each) for each in pair):
            worked, failed = (each.action.command for each in pair)
            spans = (
                _span(calls[retry.success.call], worked, f"This worked: {worked}"),
                _span(calls[retry.failure.call], failed, f"This failed: {failed}"),
            )
            yield Note(FOUND, f'"{failed}" failed, and "{worked}" worked', spans, 0.4, retry.failure.id)


def _changes(steps: Sequence[StoredStep], calls: Mapping[str | None, Message]) -> Iterator[Note]:
    spans: dict[str, Span] = {}
    for step in (each for each in steps if each.action.kind in (EDIT, CREATE) and not each.outcome.failed):
        for found in _PATH.finditer((call := calls[step.call]).text):
            if not _NOT_THE_PROJECTS.search(found[1]):
                name = base_name(found[1].strip())
                spans.setdefault(name, Span(call, *found.span(1), f"Changed {name}"))
    if names := [*spans][:_MOST_FILES]:
        more = f" and {len(spans) - len(names)} more" * (len(spans) > len(names))
        yield Note(CHANGED, f"Changed {', '.join(names)}{more}", tuple(spans[name] for name in names), 0.3)


def _is_short(step: StoredStep) -> bool:
    return len(step.action.command) <= _LONGEST_COMMAND


def _span(call: Message, words: str, wording: str = "") -> Span:
    """All of the call, if it has them with other spacing."""
    start = call.text.find(words)
    return Span(call, max(start, 0), start + len(words) if start >= 0 else len(call.text), wording)
