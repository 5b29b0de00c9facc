"""Making a message list small: its results go to L0, and its older turns give way to the canvas.

The canvas rides in the last replaced result. So roles still alternate, every call keeps its result, and words
that came from tools never gain a user's or a system's authority.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pyramid.errors import PyramidError
from pyramid.store.space import Store
from pyramid.store.steps import CALL, OUTPUT, parts_of, task_of
from pyramid.tasks import names
from pyramid.tasks.canvas import draw
from pyramid.tasks.projections import record
from pyramid.tasks.schedule import Shape, shapes
from pyramid.tasks.short_copies import excerpt, shortened, with_result
from pyramid.tasks.steps import StoredStep, add_part, load_goal, load_steps, stand_in
from pyramid.tasks.thinking_blocks import still_valid
from pyramid.tasks.turns import Chat, Result, Turn, checked, read_turns, text_of, tokens_in
from pyramid.text.names import MESSAGE_ID, make_id

_STAND_IN = re.compile(rf"\[offloaded ({MESSAGE_ID})\]")
_CANVAS = "Earlier steps are offloaded. Drill into an id for its steps or full output.\n```mermaid\n"
_ERASED = "[offloaded and erased]"
# How far above a real tokenizer the estimate can be. Short of that, a list may fit though it seems not to.
_OVERESTIMATE = 1.3
# And it can be a few hundredths below the most wasteful one.
_USABLE = 0.93


def compact_given(
    store: Store, messages: Sequence[Any], budget: int | None, task: str | None, system: object
) -> list[Any]:
    """For a caller's own list. Messages that stay as they are come back as the same objects."""
    if not isinstance(system, str | list | tuple | None):
        raise PyramidError(f'"system" must be text or a list of blocks, not {type(system).__name__}.')
    try:
        read = checked(messages)
        given = {id(message): each for message, each in zip(read, messages, strict=True)}
        compacted = still_valid(compact(store, read, budget, task, system), read)
        return [given.get(id(each), each) for each in compacted]
    except RecursionError:
        raise PyramidError('"messages" is nested too deeply.') from None


def compact(
    store: Store,
    messages: Sequence[Chat],
    budget: int | None,
    task: str | None,
    system: object,
    storable: Callable[[str], str] | None = None,
) -> list[Chat]:
    """`storable` is for a chat that is captured as well: it screens what is stored, and no goal is."""
    turns = read_turns(messages)
    opening = messages[: turns[0].start] if turns else messages
    asked = [text_of(message.get("content")) for message in opening if message["role"] == "user"]
    run = _Run(store, messages, turns, task or make_id("task", asked), storable or str)
    run.record(asked[-1] if asked and not storable else None)
    room = None if budget is None else int(budget * _USABLE) - tokens_in(system)
    if room is not None and tokens_in(opening) + sum(turn.tokens for turn in turns) <= room:
        return list(messages)
    for shape in shapes(turns, run.done, tokens_in(opening), room):
        compacted = run.shaped(shape)
        if room is None or tokens_in(compacted) <= room:
            return compacted
    assert budget is not None
    assert room is not None
    # The latest output is too large by itself. The canvas matters more than the middle of that.
    for small in (replace(shape, canvas=220, names=100), shape):
        for compacted in run.with_latest_cut(run.shaped(small), room):
            if tokens_in(compacted) <= room:
                return compacted
    needed = tokens_in(compacted) + tokens_in(system)
    reason = f"the system prompt, the task, people's own messages and the latest turn need about {needed:,}"
    if needed > budget * _OVERESTIMATE:
        raise PyramidError(
            f"These messages can't be made to fit {budget:,} tokens: {reason}. Raise the budget."
        )
    if needed > budget:
        logging.getLogger("pyramid").warning("The messages may not fit %s tokens: %s.", f"{budget:,}", reason)
    return compacted


class _Run:
    """One message list and the steps that it holds."""

    def __init__(
        self,
        store: Store,
        messages: Sequence[Chat],
        turns: Sequence[Turn],
        task: str,
        storable: Callable[[str], str],
    ) -> None:
        self._storable = storable
        self._store, self._messages, self._turns, self._task = store, messages, turns, task
        # Results that are stand-ins already, from `offload` or an earlier call: the id and task of their step.
        self._offloaded: dict[str, tuple[str, str]] = {}
        # How many turns came already compacted, and the result that holds their canvas.
        self.done = 0
        self._carrier: Result | None = None
        for number, turn in enumerate(turns, 1):
            for result in turn.results:
                found = _STAND_IN.match(result.step.output)
                if found and (home := task_of(store, found[1])):
                    self._offloaded[result.step.key] = (found[1], home)
                    if _CANVAS in result.step.output:
                        self.done, self._carrier = number, result

    def record(self, goal: str | None) -> None:
        steps = [result.step for turn in self._turns for result in turn.results]
        if new := [s for s in steps if s.key not in self._offloaded and not s.output.startswith(_ERASED)]:
            clean = self._storable
            record(
                self._store,
                self._task,
                [replace(s, output=clean(s.output), call=clean(s.call)) for s in new],
                goal,
            )

    def shaped(self, shape: Shape) -> list[Chat]:
        old = self._turns[: shape.cut]
        if not old or (shape.cut <= self.done and not shape.cuts_replies):
            return list(self._messages)
        steps, history = self._steps(shape.cut, shape.recent)
        last = next((turn for turn in reversed(old) if turn.results), None)
        kept: dict[int, list[Chat]] = {}
        room = shape.shown
        for turn in reversed(old):
            if turn.stays or turn is last or room > 0:
                replaced = self._replaced(turn, steps, shape)
                room -= tokens_in(replaced) * bool(turn.results)
                if turn.stays or turn is last or room >= 0:
                    kept[turn.start] = replaced
        opening, recent = self._messages[: old[0].start], self._messages[old[-1].end :]
        if last:
            result = last.results[-1]
            # Only what stays in view until the next step counts, or the names would change on every turn.
            horizon = self._turns[: shape.cut + shape.recent][-1].end
            in_view = [*opening, *kept[last.start], *self._messages[old[-1].end : horizon]]
            text = f"{self._stand_in(result, steps, True)}\n\n{self._summary(history, _words_in(in_view), shape)}"
            place = result.message - last.start
            kept[last.start][place] = with_result(kept[last.start][place], result.block, text)
        return [*opening, *(message for start in sorted(kept) for message in kept[start]), *recent]

    def with_latest_cut(self, compacted: list[Chat], room: int) -> Iterator[list[Chat]]:
        """With ever less of the last turn's results, and in the end of its call."""
        yield compacted
        if not self._turns:
            return
        turn = self._turns[-1]
        steps, _ = self._steps(len(self._turns), 0)
        before = compacted[: len(compacted) - (turn.end - turn.start)]
        length = 4 * max(room - tokens_in(before), 0)
        while True:
            latest = list(self._messages[turn.start : turn.end])
            for result in turn.results:
                output, place = result.step.output, result.message - turn.start
                text = self._stand_in(result, steps, True)
                text += f"\n{excerpt(output, length, 'cut')}" * bool(length)
                if len(text) < len(output):
                    latest[place] = with_result(latest[place], result.block, text)
            yield [*before, *latest]
            if not length:
                break
            length = length * 3 // 4 if length > 100 else 0
        yield [*before, shortened(latest[0], 120, self._call_id(turn, steps)), *latest[1:]]

    def _steps(self, cut: int, recent: int) -> tuple[dict[str, StoredStep], list[StoredStep]]:
        """The steps of the compacted results by their keys, and all that the canvas covers, in order."""
        results = [result for turn in self._turns[:cut] for result in turn.results]
        # A summary that a model wrote since this step was taken waits for the next, or it would spoil the cache.
        present = {r.step.key for turn in self._turns[: cut + recent] for r in turn.results}
        outputs = (part for part in parts_of(self._store, self._task) if part.kind == OUTPUT)
        taken_at = max((part.seq for part in outputs if part.step in present), default=0)
        tasks = {self._task, *(task for _, task in self._offloaded.values())}
        stored = [step for task in sorted(tasks) for step in load_steps(self._store, task, None, taken_at)]
        by_id = {step.id: step for step in stored}
        by_key = {step.key: step for step in stored if step.task == self._task}
        by_key |= {key: by_id[id] for key, (id, _) in self._offloaded.items() if id in by_id}
        steps = {result.step.key: by_key[result.step.key] for result in results if result.step.key in by_key}
        edge = by_key.get(self._carrier.step.key) if self._carrier else None
        earlier = [step for step in stored if edge and step.task == edge.task and step.seq <= edge.seq]
        return steps, list({step.id: step for step in (*earlier, *steps.values())}.values())

    def _replaced(self, turn: Turn, steps: dict[str, StoredStep], shape: Shape) -> list[Chat]:
        messages = list(self._messages[turn.start : turn.end])
        for result in turn.results:
            place = result.message - turn.start
            if (text := self._stand_in(result, steps, False)) != result.step.output:
                messages[place] = with_result(messages[place], result.block, text)
        if (turn.results or shape.cuts_replies) and shortened(messages[0], shape.said, None) != messages[0]:
            messages[0] = shortened(messages[0], shape.said, self._call_id(turn, steps))
        return messages

    def _stand_in(self, result: Result, steps: dict[str, StoredStep], always: bool) -> str:
        if (step := steps.get(result.step.key)) is None:
            return _ERASED
        text = stand_in(step)
        return text if always or len(text) < len(result.step.output) else result.step.output

    def _call_id(self, turn: Turn, steps: dict[str, StoredStep]) -> str | None:
        """Where the assistant's message is kept whole. A reply is stored only when it has to be cut."""
        if turn.results:
            step = steps.get(turn.results[0].step.key)
            return step.call if step else None
        text = self._storable(text_of(self._messages[turn.start].get("content")))
        stored = add_part(self._store, self._task, CALL, make_id("r", text), text, "assistant")
        return stored.id if stored else None

    def _summary(self, steps: Sequence[StoredStep], in_view: str, shape: Shape) -> str:
        chart = draw(load_goal(self._store, self._task), steps, shape.canvas)
        texts = {
            id: m.text for id, m in self._store.messages.get(s.id for s in steps[-names.STEPS :]).items()
        }
        likely = names.likely_names(steps, texts, f"{in_view} {chart}", shape.names)
        return f"{_CANVAS}{chart}\n```" + f"\nSeen in those steps: {' '.join(likely)}" * bool(likely)


def _words_in(messages: Sequence[Chat]) -> str:
    calls = (call for message in messages for call in message.get("tool_calls") or ())
    return " ".join([*(text_of(message.get("content")) for message in messages), *map(str, calls)])
