"""The word lists in `words.toml`."""

from __future__ import annotations

import re
import tomllib
from functools import cache
from pathlib import Path


@cache
def _lists() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))


@cache
def listed(key: str) -> tuple[str, ...]:
    return tuple(entry.strip() for entry in _lists()[key].split(","))


def any_of(key: str) -> str:
    """A group for a regular expression, which tries the longest entry first."""
    return f"(?:{'|'.join(map(re.escape, sorted(listed(key), key=len, reverse=True)))})"


@cache
def language_of(program: str) -> str | None:
    return dict(entry.split(" = ") for entry in listed("languages")).get(program.partition(" ")[0])
