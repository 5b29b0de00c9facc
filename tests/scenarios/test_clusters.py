"""Joining and parting groups, on made-up vectors."""

import numpy as np
import pytest

from pyramid.scenarios.clusters import Group, joined, parted
from pyramid.scenarios.gists import unit


def subjects(seed, **sizes):
    """Atoms named a0, a1, b0…, each near the axis of its letter."""
    random = np.random.default_rng(seed)
    return {
        f"{name}{number}": unit(np.eye(400)[axis] + random.normal(0, 0.04, 400))
        for axis, (name, size) in enumerate(sizes.items())
        for number in range(size)
    }


def scenario(vectors, **fields):
    return Group(tuple(vectors), np.sum(list(vectors.values()), 0), ("s1",), **fields)


@pytest.mark.parametrize("seed", range(5))
def test_atoms_are_grouped_by_subject_in_any_order(seed):
    vectors = subjects(seed, a=7, b=4, c=1)
    order = np.random.default_rng(seed).permutation(list(vectors)).tolist()
    groups = joined([Group((atom,), vectors[atom], is_new=True) for atom in order], 100)
    assert sorted("".join(atom[0] for atom in each.atoms) for each in groups) == ["aaaaaaa", "bbbb", "c"]


@pytest.mark.parametrize("seed", range(5))
def test_a_scenario_keeps_its_first_subject_and_gives_up_another(seed):
    vectors = subjects(seed, a=5, b=8)
    rest, part = parted(scenario(vectors), vectors, 5)
    assert ({atom[0] for atom in rest.atoms}, {atom[0] for atom in part.atoms}) == ({"a"}, {"b"})
    assert sorted(rest.atoms + part.atoms) == sorted(vectors) and (rest.homes, part.homes) == (("s1",), ())


@pytest.mark.parametrize(
    ("sizes", "is_held"), [({"a": 12}, False), ({"a": 9, "b": 3}, False), ({"a": 6, "b": 6}, True)]
)
def test_one_subject_a_few_strays_and_a_persons_file_are_not_parted(sizes, is_held):
    vectors = subjects(0, **sizes)
    assert parted(scenario(vectors, is_held=is_held), vectors, 5)[1] is None
