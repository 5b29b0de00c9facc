"""What a message scores for. Each feature is a number for every message of the pool, named `stage: feature`.

A score is their sum by the weights in `weights.py`. `scripts/benchmarks/recall/fit.py` fits those, and `evidence.py`
measures what each stage buys.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyramid.recall import traits
from pyramid.recall.cues import ONE, ORDER, SET, SUMMARY
from pyramid.recall.gathering import Ties
from pyramid.recall.matches import TELLING_DAYS, days_after, strength_of
from pyramid.recall.pool import Pool, before, widened
from pyramid.recall.scope import among
from pyramid.store.entries import DAY, code
from pyramid.store.postings import Mask

Features = dict[str, NDArray[Any]]

# The sets of weights.
COLUMNS = (
    *(f"{kind} {chat}" for kind in (ONE, SET) for chat in ("in turns", "in bursts", "with an assistant")),
    *(ORDER, SUMMARY),
)
# Past these, the other features tell enough.
_MANY_WORDS, _MORE_WORDS, _CLOSE = 1.0, 0.5, 0.4
_FULL_LENGTH, _BARE_QUESTION = 60, 15
_OPENING_PAUSE = 3 * 3_600
_TRAITS = np.array(
    [
        *(traits.BY_PERSON, traits.BY_ASSISTANT, traits.ASKS, traits.ENDS_ASKING, traits.TELLS_TIME),
        *(traits.NAMES_SOMETHING, traits.OF_ONESELF, traits.OF_THE_LISTENER, traits.HAS_A_FIGURE),
    ],
    np.int16,
)[:, None]


def mixture_of(pool: Pool) -> NDArray[np.float32]:
    """How much each of COLUMNS counts, by the kind of question and by what the chats around it are like."""
    mixture = np.zeros(len(COLUMNS), np.float32)
    if pool.cues.kind in COLUMNS:
        mixture[COLUMNS.index(pool.cues.kind)] = 1
    else:
        count, first = len(pool.seqs), COLUMNS.index(f"{pool.cues.kind} in turns")
        assisted = min(2 * np.count_nonzero(pool.turns["traits"] & traits.BY_ASSISTANT) / count, 1)
        bursts = min(2 * (1 - len(pool.bursts) / count), 1 - assisted)
        mixture[first : first + 3] = 1 - assisted - bursts, bursts, assisted
    return mixture


def features_of(pool: Pool, ties: Ties | None) -> tuple[Features, Mask]:
    """And whether anything ties each message to the query. Substance alone makes no hit."""
    cues, turns, match = pool.cues, pool.turns, pool.match
    person, assistant, asks, ends_asking, time, name, oneself, listener, figure = (
        turns["traits"] & _TRAITS > 0
    )
    by_atom = pool.by_atoms(match.meaning[pool.of_atoms])
    strength = strength_of(pool.words, np.maximum(pool.meaning, by_atom))
    found = {
        **dict(_own(pool)),
        **dict(_around(pool, strength, asks, assistant)),
        **dict(_speaker(pool, person, assistant, listener)),
        "atoms: meaning": np.maximum(by_atom - pool.meaning, 0),
        "atoms: words": np.maximum(pool.by_atoms(match.words[pool.of_atoms]) - pool.words, 0),
        "atoms: weight": pool.by_atoms(pool.atoms["weight"]),
    }
    grounds = (strength > 0) | (found["atoms: words"] > 0)
    grounds |= strength_of(found["passage: words"], found["passage: meaning"]) > 0
    if cues.mentions:
        grounds |= among(turns["speaker"], pool.matcher.speakers)
    if cues.periods:
        found["period: then"] = then = _period(pool)
        grounds |= then > 0.2
    if cues.asks_when:
        found["when: gives a time"] = time
    if ties:
        found["scenario: its best atom"] = pool.by_atoms(ties.scenario[pool.links["atom"]])
        found["entity: named"] = pool.by_atoms(ties.entity[pool.links["atom"]])
        grounds |= (found["scenario: its best atom"] > 0) | (found["entity: named"] > 0)
    # What makes a turn likely to hold news, whatever the query. A message outside any dialogue was written to be
    # kept, so it counts as a full turn about its speaker, and its form tells nothing.
    is_turn, length = pool.in_dialogue & person, turns["length"]
    is_note = ~pool.in_dialogue
    paused = np.abs(turns["at"] - pool.matcher.view.turns["at"][turns["before"]]) > _OPENING_PAUSE
    found |= {
        "substance: length": np.log(np.where(is_turn, length.clip(1, _FULL_LENGTH), _FULL_LENGTH)) / 4,
        "substance: opens": paused[pool.bursts][pool.burst] & is_turn,
        "substance: a name": (name & is_turn) | is_note,
        "substance: a time": time & is_turn,
        "substance: ends asking": ends_asking & is_turn,
        "substance: a figure": figure & is_turn,
        "substance: oneself": (oneself & is_turn) | is_note,
        "substance: the listener": listener & is_turn,
        "substance: only asks": (only_asks := ends_asking & pool.in_dialogue & (length < _BARE_QUESTION)),
    }
    if not cues.asks_assistant:
        # The better an assistant's bare question matches, the likelier it is that the answer to it is sought.
        found["reply: only the question"] = strength * (only_asks & assistant)
    return found, grounds


def _own(pool: Pool) -> Iterator[tuple[str, NDArray[Any]]]:
    yield "words: some", (words := np.minimum(pool.words, _MANY_WORDS))
    yield "words: more", np.minimum(pool.words - words, _MORE_WORDS)
    yield "words: coverage", pool.matcher.weights**2 @ (pool.terms > 0)
    yield "meaning: some", (some := np.minimum(pool.meaning, _CLOSE))
    yield "meaning: its opening", pool.match.meaning[pool.firsts]
    # Shared words raise the cosine too, and must not count twice.
    yield "meaning: the same words", some * words
    yield "words: its opening", pool.match.words[pool.firsts]


def _around(
    pool: Pool, strength: NDArray[Any], asks: Mask, assistant: Mask
) -> Iterator[tuple[str, NDArray[Any]]]:
    """A turn, here, is a whole burst."""
    weights, follows = pool.matcher.weights, pool.follows[pool.bursts]
    yield "burst: read together", pool.in_burst
    yield "burst: meaning nearby", widened(pool.meaning, pool.follows, 2)
    rows = np.concatenate([pool.terms, [pool.meaning, strength, strength * asks]])
    bursts = np.maximum.reduceat(rows, pool.bursts, axis=1)
    # Each term counts once, in whichever of five turns has it.
    wide, earlier = widened(bursts[:-2], follows, 2), before(bursts[-2:], follows)
    own, words, meaning, replied, asked, followed = np.array(
        [weights @ bursts[:-3], weights @ wide[:-1], wide[-1], *earlier, before(earlier[0], follows)]
    ).take(pool.burst, axis=1)
    yield "burst: words", own
    yield "passage: words", words
    yield "passage: meaning", meaning
    # An answer seldom repeats the question, nor does a speaker repeat what they said a turn ago.
    yield "reply: to a question", asked * ~assistant
    yield "reply: to a match", replied * ~assistant
    yield "reply: the assistant's", replied * assistant
    yield "reply: follows up", followed
    best = np.maximum.reduceat(strength * pool.allowed, pool.sittings)[pool.sitting]
    yield "conversation: its best match", np.maximum(best, strength)


def _speaker(pool: Pool, person: Mask, assistant: Mask, listener: Mask) -> Iterator[tuple[str, NDArray[Any]]]:
    cues, matcher, speakers = pool.cues, pool.matcher, pool.turns["speaker"]
    if cues.asks_assistant:
        yield "speaker: you", assistant
    elif cues.kind == SUMMARY and not cues.mentions:
        # It draws on both sides.
        return
    else:
        yield "speaker: a person", person
    if not cues.speakers:
        return
    theirs = among(speakers, matcher.speakers)
    own = theirs | (
        pool.by_atoms(among(matcher.view.texts["speaker"][pool.slots[pool.of_atoms]], matcher.speakers)) > 0
    )
    if matcher.mentions is None:
        yield "speaker: I", own
        return
    # Whoever speaks of them, and not to them, counts too.
    present = widened(theirs[pool.bursts], pool.follows[pool.bursts], 1)[pool.burst]
    own |= (matcher.mentions.of(pool.turns["first"]) > 0) & ~present
    yield "speaker: named", np.maximum(own, among(speakers, map(code, cues.other_speakers)) / 2)
    yield "speaker: spoken to", present & ~theirs & listener


def _period(pool: Pool) -> NDArray[Any]:
    """Said in the period that the query names or soon after it, or about something that happened in it."""
    late = days_after(pool.turns["at"] // DAY, pool.cues)
    is_about = pool.by_atoms(days_after(pool.atoms["at"] // DAY, pool.cues) == 0)
    return np.maximum(np.where(late, 0.6 * np.exp((0.5 - late) / TELLING_DAYS), 1), is_about)
