"""The word lists and patterns under `data/`, read on first use."""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Attribute:
    """Something that has one value at a time, and the wordings that give or end that value."""

    name: str
    holds: tuple[re.Pattern[str], ...]
    ends: tuple[re.Pattern[str], ...]
    doubt: bool


@dataclass(frozen=True)
class Stage:
    """A state of life, and the wordings that say that it is past."""

    name: str
    older: re.Pattern[str]
    newer: re.Pattern[str]
    linked: bool
    anyone: bool


@cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def _section(name: str) -> dict[str, str]:
    return {**_table("words")[name], **_table("news")[name]}


def _expanded(source: str) -> str:
    return re.sub(r"\{([a-z_]+)\}", lambda name: _expanded(_section("patterns")[name[1]]), source)


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compiled to ignore case, with each `{name}` replaced by the pattern of that name."""
    return re.compile(_expanded(source), re.IGNORECASE)


def says(name: str, text: str) -> bool:
    return pattern(f"{{{name}}}").search(text) is not None


def captured(match: re.Match[str]) -> str:
    """The text of whichever value group took part. An empty group stands for its own name."""
    for name, text in match.groupdict().items():
        if text is not None:
            return text or name.rstrip("0123456789")
    return ""


@cache
def listed(name: str) -> frozenset[str]:
    return frozenset(_section("lists")[name].split())


@cache
def synonyms() -> dict[str, str]:
    return {word: usual for usual, others in _table("words")["synonyms"].items() for word in others.split()}


def paraphrases() -> dict[str, str]:
    """For each usual wording, the pattern of those that mean just the same."""
    return dict(_table("words")["paraphrases"])


@cache
def idioms() -> tuple[tuple[re.Pattern[str], str], ...]:
    return tuple((pattern(wording), plain) for wording, plain in _table("words")["idioms"].items())


@cache
def kinds() -> dict[str, tuple[str, str, bool]]:
    """For each word: its kind, the member that it names, and whether the members exclude each other."""
    return {
        word: (kind, member, section == "exclusive")
        for section in ("kinds", "exclusive")
        for kind, members in _table("words")[section].items()
        for member in members.split()
        for word in member.split(",")
    }


@cache
def wordings(name: str) -> tuple[re.Pattern[str], ...]:
    return tuple(map(pattern, _table("news")["wordings"][name]))


@cache
def value_classes() -> tuple[tuple[str, re.Pattern[str]], ...]:
    return tuple((name, pattern(source)) for name, source in _table("news")["values"].items())


@cache
def stages() -> tuple[Stage, ...]:
    return tuple(
        Stage(name, pattern(each["older"]), pattern(each["newer"]), "linked" in each, "anyone" in each)
        for name, each in _table("news")["stages"].items()
    )


@cache
def attributes() -> tuple[Attribute, ...]:
    return tuple(
        Attribute(
            name,
            tuple(map(pattern, entry["holds"])),
            tuple(map(pattern, entry.get("ends", ()))),
            entry.get("doubt", False),
        )
        for name, entry in _table("attributes").items()
    )
