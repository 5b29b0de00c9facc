"""How episodes read as lines of a skill. Whatever came from a tool or a model stands in a code span."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pyramid.tasks.actions import CREATE, EDIT, READ, RUN, SEARCH, base_name
from pyramid.tasks.outcomes import PATH, clipped
from pyramid.tasks.skills.episodes import Fix, Retry, signature
from pyramid.tasks.steps import StoredStep

WHEN, STEPS, PITFALLS, CASES = "When to use", "Steps", "Pitfalls", "What worked before"
# A section stays short enough to be read, and a line links to this many traces.
MOST_LINES = 8
_MOST_LINKS = 3


@dataclass(frozen=True)
class Lesson:
    section: str
    # What it is about. It stays the same when more evidence changes the wording, so a deleted line stays deleted.
    about: str
    text: str
    linked: Sequence[StoredStep]
    # Further steps whose words it uses.
    quoted: Sequence[StoredStep] = ()

    @property
    def links(self) -> Sequence[StoredStep]:
        return list({step.id: step for step in self.linked}.values())[:_MOST_LINKS]


@dataclass(frozen=True)
class Draft:
    # Words that all of its traces share, from which its folder is named.
    name: str
    title: str
    description: str
    lessons: Sequence[Lesson]


def code(text: str, length: int = 140) -> str:
    # The merge looks for comments and atom links before it looks for code spans.
    line = re.sub(r"(?<=<!)(?=--)|(?<=[#^])(?=a-\d)|(?<=<a)(?= id=)", " ", clipped(text, length)) or "…"
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def portable(text: str) -> str:
    """Without the folders above a project, which differ from one machine to the next."""
    return PATH.sub(lambda found: _tail(found[0]) if found[0].startswith("/") else found[0], text)


def _tail(path: str) -> str:
    parts = path.split("/")
    return path if len(parts) <= 3 else "/".join(["…", *parts[-2:]])


def command(step: StoredStep) -> str:
    return code(portable(step.action.command), 200)


def error(step: StoredStep) -> str:
    return code(portable(step.outcome.cause))


def pattern(steps: Sequence[StoredStep]) -> str:
    """What several uses of a command have in common, and one of them as an example."""
    split = [portable(step.action.command).split() for step in steps]
    if all(each == split[0] for each in split):
        return command(steps[0])
    if all(len(each) == len(split[0]) for each in split):
        shared = [words[0] if len(set(words)) == 1 else "<…>" for words in zip(*split, strict=True)]
        return f"{code(' '.join(shared), 200)}, as in {command(steps[0])}"
    return f"{code(steps[0].action.program)}, as in {command(steps[0])}"


def change(step: StoredStep) -> str:
    """An imperative that starts in lower case."""
    action = step.action
    if action.kind == RUN or (action.is_shell and action.program == "sed"):
        return f"run {command(step)}"
    file = code(portable(next(iter(step.outcome.files), action.path or action.command)))
    old, new = (
        [line.strip() for line in action.argument(names).splitlines() if re.search(r"^\s*[^\s#/*]", line)]
        for names in ("old_arguments", "new_arguments")
    )
    out, put = [line for line in old if line not in new], [line for line in new if line not in old]
    if old != new and sorted(old) == sorted(new):
        return f"reorder the lines from {code(old[0], 80)} in {file}"
    if action.kind == CREATE or not (out or put):
        return f"{'write' if action.kind == CREATE else 'edit'} {file}"
    if len(out) > 2 or len(put) > 2:
        return (
            f"rewrite the code at {code(out[0], 80)} in {file}"
            if out
            else f"add {code(put[0], 80)}… to {file}"
        )
    if out and put:
        return f"change {code(' '.join(out), 100)} to {code(' '.join(put), 100)} in {file}"
    return (
        f"add {code(' '.join(put), 100)} to {file}"
        if put
        else f"remove {code(' '.join(out), 100)} from {file}"
    )


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def share(some: int, of: int) -> str:
    return "" if of == 1 else f" ({some} of {of} runs)"


def grouped(retries: Iterable[Retry]) -> list[list[Retry]]:
    """The same mistake together, and the most frequent first."""
    groups: dict[tuple[str, str], list[Retry]] = {}
    for retry in retries:
        groups.setdefault((retry.failure.action.program, signature(retry.failure)[:40]), []).append(retry)
    return sorted(groups.values(), key=lambda group: -len({retry.failure.task for retry in group}))


def retry_pitfall(group: Sequence[Retry]) -> Lesson:
    first = group[0]
    failed, worked = first.failure.action, first.success.action
    looked = any(step.action.kind in (READ, SEARCH) and not step.outcome.failed for step in first.between)
    dropped = [name for name in failed.arguments if name not in worked.arguments]
    changed = [name for name, value in worked.arguments.items() if failed.arguments.get(name) != value]
    if failed.kind == RUN:
        advice = f"Run {command(first.success)} instead"
    elif failed.path != worked.path and worked.path:
        advice = f"Don't guess a path; list its folder, as with {command(first.success)}"
        advice = (
            advice if "." not in base_name(worked.path) else f"The path was {code(portable(worked.path))}"
        )
    elif dropped and not changed:
        advice = f"Leave out {code(dropped[0])}"
    elif failed.kind == EDIT and looked:
        advice = "Read those lines again, and copy them exactly into the edit"
    elif failed.is_shell:
        advice = f"Don't just send it again: {command(first.failure)} had to be {command(first.success)}"
    else:
        advice = f"Correct {' and '.join(map(code, changed[:2])) or 'the call'} and send it again"
    tries = f", {len(group)} times in all" * (len(group) > 1)
    subject = command(first.failure) if failed.kind == RUN else code(failed.program)
    text = f"{subject} failed with {error(first.failure)}{tries}. {advice}."
    about = f"{failed.program} {signature(first.failure)[:40]}"
    return Lesson(
        PITFALLS, about, text, [first.failure, first.success, *(each.failure for each in group[1:])]
    )


def vain_pitfalls(fixes: Iterable[Fix]) -> list[Lesson]:
    lessons = {}
    for fix in fixes:
        for step in fix.in_vain:
            if step.outcome.failed:
                text = f"{command(step)} does not help: it failed with {error(step)}."
            else:
                tried = f"edit {code(base_name(step.action.path))}" if step.action.path else change(step)
                text = f"It did not help to {tried}: {error(fix.failure)} came back."
            about = f"in vain {step.action.program} {signature(fix.failure)}"
            lessons[about] = Lesson(PITFALLS, about, text, [step, fix.failure])
    return list(lessons.values())


def case(fix: Fix, remedies: Sequence[StoredStep]) -> Lesson:
    place = f" at {code(fix.failure.outcome.place)}" * bool(fix.failure.outcome.place)
    done = ", then ".join(dict.fromkeys(map(change, remedies)))
    if len(remedies) > 2:
        # Several edits partly undo each other, so no one of them tells the fix.
        files = dict.fromkeys(code(portable(file)) for step in remedies for file in step.outcome.files)
        done = f"it took {len(remedies)} edits to {', '.join(files)}" if files else done
    text = f"{error(fix.failure)}{place}: {done}."
    return Lesson(CASES, fix.failure.id, text, [fix.failure, remedies[-1], fix.success], remedies)
