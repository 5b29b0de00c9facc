"""Giving old messages to the present model, and what reading a history will cost."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from datetime import datetime

from pyramid.errors import PyramidError
from pyramid.llm.batches import has_own_words
from pyramid.llm.session import made_by
from pyramid.models.llm import Llm
from pyramid.models.llm_choice import llm_for
from pyramid.records import Estimate, Message
from pyramid.store.jobs import BATCH_MESSAGES
from pyramid.store.llm_backlog import enqueue
from pyramid.store.space import Store
from pyramid.tasks.logged import entries_of, told
from pyramid.text.prose import TYPED_CHARACTERS
from pyramid.text.tokens import count_tokens

# For all the work that follows from a message: so many tokens for each of its own, and for each of the local
# reader's atoms. In, and out.
_FOR_EACH_TOKEN = (2.7, 0.2)
_FOR_EACH_ATOM = (550, 145)
_FOR_THE_FIRST = 5_000
# Fewer need no warning.
_MANY_MESSAGES = 100


def redistil(store: Store, conversation: str | None, since: datetime | None, dry_run: bool) -> Estimate:
    if not store.settings.llm:
        raise PyramidError("No LLM is set. `pyramid llm` shows which are at hand.")
    if conversation is not None and not store.messages.count(conversation):
        raise PyramidError(f'There is no conversation "{conversation}" in this space.')
    ids = store.messages.spoken(conversation, since, store.jobs.queued)
    for each in (each for each, _ in store.work.by_recency() if conversation in (None, each)):
        ids += (message.id for message in told(entries_of(store, each)) if not since or message.at >= since)
    covered = store.llm_jobs.covered("atoms", made_by(store, "atoms"))
    ids = [id for id in dict.fromkeys(ids) if id not in covered]
    if not dry_run:
        with store.transaction():
            for part in _readable(store, ids):
                enqueue(store, part)
            store.memory_db.set("composed", 0)
    return _estimate(store, llm_for(store.settings), ids)


def forecast(store: Store, llm: Llm) -> str | None:
    """What to tell a person before a long history is read."""
    if len(ids := store.llm_jobs.waiting_inputs("atoms")) < _MANY_MESSAGES:
        return None
    estimate, settings = _estimate(store, llm, ids), store.settings
    tokens = estimate.input_tokens + estimate.output_tokens
    days = max(
        tokens / max(settings.llm_daily_tokens, 1),
        (estimate.cost or 0) / (settings.llm_daily_cost or math.inf),
    )
    return (
        f"The LLM has {estimate.messages:,} messages to read, newest first: about {round(tokens, -3):,} tokens"
        + ("." if estimate.cost is None else f", or ${estimate.cost:.2f}.")
        + f" The daily caps spread that over {math.ceil(days):,} days." * (days > 1)
    )


def _readable(store: Store, ids: Sequence[str]) -> Iterator[list[Message]]:
    for start in range(0, len(ids), BATCH_MESSAGES):
        yield list(filter(has_own_words, store.messages.get(ids[start : start + BATCH_MESSAGES]).values()))


def _estimate(store: Store, llm: Llm, ids: Sequence[str]) -> Estimate:
    sizes = [count_tokens(each.text[:TYPED_CHARACTERS]) for part in _readable(store, ids) for each in part]
    # Where the reader can't read the language, there is still something in about one message of five.
    atoms = max(len(store.atoms.citing(ids)), len(sizes) / 5)
    tokens_in, tokens_out = (
        int(sum(sizes) * share + atoms * more)
        for share, more in zip(_FOR_EACH_TOKEN, _FOR_EACH_ATOM, strict=True)
    )
    tokens_in += _FOR_THE_FIRST * bool(sizes)
    return Estimate(len(sizes), tokens_in, tokens_out, llm.price(tokens_in, tokens_out))
