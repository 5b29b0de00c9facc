"""An agent's to-do list, followed through a conversation."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pyramid.coding.notes import Span
from pyramid.store.work import CALL, Entry

# The tools that write the whole list, in Claude Code and Cursor, Gemini CLI and Codex.
_LISTS = ("TodoWrite", "write_todos", "update_plan")
_ITEM = re.compile(r"(?m)^(?:content|description|step|subject): (\S.{0,300})$")
_STATUS = re.compile(r"(?m)^status: (\w+)$")
_OPEN = ("pending", "in_progress", "blocked")


class ToDos:
    def __init__(self) -> None:
        # By their words: the items that are open, and those that were ticked off or struck, each with that call.
        self.open: dict[str, Span] = {}
        self.closed: dict[str, tuple[Span, ...]] = {}
        # Claude Code's tasks are known by a number, which the result of the call that makes one gives.
        self._by_call: dict[str, str] = {}
        self._by_number: dict[str, str] = {}

    def follow(self, entries: Sequence[Entry]) -> None:
        self.closed = {}
        for message, work in entries:
            tool = message.text.partition("\n")[0] if work.part == CALL else ""
            items, statuses = (
                (list(each.finditer(message.text)) for each in (_ITEM, _STATUS)) if tool else ([], [])
            )
            if tool in _LISTS and len(items) == len(statuses):
                for item, status in zip(items, statuses, strict=True):
                    self._set(item[1], status[1], Span(message, *item.span(1)))
            elif tool == "TaskCreate" and items:
                item = next((each for each in items if each[0].startswith("subject")), items[0])
                self._by_call[work.call] = item[1]
                self._set(item[1], _OPEN[0], Span(message, *item.span(1)))
            elif (
                tool == "TaskUpdate"
                and statuses
                and (named := re.search(r"(?m)^taskId: (\w+)", message.text))
            ):
                if (words := self._by_number.get(named[1], "")) in self.open and statuses[0][1] not in _OPEN:
                    # The words are those of the call that made it, and must go when that is erased.
                    ticking = Span(message, 0, len(message.text), f"Closed task {named[1]}")
                    self.closed[words] = (ticking, self.open.pop(words))
            elif not tool and work.call in self._by_call and (number := re.search(r"#(\w+)", message.text)):
                self._by_number[number[1]] = self._by_call[work.call]

    def _set(self, words: str, status: str, span: Span) -> None:
        if status in _OPEN:
            self.open.setdefault(words, span)
        else:
            self.open.pop(words, None)
            self.closed[words] = (span,)
