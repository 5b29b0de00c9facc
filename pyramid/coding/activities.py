"""Which engineering activities a prompt or a rule bears on. An embedding can't tell that "install dayjs" is pnpm's."""

from __future__ import annotations

import re
from itertools import pairwise

from pyramid.atoms.linear import hashed, scores
from pyramid.models.tuned import sigmoid

# In the order of the model's outputs.
ACTIVITIES = (
    *("packages", "tests", "commits", "pushing", "pulls", "reviews", "style"),
    *("docs", "database", "releases", "logging", "interface", "tickets", "secrets"),
)
_MOST_WORDS = 40


def activity_features(text: str) -> list[int]:
    words = re.findall(r"[^\W\d_]+", text.lower())[:_MOST_WORDS]
    return hashed(["", *words, *(f"{word[:5]}-" for word in words), *map(" ".join, pairwise(["<", *words]))])


def activities_of(text: str, least: float) -> frozenset[str]:
    shares = sigmoid(scores("activity", activity_features(text)))
    return frozenset(name for name, share in zip(ACTIVITIES, shares, strict=True) if share >= least)
