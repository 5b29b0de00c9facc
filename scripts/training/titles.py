"""Fit the model that picks a scenario's title, on `undertakings.tsv`. It also says how well atoms are grouped."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from histories import EXAMPLES, read

from pyramid.atoms.linear import BUCKETS, FILE
from pyramid.models.catalog import load_embedder
from pyramid.models.tuned import softmax
from pyramid.scenarios.clusters import Group, distinctive, joined
from pyramid.scenarios.gists import Talk, gists_of, stem
from pyramid.scenarios.titles import Candidate, candidates

_EPOCHS, _RATE, _WORD_RATE = 12, 0.03, 0.25
_HELD_OUT = 5


@dataclass
class Life:
    # Each span, with the number of its undertaking if it has one.
    talks: list[tuple[Talk, int | None]] = field(default_factory=list)
    titles: list[set[str]] = field(default_factory=list)


def _key(title: str) -> str:
    return " ".join(stem(word.removesuffix("'s")) for word in title.lower().split())


def lives() -> Iterator[Life]:
    rows = [
        row.split("\t")
        for row in EXAMPLES.with_name("undertakings.tsv").read_text(encoding="utf-8").splitlines()
    ]
    for person in dict.fromkeys(row[0] for row in rows):
        file, place = person.split(".")
        own = [row for row in rows if row[0] == person]
        life = Life(titles=[set(map(_key, row[2].split("|"))) for row in own])
        homes = {int(chat): number for number, row in enumerate(own) for chat in row[1].split(",")}
        history = read(EXAMPLES / f"en-diaries-{file}.txt")[int(place) - 1]
        for number, chat in enumerate(filter(None, history.conversations), 1):
            whole = "\n".join(turn.text for turn in chat)
            for turn in chat:
                for mark in (each for each in turn.marks if each.kind != "instruction"):
                    subject = turn.text[slice(*mark.subject)] if mark.subject else ""
                    talk = Talk(turn.text[mark.start : mark.end], subject, whole, (str(number), date.min))
                    life.talks.append((talk, homes.get(number)))
        yield life


def found_groups(life: Life) -> list[list[int]]:
    vectors = distinctive(gists_of([talk for talk, _ in life.talks], load_embedder()))
    groups = joined([Group((str(n),), each, is_new=True) for n, each in enumerate(vectors)], len(vectors))
    return [sorted(map(int, group.atoms)) for group in groups]


def lessons(life: Life, groups: list[list[int]]) -> Iterator[tuple[list[Candidate], list[bool]]]:
    """The groups as they are found, and their first atoms, on which a title is often chosen."""
    for group in (part for each in groups if len(each) > 2 for part in {(*each,), (*each[:3],)}):
        home, count = Counter(life.talks[n][1] for n in group).most_common(1)[0]
        if home is not None and 2 * count > len(group):
            others = [talk.words for n, (talk, _) in enumerate(life.talks) if n not in group]
            found = candidates([life.talks[n][0] for n in group], others, load_embedder())
            yield found, [_key(each.phrase) in life.titles[home] for each in found]


class Model:
    def __init__(self, taught: list[tuple[list[Candidate], list[bool]]]) -> None:
        taught = [each for each in taught if any(each[1])]
        self.words, self.numbers = (
            np.zeros((BUCKETS, 1), np.float32),
            np.zeros(len(taught[0][0][0].numbers), np.float32),
        )
        for epoch in range(_EPOCHS):
            for found, right in random.Random(epoch).sample(taught, len(taught)):
                shares, pace = softmax(self.scores(found)), 1 - epoch / _EPOCHS
                # Any of the right titles will do.
                errors = shares - shares * right / (shares * right).sum()
                self.numbers -= _RATE * pace * errors @ np.array([each.numbers for each in found], np.float32)
                for each, error in zip(found, errors, strict=True):
                    self.words[each.words] -= _WORD_RATE * pace * error

    def scores(self, found: list[Candidate]) -> np.typing.NDArray[np.float32]:
        return np.array(
            [self.words[c.words].sum() / len(c.words) ** 0.5 + self.numbers @ c.numbers for c in found]
        )


def main() -> None:
    every = [(life, found_groups(life)) for life in lives()]
    homes = [
        Counter(life.talks[n][1] for n in group)
        for life, groups in every
        for group in groups
        if len(group) > 2
    ]
    belong = sum(max((n for home, n in each.items() if home is not None), default=0) for each in homes)
    print(f"{belong / sum(each.total() for each in homes):.0%} of a scenario's items belong in it")
    taught = [list(lessons(*each)) for each in every]
    model = Model([each for n, own in enumerate(taught) if n % _HELD_OUT for each in own])
    right = [
        bool(found) and right[model.scores(found).argmax()]
        for own in taught[::_HELD_OUT]
        for found, right in own
    ]
    print(f"{sum(right)} of {len(right)} held-out titles are among those that were listed")
    model = Model([each for own in taught for each in own])
    with np.load(FILE) as stored:
        kept = {**stored, "title words": (np.rint(model.words * 16) / 16).astype(np.float16)}
    np.savez_compressed(FILE, allow_pickle=False, **kept | {"title numbers": model.numbers})


if __name__ == "__main__":
    main()
