"""The tool calls in a coding agent's log, read as the steps of a task."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from pyramid.records import Message, Work
from pyramid.store.space import Store
from pyramid.store.work import CALL, FAILURE, RESULT, Entry
from pyramid.tasks.actions import RUN, Action, read_action, written_call
from pyramid.tasks.outcomes import Outcome, read_outcome, summarise
from pyramid.tasks.steps import StoredStep

# An importer writes a call as its tool's name, and then a line for each argument. A value may have many lines.
_ARGUMENT = re.compile(
    r"(?m)^(command|cmd|(?:file_|notebook_)?path|description|timeout\w*|workdir|working_directory|dir_path"
    r"|(?:old|new)_string|contents?|run_in_background|yield_time_ms|max_output_tokens|justification): "
)
_SHELL = re.compile(r"^(?:\S*/)?(?:ba|z)?sh -l?c ")
_NOT_RUN = re.compile(
    r"The user doesn't want to|Permission for this tool use|<tool_use_error>|\[Request interrupted"
)


def entries_of(store: Store, conversation: str) -> list[Entry]:
    work = store.work.of(store.work.messages_in(conversation))
    messages = store.messages.log(conversation, None, 0) if work else []
    return [Entry(message, work[message.id]) for message in messages if message.id in work]


def told(entries: Sequence[Entry]) -> Iterator[Message]:
    """What an LLM reads of a log: the person's words, each turn's report, and what the agent made of a failure."""
    for place, (message, _) in enumerate(entries):
        is_last = all(each.message.role == "user" for each in entries[place + 1 : place + 2])
        follows_a_failure = place > 0 and entries[place - 1].work.part == FAILURE
        if message.role == "user" or (message.role == "assistant" and (is_last or follows_a_failure)):
            yield message


def logged_steps(entries: Sequence[Entry]) -> Iterator[StoredStep]:
    """Where a log has no results, a step rests on its call alone and is taken to have worked."""
    results = {
        each.work.call: each for each in entries if each.work.part in (RESULT, FAILURE) and each.work.call
    }
    for number, (call, work) in enumerate(entries):
        result, ending = results.get(work.call, Entry(call, Work()))
        if work.part != CALL or (results and result is call) or _NOT_RUN.match(result.text):
            continue
        action = _action(call.text)
        outcome = _outcome(action, result.text if results else "", ending.part == FAILURE)
        yield StoredStep(
            result.id,
            number,
            call.id,
            call.conversation,
            number,
            call.at,
            call.id,
            action,
            outcome,
            summarise(action, outcome),
            is_logged=True,
        )


def _action(text: str) -> Action:
    tool, _, rest = text.partition("\n")
    parts = _ARGUMENT.split(rest)
    arguments = dict(
        reversed([*zip(parts[1::2], (_SHELL.sub("", each.strip()) for each in parts[2::2]), strict=True)])
    )
    return read_action(written_call("", tool[:200], arguments), tool)


def _outcome(action: Action, output: str, has_failed: bool) -> Outcome:
    """What a mere `git log` prints may well look like an error."""
    is_judged_by_output = action.kind == RUN and action.is_check
    return read_outcome(action, output, 1 if has_failed else None if is_judged_by_output else 0)
