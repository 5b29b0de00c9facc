"""Moving atoms as an LLM has sorted them. The caller holds the write lock and a transaction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pyramid.records import OWNER
from pyramid.scenarios.assignment import Filing
from pyramid.scenarios.general_pages import NAMED, THREAD, general_page
from pyramid.store.rows import FILED, Cause, Document, Stale, StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import make_id, slug
from pyramid.text.owners import project_name
from pyramid.text.words import content_words

# A scenario is one person's if they said this much of it. Any other is on the owner's pages, with speakers named.
_THEIRS = 2 / 3


class Refiling(Filing):
    def __init__(self, store: Store, by: str) -> None:
        super().__init__(store)
        self._cause = Cause(by)

    def gather(self, title: str, atoms: Sequence[StoredAtom], homes: Sequence[Document]) -> None:
        """Into one scenario with all of `homes`. A file that a person has written in keeps its name and its lines."""
        held = [each for each in homes if "/~" in each.key or self._store.documents.ever_edited(each.id)]
        merging = [atom for each in homes if each not in held for atom in self._movable(each)]
        every = [*atoms, *merging]
        target = held[0] if held else self._named(title, every) or next(iter(homes), None)
        if target and every:
            self._place(atoms, target, chosen=True)
            self._place(merging, target, chosen=False)
            self._overflow(target)

    def loosen(self, atoms: Sequence[StoredAtom]) -> None:
        """Onto the general pages."""
        for atom in atoms:
            self._place([atom], self._general(atom, atoms, by_work=False), chosen=True)

    def _named(self, title: str, atoms: Sequence[StoredAtom]) -> Document | None:
        if not title or not atoms:
            return None
        ((owner, count),) = Counter(atom.owner for atom in atoms).most_common(1)
        person = self._people.key(owner) if count >= _THEIRS * len(atoms) else OWNER
        title = title.removeprefix(f"{project_name(owner) or owner}: ")
        for (kind, key), each in self._documents.items():
            is_theirs = kind == "scenario" and key.startswith(f"{person}/") and not general_page(each)
            if is_theirs and slug(each.title) in (
                slug(title),
                slug(f"{project_name(owner) or owner} {title}"),
            ):
                return (
                    each if NAMED in key or "/~" in key else self._rekeyed(each, _key(person, title, atoms))
                )
        own = sorted(atoms, key=lambda atom: atom.owner != owner)
        return self._scenario(_key(person, title, atoms), title, own)

    def _rekeyed(self, scenario: Document, key: str) -> Document:
        del self._documents["scenario", scenario.key]
        return self._put(replace(self._store.documents.get([scenario.id])[scenario.id], key=key))

    def _place(self, atoms: Sequence[StoredAtom], target: Document, chosen: bool) -> None:
        store, ids = self._store, [atom.id for atom in atoms]
        current = store.atoms.get(ids)
        store.atoms.file_under((id for id, atom in current.items() if atom.scenario is None), target.id)
        for source in store.documents.get(atom.scenario for atom in current.values()).values():
            if source.base_key != target.key and not source.unreadable:
                self._move(self._movable(source, ids), source, target)
        for atom in store.atoms.get(ids).values() if chosen else ():
            store.atoms.save(atom, FILED, self._cause)
        store.documents.mark([target.id], Stale.NOW)


def _key(person: str, title: str, atoms: Sequence[StoredAtom]) -> str:
    """It has the title's words, and loses its name with them. A blank is a word that any atom may have suggested."""
    said = {word for atom in atoms for word in content_words(atom.text)}
    words = dict.fromkeys(slug(word) if word in said else "" for word in content_words(title))
    return f"{person}/{THREAD}/{'+'.join(words)}{NAMED}{make_id('t', slug(title))}"
