"""The stage that `deep` adds: a cross-encoder reads the query together with each of the best messages."""

from __future__ import annotations

import re

from pyramid.models.catalog import RERANKER, load_reranker, reads
from pyramid.recall.candidates import Ranking
from pyramid.recall.indexer import message_text
from pyramid.recall.passages import passage_of
from pyramid.records import Message
from pyramid.store.space import Store

# Reading 32 instead costs a third more and adds 0.001 to evidence recall at 10.
RERANKED = 24
# For each point of the model's score. It knows nothing of dates and speakers, so it adjusts and doesn't replace.
WEIGHT = 0.03
_PROMPT_CHARACTERS = 300
_QUESTION = re.compile(r"[^.!?\n]*\?")


def rerank(store: Store, query: str, ranking: Ranking) -> None:
    if not query.strip() or not reads(RERANKER, query) or not ranking.messages:
        return
    if (reranker := load_reranker()) is None:
        return
    best = sorted(ranking.messages, key=lambda seq: (-ranking.messages[seq].score, -seq))[:RERANKED]
    messages = store.messages.by_seq({*best, *(ranking.prompts.get(seq, 0) for seq in best)})
    best = [seq for seq in best if seq in messages]
    passages = [
        _passage(messages[seq], ranking.messages[seq].passage, messages.get(ranking.prompts.get(seq, 0)))
        for seq in best
    ]
    scores = reranker.scores(query, passages)
    for seq, score in zip(best, scores, strict=True):
        # Counted from the lowest, so that none falls behind a message that was not read.
        each = ranking.messages[seq]
        each.move_to(each.score + WEIGHT * (score - min(scores)), "cross-encoder")


def _passage(message: Message, part: int, prompt: Message | None) -> str:
    """A reply comes after the questions that it answers."""
    text = message_text(message, *passage_of(message.text, part))
    questions = _QUESTION.findall(prompt.text[-_PROMPT_CHARACTERS:])[-2:] if prompt else []
    return f"{prompt.speaker}:{''.join(questions)} {text}" if prompt and questions else text
