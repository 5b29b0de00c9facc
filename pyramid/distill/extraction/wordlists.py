"""The word lists in `data/`, as sets and as parts of regular expressions."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path

DATA = Path(__file__).parent / "data"


class WordLists:
    """A TOML file whose values are words or phrases, separated by commas."""

    def __init__(self, name: str) -> None:
        lists = tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8"))
        self._lists = {
            key: frozenset(filter(None, (" ".join(entry.split()) for entry in value.split(","))))
            for key, value in lists.items()
        }

    def __getitem__(self, key: str) -> frozenset[str]:
        return self._lists[key]

    def pairs(self, key: str) -> dict[str, str]:
        """A list whose entries read `left = right`."""
        return dict(entry.split(" = ") for entry in sorted(self[key]))

    def any_of(self, *keys: str) -> str:
        return alternatives(entry for key in keys for entry in self[key])


def alternatives(entries: Iterable[str]) -> str:
    """A group that matches any entry, trying the longest first."""
    return (
        "(?:" + "|".join(map(re.escape, sorted(set(entries), key=lambda entry: (-len(entry), entry)))) + ")"
    )


ENGLISH = WordLists("english")
CHINESE = WordLists("chinese")
