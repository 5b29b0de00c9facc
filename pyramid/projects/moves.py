"""Knowing a file again under another name, so that its ids, retractions and erasure follow it."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from pyramid.errors import PyramidError
from pyramid.projects.claims import Reading
from pyramid.projects.tree import Tree
from pyramid.store.knowledge import FORGOTTEN, Taken
from pyramid.store.space import Store
from pyramid.text.names import make_id

# The share of their lines that two versions of one file have in common.
_ALIKE = 0.6
# Of more missing files, only those with the same name are compared.
_MOST_COMPARED = 200


class Missing:
    """The files that were taken before, and are no longer where they were."""

    def __init__(self, store: Store, files: Sequence[Taken]) -> None:
        self._store, self.files = store, list(files)

    def claim(self, new: Taken, reading: Reading) -> Taken | None:
        """The one that has become this new file, if any. It is then no longer missing."""
        found = next((each for each in self.files if each.fingerprint == new.fingerprint), None)
        if found := found or self._most_alike(new, reading):
            self.files.remove(found)
        return found

    def _most_alike(self, new: Taken, reading: Reading) -> Taken | None:
        rivals = [each for each in self.files if each.kind == new.kind]
        folder, name = posixpath.split(new.path)
        if new.kind == "decision":
            # Records share a template, so only their numbers tell them apart.
            number = reading.facts["number"]
            rivals = [each for each in rivals if json.loads(each.facts)["number"] == number]
            if number and (beside := [each for each in rivals if posixpath.dirname(each.path) == folder]):
                return beside[0]
        if len(rivals) > _MOST_COMPARED:
            rivals = [each for each in rivals if posixpath.basename(each.path) == name]
        lines = _lines(reading.text, new.path) if rivals else set()

        def likeness(each: Taken) -> float:
            old = self._lines[each.key]
            return 2 * len(old & lines) / (len(old) + len(lines) or 1)

        best = max(rivals, key=likeness, default=None)
        return best if best and likeness(best) >= _ALIKE else None

    @cached_property
    def _lines(self) -> dict[str, set[str]]:
        texts = {
            id: each.text for id, each in self._store.messages.get(e.message for e in self.files).items()
        }
        return {each.key: _lines(texts.get(each.message, ""), each.path) for each in self.files}


def _lines(text: str, path: str) -> set[str]:
    return {line.strip() for line in text.splitlines()} - {"", path}


class Forgotten:
    """The files that must stay out. Only hashes of their paths and texts are left to know them by."""

    def __init__(self, tree: Tree, known: Sequence[Taken]) -> None:
        self._tree = tree
        self._keys = {each.key for each in known if each.kind == FORGOTTEN}
        self.fingerprints = {each.fingerprint for each in known if each.kind == FORGOTTEN}

    def has_path(self, path: str) -> bool:
        return bool(self._keys) and (make_id("f", self._tree.id, path) in self._keys or path in self._renamed)

    @cached_property
    def _renamed(self) -> set[str]:
        found: set[str] = set()
        # A partial clone lacks the texts by which git finds renames.
        with suppress(PyramidError):
            for old, new in self._tree.repository.renames() if self._tree.repository else ():
                if old in found or make_id("f", self._tree.id, old) in self._keys:
                    found.add(new)
        return found
