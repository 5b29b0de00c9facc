"""The closed vocabulary of records, and the other words that people use for it."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from pyramid.errors import PyramidError
from pyramid.records import LIFECYCLES


@cache
def _tables() -> dict[str, dict[str, list[str]]]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name("record_words.toml").read_text(encoding="utf-8"))


@cache
def meanings(table: str) -> dict[str, str]:
    return {word: meaning for meaning, words in _tables()[table].items() for word in words}


@cache
def listed(name: str) -> frozenset[str]:
    return frozenset(_tables()["lists"][name])


def lifecycle_named(word: object) -> str:
    key = " ".join(re.split(r"[\s_-]+", word.strip().lower())) if isinstance(word, str) else ""
    if key not in meanings("lifecycles"):
        raise PyramidError(f'"lifecycle" is {word!r}; it must be one of {", ".join(LIFECYCLES)}.')
    return meanings("lifecycles")[key]


def section_named(heading: str) -> str | None:
    """What a heading or a field's label stands for, whatever numbers, marks and emoji are around it."""
    return meanings("sections").get(" ".join(re.findall(r"[^\W\d_]+", re.sub(r"\(.*", "", heading).lower())))


def concern_named(text: str) -> str:
    """One spelling for a path or a component."""
    return re.sub(r"^(?:\./)+", "", " ".join(text.replace("\\", "/").split()).strip("`")).rstrip("/")
