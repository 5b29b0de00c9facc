"""Giving old messages to the present model, and what that would cost."""

from __future__ import annotations

from datetime import datetime

from pyramid.errors import PyramidError
from pyramid.llm.batches import batch_of, fitting, turns_of
from pyramid.llm.prompts import load_prompt
from pyramid.llm.session import made_by
from pyramid.models.llm import Llm
from pyramid.records import Estimate
from pyramid.store.jobs import BATCH_MESSAGES
from pyramid.store.space import Store
from pyramid.text.tokens import count_tokens

# An atom's JSON is about 70 tokens, and about one sentence in three yields one.
_OUTPUT_PER_SENTENCE = 25
# Judging changes and summing up pages come on top of reading the messages.
_FOLLOWING_WORK = 1.5


def redistil(store: Store, conversation: str | None, since: datetime | None, dry_run: bool) -> Estimate:
    if not store.settings.llm_model:
        raise PyramidError("No LLM is set. Set llm.model in config.toml, or PYRAMID_LLM_MODEL.")
    if conversation is not None and not store.messages.count(conversation):
        raise PyramidError(f'There is no conversation "{conversation}" in this space.')
    covered = store.llm_jobs.covered("atoms", made_by(store, "atoms"))
    local = store.jobs.queued
    ids = [id for id in store.messages.spoken(conversation, since, local) if id not in covered]
    prompt = load_prompt(store.layout, "atoms")
    messages = input_tokens = sentences = 0
    queued = []
    for start in range(0, len(ids), BATCH_MESSAGES):
        turns = turns_of(store, ids[start : start + BATCH_MESSAGES])
        queued.append([turn.message.id for turn in turns])
        messages += len(turns)
        sentences += sum(len(turn.own) for turn in turns)
        while count := fitting(turns, store.settings.llm_batch_messages):
            request = prompt.messages(batch_of(turns[:count]).data)
            input_tokens += sum(count_tokens(each["content"]) for each in request)
            turns = turns[count:]
    tokens = int(input_tokens * _FOLLOWING_WORK), int(sentences * _OUTPUT_PER_SENTENCE * _FOLLOWING_WORK)
    estimate = Estimate(messages, *tokens, Llm(store.settings).price(*tokens))
    if not dry_run:
        with store.transaction():
            for part in filter(None, queued):
                store.llm_jobs.add("atoms", part)
            store.memory_db.set("composed", 0)
    return estimate
