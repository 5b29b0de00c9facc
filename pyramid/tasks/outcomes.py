"""What a tool's output says, read without a model: whether it failed, why, and which files it touched."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from pyramid.tasks.actions import CREATE, EDIT, READ, RUN, SEARCH, UNNAMED_TOOL, Action, base_name
from pyramid.tasks.vocabulary import any_of

PATH = re.compile(r"(?<![\w./~-])(?:[~.]{0,2}/)?(?:[\w.@+-]{1,80}/){1,30}[\w.@+-]{0,80}\w")
_LABELS = any_of("output_labels").replace("\\ ", "[ _-]")
LABEL = re.compile(rf"(?i)\s*+[<\[#*]*+\s*+{_LABELS}(?: \d+| of [^\n:]{{1,60}}| \w+=[^\n>]{{1,80}})?[:>\]]")

_COLOURS = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]")
# A harness's remark in brackets, added to output that had no final newline.
_GLUED_NOTE = re.compile(r"(?m)(?<=\S)(?=\[[A-Z][a-z]+ [\w ]{1,30}: [^\]\n]{1,200}\]\r?$)")
_EXIT = re.compile(
    r"(?i)\b(?:exit(?:ed)?(?: with)?[ _]?(?:code|status)|return[ _]?code)[\"':=> ]{1,4}(-?\d{1,3})\b"
)
_EXCEPTION = re.compile(
    r"(?:E\s+|Uncaught |Caused by: )?((?:\w+\.)*\w*(?:Error|Exception|Interrupt|Exit)(?::.*|$))"
)
_DIAGNOSTIC = re.compile(
    r"(?:\S+[:)] )?(?:fatal )?(?:error|Error|ERROR|fatal|FATAL|panic)(?:\[\w+\]| \w+\d)?:|npm (?:ERR!|error) "
    r"|make(?:\[\d+\])?: \*\*\*|thread '.*' panicked|\[?(?:[\d:.,TZ/ -]{8,30}\]? ?\[?)?(?:ERROR|FATAL|CRITICAL)\b"
)
_FAILURE = re.compile(any_of("failures"))
_REFUSAL = re.compile(rf"(?i)(?<![\w/.-]){any_of('refusals')}(?![\w/-]|\.\w)")
_FAILING_TEST = re.compile(
    r"(?:FAILED|ERROR) (\S+::\S+)|(\S+::\S+) (?:FAILED|ERROR)|(?:FAIL|ERROR): (\w+) \(|--- FAIL: (\S+)"
    r"|test (\S+) \.\.\. FAILED|FAIL(?:ED)?:? +(\S+)|[✕✗●] (.+)|not ok \d+ (?:- )?(.+)"
)
_COUNT = re.compile(r"(?<![\w.:])(\d{1,9}) (failed|failing|failures?|errors?|passed|passing)\b")
_LISTING = re.compile(r"\d+(?:[\t|→]|:(?!\d\d))|[+-]\s|\S+:\d+:\s*(?:def|class|raise|#)")
_FRAME = re.compile(
    r'File "([^"]+)", line (\d+)|at .*?([\w./-]+\.\w+):(\d+):\d+|^([\w./-]+\.\w+):(\d+): \w+$'
)
_CHANGED = re.compile(rf"(?i)(?:diff --git a/\S+ b/|{any_of('changes')}:? +['`]?)([\w./\\-]+\.\w+)")
_NO_NEWS = re.compile(rf"(?i)[$#>]$|^[\[(<].*[\])>]$|^warn|^\[notice|{any_of('harness_phrases')}")
# Outcomes stand at the start or the end. Of a longer output, the middle is searched for errors alone.
_END_CHARACTERS = 60_000
_ALARM = re.compile(r"Error|ERROR|FAIL|FATAL|error[:\[]|panic")
_MOST_LINES = 200
_LINE_CHARACTERS = 400
_SUMMARY_CHARACTERS = 360


@dataclass(frozen=True)
class Outcome:
    failed: bool
    lines: int
    exit_code: int | None = None
    errors: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    # Such as "2 failed, 40 passed".
    tally: str = ""
    # The innermost frame of a stack trace.
    place: str = ""
    files: tuple[str, ...] = ()
    last_line: str = ""

    @property
    def cause(self) -> str:
        exited = f"exit code {self.exit_code}" if self.exit_code else "failed"
        return next(iter(self.errors), "") or ", ".join(self.failing[:2]) or self.tally or exited


def read_outcome(action: Action, output: str, exit_code: int | None) -> Outcome:
    count = output.count("\n") + (not output.endswith("\n") and bool(output))
    lines = _lines(output)
    touched = [action.path or next(iter(PATH.findall(" ".join(lines[:2]))), "")] * (
        action.kind in (EDIT, CREATE)
    )
    if exit_code is None:
        stated = (_EXIT.search(line) for line in (*lines[:-4:-1], *lines[:2]) if not _LISTING.match(line))
        exit_code = next((int(found[1]) for found in stated if found), None)
    if action.kind != RUN:
        # What a file holds says nothing about whether reading or editing it worked.
        opening = [
            line for line in lines[:1] if not _LISTING.match(line) and _refuses(action, line, len(lines))
        ]
        failed = bool(opening or (exit_code and action.kind != SEARCH)) and exit_code != 0
        detail = [line for line in lines[1:6] if opening and re.search(r"\wError: ", line)]
        reason = [line.lstrip("- ") for line in detail] or [
            " ".join(lines[:2]) if line.endswith(":") else line for line in lines[:1]
        ]
        return Outcome(
            failed, count, exit_code, tuple(reason * failed), files=_distinct(touched * (not failed))
        )
    said = [line for line in lines if not _LISTING.match(line)]
    tally: list[tuple[str, str]] = next(filter(None, map(_COUNT.findall, reversed(said))), [])
    bad = any(int(number) and not word.startswith("pass") for number, word in tally)
    failing = _distinct(found[found.lastindex or 0] for line in said if (found := _FAILING_TEST.match(line)))
    errors = _errors(said)
    crashed = any(line.startswith("Traceback (most recent") for line in said)
    passed = (bool(tally) and not bad and not failing) or said[-1:] == ["OK"]
    # A pipe or a harness can report 0 for a program that crashed.
    failed = (
        bool(exit_code)
        or bad
        or (not passed and (crashed or bool(exit_code is None and (errors or failing))))
    )
    frames = [found for line in lines if (found := _FRAME.search(line))] if failed else []
    frame = [each for each in frames[-1 if crashed else 0].groups() if each] if frames else []
    plain = [line for line in said if not _EXIT.search(line) and _is_content(line)]
    return Outcome(
        failed,
        count,
        exit_code,
        (errors or (() if failing or bad else tuple(plain[-1:]))) if failed else (),
        failing if failed else (),
        ", ".join(f"{number} {word}" for number, word in tally if int(number)),
        f"{base_name(frame[0])}:{frame[1]}" if frame else "",
        _distinct(found[1] for line in lines if (found := _CHANGED.match(line))),
        next(reversed(plain), ""),
    )


def _lines(output: str) -> list[str]:
    if len(output) > 2 * _END_CHARACTERS:
        middle = output[_END_CHARACTERS:-_END_CHARACTERS].splitlines()
        alarming = [line for line in middle if _ALARM.search(line, 0, _LINE_CHARACTERS)][:_MOST_LINES]
        output = "\n".join([output[:_END_CHARACTERS], *alarming, output[-_END_CHARACTERS:]])
    output = _GLUED_NOTE.sub("\n", _COLOURS.sub("", output).replace("\xa0", " "))
    if (label := LABEL.match(output)) and not _EXIT.search(output[: label.end() + 8]):
        output = output[label.end() :]
    return [line for each in output.splitlines() if (line := each[:_LINE_CHARACTERS].strip())]


def _refuses(action: Action, line: str, count: int) -> bool:
    if action.kind in (EDIT, CREATE):
        return bool(_REFUSAL.search(line))
    return count <= 4 and bool(
        _DIAGNOSTIC.match(line) or _FAILURE.search(line.lower()) or _REFUSAL.match(line)
    )


def _errors(lines: list[str]) -> tuple[str, ...]:
    """The most telling first: the last exception, then diagnostics in order."""
    exceptions = [found[1] for line in lines if (found := _EXCEPTION.match(line))]
    others = [
        f"{line} {following}" if line.endswith(":") else line
        for line, following in zip(lines, [*lines[1:], ""], strict=False)
        if (_DIAGNOSTIC.match(line) or _FAILURE.search(line.lower())) and not _FAILING_TEST.match(line)
    ]
    reasons = [line.partition(" - ")[2] for line in lines if _FAILING_TEST.match(line)]
    reasons += [line[1:].strip() for line in lines if line.startswith("E  ")]
    return _distinct([*reversed(exceptions), *others, *(() if exceptions else reasons)])


def _is_content(line: str) -> bool:
    """Not a prompt, a warning or a harness's remark."""
    return not _NO_NEWS.search(line) and any(character.isalnum() for character in line)


def _distinct(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, items)))[:20]


def clipped(text: str, length: int) -> str:
    line = " ".join(_COLOURS.sub("", text[: length * 8]).split())
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def with_short_paths(text: str) -> str:
    return PATH.sub(lambda found: base_name(found[0]) if found[0].count("/") > 1 else found[0], text)


def summarise(action: Action, outcome: Outcome) -> str:
    """One line: the command, how it ended, failing tests, error lines and files touched."""
    size = f"{outcome.lines} line{'s' * (outcome.lines != 1)}"
    if outcome.failed:
        more = f" and {len(outcome.failing) - 3} more" * (len(outcome.failing) > 3)
        exited = f" (exit {outcome.exit_code})" * bool(outcome.exit_code)
        others = [each for each in outcome.errors[1:] if outcome.errors[0] not in each]
        errors = [clipped(error, 130) for error in (*outcome.errors[:1], *others[:1])]
        parts = [
            f"FAILED{exited} {outcome.tally}".strip(),
            "".join(errors[:1]) + f" at {outcome.place}" * bool(outcome.place and errors),
            ", ".join(clipped(test, 80) for test in outcome.failing[:3]) + more,
            *errors[1:],
        ]
    elif action.kind in (READ, SEARCH):
        parts = [size]
    else:
        parts = ["ok", outcome.tally or clipped(outcome.last_line, 80)]
    if files := [each for each in outcome.files if each not in action.command]:
        parts.append(f"files: {', '.join(files[:4])}")
    command = clipped(action.command, 120)
    lead = "" if command == UNNAMED_TOOL else f"{command} → "
    return clipped(lead + "; ".join(filter(None, parts)), _SUMMARY_CHARACTERS + len(lead))
