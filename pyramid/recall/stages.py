"""The stages whose sum is a message's score. Each gives a number for every message of the pool.

The weights are round numbers near a fit to LoCoMo, checked by leaving out each dialogue in turn, and on
chats with an assistant. `scripts/benchmarks/recall/ablation.py` measures what each stage buys.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pyramid.recall import traits
from pyramid.recall.matches import Mask, Scores
from pyramid.recall.pool import TELLING_DAYS, Pool, during, midnight, spoken_by
from pyramid.store.entries import DAY

WORDS = 0.11
MEANING = 0.48
PASSAGE_WORDS = 0.18
PASSAGE_MEANING = 0.2
REPLY = 0.07
FOLLOW_UP = 0.025
SITTING = 0.12
SPEAKER = 0.24
PERIOD = 0.45
WHEN = 0.18
# What makes a turn likely to hold news, whatever the query.
LENGTH = 0.03
FULL_LENGTH = 60
OPENING = 0.09
NAME = 0.06
TIME = 0.04
QUESTION = -0.05
# A message outside any dialogue was written to be kept, so it counts as much as a turn that holds news.
NOTE = 0.15


def words(pool: Pool) -> Scores:
    return WORDS * pool.match.words


def meaning(pool: Pool) -> Scores:
    return MEANING * np.maximum(pool.match.meaning, 0)


def passage(pool: Pool) -> Scores:
    """How much of the query the five turns around a message cover between them. Each term counts once."""
    turns = [np.arange(len(pool.seqs)), *pool.around.values()]
    covered = np.maximum.reduce([pool.match.terms[:, places] for places in turns])
    closest = np.maximum.reduce([pool.match.meaning[places] for places in turns]).clip(0)
    return np.asarray(PASSAGE_WORDS * (pool.weights @ covered) + PASSAGE_MEANING * closest)


def reply(pool: Pool) -> Scores:
    """An answer seldom repeats the question, nor does a speaker repeat what they said a turn ago."""
    strength = pool.match.strength
    asked = (strength * pool.has(traits.ASKS))[pool.around[-1]]
    lent = REPLY * asked + FOLLOW_UP * strength[pool.around[-2]]
    # People tell an assistant about themselves while asking for something else, which is what it answers.
    return np.where(pool.has(traits.BY_ASSISTANT) & bool(pool.cues.speakers), 0.0, lent)


def conversation(pool: Pool) -> Scores:
    """The best match of that day's conversation."""
    strength = pool.match.strength
    sittings = np.unique(pool.entries["sitting"], return_inverse=True)[1]
    best = np.zeros(len(strength))
    np.maximum.at(best, sittings, strength * pool.allowed)
    return SITTING * np.where(pool.in_dialogue, np.maximum(best[sittings], strength), strength)


def speaker(pool: Pool) -> Scores:
    cues = pool.cues
    if not cues.speakers:
        return SPEAKER / 2 * pool.has(traits.BY_ASSISTANT if cues.asks_assistant else traits.BY_PERSON)
    first = spoken_by(pool.entries, cues.speakers) | pool.mentions
    return SPEAKER * np.maximum(first, spoken_by(pool.entries, cues.other_speakers) / 2)


def period(pool: Pool) -> Scores:
    """Said in the period that the query names or soon after it, or about something that happened in it."""
    closeness = (during(pool.entries, pool.cues.periods) | pool.atom_in_period).astype(np.float64)
    for each in pool.cues.periods:
        days = (pool.entries["at"] - midnight(each.end)) / DAY
        closeness = np.maximum(closeness, (days >= 0) * 0.6 * np.exp(-np.abs(days) / TELLING_DAYS))
    return PERIOD * closeness


def when(pool: Pool) -> Scores:
    return WHEN * (pool.has(traits.TELLS_TIME) & pool.cues.asks_when)


def substance(pool: Pool) -> Scores:
    turn = (
        LENGTH * np.log(pool.entries["length"].clip(1, FULL_LENGTH))
        + OPENING * pool.opens
        + NAME * pool.has(traits.NAMES_SOMETHING)
        + TIME * pool.has(traits.TELLS_TIME)
        + QUESTION * pool.has(traits.ENDS_ASKING)
    )
    return np.where(pool.in_dialogue, turn, NOTE)


STAGES: dict[str, Callable[[Pool], Scores]] = {
    stage.__name__: stage
    for stage in (words, meaning, passage, reply, conversation, speaker, period, when, substance)
}


def has_grounds(pool: Pool) -> Mask:
    """Whether anything ties a message to the query. Substance alone makes no hit."""
    matches = (pool.match.strength > 0) | pool.atom_matches
    near = np.logical_or.reduce([matches[places] for places in pool.around.values()])
    named = spoken_by(pool.entries, pool.cues.speakers) & bool(pool.cues.mentions)
    return np.asarray(
        matches | near | named | pool.atom_in_period | during(pool.entries, pool.cues.periods, TELLING_DAYS)
    )
