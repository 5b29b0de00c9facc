"""The stage that `deep` adds: a cross-encoder reads the query together with each of the best messages."""

from __future__ import annotations

import re

from pyramid.models.catalog import RERANKER, load_reranker, reads
from pyramid.recall.candidates import Ranking
from pyramid.recall.indexer import message_text
from pyramid.records import Message
from pyramid.store.space import Store
from pyramid.text.words import content_words

# Reading 32 instead costs a third more and adds 0.001 to evidence recall at 10.
RERANKED = 24
# For each point of the model's score. It knows nothing of dates and speakers, so it adjusts and doesn't replace.
WEIGHT = 0.03
# About what the model has room for. Of a longer message it reads the part with most of the query's words.
_PASSAGE_CHARACTERS = 600
_SEARCHED_CHARACTERS = 100_000
_QUESTION = re.compile(r"[^.!?\n]*\?")
# Comparing this many first letters stands in for stemming.
_STEM = 5


def rerank(store: Store, query: str, ranking: Ranking) -> None:
    if not query.strip() or not reads(RERANKER, query) or not ranking.messages:
        return
    if (reranker := load_reranker()) is None:
        return
    best = sorted(ranking.messages, key=lambda seq: (-ranking.messages[seq].score, -seq))[:RERANKED]
    messages = store.messages.by_seq({*best, *(ranking.prompts.get(seq, 0) for seq in best)})
    best = [seq for seq in best if seq in messages]
    passages = [_passage(messages[seq], messages.get(ranking.prompts.get(seq, 0)), query) for seq in best]
    scores = reranker.scores(query, passages)
    for seq, score in zip(best, scores, strict=True):
        # Counted from the lowest, so that none falls behind a message that was not read.
        ranking.messages[seq].parts["cross-encoder"] = WEIGHT * (score - min(scores))


def _passage(message: Message, prompt: Message | None, query: str) -> str:
    """A reply comes after the questions that it answers."""
    text = message_text(message)
    if len(text) > _PASSAGE_CHARACTERS:
        text = _densest(text[:_SEARCHED_CHARACTERS], query)
    questions = _QUESTION.findall(prompt.text[-_PASSAGE_CHARACTERS // 2 :])[-2:] if prompt else []
    return f"{prompt.speaker}:{''.join(questions)} {text}" if prompt and questions else text


def _densest(text: str, query: str) -> str:
    wanted = {word[:_STEM] for word in content_words(query)}
    parts = (
        text[start : start + _PASSAGE_CHARACTERS] for start in range(0, len(text), _PASSAGE_CHARACTERS // 2)
    )
    return max(parts, key=lambda part: len(wanted & {word[:_STEM] for word in content_words(part)}))
