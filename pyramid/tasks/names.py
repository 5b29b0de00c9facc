"""The paths and identifiers in folded steps that an agent is most likely to need again."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from pyramid.tasks.actions import CREATE, EDIT, READ, RUN
from pyramid.tasks.outcomes import PATH
from pyramid.tasks.steps import StoredStep
from pyramid.tasks.turns import tokens_in
from pyramid.text.words import stop_words

# Steps further back than this add next to nothing, at the rate at which a step's weight fades.
STEPS = 40
_FADE = 0.88
# What the agent itself typed it is likely to type again; less so what it spoke of, and least what it only saw.
_TYPED, _SPOKEN, _DEFINED, _SEEN = 3.0, 2.0, 1.0, 0.5
# The file or folder that a call was aimed at.
_TARGET = 12.0
# An ordinary word, such as `modules`, is easy to guess. `ui_modules` is not.
_PLAIN = 0.4
# For each of a name's parts that the task or the latest turns use.
_RELATED = 1.0
# An output with more names than this spreads the same attention over them.
_USUAL_NAMES = 40
_READ_CHARACTERS = 40_000

_NAME = re.compile(r"(?<!\w)[A-Za-z_]\w{3,60}(?!\w)|\b[0-9a-f]{7,40}\b")
# File names, attributes, modules, hosts, and the ids of other systems.
_JOINED = re.compile(r"(?<![\w.-])\w{1,60}(?:[.-]\w{1,60}){1,6}")
# An ordinary word counts only where it is used as code.
_IN_CODE = re.compile(
    r"(?<=[.`(\[])[A-Za-z]{4,30}\b|\b[A-Za-z]{4,30}(?=[(\[`]|\.\w| =)|(?<=class )\w+|(?<=import )\w+"
)
_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fn|struct|interface|type|enum|import|in) ([A-Za-z_]\w{3,60})"
)
_NO_DIGITS = str.maketrans("", "", "0123456789")
_LETTER = re.compile(r"\w")
_CODE_LIKE = re.compile(r"[_/.\d]|[a-z][A-Z]")


def likely_names(
    steps: Sequence[StoredStep], texts: Mapping[str, str], in_view: str, budget: int
) -> list[str]:
    """`texts` has the steps' messages by id. Names that are `in_view` anyway take no room."""
    scores: dict[str, float] = {}
    for age, step in enumerate(reversed(steps[-STEPS:])):
        for name, weight in _weights(step, texts).items():
            scores[name] = scores.get(name, 0.0) + weight * _FADE**age
    topic = set(_parts(in_view)) - stop_words()
    worth = {}
    for name, score in scores.items():
        parts = _parts(name.rpartition("/")[2])
        related = _RELATED * sum(part in topic for part in parts) / max(len(parts), 1)
        worth[name] = (
            score * (1 + related) * (1 if _CODE_LIKE.search(name) else _PLAIN) / (tokens_in(name) + 1)
        )
    worth = {name: each for name, each in worth.items() if name.lower() not in stop_words()}
    chosen: list[str] = []
    for name in sorted(worth, key=lambda name: (-worth[name], name))[: 2 * budget]:
        if (cost := tokens_in(name)) <= budget and not _holds(in_view, name):
            within = [each for each in chosen if each in name and _holds(name, each)]
            chosen = [*(each for each in chosen if each not in within), name]
            budget += sum(map(tokens_in, within)) - cost
            in_view += f" {name}"
    return sorted(chosen, key=lambda name: "/" not in name)


def _holds(text: str, name: str) -> bool:
    """As a whole name: `item` is not in `items`."""
    at = text.find(name)
    while at >= 0 and _LETTER.search(text[max(at - 1, 0) : at] + text[at + len(name) : at + len(name) + 1]):
        at = text.find(name, at + 1)
    return at >= 0


def _weights(step: StoredStep, texts: Mapping[str, str]) -> dict[str, float]:
    output = texts.get(step.id, "")
    if len(output) > _READ_CHARACTERS:
        output = f"{output[: _READ_CHARACTERS // 2]}\n{output[-_READ_CHARACTERS // 2 :]}"
    seen = _names(output)
    attention = min(1.0, math.sqrt(_USUAL_NAMES / max(len(seen), 1)))
    # Of `row_1` to `row_500`, no single one is likely to be needed.
    series = Counter(name.translate(_NO_DIGITS) for name in seen)
    weights = {
        name: attention * _SEEN * (1 + math.log(count)) / series[name.translate(_NO_DIGITS)]
        for name, count in seen.items()
    }
    action = step.action
    typed = " ".join(action.arguments.values())
    for names, weight in (
        (_DEFINITION.findall(output) if action.kind in (READ, RUN, EDIT) else (), _DEFINED * attention),
        (_names(" ".join(step.outcome.errors[:3] + step.outcome.failing[:5])), _SPOKEN),
        (_names(action.thought), _SPOKEN),
        (_names(typed), _TYPED),
        # An edit has to quote the lines that it replaces, with their comments.
        (_NAME.findall(PATH.sub(" ", typed)) if action.kind in (EDIT, CREATE) else (), _SEEN),
        ([action.path] * (action.kind in (READ, EDIT, CREATE) and not step.outcome.failed), _TARGET),
    ):
        for name in filter(None, dict.fromkeys(names)):
            weights[name] = weights.get(name, 0.0) + weight
    return weights


@lru_cache(maxsize=8 * STEPS)
def _names(text: str) -> Counter[str]:
    rest = PATH.sub(" ", text)
    joined = (
        name
        for name in _JOINED.findall(rest)
        if len(name) > 4 and re.search(r"[A-Za-z].*[.\d]|\.[a-z]", name)
    )
    coded = (name for name in _NAME.findall(rest) if _CODE_LIKE.search(name))
    return Counter([*PATH.findall(text), *joined, *coded, *_IN_CODE.findall(rest)])


def _parts(text: str) -> list[str]:
    return [part.lower() for part in re.findall("[A-Z]?[a-z]{3,}", text)]
