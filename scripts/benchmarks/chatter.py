"""Seeded, made-up chat for benchmarks that need volume and no particular content."""

from __future__ import annotations

import random
from collections.abc import Iterator

_STATEMENTS = (
    "I finished reading {name} yesterday.",
    "My friend {name} works at {other}.",
    "I really like {thing} from {name}.",
    "I want to visit {name} next year.",
    "We decided to use {name} for the {thing} service.",
    "I bought a {thing} at {name} last week.",
    "I moved to {name}.",
    "The {name} dashboard listens on port {number}.",
)
_FILLER = (
    "Could you explain how {thing} compares with the one from {name}, and what it costs?",
    "Thanks, that makes a lot more sense than what I had before.",
    "What would happen if the {thing} were twice as large, or if {name} stopped making it?",
    "Please write a short summary of the points above, with the most important first.",
    "There are several ways to look at {thing}, and {name} covers most of them in {number} pages.",
)
_THINGS = ("bread", "coffee", "pottery", "bicycle", "billing", "guitar", "camera", "tent", "search", "garden")
_SYLLABLES = ("ka", "lo", "mi", "ren", "tos", "va", "ul", "bri", "den", "sa", "qui", "nor")


def turns(seed: int) -> Iterator[tuple[str, str]]:
    """Role and text, alternating for ever. A user's turn is about 35 words and states one thing."""
    chance = random.Random(seed)

    def name() -> str:
        return "".join(chance.choices(_SYLLABLES, k=3)).title()

    def sentence(forms: tuple[str, ...]) -> str:
        values = {
            "name": name(),
            "other": name(),
            "thing": chance.choice(_THINGS),
            "number": chance.randrange(9999),
        }
        return chance.choice(forms).format(**values)

    while True:
        yield "user", " ".join([sentence(_STATEMENTS), sentence(_FILLER), sentence(_FILLER)])
        yield "assistant", " ".join(sentence(_FILLER) for _ in range(4))
