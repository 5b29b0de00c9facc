"""Exact questions about records: by lifecycle, by what they concern, by rationale and along a chain."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from pyramid.errors import PyramidError
from pyramid.records import Atom
from pyramid.store.knowledge import WITHDRAWN
from pyramid.store.rows import StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import ATOM_ID, fold, make_id, slug


@dataclass(frozen=True)
class RecordFilter:
    lifecycles: Sequence[str] = ()
    not_lifecycles: Sequence[str] = ()
    concerns: str | None = None
    has_rationale: bool | None = None
    successors_of: str | None = None

    @property
    def looks_back(self) -> bool:
        """Whether it asks for what may no longer be current."""
        return bool(self.lifecycles or self.not_lifecycles or self.successors_of)


def narrowed(store: Store, atoms: list[Atom], wanted: RecordFilter) -> list[Atom]:
    if wanted.successors_of is not None:
        by_id = {atom.id: atom for atom in atoms}
        atoms = [
            by_id[id] for id in successors(store, find_record(store, wanted.successors_of).id) if id in by_id
        ]
    if wanted.concerns is not None:
        wanted = replace(wanted, concerns=from_root(store, wanted.concerns))
    return [atom for atom in atoms if _passes(atom, wanted)]


def _passes(atom: Atom, wanted: RecordFilter) -> bool:
    if wanted.lifecycles and atom.lifecycle not in wanted.lifecycles:
        return False
    if wanted.not_lifecycles and atom.lifecycle in (None, *wanted.not_lifecycles):
        return False
    if wanted.has_rationale is not None and (
        atom.lifecycle is None or bool(atom.why) != wanted.has_rationale
    ):
        return False
    if wanted.concerns is None:
        return True
    is_subject = slug(atom.subject) == slug(wanted.concerns)
    return is_subject or any(bears_on(each, wanted.concerns) for each in atom.concerns)


def from_root(store: Store, path: str) -> str:
    """An absolute path within an ingested project, counted from its root. Anything else stays as it is."""
    if Path(path).is_absolute():
        file, taken = Path(path).resolve(), store.knowledge.taken()
        for root in file.parents:
            if any(each.spot == make_id("f", str(root / each.path)) for each in taken):
                return file.relative_to(root).as_posix()
    return path


def bears_on(concern: str, asked: str) -> bool:
    """What concerns a folder concerns its files, and the reverse. A component is also a folder of its name."""
    concern, asked = fold(concern), fold(asked)
    if absolute := re.match(r"(?:[a-z]:)?/+", asked):
        # Its root is not known, so it may be any of its folders.
        parts = asked[absolute.end() :].split("/")
        return concern == asked or any(bears_on(concern, "/".join(parts[i:])) for i in range(len(parts)))
    if "*" in concern:
        return fnmatchcase(asked, concern) or fnmatchcase(asked, concern.replace("**/", ""))
    if "/" not in concern + asked:
        return re.sub(r"[ _]", "-", concern) == re.sub(r"[ _]", "-", asked)
    return any(
        f"{inner}/".startswith(f"{outer}/") or ("/" not in outer and outer in inner.split("/"))
        for outer, inner in ((concern, asked), (asked, concern))
    )


def successors(store: Store, id: str) -> list[str]:
    """What replaced an atom, nearest first, to the end of every branch."""
    found, step = {id: None}, [id]
    while step:
        replaced = [atom for atom in store.atoms.get(step).values() if atom.status == "superseded"]
        linked = store.atoms.get(link.atom for link in store.knowledge.superseding(a.id for a in replaced))
        standings = store.knowledge.standings(linked).values()
        others = [each.atom for each in standings if each.settled in ("accepted", "superseded")]
        following = [*(atom.superseded_by for atom in replaced), *others]
        step = [each for each in dict.fromkeys(following) if each and each not in found]
        found |= dict.fromkeys(step)
    return list(found)[1:]


def find_record(store: Store, name: str) -> StoredAtom:
    """By its id or, for an ingested decision, by its number or path."""
    ids = [name]
    if not re.fullmatch(ATOM_ID, name):
        number = re.fullmatch(r"(?i)(?:adr\W?)?0*(\d+)", name)
        named = [
            (each.kind, facts["atom"])
            for each in store.knowledge.taken()
            if each.kind in ("decision", WITHDRAWN) and "atom" in (facts := json.loads(each.facts))
            if f"/{each.path}".endswith(f"/{name}") or (number and facts["number"] == number[1])
        ]
        # One whose file is gone counts only if no other has taken its number.
        ids = [id for kind, id in named if kind == "decision"] or [id for _, id in named]
    if len(ids) > 1:
        raise PyramidError(f'"{name}" could be any of {", ".join(ids)}. Name one by its id.')
    if ids and (atom := store.atoms.one(ids[0])):
        return atom
    raise PyramidError(
        f'There is no record "{name}" in this space. `pyramid list --type decision` shows them.'
    )
