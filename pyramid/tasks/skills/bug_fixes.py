"""One skill for each language, from the runs in which a change to the code made a failing check pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pyramid.tasks.actions import CREATE, EDIT, RUN, SEARCH, base_name
from pyramid.tasks.skills.episodes import Fix, fixes, is_removal, retries, signature
from pyramid.tasks.skills.lessons import (
    MOST_LINES,
    PITFALLS,
    STEPS,
    WHEN,
    Draft,
    Lesson,
    case,
    change,
    code,
    command,
    error,
    grouped,
    retry_pitfall,
    share,
)
from pyramid.tasks.steps import StoredStep
from pyramid.tasks.vocabulary import language_of, listed


@dataclass(frozen=True)
class _Repair:
    steps: Sequence[StoredStep]
    # The files that the agent wrote, which are not the project's code.
    scratch: frozenset[str]
    # The edits to the project's code, and the errors that they ended.
    edits: Sequence[StoredStep]
    cures: Sequence[Fix]

    def before(self) -> list[StoredStep]:
        return [step for step in self.steps if step.seq < self.edits[0].seq and not step.outcome.failed]

    def after(self) -> list[StoredStep]:
        return [
            step for step in self.steps if step.seq > self.cures[-1].success.seq and not step.outcome.failed
        ]

    def runs_scratch(self, step: StoredStep) -> bool:
        return any(name in step.action.command for name in self.scratch)


def debugging_drafts(runs: Sequence[Sequence[StoredStep]]) -> Iterator[Draft]:
    groups: dict[str, list[_Repair]] = {}
    for steps in runs:
        scratch = frozenset(
            base_name(f) for step in steps if step.action.kind == CREATE for f in step.outcome.files
        )
        edits = [
            step
            for step in steps
            if step.action.kind == EDIT and not step.outcome.failed
            if scratch.isdisjoint(map(base_name, step.outcome.files))
        ]
        cures = [
            fix
            for fix in fixes(steps)
            if fix.failure.action.is_check and any(s in edits for s in fix.remedies)
        ]
        if cures:
            language = language_of(cures[0].failure.action.program) or "software"
            groups.setdefault(language, []).append(_Repair(steps, scratch, edits, cures))
    for language, repairs in groups.items():
        title = f"Reproduce and fix a bug in a {language} project"
        description = (
            f"Reproduces a bug, fixes it and confirms the fix, with the pitfalls that earlier runs met. Use when a "
            f"{language} project has a reported bug, a crash or a failing test."
        )
        first = repairs[0].cures[0].failure
        when = f"A bug in a {language} project can be shown by running something, as with {error(first)}."
        lessons = [
            Lesson(WHEN, "when", when, [repair.cures[0].failure for repair in repairs]),
            *_steps(repairs),
            *list(_pitfalls(repairs))[:MOST_LINES],
            *(_case(repair) for repair in repairs[-MOST_LINES:]),
        ]
        yield Draft(f"fix {language} bug", title, description, lessons)


def _case(repair: _Repair) -> Lesson:
    edits = [step for fix in repair.cures for step in fix.remedies if step in repair.edits]
    return case(replace(repair.cures[0], success=repair.cures[-1].success), edits)


def _steps(repairs: Sequence[_Repair]) -> Iterator[Lesson]:
    """Each stands only if some run took it, and says how many did."""

    def step(about: str, wording: str, found: Sequence[Sequence[StoredStep]]) -> Iterator[Lesson]:
        # The shortest command makes the clearest example.
        if taken := sorted((each[0] for each in found if each), key=lambda step: len(command(step))):
            text = wording.replace("{example}", command(taken[0])) + share(len(taken), len(repairs))
            yield Lesson(STEPS, about, f"{text}.", taken)

    yield from step(
        "locate",
        "Search for the names that the report uses, as with {example}, and read the code around them",
        [[s for s in reversed(r.before()) if s.action.kind == SEARCH] for r in repairs],
    )
    failures = [(repair, repair.cures[0].failure) for repair in repairs]
    yield from step(
        "reproduce",
        "Before changing the code, write a small script that shows the bug, and see it fail: {example}",
        [[failure] * repair.runs_scratch(failure) for repair, failure in failures],
    )
    yield from step(
        "see it fail",
        "Where a test or command already shows the bug, run it and read the error: {example}",
        [[failure] * (not repair.runs_scratch(failure)) for repair, failure in failures],
    )
    small = [
        [r.edits[0]] * (len({file for each in r.edits for file in each.outcome.files}) <= 1) for r in repairs
    ]
    yield from step("edit", "Fix the cause in the project's own code. One file was enough", small)
    if not any(small):
        yield from step("edit", "Fix the cause in the project's own code", [r.edits for r in repairs])
    yield from step(
        "confirm",
        "Run the very same command again after each edit, until it passes",
        [[repair.cures[-1].success] for repair in repairs],
    )
    yield from step(
        "edges",
        "Try cases that the report leaves out, in a second script: {example}",
        [
            [
                s
                for s in r.after()
                if s.action.is_check and r.runs_scratch(s)
                if all(s.action.command != fix.failure.action.command for fix in r.cures)
            ]
            for r in repairs
        ],
    )
    yield from step(
        "tests",
        "Run the project's own tests for that code: {example}",
        [[s for s in r.after() if s.action.program in listed("test_programs")] for r in repairs],
    )
    yield from step(
        "tidy",
        "Delete your scratch scripts, so that they stay out of the patch",
        [[s for s in r.after() if is_removal(s) and r.runs_scratch(s)] for r in repairs],
    )


def _pitfalls(repairs: Sequence[_Repair]) -> Iterator[Lesson]:
    every = [(repair, fix) for repair in repairs for fix in fixes(repair.steps)]
    setups = {
        signature(fix.failure): fix
        for _, fix in reversed(every)
        if all(s.action.kind == RUN for s in fix.remedies)
    }
    for about, fix in setups.items():
        text = f"{error(fix.failure)} comes from the environment, and is not the bug. First {change(fix.remedies[-1])}."
        yield Lesson(PITFALLS, about, text, [fix.failure, fix.remedies[-1]])
    if partial := [fix for repair in repairs for fix in repair.cures[:1] if fix.rerun.outcome.failed]:
        first = partial[0]
        text = (
            f"A first edit may only change the error{share(len(partial), len(repairs))}: {error(first.failure)} "
            f"became {error(first.rerun)}. The work is done when the command passes, not when the old error is gone."
        )
        yield Lesson(PITFALLS, "partial", text, [fix.rerun for fix in partial], [first.failure])
    own = [
        fix
        for repair, fix in every
        if base_name(fix.failure.outcome.place.rpartition(":")[0]) in repair.scratch
        if all(step.action.kind == EDIT and step not in repair.edits for step in fix.remedies)
    ]
    if own:
        text = (
            f"The fault may be in your own script: {error(own[0].failure)} was raised at "
            f"{code(own[0].failure.outcome.place)}. Look at the last frame before editing the project."
        )
        yield Lesson(PITFALLS, "own script", text, [fix.failure for fix in own])
    yield from map(retry_pitfall, grouped(retry for repair in repairs for retry in retries(repair.steps)))
