"""What a coding agent is reminded of in mid-work. Nothing is the usual answer."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pyramid.coding.activities import activities_of
from pyramid.documents.line_text import own_words
from pyramid.models.embedder import Embedder
from pyramid.personas.project_choice import CONVERSATIONS, last_work
from pyramid.records import Hit
from pyramid.scenarios.gists import Floats, meanings_of, stem
from pyramid.store import rows
from pyramid.store.rows import StoredAtom
from pyramid.store.space import Store
from pyramid.store.views import sources_of
from pyramid.text.owners import owner_of
from pyramid.text.words import content_words

_CANDIDATES = 300
# What a cosine must reach, with what a shared activity, name or word adds to it.
_RULE_APPLIES, _BEARS_ON, _ANSWERS = 0.55, 0.78, 0.88
_SAME_ACTIVITY, _SHARED_NAME, _SHARED_WORD = 0.55, 0.3, 0.12
# How likely an activity must be. A rule is about one more often than a prompt is.
_ASKS_FOR, _RULES_ON = 0.6, 0.3
# An error has come back if this share of its words has.
_SAME_ERROR = 0.7
_WORTH_TELLING, _CLEAR_RULE = 0.45, 0.55
# What the person said of themselves needs less, if they speak of themselves again.
_OF_THE_PERSON, _TELLS_OF_THEM = ("fact", "preference", "relationship"), 0.38
_ABOUT_ME = re.compile(r"(?i)\b(?:my|mine|(?:am|do|did|can|should) i)\b|我")
_PAST_WORK = (rows.ACHIEVED, rows.COMMITTED)
# A prompt this close in meaning to one of these asks for the last work.
_TAKING_UP = (
    "where did we leave off?",
    "what were we working on last time?",
    "what is left to do?",
    "pick up where we stopped",
    "what did we do yesterday?",
)
_TAKES_UP = 0.62
# The score of each line of the answer, which is given whole.
TAKEN_UP = 100.0
# A path, an identifier, a flag, a ticket or an error code.
_NAME = re.compile(r"[\w-]+\.[a-z]{1,4}\b|\b\w+_\w+|\b\w*[a-z][A-Z]\w+|(?<!\S)--\w[\w-]+|\b[A-Z]+-?\d{2,}\b")
_ERROR_LINE = re.compile(r"(?im)^.{0,200}(?:error|fatal|panic|exception|not found|denied|refused).{0,200}$")


@dataclass(frozen=True)
class _Known:
    atom: StoredAtom
    meaning: Floats
    words: frozenset[str]
    names: frozenset[str]
    activities: frozenset[str]
    # The words of each error line that it came of.
    errors: tuple[frozenset[str], ...]


class Reminders:
    """One space's. What it has worked out about each atom is kept from prompt to prompt."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[tuple[object, ...], _Known] = {}
        self._held: tuple[object, list[_Known]] = (None, [])

    def for_prompt(self, prompt: str, project: str, embedder: Embedder | None) -> list[Hit]:
        known, said, names = self._all(project, embedder), _words(prompt), _names(prompt)
        if not known:
            return []
        meaning = meanings_of([prompt], embedder)[0]
        if embedder and (_taking_up(embedder) @ meaning).max() >= _TAKES_UP:
            latest = self._store.work.latest(CONVERSATIONS, owner_of(project))
            return self._hits(
                [(TAKEN_UP, atom) for atom in last_work(self._store, latest) if atom.facet != rows.CHANGED]
            )
        if not said:
            return []
        activities = activities_of(prompt, _ASKS_FOR)
        common = Counter(word for each in known for word in each.words & said)
        scored = []
        for each in known:
            is_rule = each.atom.type == "instruction" and each.atom.strength >= _CLEAR_RULE
            shared = sum(1 if is_rule else 1 / common[word] for word in each.words & said)
            score = float(each.meaning @ meaning) + _SHARED_WORD * min(shared, 2)
            score += _SHARED_NAME * bool(each.names & names) + _has_error(each, said)
            score += _SAME_ACTIVITY * bool(is_rule and each.activities & activities)
            # With no model, words are all there is to go by.
            score += 0 if embedder else _SHARED_WORD * 4 * min(shared, 2) / (1 if is_rule else 2)
            least = _RULE_APPLIES if is_rule else _BEARS_ON
            if each.atom.facet in _PAST_WORK:
                least = _ANSWERS if "?" in prompt and len(each.words & said) > 1 else math.inf
            elif each.atom.strength < _WORTH_TELLING and not _has_error(each, said):
                least = math.inf
            elif each.atom.personal and each.atom.type in _OF_THE_PERSON and _ABOUT_ME.search(prompt):
                least = _TELLS_OF_THEM
            if score >= least:
                scored.append((score, each.atom))
        return self._hits(scored)

    def for_failure(self, command: str, output: str, project: str, embedder: Embedder | None) -> list[Hit]:
        """The lessons that came of the same error, or that name the same command."""
        said = _words(" ".join(_ERROR_LINE.findall(output[:20_000])))
        lessons = (each for each in self._all(project, embedder) if each.atom.type == "learning")
        return self._hits(
            [
                (1.0, each.atom)
                for each in lessons
                if _has_error(each, said) or f'"{command}" failed' in each.atom.text
            ]
        )

    def _hits(self, scored: Sequence[tuple[float, StoredAtom]]) -> list[Hit]:
        sources = sources_of(self._store, (atom.id for _, atom in scored))
        return [Hit(a.id, a.text, a.type, a.status, sources[a.id], "atom", score) for score, a in scored]

    def _all(self, project: str, embedder: Embedder | None) -> list[_Known]:
        store = self._store
        reading = (store.messages.last_erasure(), embedder and embedder.name)
        if self._held[0] != (state := (project, store.atoms.last_change(), *reading)):
            types = ("instruction", "learning", "decision", *_OF_THE_PERSON)
            found = [a for type in types for a in store.atoms.latest_of(owner_of(project), type, _CANDIDATES)]
            found += store.atoms.with_facets([owner_of(project)], _PAST_WORK, _CANDIDATES)
            keys = {
                (a.id, a.text, a.mentions, *reading): a
                for a in found
                if a.strength >= _WORTH_TELLING or a.facet == rows.FOUND
            }
            self._known = {
                key: self._known.get(key) or self._read(atom, embedder) for key, atom in keys.items()
            }
            self._held = (state, list(self._known.values()))
        return self._held[1]

    def _read(self, atom: StoredAtom, embedder: Embedder | None) -> _Known:
        store, text = self._store, own_words(atom)
        cited = store.atoms.citations([atom.id])[atom.id][-3:]
        outputs = (
            store.messages.get(c.prompted_by or "" for c in cited).values()
            if atom.facet == rows.FOUND
            else ()
        )
        errors = (_words(line) for each in outputs for line in _ERROR_LINE.findall(each.text[:20_000])[:5])
        activities = activities_of(text, _RULES_ON) if atom.type == "instruction" else frozenset()
        lines = tuple(each for each in errors if len(each) > 3)
        return _Known(atom, meanings_of([text], embedder)[0], _words(text), _names(text), activities, lines)


@lru_cache(maxsize=2)
def _taking_up(embedder: Embedder) -> Floats:
    return meanings_of(_TAKING_UP, embedder)


def _has_error(known: _Known, said: frozenset[str]) -> bool:
    return any(len(error & said) >= _SAME_ERROR * len(error) for error in known.errors)


def _words(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in content_words(text) if not word.isdigit())


def _names(text: str) -> frozenset[str]:
    return frozenset(name.lower() for name in _NAME.findall(text))
