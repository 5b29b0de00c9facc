"""What a coding agent is reminded of in mid-work. Nothing is the usual answer."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pyramid.coding.activities import activities_of
from pyramid.documents.line_text import own_words
from pyramid.models.embedder import Embedder
from pyramid.records import Hit, Work
from pyramid.scenarios.gists import Floats, meanings_of, stem
from pyramid.store import rows
from pyramid.store.rows import StoredAtom
from pyramid.store.space import Store
from pyramid.store.views import sources_of
from pyramid.store.work import SOURCE
from pyramid.text.owners import owner_of, project_name
from pyramid.text.words import content_words

_CANDIDATES = 300
# What a cosine must reach, with what a shared activity, name or word adds to it.
_RULE_APPLIES, _BEARS_ON = 0.55, 0.68
_SAME_ACTIVITY, _SHARED_NAME, _SHARED_WORD = 0.55, 0.3, 0.12
# An error has come back if this share of its words has.
_SAME_ERROR = 0.7
_WORTH_TELLING = 0.45
_PAST_WORK = (rows.ACHIEVED, rows.COMMITTED, *rows.UNFINISHED)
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
        if not (known and said):
            return []
        meaning = meanings_of([prompt], embedder)[0]
        activities = activities_of(prompt)
        common = Counter(word for each in known for word in each.words & said)
        scored = []
        for each in known:
            is_rule = each.atom.type == "instruction"
            shared = sum(1 if is_rule else 1 / common[word] for word in each.words & said)
            score = float(each.meaning @ meaning) + _SHARED_WORD * min(shared, 2)
            score += _SHARED_NAME * bool(each.names & names) + _has_error(each, said)
            score += _SAME_ACTIVITY * bool(each.activities & activities)
            # With no model, words are all there is to go by.
            score += 0 if embedder else _SHARED_WORD * 4 * min(shared, 2) / (1 if is_rule else 2)
            if score >= (_RULE_APPLIES if is_rule else _BEARS_ON):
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
            types = ("instruction", "learning", "decision", "fact", "preference")
            found = [a for type in types for a in store.atoms.latest_of(owner_of(project), type, _CANDIDATES)]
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
        activities = activities_of(text) if atom.type == "instruction" else frozenset()
        lines = tuple(each for each in errors if len(each) > 3)
        return _Known(atom, meanings_of([text], embedder)[0], _words(text), _names(text), activities, lines)


def within(store: Store, hits: Sequence[Hit], project: str | None) -> list[Hit]:
    """Without the hits of other projects."""
    owners = {
        id: atom.owner for id, atom in store.atoms.get(hit.id for hit in hits).items() if not atom.is_record
    }
    work = store.work.of(source.message for hit in hits for source in hit.sources[:1])

    def belongs(hit: Hit) -> bool:
        if hit.id in owners:
            return not project_name(owners[hit.id]) or (
                project is not None and owners[hit.id] == owner_of(project)
            )
        return all(work.get(source.message, Work(project)).project == project for source in hit.sources[:1])

    return list(filter(belongs, hits))


def beyond_reminders(store: Store, hits: Sequence[Hit], is_question: bool) -> list[Hit]:
    """Of a search's hits, those that are not of an agent's work. A question may also be about past work."""
    atoms = store.atoms.get(hit.id for hit in hits)
    work = store.work.of(source.message for hit in hits for source in hit.sources)
    read = store.readings.get(hit.id for hit in hits)

    def is_offered(hit: Hit) -> bool:
        if not any(work.get(source.message, Work(part=SOURCE)).part != SOURCE for source in hit.sources):
            return True
        if hit.id in atoms:
            atom = atoms[hit.id]
            is_of_the_person = atom.personal and atom.type in ("fact", "preference", "relationship")
            return (
                is_of_the_person or not project_name(atom.owner) or (is_question and atom.facet in _PAST_WORK)
            )
        # Until the reader has had a person's words, they are all there is.
        return hit.sources[0].role == "user" and hit.id not in read

    return list(filter(is_offered, hits))


def _has_error(known: _Known, said: frozenset[str]) -> bool:
    return any(len(error & said) >= _SAME_ERROR * len(error) for error in known.errors)


def _words(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in content_words(text) if not word.isdigit())


def _names(text: str) -> frozenset[str]:
    return frozenset(name.lower() for name in _NAME.findall(text))
