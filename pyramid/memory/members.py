"""The `Memory` of one of an app's users."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from pyramid.memory.memory import Memory
from pyramid.store.space import Store

Method = TypeVar("Method", bound=Callable[..., Any])


def _after_edits(method: Method) -> Method:
    @wraps(method)
    def call(self: Memory, *given: object, **named: object) -> object:
        self._read_edits()
        return method(self, *given, **named)

    return cast(Method, call)


class Member(Memory):
    """No watcher stays with it, so it looks for edits itself."""

    def __init__(self, store: Store) -> None:
        self._store, self._warned = store, set()

    def close(self) -> None:
        """Other requests may be using it. Its files close when nothing holds it any more."""

    recall, atoms = _after_edits(Memory.recall), _after_edits(Memory.atoms)


def _making_nothing(method: Method) -> Method:
    @wraps(method)
    def call(self: Newcomer, *given: object, **named: object) -> object:
        # A blank memory has no other spaces beside it.
        return getattr(self._open(named.get("spaces") is not None), method.__name__)(*given, **named)

    return cast(Method, call)


class Newcomer(Member):
    """For a user who has no memory yet. The first write makes it, and until then it reads as empty."""

    def __init__(self, open: Callable[[bool], Memory]) -> None:
        """`open` takes whether to make the memory if there is still none."""
        self._open, self._warned = open, set()

    @cached_property
    def _store(self) -> Store:  # type: ignore[override]
        return self._open(True)._store

    context, recall = _making_nothing(Memory.context), _making_nothing(Memory.recall)
    answer, atoms = _making_nothing(Memory.answer), _making_nothing(Memory.atoms)
    log, conversations = _making_nothing(Memory.log), _making_nothing(Memory.conversations)
    entities, conflicts = _making_nothing(Memory.entities), _making_nothing(Memory.conflicts)
    status, trace = _making_nothing(Memory.status), _making_nothing(Memory.trace)
    export, check = _making_nothing(Memory.export), _making_nothing(Memory.check)
    tasks, skills = _making_nothing(Memory.tasks), _making_nothing(Memory.skills)
    process, sync = _making_nothing(Memory.process), _making_nothing(Memory.sync)
    forget, proposals = _making_nothing(Memory.forget), _making_nothing(Memory.proposals)
