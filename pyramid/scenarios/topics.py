"""Which broad topic an atom belongs to, and which named things recur within a topic."""

from __future__ import annotations

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pyramid.documents.line_text import shortened
from pyramid.store.rows import StoredAtom
from pyramid.text.unicode import CJK, has_cjk
from pyramid.text.words import stop_words

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder, Vectors

# Chosen by reading scenarios: a topic's own noun outweighs a vague likeness, and a hint only tips the balance.
_THING_SCORE = 0.22
_HINT_SCORE = 0.09
_ENOUGH = 0.2
_CALENDAR = re.compile(
    r"(?:January|February|March|April|May|June|July|August|September|October|November|December"
    r"|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Correction|User|The)s?$"
)
_NAME = re.compile(
    r"(?<=[a-z,;] )[A-Z][\w+#]*[\w+#](?: [A-Z][\w+#]+){0,2}|^[A-Z][a-z]+(?: [A-Z][\w+#]+){1,2}"
)
_COMPOUND = re.compile(r"\b(?:[Tt]he|an?|their) ([a-z]{4,} [a-z]{3,})\b")
_TITLE = re.compile("《([^《》]{1,20})》")


@dataclass(frozen=True)
class Topic:
    key: str
    english: str
    chinese: str
    about: tuple[str, ...]
    # Nouns that could title a scenario of their own, and weaker signs of the topic.
    things: frozenset[str]
    hints: frozenset[str]


@cache
def topics() -> dict[str, Topic]:
    table = tomllib.loads(Path(__file__).with_name("topics.toml").read_text(encoding="utf-8"))
    return {
        key: Topic(
            key=key,
            english=each["title"][0],
            chinese=each["title"][1],
            about=tuple(each.get("about", ())),
            things=frozenset(each.get("things", "").split()),
            hints=frozenset(each.get("hints", "").split()),
        )
        for key, each in table.items()
    }


def choose_topics(atoms: Sequence[StoredAtom], embedder: Embedder | None) -> dict[str, str]:
    """By the topics' words and, where the model can read the text, by likeness to their descriptions."""
    readable = [atom for atom in atoms if embedder and not has_cjk(atom.text) and atom.type != "instruction"]
    likeness: dict[str, dict[str, float]] = {}
    if embedder and readable:
        # Words will do. Indexing meets the same fault, and reports it.
        with suppress(Exception):
            keys, descriptions = _descriptions(embedder)
            cosines = embedder.embed([shortened(atom) for atom in readable]) @ descriptions.T
            for atom, row in zip(readable, cosines.tolist(), strict=True):
                likeness[atom.id] = dict(sorted(zip(keys, row, strict=True), key=lambda pair: pair[1]))
    return {atom.id: _topic_of(atom, likeness.get(atom.id, {})) for atom in atoms}


@cache
def _descriptions(embedder: Embedder) -> tuple[list[str], Vectors]:
    pairs = [(topic.key, text) for topic in topics().values() for text in topic.about]
    return [key for key, _ in pairs], embedder.embed([text for _, text in pairs])


def _topic_of(atom: StoredAtom, likeness: dict[str, float]) -> str:
    if atom.type == "instruction":
        return "instructions"
    forms = _forms(shortened(atom))
    scores = {
        key: likeness.get(key, 0.0)
        + _THING_SCORE * len(forms & topic.things) ** 0.5
        + _HINT_SCORE * len(forms & topic.hints) ** 0.5
        for key, topic in topics().items()
    }
    best = max(scores, key=lambda key: scores[key])
    if scores[best] >= (_ENOUGH if likeness else _HINT_SCORE):
        return best
    return "everyday" if atom.personal else "notes"


def _forms(text: str) -> set[str]:
    """Each word with and without its ending, and every short run of Chinese characters."""
    found = set()
    for word in re.findall(r"[a-z][a-z+#]*", text[:1000].lower()):
        found |= {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)}
    for run in re.findall(f"[{CJK}]+", text[:1000]):
        found |= {run[start : start + length] for length in (1, 2, 3, 4) for start in range(len(run))}
    return found


def mentions_someone(text: str) -> bool:
    known = topics()
    return any(_forms(text) & known[key].things for key in ("family", "friends", "partner", "pets"))


def phrases(atom: StoredAtom, topic: Topic) -> set[str]:
    """What an atom names that a scenario could be called after."""
    text = shortened(atom)[:1000]
    names = {name for name in _NAME.findall(text) if not any(map(_CALENDAR.match, name.split()))}
    compounds = {
        pair
        for pair in _COMPOUND.findall(text)
        if not stop_words().intersection(pair.split())
        and not pair.endswith(("s", "ed"))
        and not atom.personal
    }
    things = {word for word in _forms(text) & topic.things if len(word) > 1}
    return (names | compounds | things | set(_TITLE.findall(text))) - {atom.owner}


def recurring(atoms: Sequence[StoredAtom], topic: Topic, least: int) -> tuple[str, list[StoredAtom]] | None:
    """The phrase that the most atoms share, as they write it, if it would neither be all of them nor too few."""
    named = {atom.id: phrases(atom, topic) for atom in atoms}
    counts = Counter(phrase for each in named.values() for phrase in each)
    title = f"{topic.english} {topic.chinese}".lower()
    for phrase, count in sorted(counts.items(), key=lambda pair: (-pair[1], -len(pair[0]), pair[0])):
        if count >= least and phrase.lower() not in title:
            return phrase, [atom for atom in atoms if phrase in named[atom.id]]
    return None
