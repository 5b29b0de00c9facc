"""Giving every atom a scenario and every person a persona. The caller holds the write lock and a transaction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import PurePosixPath

from pyramid.documents.folder import folder_of
from pyramid.home.layout import FOLDERS
from pyramid.records import OWNER
from pyramid.scenarios.topics import Topic, phrases, recurring, topics
from pyramid.store.people import People
from pyramid.store.rows import Document, Stale, StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import fold, make_id, slug
from pyramid.text.unicode import is_chinese

# A broad scenario past a screenful hands a thing that recurs this often a file of its own.
SPLIT_ABOVE = 14
RECURRENCES = 6
# How many such files a topic may have, so that their number stays readable.
SPECIFIC_SCENARIOS = 12
# Past the first figure, the oldest items move to a file for their period, as many as the second.
MAX_ITEMS = 100
PERIOD_ITEMS = 80


class Filing:
    """A scenario's key is `person/topic`, then `/phrase` if it is about one thing, then `@id` for a period."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._people = People(store)
        self._documents = {(each.kind, each.key): each for each in store.documents.growing()}

    @cached_property
    def _taken(self) -> set[str]:
        return {fold(path) for path in (*folder_of(self._store).scan(), *self._store.documents.hashes())}

    def file(self, atoms: Sequence[StoredAtom], topic_of: Mapping[str, str]) -> None:
        store = self._store
        groups: dict[tuple[str, str], list[StoredAtom]] = {}
        for atom in atoms:
            groups.setdefault((self._people.key(atom.owner), topic_of[atom.id]), []).append(atom)
        grown: dict[str, Document] = {}
        for (person, topic), group in groups.items():
            specific = self._specific(f"{person}/{topic}")
            for atom in group:
                scenario = self._beside_predecessor(atom) or self._scenario_for(
                    atom, topics()[topic], specific, group
                )
                store.atoms.file_under([atom.id], scenario.id)
                grown[scenario.id] = scenario
        # Splitting rewrites links in personas, and a person who has just typed a line may still have one open.
        if any(atom.origin != "typed" for atom in atoms):
            for scenario in list(grown.values()):
                for each in [scenario, *self._split(scenario)]:
                    self._overflow(each)

    def persona_for(self, atoms: Sequence[StoredAtom]) -> Document:
        person = self._people.key(atoms[0].owner)
        title = OWNER if person == OWNER else atoms[0].owner
        return self._documents.get(("persona", person)) or self._create(
            "persona", person, title, person, atoms
        )

    def _specific(self, broad: str) -> dict[str, Document]:
        found = (each for each in self._documents.values() if each.key.startswith(f"{broad}/"))
        return {each.key.removeprefix(f"{broad}/"): each for each in found if "@" not in each.key}

    def _beside_predecessor(self, atom: StoredAtom) -> Document | None:
        """A change belongs in the same file as what it changed, or is the latest word on."""
        updated = self._store.atoms.get(self._store.matters.older_than(atom.id)).values()
        for older in (*self._store.atoms.replaced_by([atom.id]), *updated):
            home = self._store.documents.one(older.scenario)
            if home and not home.unreadable and self._people.key(older.owner) == self._people.key(atom.owner):
                return self._documents.get(("scenario", home.key.partition("@")[0]))
        return None

    def _scenario_for(
        self, atom: StoredAtom, topic: Topic, specific: Mapping[str, Document], group: Sequence[StoredAtom]
    ) -> Document:
        named = sorted(slug(phrase) for phrase in phrases(atom, topic)) if specific else []
        if about := next((specific[each] for each in named if each in specific), None):
            return about
        key = f"{self._people.key(atom.owner)}/{topic.key}"
        if existing := self._documents.get(("scenario", key)):
            return existing
        return self._scenario(key, topic.chinese if _language(group) == "zh" else topic.english, group)

    def _scenario(self, key: str, title: str, atoms: Sequence[StoredAtom]) -> Document:
        if self._people.key(owner := atoms[0].owner) != OWNER:
            title = f"{owner}：{title}" if is_chinese(title) else f"{owner}: {title}"
        for (_, own_key), each in self._documents.items():
            # A person's own file on the same topic is joined, not doubled.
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

    def _movable(self, scenario: Document) -> list[StoredAtom]:
        """What a person typed or placed stays where they put it."""
        atoms = [atom for atom in self._store.atoms.in_scenario(scenario.id) if atom.status != "retracted"]
        places = self._store.documents.placements(atom.id for atom in atoms)
        held = {each.atom for each in places if each.document == scenario.id and each.hold != "generated"}
        movable = (a for a in atoms if a.id not in held and not a.prose)
        return sorted(movable, key=lambda atom: (atom.first_said, atom.seq or 0))

    def _split(self, broad: Document) -> list[Document]:
        topic = topics().get(broad.key.partition("/")[2])
        made: list[Document] = []
        if topic is None or topic.key == "instructions":
            return made
        while len(atoms := self._movable(broad)) > SPLIT_ABOVE:
            specific = self._specific(broad.key)
            found = recurring(atoms, topic, RECURRENCES) if len(specific) < SPECIFIC_SCENARIOS else None
            if found is None:
                break
            phrase, about = found
            title = phrase[0].upper() + phrase[1:]
            made.append(
                specific.get(slug(phrase)) or self._scenario(f"{broad.key}/{slug(phrase)}", title, about)
            )
            self._move(about, broad, made[-1])
        return made

    def _overflow(self, scenario: Document) -> None:
        atoms = self._movable(scenario) if self._store.atoms.scenario_size(scenario.id) > MAX_ITEMS else []
        while len(atoms) > MAX_ITEMS:
            period, atoms = atoms[:PERIOD_ITEMS], atoms[PERIOD_ITEMS:]
            months = list(
                dict.fromkeys(atom.first_said.date().isoformat()[:7] for atom in (period[0], period[-1]))
            )
            title = f"{scenario.title}, {' – '.join(months)}"
            stem = f"{slug(PurePosixPath(scenario.path).stem)}-{months[0]}"
            self._move(
                period,
                scenario,
                self._create("scenario", f"{scenario.key}@{period[0].id}", title, stem, period),
            )

    def _move(self, atoms: Sequence[StoredAtom], source: Document, target: Document) -> None:
        ids = [atom.id for atom in atoms]
        self._store.atoms.file_under(ids, target.id)
        linking = [each.document for each in self._store.documents.placements(ids)]
        linking += [older.scenario or "" for older in self._store.atoms.replaced_by(ids)]
        self._store.documents.mark([source.id, target.id, *linking], Stale.NOW)


def _language(atoms: Sequence[StoredAtom]) -> str:
    sample = atoms[:50]
    return "zh" if 2 * sum(is_chinese(atom.text) for atom in sample) > len(sample) else "en"
