"""What a run of steps shows: errors and what cured them, calls that worked another way, and dead ends."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pyramid.tasks.actions import CREATE, EDIT, RUN
from pyramid.tasks.outcomes import PATH
from pyramid.tasks.steps import StoredStep
from pyramid.tasks.vocabulary import listed
from pyramid.text.words import similarity

# A call is another try at one that failed if it comes this soon after, and shares this much of its words.
_RETRY_STEPS = 4
_RETRY_SIMILARITY = 0.5
# With more changes than this between an error and its end, nobody can say which of them was the cure.
_MOST_REMEDIES = 6


@dataclass(frozen=True)
class Fix:
    """A command failed, something was changed, and the same command got past that error."""

    failure: StoredStep
    remedies: tuple[StoredStep, ...]
    # The next run of the command, which may have met a different error, and the first that passed.
    rerun: StoredStep
    success: StoredStep
    # What was tried first, in vain.
    in_vain: tuple[StoredStep, ...]


@dataclass(frozen=True)
class Retry:
    """A call failed, and worked when it was put another way."""

    failure: StoredStep
    success: StoredStep
    between: tuple[StoredStep, ...]


def signature(step: StoredStep) -> str:
    """An error without its particulars, so that two cases of it are equal."""
    general = re.sub(r"(?<!\w)'[^']*'|\"[^\"]*\"|`[^`]*`?|\b0x\w+|\b\d+\b", "…", step.outcome.cause)
    return PATH.sub("…", general)[:100]


def changes_something(step: StoredStep) -> bool:
    action = step.action
    return not step.outcome.failed and (
        action.kind in (EDIT, CREATE) or (action.kind == RUN and not action.is_check)
    )


def is_removal(step: StoredStep) -> bool:
    return step.action.program in listed("remove_programs")


def passes_later(step: StoredStep, steps: Sequence[StoredStep]) -> bool:
    return step.outcome.failed and any(
        later.seq > step.seq and _repeats(later, step) and not later.outcome.failed for later in steps
    )


def _repeats(step: StoredStep, other: StoredStep) -> bool:
    return step.action.kind == RUN and bool(step.call) and step.action.command == other.action.command


def _reruns(steps: Sequence[StoredStep]) -> Iterator[tuple[StoredStep, Sequence[StoredStep], StoredStep]]:
    """Each failed command that was run again, what happened in between, and the second run."""
    failed: dict[str, int] = {}
    for index, step in enumerate(steps):
        if step.action.kind == RUN and step.call:
            if (before := failed.pop(step.action.command, None)) is not None:
                yield steps[before], steps[before + 1 : index], step
            if step.outcome.failed:
                failed[step.action.command] = index


def _same_error(first: StoredStep, second: StoredStep) -> bool:
    ours, theirs = first.outcome, second.outcome
    return theirs.failed and (ours.cause, ours.failing, ours.tally) == (
        theirs.cause,
        theirs.failing,
        theirs.tally,
    )


def dead_ends(steps: Sequence[StoredStep]) -> dict[str, str]:
    """By step, why it led nowhere: it failed and was given up, or it left an error just as it was."""
    worked = {
        step.action.command: step.seq for step in steps if step.action.kind == RUN and not step.outcome.failed
    }
    dead = {
        step.id: step.outcome.cause
        for step in steps[:-1]
        if step.outcome.failed and step.call and not step.action.is_check
        if worked.get(step.action.command, 0) < step.seq
    }
    for failure, between, rerun in _reruns(steps):
        if _same_error(failure, rerun):
            tried = (step for step in between if changes_something(step) and step.action.kind != CREATE)
            dead |= {step.id: f"no help, still {failure.outcome.cause}" for step in tried}
    return dead


def fixes(steps: Sequence[StoredStep]) -> list[Fix]:
    """Only where the command passed in the end."""
    found = []
    tried: dict[str, list[StoredStep]] = {}
    for failure, between, rerun in _reruns(steps):
        changes = tuple(filter(changes_something, between))
        in_vain = [*tried.pop(failure.action.command, []), *(step for step in between if _misfired(step))]
        if _same_error(failure, rerun):
            tried[failure.action.command] = [*in_vain, *changes]
            continue
        # With nothing else changed, it was a script or a build that did it.
        changes = changes or tuple(step for step in between if _may_set_up(step))
        passing = (s for s in steps if s.seq >= rerun.seq and _repeats(s, failure) and not s.outcome.failed)
        if 0 < len(changes) <= _MOST_REMEDIES and (success := next(passing, None)):
            found.append(Fix(failure, changes, rerun, success, tuple(in_vain)))
    return found


def _may_set_up(step: StoredStep) -> bool:
    action = step.action
    return action.kind == RUN and not step.outcome.failed and action.program not in listed("test_programs")


def _misfired(step: StoredStep) -> bool:
    return step.outcome.failed and step.action.kind == RUN and not step.action.is_check


def retries(steps: Sequence[StoredStep]) -> list[Retry]:
    found = []
    for index, failure in enumerate(steps):
        if not failure.outcome.failed or not failure.call or passes_later(failure, steps):
            continue
        following = steps[index + 1 : index + 1 + _RETRY_STEPS]
        for offset, step in enumerate(following):
            if _is_another_try(step, failure):
                found.append(Retry(failure, step, tuple(following[:offset])))
                break
            if failure.action.kind == RUN and changes_something(step):
                break
    return found


def _is_another_try(step: StoredStep, failure: StoredStep) -> bool:
    ours, theirs = step.action, failure.action
    if step.outcome.failed or ours.kind != theirs.kind or ours.arguments == theirs.arguments:
        return False
    if theirs.is_check and (failure.outcome.failing or ours.program == theirs.program):
        # Another script or test that passes is no cure for the one that fails.
        return not failure.outcome.failing and set(theirs.command.split()[1:]) <= set(ours.command.split())
    return similarity(ours.command, theirs.command) >= _RETRY_SIMILARITY


def succeeded(steps: Sequence[StoredStep]) -> bool:
    """The last check passed, and so did the last thing that was run or changed."""
    work = [step for step in steps if step.action.kind in (RUN, EDIT, CREATE)]
    checks = [step for step in work if step.action.is_check]
    return bool(work) and not any(step.outcome.failed for step in (*checks[-1:], work[-1]))
