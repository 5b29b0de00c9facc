"""A task as a Mermaid flowchart that stays small: old steps fold together, and every node has a way down."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pyramid.tasks.actions import CREATE, EDIT, NOTE, READ, RUN, SEARCH, base_name
from pyramid.tasks.outcomes import clipped, with_short_paths
from pyramid.tasks.skills.episodes import dead_ends, passes_later
from pyramid.tasks.steps import StoredStep
from pyramid.text.tokens import count_tokens

# A fold's id names its first step and how many it holds, so it leads to the same steps as the task grows.
FOLD = re.compile(r"n-([0-9][0-9a-z]{6,})-([1-9]\d{0,8})")

# What would end a label, or be read as HTML, Markdown, maths, an entity, an icon or a directive. Mermaid
# looks for `direction LR` and for styles before it looks for quotes.
_SYNTAX = re.compile(
    r"[#<>&\\]|(?<=%)%|(?<=\$)\$|(?<=\*)\*|(?<=fa):|(?<=fa[bklrs]):|(?<=direction) (?=[A-Z]{2})"
)
_STYLE = re.compile(r"(?<=styl)e|(?<=classDe)f")
_QUOTES = str.maketrans('"`', "''")


@dataclass(frozen=True)
class _Detail:
    steps: int
    folds: int
    dead_ends: int
    # The longest label, in characters.
    width: int


# From the fullest to the barest. The first that fits the budget is drawn.
_DETAILS = (
    *(_Detail(steps, steps // 2, steps // 3, 160) for steps in (64, 32, 16, 10)),
    _Detail(6, 3, 3, 130),
    _Detail(4, 2, 2, 120),
    _Detail(3, 2, 2, 100),
    _Detail(2, 1, 2, 100),
    _Detail(1, 1, 1, 90),
    _Detail(1, 1, 1, 50),
    _Detail(0, 1, 0, 40),
)


def draw(goal: str, steps: Sequence[StoredStep], budget: int) -> str:
    dead = dead_ends(steps)
    for detail in _DETAILS:
        if count_tokens(chart := _chart(goal, steps, dead, detail)) <= budget:
            break
    return chart


def _chart(goal: str, steps: Sequence[StoredStep], dead: dict[str, str], detail: _Detail) -> str:
    width = detail.width
    old = steps[: max(len(steps) - detail.steps, 0)]
    size = -(-len(old) // detail.folds) or 1
    groups = [fold for start in range(0, len(old), size) for fold in _unbroken(old[start : start + size])]
    groups += [[step] for step in steps[len(old) :]]
    nodes = [f'goal(["{_label(f"Goal: {goal}", width)}"])'] if goal else []
    branches = []
    for group in groups:
        first, last = group[0], group[-1]
        if len(group) == 1:
            mark = " (dead end)" if first.id in dead else " (since fixed)" * passes_later(first, steps)
            nodes.append(
                f'{first.id}["{_label(f"{first.number}{mark}: {_told(first)}", width + len(mark))}"]'
            )
            continue
        id = f"n{first.id[1:]}-{last.number - first.number + 1}"
        nodes.append(f'{id}[["{_label(f"{first.number}-{last.number}: {_folded(group)}", width)}"]]')
        branches += [(id, step) for step in group if step.id in dead]
    nodes.append(f'status(["{_label(_status(steps), width * 3 // 2)}"])')
    # The same mistake made five times is one dead end.
    distinct = list({(step.action.program, dead[step.id]): (id, step) for id, step in branches}.values())
    lines = ["flowchart TD", " -->\n".join(nodes)]
    for id, step in distinct[max(len(distinct) - detail.dead_ends, 0) :]:
        said = f"{clipped(with_short_paths(step.action.command), width // 2)} → {with_short_paths(dead[step.id])}"
        lines.append(f'{id} -.-> {step.id}["{_label(f"{step.number} (dead end): {said}", width + 20)}"]')
    return "\n".join(lines)


def _unbroken(steps: Sequence[StoredStep]) -> list[Sequence[StoredStep]]:
    """A fold's id stands for a range of one task, so its steps must lie in one, in order."""
    ordered = sorted(steps, key=lambda step: step.number)
    return [[step for step in ordered if step.task == task] for task in dict.fromkeys(s.task for s in steps)]


def _told(step: StoredStep) -> str:
    command, arrow, result = with_short_paths(step.summary).partition(" → ")
    told = f"{clipped(command, 50)}{arrow}{result}" if arrow else command
    # A model's summary may leave the outcome out.
    return "FAILED " * (step.outcome.failed and "FAILED" not in told) + told


def _folded(steps: Sequence[StoredStep]) -> str:
    runs = [step for step in steps if step.action.kind == RUN]
    failures = sum(step.outcome.failed for step in runs)
    looked = [step for step in steps if step.action.kind in (READ, SEARCH) and not step.outcome.failed]
    parts = [
        _some("edited", _changed(steps, EDIT)),
        _some("wrote", _changed(steps, CREATE)),
        _some("ran", (step.action.program for step in runs)) + f" ({failures} failed)" * bool(failures),
        _some("read", (base_name(step.action.path) for step in looked if step.action.kind == READ)),
        "searched" * any(step.action.kind == SEARCH for step in looked),
    ]
    return "; ".join(filter(None, parts)) or f"{len(steps)} steps"


def _changed(steps: Sequence[StoredStep], *kinds: str) -> list[str]:
    return [base_name(file) for step in steps if step.action.kind in kinds for file in step.outcome.files]


def _some(verb: str, names: Iterable[str], most: int = 2) -> str:
    latest = list(dict.fromkeys(filter(None, reversed(list(names)))))
    more = f" +{len(latest) - most}" * (len(latest) > most)
    return f"{verb} {', '.join(latest[:most])}{more}" if latest else ""


def _status(steps: Sequence[StoredStep]) -> str:
    parts = [f"Status: {len(steps)} step{'s' * (len(steps) != 1)}"]
    work = [step for step in steps if step.action.kind != NOTE]
    if last := next((step for step in reversed(work) if step.action.is_check), work[-1] if work else None):
        what = f"{'check' if last.action.is_check else 'step'} ({last.number})"
        edited = any(step.action.kind == EDIT and step.outcome.files for step in work[work.index(last) + 1 :])
        cause = clipped(with_short_paths(last.outcome.cause), 60)
        parts.append(f"last {what} {f'FAILED: {cause}' if last.outcome.failed else 'ok'}")
        parts.append("edited since, unchecked" * edited)
    parts.append(_some("changed", _changed(steps, CREATE) + _changed(steps, EDIT), 3))
    return "; ".join(filter(None, parts))


def _label(text: str, width: int) -> str:
    line = "".join(each if each.isprintable() else " " for each in clipped(text, width).translate(_QUOTES))
    line = _SYNTAX.sub(_entity, line)
    return _STYLE.sub(_entity, line) if "#" in line else line


def _entity(found: re.Match[str]) -> str:
    return f"#{ord(found[0])};"
