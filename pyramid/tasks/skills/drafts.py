"""Skills from traces: the cure for an error, a routine that recurs, and the way that bugs got fixed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from pyramid.tasks.actions import RUN
from pyramid.tasks.outcomes import clipped
from pyramid.tasks.skills.bug_fixes import debugging_drafts
from pyramid.tasks.skills.episodes import Fix, Retry, fixes, is_removal, retries, signature, succeeded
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
    pattern,
    retry_pitfall,
    sentence,
    vain_pitfalls,
)
from pyramid.tasks.steps import StoredStep
from pyramid.text.words import content_words

Run = Sequence[StoredStep]
# Two commands in a row happen by chance, so they must recur more often than a longer routine.
_RUNS_FOR_A_PAIR = 3
_LONGEST_ROUTINE = 12


def draft_skills(runs: Sequence[Run]) -> list[Draft]:
    """From the steps of each task, oldest first."""
    good = [steps for steps in runs if succeeded(steps)]
    return [*_cures(runs), *_workarounds(good), *_routines(good), *debugging_drafts(good)]


def _trouble(step: StoredStep) -> str:
    """An error in a few words that its other cases share."""
    if named := re.search(r"\b[A-Z]\w*(?:Error|Exception)\b", step.outcome.cause):
        return named[0]
    if not step.outcome.errors:
        return f"{step.action.program} failures"
    said = re.sub(r"^(?:\S+: ){1,3}(?=\S+ \S)", "", signature(step))
    words = [word for word in said.split() if word.rstrip(":.,").isalpha() and word.lower() != "error:"]
    return (
        " ".join(words[:5]).rstrip(":.,")
        if content_words(" ".join(words))
        else f"{step.action.program} errors"
    )


def _cures(runs: Sequence[Run]) -> Iterator[Draft]:
    """A command that cures an error will do so again. An edit is worth a skill only if its error recurs."""
    groups: dict[tuple[str, ...], list[Fix]] = {}
    for fix in (fix for steps in runs for fix in fixes(steps)):
        programs = tuple(
            dict.fromkeys(step.action.program for step in fix.remedies if step.action.kind == RUN)
        )
        groups.setdefault((_trouble(fix.failure), *(programs or ["", fix.failure.outcome.cause])), []).append(
            fix
        )
    for (trouble, *means), cases in groups.items():
        if means[0] or (len({fix.failure.task for fix in cases}) > 1 and cases[0].failure.outcome.errors):
            yield _cure(trouble, means if means[0] else [], cases)


def _cure(trouble: str, programs: Sequence[str], cases: Sequence[Fix]) -> Draft:
    first, failures = cases[0], [fix.failure for fix in cases]
    lessons = [Lesson(WHEN, "when", f"{command(first.failure)} fails with {error(first.failure)}.", failures)]
    for remedy in {change(step): step for step in first.remedies}.values():
        alike = [s for fix in cases for s in fix.remedies if s.action.program == remedy.action.program]
        alone = sum(step.action.program == remedy.action.program for step in first.remedies) == 1
        text = f"run {pattern(alike)}" if remedy.action.kind == RUN and alone else change(remedy)
        lessons.append(Lesson(STEPS, f"remedy {remedy.id}", sentence(text), [remedy, *alike], failures[:1]))
    text = f"Run the command that failed again, here {command(first.success)}, and see that it passes."
    lessons.append(Lesson(STEPS, "confirm", text, [fix.success for fix in cases]))
    lessons += vain_pitfalls(cases)[:MOST_LINES]
    if hidden := next((fix for fix in cases if fix.rerun.outcome.failed), None):
        text = f"This error can hide another. Once it was gone, the same command failed with {error(hidden.rerun)}."
        lessons.append(Lesson(PITFALLS, "hidden", text, [hidden.rerun]))
    if len({fix.failure.outcome.cause for fix in cases}) > 1:
        distinct = {fix.failure.outcome.cause: fix for fix in cases}
        lessons += [case(fix, fix.remedies) for fix in list(distinct.values())[-MOST_LINES:]]
    means = f" with {' and '.join(programs[:2])}" * bool(programs)
    title = f"Fix {trouble}{means}"
    return Draft(title, title, f"Cures {trouble}{means}. Use when a command fails with {trouble}.", lessons)


def _workarounds(runs: Sequence[Run]) -> Iterator[Draft]:
    groups: dict[tuple[str, str], list[Retry]] = {}
    for retry in (retry for steps in runs for retry in retries(steps) if retry.failure.action.kind == RUN):
        groups.setdefault((retry.failure.action.program, _trouble(retry.failure)), []).append(retry)
    for (program, trouble), cases in groups.items():
        first, worked = cases[0], [retry.success for retry in cases]
        failures = [retry.failure for retry in cases]
        lessons = [
            Lesson(WHEN, "when", f"{command(first.failure)} fails with {error(first.failure)}.", failures),
            Lesson(STEPS, "instead", f"Run {pattern(worked)} instead.", worked),
            *(
                Lesson(PITFALLS, step.id, f"{command(step)} fails too, with {error(step)}.", [step])
                for step in first.between
                if step.outcome.failed and step.action.kind == RUN
            ),
        ]
        title = f"Run {program} despite {trouble}"
        yield Draft(
            title, title, f"Gives the call that works. Use when {program} fails with {trouble}.", lessons
        )


def _routines(runs: Sequence[Run]) -> Iterator[Draft]:
    """The longest sequences of commands that worked, in the same order, in several tasks."""
    found: dict[tuple[str, ...], dict[str, Run]] = {}
    for steps in runs:
        # What cured an error has a skill of its own, and is no part of the routine that it interrupted.
        cures = {step.id for fix in fixes(steps) for step in fix.remedies}
        worked = [
            s for s in steps if s.action.kind == RUN and s.call and not s.outcome.failed and s.id not in cures
        ]
        worked = [
            s
            for s, after in zip(worked, [*worked[1:], None], strict=False)
            if not after or _job(after) != _job(s)
        ]
        for start in range(len(worked)):
            for end in range(start + 2, min(start + _LONGEST_ROUTINE, len(worked)) + 1):
                found.setdefault(tuple(map(_job, worked[start:end])), {})[steps[0].task] = worked[start:end]
    chosen: list[set[str]] = []
    for jobs, uses in sorted(found.items(), key=lambda pair: (-len(pair[0]) * len(pair[1]), pair[0])):
        example = next(iter(uses.values()))
        acts = any(not step.action.is_check and not is_removal(step) for step in example)
        enough = len(uses) >= (2 if len(jobs) > 2 else _RUNS_FOR_A_PAIR) and len(set(jobs)) == len(jobs)
        if acts and enough and not any(2 * len(each & {*jobs}) > len(jobs) for each in chosen):
            chosen.append({*jobs})
            yield _routine(jobs, list(uses.values()), [steps for steps in runs if steps[0].task in uses])


def _job(step: StoredStep) -> str:
    """The program or, for an interpreter, the script that it runs."""
    script = re.match(
        r"(?:python|node|ruby|php|bash|sh)[\d.]* (?:\S*/)?([\w.-]+\.\w+)( [a-z]+\b)?", step.action.command
    )
    return "".join(script.groups("")) if script else step.action.program


def _routine(jobs: Sequence[str], uses: Sequence[Run], runs: Sequence[Run]) -> Draft:
    chain = ", then ".join(map(code, jobs))
    text = f"The work calls for {chain}. This order worked in {len(uses)} tasks."
    lessons = [Lesson(WHEN, "when", text, [use[-1] for use in uses], uses[0])]
    for job, alike in zip(jobs, zip(*uses, strict=True), strict=True):
        verb = "Run" if alike[0].action.is_shell else "Call"
        lessons.append(Lesson(STEPS, job, f"{verb} {pattern(alike)}.", alike))
    pitfalls = [
        retry_pitfall(group)
        for group in grouped(
            retry for steps in runs for retry in retries(steps) if _job(retry.success) in jobs
        )
    ]
    for fix in (fix for steps in runs for fix in fixes(steps) if _job(fix.failure) in jobs):
        cure = ", then ".join(map(change, fix.remedies))
        text = f"If {command(fix.failure)} fails with {error(fix.failure)}, {cure}."
        pitfalls.append(Lesson(PITFALLS, signature(fix.failure), text, [fix.failure, *fix.remedies]))
    title = f"From {jobs[0]} to {jobs[-1]}"
    description = (
        f"Runs {clipped(', '.join(jobs), 600)} in an order that worked. Use when a task needs {jobs[-1]}."
    )
    return Draft(f"{jobs[0]} to {jobs[-1]}", title, description, [*lessons, *pitfalls[:MOST_LINES]])
