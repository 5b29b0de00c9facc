"""A store for LangGraph. Each item is a message in its user's memory."""

from __future__ import annotations

import json
import operator
from asyncio import to_thread
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from threading import Lock
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)

from pyramid.errors import PyramidError
from pyramid.memory.memories import Memories
from pyramid.records import Message
from pyramid.text.screens import has_words

_OURS = {"stored_by": "langgraph"}
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


class MemoryStore(BaseStore):
    def __init__(self, memories: Memories, *, user_at: int) -> None:
        """`user_at` is the place of the user's id in a namespace: 1 for `("memories", user_id)`."""
        if not isinstance(memories, Memories):
            raise PyramidError("MemoryStore needs a Memories, also in an async graph.")
        self._memories, self._user_at = memories, user_at
        self._putting = Lock()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(each) for each in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await to_thread(self.batch, list(ops))

    def _run(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return next(reversed(self._versions(op).values()), None)
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        with self._putting:
            self._put(op)
        return None

    def _put(self, op: PutOp) -> None:
        """A value that is one text is taken for the user's words, and distilled. What it replaces is erased."""
        memory, earlier = self._memories[self._user(op.namespace)], self._versions(op)
        if op.value is not None:
            ((field, text),) = op.value.items() if len(op.value) == 1 else [(None, None)]
            is_said = isinstance(text, str) and has_words(text)
            created = next((each.created_at.isoformat() for each in earlier.values()), None)
            own = {"item": [*op.namespace, op.key], "field": field if is_said else None, "created": created}
            stored = memory.append(
                str(text) if is_said else json.dumps(dict(op.value), ensure_ascii=False),
                role="user" if is_said else "tool",
                conversation="/".join(op.namespace),
                metadata=_OURS | own,
            )
            if (stored.metadata or {})["item"] != own["item"]:
                memory.forget(stored.id)
                raise PyramidError("The item's key or namespace looks like a secret, which is never stored.")
        for id in earlier:
            try:
                memory.forget(id)
            except PyramidError:
                # Another process may have been first.
                if id in self._versions(op):
                    raise

    def _search(self, op: SearchOp) -> list[SearchItem]:
        user, prefix = self._user(op.namespace_prefix), op.namespace_prefix
        every = self._items(user)
        latest = set({(each.namespace, each.key): id for id, each in every.items()}.values())
        items = {
            id: each
            for id, each in reversed(every.items())
            if id in latest and each.namespace[: len(prefix)] == prefix and _fits(each.value, op.filter or {})
        }
        scores: Mapping[str, float | None] = dict.fromkeys(items)
        if op.query and items:
            hits = self._memories[user].recall(op.query, layer="message", where=_OURS, limit=len(every))
            scores = {hit.id: hit.score for hit in hits if hit.id in items}
            scores = {**scores, **{id: 0.0 for id in items if id not in scores}}
        found = [(items[id], score) for id, score in scores.items()][op.offset : op.offset + op.limit]
        return [
            SearchItem(e.namespace, e.key, e.value, e.created_at, e.updated_at, score) for e, score in found
        ]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        named = [
            c.path[self._user_at] for c in conditions if c.match_type == "prefix" and c.path[self._user_at :]
        ]
        users = named[:1] if named and named[0] != "*" else self._memories.ids()
        found = {each.namespace for user in users for each in self._items(user).values()}
        fitting = {each[: op.max_depth] for each in found if all(_meets(each, c) for c in conditions)}
        return sorted(fitting)[op.offset : op.offset + op.limit]

    def _user(self, namespace: tuple[str, ...]) -> str:
        if len(namespace) <= self._user_at:
            raise PyramidError(f"The namespace {namespace} has no user's id in place {self._user_at}.")
        return namespace[self._user_at]

    def _items(self, user: str) -> dict[str, Item]:
        """By their messages' ids, oldest first."""
        return {each.id: _item(each) for each in self._memories[user].log(where=_OURS)}

    def _versions(self, op: GetOp | PutOp) -> dict[str, Item]:
        """More than one only if a put was cut off, or met another."""
        items = self._items(self._user(op.namespace))
        return {
            id: each for id, each in items.items() if (each.namespace, each.key) == (op.namespace, op.key)
        }


def _item(message: Message) -> Item:
    own = message.metadata or {}
    value = {"text" if own["field"] is None else own["field"]: message.text}
    if own["field"] is None:
        # Masking a secret may have left it no JSON.
        with suppress(ValueError):
            value = json.loads(message.text)
    *namespace, key = own["item"]
    return Item(
        value=value,
        key=key,
        namespace=tuple(namespace),
        created_at=own["created"] or message.at,
        updated_at=message.at,
    )


def _fits(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if wanted and wanted.keys() <= _COMPARISONS.keys():
        with suppress(TypeError):
            return all(_COMPARISONS[name](value, each) for name, each in wanted.items())
        return False
    return isinstance(value, dict) and all(_fits(value.get(key), each) for key, each in wanted.items())


def _meets(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    part = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return len(part) == size and all(
        each in ("*", label) for each, label in zip(condition.path, part, strict=True)
    )
