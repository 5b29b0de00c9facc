"""Printing for people and for programs."""

from __future__ import annotations

import json
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from datetime import date, datetime
from typing import TypeVar

from pyramid.records import Atom, Hit, Problem, Source

Item = TypeVar("Item")

# Stored text must not move the cursor or recolour the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def safe(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def brief(text: str, length: int = 300) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else f"{line[:length]}…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def warn(text: object) -> None:
    print(safe(str(text)), file=sys.stderr)


def warn_of(problems: Iterable[Problem]) -> None:
    for problem in problems:
        warn(problem)


def show(options: Namespace, value: object, lines: Iterable[str] | str) -> None:
    if options.json:
        print(
            json.dumps(value, default=_plain, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None)
        )
    else:
        for line in [lines] if isinstance(lines, str) else lines:
            print(safe(line))


def show_page(options: Namespace, items: Sequence[Item], describe: Callable[[Item], str], none: str) -> None:
    if options.count:
        return show(options, len(items), str(len(items)))
    page = items[options.offset :][: options.limit]
    show(options, page, map(describe, page))
    if not items and not options.json:
        warn(none)


def _plain(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    return vars(value) if is_dataclass(value) else str(value)


def moment(at: datetime) -> str:
    return at.isoformat(" ", "minutes")


def state_of(item: Atom | Hit) -> str:
    """Its lifecycle, where that says more than its status."""
    return item.lifecycle if item.lifecycle in ("proposed", "rejected") else item.status


def atom_line(atom: Atom) -> str:
    state = state_of(atom)
    marks = [f"superseded by {atom.superseded_by}" if state == "superseded" and atom.superseded_by else state]
    marks = [*marks * (state != "current"), *["pinned"] * atom.pinned]
    marks += [f"reported by {atom.made_by}"] * (atom.origin == "reported") + ["typed"] * (
        atom.origin == "typed"
    )
    suffix = f"  ({', '.join(marks)})" if marks else ""
    suffix += f"\n    why: {brief(atom.why)}" if atom.why and state == "rejected" else ""
    return f"{atom.id}  {atom.valid_from.date()}  {atom.type:<12}  {brief(atom.text, 1000)}{suffix}"


def source_line(source: Source) -> str:
    return f'{source.speaker}, {source.at.date()}, {source.message}: "{brief(source.quote)}"'


@contextmanager
def progress_bar(what: str, unit: str) -> Iterator[Callable[[int, int | None], None]]:
    """On stderr, once the work has taken a second. In a log, only now and then."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 10
    with tqdm(
        desc=what, unit=unit, unit_scale=unit == "B", delay=1, leave=False, mininterval=interval
    ) as bar:

        def update(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield update


def agrees(question: str) -> bool:
    try:
        return input(question).strip().lower() in ("y", "yes")
    except EOFError:
        return False
