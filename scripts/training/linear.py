"""Train the linear models: the provisional reader, telling English from other languages, and activities.

Given the names of some, it trains only those.
"""

from __future__ import annotations

import random
import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from histories import EXAMPLES, History, Turn, read

from pyramid.atoms.labels import ABOUT, LASTS, TYPES
from pyramid.atoms.languages import letter_features
from pyramid.atoms.linear import BUCKETS, FILE
from pyramid.atoms.provisional import WORD, sentence_features, word_features
from pyramid.coding.activities import ACTIVITIES, activity_features
from pyramid.models.tuned import Floats, sigmoid, softmax
from pyramid.text.prose import sentences

_KINDS = {"kind": TYPES, "about": ABOUT, "lasts": LASTS}
_SIZES = {"keep": 1, "subject": 1, "foreign": 1} | {name: len(values) for name, values in _KINDS.items()}
_SIZES |= {"activity": len(ACTIVITIES)}
_LATIN_SCRIPT = ("de", "es", "fr", "pt")
# There is far more English, so the others are shown this many times.
_FOREIGN_REPEATS = 4
_EPOCHS, _RATE = 5, 1.2
# There are few examples of activities, so each is shown this many times.
_ACTIVITY_REPEATS = 8
_BLANKS_SHARE = 0.15
# A sentence is worth keeping whole if this much of it is marked.
_MARKED_SHARE = 0.5
# Further into a message with no marks, a sentence is mostly pasted text, for the same reason left out.
_OPENING_SENTENCES = 2


def own_turns(history: History) -> Iterator[Turn]:
    """Not those in a borrowed voice: a model of one sentence would learn from them to doubt plain facts."""
    for conversation in history.conversations:
        is_framed = False
        for turn in (each for each in conversation if each.speaker != "A"):
            if not is_framed:
                yield turn
            is_framed = turn.framing == "+" if turn.framing else is_framed


def lessons(history: History, turn: Turn) -> Iterator[tuple[str, list[int], int]]:
    found = sentences(turn.text)
    for number, (start, sentence) in enumerate(found if history.kind != "notes" else ()):
        end = start + len(sentence)
        marked = sum(max(min(end, m.end) - max(start, m.start), 0) for m in turn.marks if not m.points_at)
        features = sentence_features(sentence, found[0][1] if number else "")
        if marked or number < _OPENING_SENTENCES or turn.marks:
            yield "keep", features, marked >= _MARKED_SHARE * len(sentence)
    for mark in turn.marks:
        text = turn.text[mark.start : mark.end]
        for name, values in _KINDS.items():
            if value := getattr(mark, name):
                yield name, sentence_features(text), values.index(value)
        if mark.subject:
            words = list(WORD.finditer(text))
            for place, word in enumerate(words):
                is_subject = mark.subject[0] <= mark.start + word.start() < mark.subject[1]
                yield "subject", word_features([each[0] for each in words], place), is_subject


def languages() -> Iterator[tuple[list[int], int]]:
    foreign = (EXAMPLES.parent / "not-english.txt").read_text(encoding="utf-8").splitlines()
    for history in (each for file in sorted(EXAMPLES.glob("*.txt")) for each in read(file)):
        texts = [turn.text for conversation in history.conversations for turn in conversation]
        if history.language == "en" and history.kind != "blanks":
            yield from ((letter_features(text), 0) for text in texts)
        elif history.language in _LATIN_SCRIPT:
            foreign += texts
    yield from ((letter_features(text), 1) for text in foreign * _FOREIGN_REPEATS)


def activities() -> Iterator[tuple[list[int], Floats]]:
    for row in (EXAMPLES.parent / "activities.tsv").read_text(
        encoding="utf-8"
    ).splitlines() * _ACTIVITY_REPEATS:
        labels, text = row.split("\t")
        yield activity_features(text), np.isin(ACTIVITIES, labels.split(",")).astype(np.float32)


def main() -> None:
    chance = random.Random(1)
    files = sorted([*EXAMPLES.glob("en-*.txt"), *EXAMPLES.glob("zh-*.txt")])
    taught: dict[str, list[tuple[list[int], int | Floats]]] = defaultdict(list)
    for history in (
        each for file in files for each in read(file) if each.kind not in ("pairs", "themes", "pairing")
    ):
        if history.kind != "blanks" or chance.random() < _BLANKS_SHARE:
            for turn in own_turns(history):
                for name, features, label in lessons(history, turn):
                    taught[name].append((features, label))
    taught["foreign"] = [each for each in languages() if each[0]]
    taught["activity"] = [*activities()]
    weights = {name: np.zeros((BUCKETS, size), np.float32) for name, size in _SIZES.items()}
    weights = {name: weights[name] for name in sys.argv[1:] or weights}
    for name, table in weights.items():
        for epoch in range(_EPOCHS):
            chance.shuffle(taught[name])
            for features, wanted in taught[name]:
                scale = len(features) ** -0.5
                scores = table[features].sum(axis=0) * scale
                error = (
                    softmax(scores) - np.eye(len(scores))[np.asarray(wanted)]
                    if name in _KINDS
                    else sigmoid(scores) - wanted
                )
                table[features] -= _RATE * (1 - epoch / _EPOCHS) * scale * error
    # Rounded, so that the file compresses.
    rounded = {name: (np.rint(table * 16) / 16).astype(np.float16) for name, table in weights.items()}
    with np.load(FILE) as stored:
        rounded = {**stored, **rounded}
    np.savez_compressed(FILE, allow_pickle=False, **rounded)


if __name__ == "__main__":
    main()
