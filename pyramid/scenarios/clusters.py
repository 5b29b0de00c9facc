"""Joining atoms and scenarios that are about one thing, the most alike first, and parting those that aren't. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyramid.scenarios.gists import Floats, unit

# The mean cosine at which two groups join. A short history needs more, as it shows little of what is common to all.
_JOIN = 0.11
_FEW = 1.0
# Two scenarios that both have a file become one only when it is clear.
_MERGE = 0.3
# And one becomes two only when its parts have next to nothing in common.
_SPLIT = 0.04
# How much of what all of a person's atoms share is taken out. Without any, one enthusiasm swallows the rest.
_COMMON = 0.5
_COMMON_FROM = 10


@dataclass(frozen=True)
class Group:
    atoms: tuple[str, ...]
    total: Floats
    # The scenarios that it is made of, the one that stays first.
    homes: tuple[str, ...] = ()
    # A person has written in its file, or an LLM has named it, so it takes in no other file and goes into none.
    is_held: bool = False
    # Only a group with a new atom joins others, so that nothing else is reshuffled.
    is_new: bool = False

    def __add__(self, other: Group) -> Group:
        first, second = sorted((self, other), key=lambda group: -len(group.atoms))
        return Group(
            self.atoms + other.atoms,
            self.total + other.total,
            first.homes + second.homes,
            self.is_held or other.is_held,
            is_new=True,
        )


def distinctive(gists: Sequence[bytes]) -> Floats:
    vectors = unit(np.frombuffer(b"".join(gists), np.int8).reshape(len(gists), -1).astype(np.float32))
    return unit(vectors - _COMMON * vectors.sum(axis=0) / (len(vectors) + _COMMON_FROM))


def parted(group: Group, vectors: Mapping[str, Floats], fewest: int) -> tuple[Group, Group | None]:
    """What stays in a scenario, which includes its first words, and a part that is plainly about something else."""
    if len(group.homes) != 1 or group.is_held or len(group.atoms) < 2 * fewest:
        return group, None
    alone = [Group((atom,), vectors[atom], is_new=True) for atom in group.atoms]
    parts = [each for each in joined(alone, len(vectors)) if len(each.atoms) >= fewest]
    for part in sorted(parts, key=lambda each: min(map(group.atoms.index, each.atoms)))[1:]:
        rest = replace(
            group, atoms=tuple(a for a in group.atoms if a not in part.atoms), total=group.total - part.total
        )
        if part.total @ rest.total < _SPLIT * len(part.atoms) * len(rest.atoms):
            return rest, part
    return group, None


def joined(given: Sequence[Group], history: int) -> list[Group]:
    """`history` is how many atoms the person has."""
    groups = dict(enumerate(given))
    means = np.stack([each.total / len(each.atoms) for each in given])
    likeness, is_new = means @ means.T, np.array([each.is_new for each in given])
    np.fill_diagonal(likeness, -np.inf)
    least = _JOIN + _FEW / (history + 2)
    while len(rows := np.flatnonzero(is_new)):
        row, second = divmod(int(likeness[rows].argmax()), len(given))
        first = int(rows[row])
        if (best := likeness[first, second]) < least:
            break
        one, other = groups[first], groups[second]
        if one.homes and other.homes and (best < _MERGE or one.is_held or other.is_held):
            likeness[first, second] = likeness[second, first] = -np.inf
            continue
        share = len(one.atoms) / (len(one.atoms) + len(other.atoms))
        likeness[first] = likeness[:, first] = share * likeness[first] + (1 - share) * likeness[second]
        likeness[second] = likeness[:, second] = -np.inf
        groups[first], is_new[second] = one + groups.pop(second), False
    return list(groups.values())
