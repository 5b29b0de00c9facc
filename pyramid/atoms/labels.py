"""What the models' outputs stand for, in their order. A change here needs new weights."""

from __future__ import annotations

from enum import StrEnum

TYPES = (
    *("fact", "preference", "relationship", "goal", "commitment"),
    *("decision", "instruction", "event", "learning"),
)
ABOUT = ("self", "circle", "world")
LASTS = ("years", "months", "days")
# What a statement tells of its speaker, or that it is part of a plan shared with the listeners.
FACETS = ("", "name", "home", "work", "health", "answering", "shared")
ENDINGS = ("", "done", "dropped")
# For each word piece: whether it is in a span, is its first or last, names its subject, or is in one that leans.
MARKS = ("keep", "begin", "end", "subject", "leans")
# Whether the speaker's voice stays as it was, is lent to a role or another person, or is taken back.
FRAMINGS = ("", "+", "-")


class Verdict(StrEnum):
    UNRELATED = "unrelated"
    SAME = "same"
    REPLACES = "replaces"
    NEWER = "newer"
    CONTRADICTS = "contradicts"
