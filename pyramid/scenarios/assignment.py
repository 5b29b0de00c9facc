"""Giving every atom a scenario and every person a persona. The caller holds the write lock and a transaction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from pyramid.documents.folder import folder_of
from pyramid.home.layout import FOLDERS
from pyramid.records import OWNER
from pyramid.scenarios.episodes import page_in_project, work_of
from pyramid.scenarios.general_pages import THREAD, TITLES, general_page, is_bucket, page_for
from pyramid.store.gists import Gists
from pyramid.store.people import People
from pyramid.store.rows import SHARED, Document, Stale, StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import fold, make_id, slug
from pyramid.text.owners import project_name
from pyramid.text.unicode import is_chinese

if TYPE_CHECKING:
    from pyramid.scenarios.threads import Found, Thread

# Past the first figure, the oldest items move to a file for their period, as many as the second.
MAX_ITEMS = 100
PERIOD_ITEMS = 80


class Filing:
    """A scenario's key is `person/page` or `person/thread/phrase+phrase`, then `@id` for a period."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._people = People(store)
        self._documents = {(each.kind, each.key): each for each in store.documents.growing()}

    @cached_property
    def _taken(self) -> set[str]:
        return {fold(path) for path in (*folder_of(self._store).scan(), *self._store.documents.hashes())}

    def file(self, atoms: Sequence[StoredAtom], found: Found) -> None:
        store = self._store
        Gists(store.memory_db).put(found.model, {id: found.gists[id] for id in store.atoms.get(found.gists)})
        # Moving rewrites links in personas, and a person who has just typed a line may still have one open.
        may_move = any(atom.origin != "typed" for atom in atoms)
        # A change belongs with what it changed, wherever else its words would go.
        free = {atom.id: atom for atom in atoms if not self._beside_predecessor(atom, in_a_thread=True)}
        grown = [self._gather(thread, free, may_move) for thread in found.threads]
        for atom in store.atoms.get(atom.id for atom in atoms).values():
            if atom.scenario is None:
                grown.append(scenario := self._beside_predecessor(atom) or self._general(atom, atoms))
                store.atoms.file_under([atom.id], scenario.id)
        store.documents.mark([each.id for each in grown if each], Stale.NOW if may_move else Stale.LATER)
        for each in {each.id: each for each in grown if each and may_move}.values():
            self._overflow(each)

    def unfile_buckets(self) -> None:
        """Let the atoms of an earlier version's fixed topics be filed again, unless a person has written there."""
        store = self._store
        for scenario in store.documents.every("scenario"):
            if is_bucket(scenario) and not store.documents.ever_edited(scenario.id):
                store.documents.mark_linking_to(scenario.id)
                store.documents.mark([scenario.id], Stale.NOW)
                store.atoms.file_under([atom.id for atom in store.atoms.in_scenario(scenario.id)], None)

    def persona_for(self, atoms: Sequence[StoredAtom]) -> Document:
        person = self._people.key(atoms[0].owner)
        title = OWNER if person == OWNER else atoms[0].owner
        title = f"Project {name}" if (name := project_name(person)) else title
        return self._documents.get(("persona", person)) or self._create(
            "persona", person, title, person, atoms
        )

    def _gather(self, thread: Thread, free: Mapping[str, StoredAtom], may_move: bool) -> Document | None:
        store = self._store
        homes = store.documents.get(thread.homes)
        atoms = store.atoms.get(thread.atoms).values()
        pages = store.documents.get(atom.scenario for atom in atoms if may_move).values()
        giving = (page for page in pages if general_page(page) or page.id == thread.leaves)
        moving = [(page, self._movable(page, thread.atoms)) for page in giving]
        moving += [
            (homes[id], self._movable(homes[id])) for id in thread.homes[1:] if id in homes and may_move
        ]
        new = [atom for atom in atoms if atom.id in free]
        every = [*new, *(atom for _, each in moving for atom in each)]
        if thread.homes or len(every) < 2 or len(atoms) < len(thread.atoms):
            target = homes.get(next(iter(thread.homes), ""))
        else:
            # On the owner's pages, every other speaker is named.
            person = OWNER if every[0].facet == SHARED else self._people.key(every[0].owner)
            key = f"{person}/{THREAD}/{'+'.join(map(slug, thread.phrases))}"
            target = self._documents.get(("scenario", key)) or self._scenario(
                key, _title(thread.phrases), every
            )
        if target:
            store.atoms.file_under([atom.id for atom in new], target.id)
            for source, each in moving:
                self._move(each, source, target)
        return target

    def _beside_predecessor(self, atom: StoredAtom, in_a_thread: bool = False) -> Document | None:
        """The file of what it changed, or is the latest word on."""
        updated = self._store.atoms.get(self._store.matters.older_than(atom.id)).values()
        for older in (*self._store.atoms.replaced_by([atom.id]), *(() if in_a_thread else updated)):
            home = self._store.documents.one(older.scenario)
            if home and not home.unreadable and self._people.key(older.owner) == self._people.key(atom.owner):
                if in_a_thread and general_page(home):
                    continue
                return self._documents.get(("scenario", home.base_key))
        return None

    def _general(self, atom: StoredAtom, beside: Sequence[StoredAtom], by_work: bool = True) -> Document:
        is_projects = project_name(atom.owner)
        page = page_in_project(atom) if is_projects else page_for(atom)
        work = work_of(self._store, atom) if is_projects and by_work else None
        key = f"{self._people.key(atom.owner)}/{f'{THREAD}/{slug(work)}' if work else page}"
        if existing := self._documents.get(("scenario", key)):
            return existing
        own = [each for each in beside if each.owner == atom.owner]
        return self._scenario(key, work or TITLES[page][_language(own) == "zh"], [atom, *own])

    def _scenario(self, key: str, title: str, atoms: Sequence[StoredAtom]) -> Document:
        if name := project_name(atoms[0].owner):
            return self._create("scenario", key, f"{name}: {title}", f"{atoms[0].owner}/{slug(title)}", atoms)
        if not key.startswith(f"{OWNER}/"):
            owner = atoms[0].owner
            title = f"{owner}：{title}" if is_chinese(title) else f"{owner}: {title}"
        for (_, own_key), each in self._documents.items():
            # A person's own file under the same name is joined, not doubled.
            if "/~" in own_key and slug(PurePosixPath(each.path).stem) == slug(title):
                del self._documents["scenario", own_key]
                return self._put(replace(each, key=key))
        return self._create("scenario", key, title, slug(title), atoms)

    def _create(self, kind: str, key: str, title: str, stem: str, atoms: Sequence[StoredAtom]) -> Document:
        paths = (f"{FOLDERS[kind]}/{stem}{f'-{n}' if n > 1 else ''}.md" for n in count(1))
        strays = self._store.documents.strays()
        # A file under the right name that is still blank, or can't be read yet, is this document.
        own = next((each for each in strays if fold(each) == fold(f"{FOLDERS[kind]}/{stem}.md")), None)
        path = own or next(each for each in paths if fold(each) not in self._taken)
        hash, problem = strays.pop(own) if own else (None, "")
        self._store.documents.set_strays(strays)
        self._taken.add(fold(path))
        ids = (make_id("d", kind, atoms[0].id, key, attempt) for attempt in count())
        id = next(each for each in ids if not self._store.documents.one(each))
        document = Document(id, kind, path, key, title, _language(atoms), hash=hash, stale=Stale.NOW)
        return self._put(replace(document, problem=problem or None, unreadable=bool(problem)))

    def _put(self, document: Document) -> Document:
        self._store.documents.put(document)
        self._documents[document.kind, document.key] = document
        return document

    def _movable(self, scenario: Document, among: Sequence[str] | None = None) -> list[StoredAtom]:
        """What a person typed or placed stays where they put it."""
        atoms = [atom for atom in self._store.atoms.in_scenario(scenario.id) if atom.status != "retracted"]
        if among is not None:
            # Another home's atoms are for that home to move, or the two would undo each other.
            atoms = [a for a in atoms if a.id in among and not self._store.atoms.came_from_elsewhere(a.id)]
        places = self._store.documents.placements(atom.id for atom in atoms)
        held = {each.atom for each in places if each.document == scenario.id and each.hold != "generated"}
        movable = (a for a in atoms if a.id not in held and not a.prose)
        return sorted(movable, key=lambda atom: (atom.first_said, atom.seq or 0))

    def _overflow(self, scenario: Document) -> None:
        atoms = self._movable(scenario) if self._store.atoms.scenario_size(scenario.id) > MAX_ITEMS else []
        while len(atoms) > MAX_ITEMS:
            period, atoms = atoms[:PERIOD_ITEMS], atoms[PERIOD_ITEMS:]
            months = list(
                dict.fromkeys(atom.first_said.date().isoformat()[:7] for atom in (period[0], period[-1]))
            )
            title = f"{scenario.title}, {' – '.join(months)}"
            stem = f"{slug(PurePosixPath(scenario.path).stem)}-{months[0]}"
            stem = f"{period[0].owner}/{stem}" if project_name(period[0].owner) else stem
            self._move(
                period,
                scenario,
                self._create("scenario", f"{scenario.key}@{period[0].id}", title, stem, period),
            )

    def _move(self, atoms: Sequence[StoredAtom], source: Document, target: Document) -> None:
        if not (ids := [atom.id for atom in atoms]):
            return
        self._store.atoms.file_under(ids, target.id)
        linking = [each.document for each in self._store.documents.placements(ids)]
        linking += [older.scenario or "" for older in self._store.atoms.replaced_by(ids)]
        self._store.documents.mark([source.id, target.id, *linking], Stale.NOW)


def _title(phrases: Sequence[str]) -> str:
    title = ("、" if any(map(is_chinese, phrases)) else " and ").join(phrases)
    return title[:1].upper() + title[1:]


def _language(atoms: Sequence[StoredAtom]) -> str:
    sample = atoms[:50]
    return "zh" if 2 * sum(is_chinese(atom.text) for atom in sample) > len(sample) else "en"
