"""Putting messages in the LLM's queue, so that the newest and most useful are read first."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta

from pyramid.records import Message
from pyramid.store.space import Store

# Where the reader found nothing there is seldom much, so it counts as this much older.
_BARREN = timedelta(days=365)


def enqueue(store: Store, messages: Iterable[Message]) -> None:
    """The caller holds a transaction."""
    parts: dict[str, list[Message]] = {}
    for message in messages:
        parts.setdefault(message.conversation, []).append(message)
    for part in parts.values():
        ids = [message.id for message in part]
        delay = 0 if store.atoms.citing(ids) else _BARREN.total_seconds()
        store.llm_jobs.add("atoms", ids, rank=int(max(each.at for each in part).timestamp() - delay))
