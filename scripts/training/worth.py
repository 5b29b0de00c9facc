"""Fit, on each reader's own states, how much a statement deserves a place on a persona. Run it after `reader.py`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

import numpy as np
from histories import EXAMPLES, read

from pyramid.atoms.passages import TURNS_BEFORE, Turn
from pyramid.atoms.reader import WORTH
from pyramid.atoms.shelf import Shelf
from pyramid.models.catalog import BASES, ENGLISH
from pyramid.models.tuned import Floats
from pyramid.records import Message
from pyramid.settings import Settings

_TOP_GRADE = 3
_RIDGE = 60.0
_HELD_OUT = 8


def graded_turns(grades: Mapping[str, int], pattern: str) -> Iterator[tuple[Turn, int, int, int]]:
    """Each graded statement once, where it was first said: its turn, start, end and grade."""
    left = dict(grades)
    files = (each for each in sorted(EXAMPLES.glob(pattern)) if "-blanks-" not in each.name)
    for conversation in (c for file in files for history in read(file) for c in history.conversations):
        before: list[Message] = []
        for number, said in enumerate(conversation):
            role = "assistant" if said.speaker == "A" else "user"
            message = Message(str(number), said.text, role, said.speaker, "", datetime.now(UTC))
            for words in [each for each in left if each in said.text] if role == "user" else ():
                start = said.text.index(words)
                yield (
                    Turn(message, tuple(before[:TURNS_BEFORE]), None),
                    start,
                    start + len(words),
                    left.pop(words),
                )
            before.insert(0, message)


def fitted(states: Floats, worths: Floats) -> Floats:
    """Ridge regression. The last number is the bias."""
    centred = states - states.mean(axis=0)
    slopes = np.linalg.solve(centred.T @ centred + _RIDGE * np.eye(states.shape[1]), centred.T @ worths)
    return np.append(slopes, worths.mean() - states.mean(axis=0) @ slopes).astype(np.float32)


def main() -> None:
    rows = EXAMPLES.with_name("worth.tsv").read_text(encoding="utf-8").splitlines()
    grades = {row[2:]: int(row[0]) for row in rows}
    shelf, heads = Shelf(Settings()), {}
    for language in BASES:
        shelf.fetch(language)
        reader = shelf.reader(language)
        assert reader
        found = [
            (state, grade / _TOP_GRADE)
            for turn, start, end, grade in graded_turns(
                grades, "en-*.txt" if language == ENGLISH else "*.txt"
            )
            if (state := reader.state_of(turn, start, end)) is not None
        ]
        states, worths = (np.array(each) for each in zip(*found, strict=True))
        is_held = np.arange(len(found)) % _HELD_OUT == 0
        guesses = states[is_held] @ fitted(states[~is_held], worths[~is_held])[:-1]
        print(
            f"{language}: {len(found)} statements, held-out r = {np.corrcoef(guesses, worths[is_held])[0, 1]:.2f}"
        )
        heads[language] = fitted(states, worths)
    np.savez_compressed(WORTH, allow_pickle=False, **heads)


if __name__ == "__main__":
    main()
