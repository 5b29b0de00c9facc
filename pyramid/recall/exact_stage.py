"""A word, name, path or error code that is asked for as it is written, and that few messages have, wins."""

from __future__ import annotations

import re
from functools import partial, reduce

import numpy as np

from pyramid.recall.cues import terms_of
from pyramid.recall.passages import passages_of
from pyramid.recall.scope import Scope
from pyramid.store.postings import distinct
from pyramid.store.reader import View
from pyramid.store.space import Store
from pyramid.text.words import content_words, words

_RARE = 3
# The index knows only stems. If no more messages than this have those, they are read for the very letters.
_MOST_READ = 1_000
_READ_AT_ONCE = 40


def holders_of(store: Store, view: View, scope: Scope, literal: str) -> dict[int, int]:
    """The messages that have it, each with the passage in which it begins. None, unless they are few."""
    terms = terms_of(content_words(literal) or words(literal), has_beginnings=False)
    postings = sorted(
        (store.index.reader.postings(view, each) for each in terms), key=lambda each: each.messages
    )
    if not postings or not 0 < postings[0].messages <= 20 * _MOST_READ:
        return {}
    having = (distinct(view.texts["message"][each.slots[:-1]]) for each in postings[:2])
    seqs = reduce(partial(np.intersect1d, assume_unique=True), having)
    seqs = seqs if scope.messages is None else seqs[scope.messages[seqs]]
    whole = re.compile(rf"(?a)(?i:{re.escape(literal)})(?<![^\W_].{{{len(literal)}}})(?![^\W_])")
    holders: dict[int, int] = {}
    for first in range(0, len(seqs) if len(seqs) <= _MOST_READ else 0, _READ_AT_ONCE):
        for seq, text in store.messages.containing(
            literal, seqs[first : first + _READ_AT_ONCE].tolist()
        ).items():
            if found := whole.search(text):
                holders[seq] = sum(end <= found.start() for _, end in passages_of(text))
            if len(holders) > _RARE:
                return {}
    return holders
