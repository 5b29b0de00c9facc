"""What the wiki has pages about, and which statements belong on each."""

from __future__ import annotations

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pyramid.projects.code.modules import File, Modules
from pyramid.projects.filters import bears_on
from pyramid.records import LIFECYCLES, RECORD_TYPES, Atom
from pyramid.store.knowledge import Taken
from pyramid.store.space import Store
from pyramid.store.views import with_sources
from pyramid.text.names import fold
from pyramid.text.record_words import listed
from pyramid.text.words import stop_words

# A word in this many titles of records is a concept, unless it is in more than this share of them.
_CONCEPT_TITLES, _CONCEPT_SHARE = 3, 0.4
# Of each kind of page, the largest are written.
_MOST_PAGES = 120
# A page shows its few latest commits, from among this many of all.
_RECENT_COMMITS, _COMMITS_READ = 5, 300
_MOST_MENTIONS = 8
_NAMES_SHOWN = 6
_LINKS_SHOWN = 4


@dataclass(frozen=True)
class Entry:
    heading: str
    key: str
    text: str
    # The messages that it rests on.
    cites: Sequence[str]
    atom: Atom | None = None
    # The keys of the subjects that it links to.
    leads_to: Sequence[str] = ()


@dataclass(frozen=True)
class Subject:
    key: str
    # "records", "component", "document" or "concept".
    kind: str
    title: str
    about: str
    # The messages that its title and `about` come from.
    basis: Sequence[str]
    entries: list[Entry] = field(default_factory=list)


def find_subjects(store: Store) -> tuple[dict[str, Subject], dict[str, Atom]]:
    stored = sorted(
        store.atoms.get(store.knowledge.with_latest_commits(_COMMITS_READ)).values(),
        key=lambda a: (a.valid_from, a.seq),
    )
    atoms = {atom.id: atom for atom in with_sources(store, stored) if atom.sources}
    return _Survey(store.knowledge.taken(), list(atoms.values())).subjects(), atoms


class _Survey:
    def __init__(self, sources: Sequence[Taken], atoms: Sequence[Atom]) -> None:
        self._sources = sources
        self._is_alone = len({each.project for each in sources}) < 2
        self._records = [a for a in atoms if a.lifecycle and a.type in RECORD_TYPES and a.type != "rationale"]
        self._passages = [a for a in atoms if a.type == "artifact" and a.status == "current"]
        self._folders = {f for each in sources for f in each.path.split("/")[:-1]}
        # The passages and commits that name a folder, or a file right in it.
        self._naming: dict[tuple[str, str, str], list[Atom]] = {}
        for atom in atoms:
            project = atom.sources[0].conversation.partition("/")[0]
            # A passage's first concern is its own file.
            paths = atom.concerns[atom.type == "artifact" :] if atom.status == "current" else ()
            for folder in {*paths, *(path.rpartition("/")[0] for path in paths)}:
                self._naming.setdefault((atom.type, project, folder), []).append(atom)
        self._concepts = self._find_concepts()
        self._topics: dict[str, list[str]] = {}
        for name, records in self._concepts.items():
            for record in records:
                self._topics.setdefault(record.id, []).append(f"concept:{fold(name)}")

    def subjects(self) -> dict[str, Subject]:
        found = [*self._record_pages()]
        for pages in (self._components(), self._documents(), self._concept_pages()):
            largest = sorted(pages, key=lambda page: -len(page.entries))[:_MOST_PAGES]
            found += sorted(largest, key=lambda page: fold(page.title))
        return {each.key: each for each in found}

    def _entry(self, heading: str, atom: Atom, project: str = "") -> Entry:
        project = project or (
            atom.sources[0].conversation.partition("/")[0] if atom.origin == "ingested" else ""
        )
        places = [*self._topics.get(atom.id, ())]
        for path in atom.concerns if atom.type != "event" else ():
            is_document = path.lower().endswith((".md", ".rst", ".txt"))
            folder = posixpath.dirname(path) if "." in posixpath.basename(path) else path
            places.append(f"document:{project}/{path}" if is_document else f"component:{project}/{folder}")
        messages = [source.message for source in atom.sources]
        return Entry(heading, atom.id, "", messages, atom, tuple(dict.fromkeys(places))[:_LINKS_SHOWN])

    def _by_lifecycle(self, records: Sequence[Atom]) -> list[Entry]:
        order = ("accepted", *(each for each in LIFECYCLES if each != "accepted"))
        ordered = sorted(records, key=lambda a: (order.index(a.lifecycle or ""), RECORD_TYPES.index(a.type)))
        return [self._entry(f"{atom.lifecycle} {atom.type}s".capitalize(), atom) for atom in ordered]

    def _record_pages(self) -> Iterator[Subject]:
        for type in RECORD_TYPES:
            if records := [each for each in self._records if each.type == type]:
                basis = [records[0].sources[0].message]
                entries = self._by_lifecycle(records)
                yield Subject(
                    f"records:{type}", "records", f"{type.capitalize()}s", _tally(records), basis, entries
                )

    def _components(self) -> Iterator[Subject]:
        for project in dict.fromkeys(each.project for each in self._sources):
            modules = Modules(
                [each for each in self._sources if (each.project, each.kind) == (project, "code")]
            )
            folders: dict[str, list[File]] = {}
            for file in modules.files.values():
                folders.setdefault(posixpath.dirname(file.path), []).append(file)
            uses = {
                (posixpath.dirname(file.path), posixpath.dirname(other.path)): file
                for file in modules.files.values()
                for _, other in modules.imported_by(file)
            }
            for folder, files in folders.items():
                yield self._component(project, folder, files, uses)

    def _component(
        self, project: str, folder: str, files: list[File], uses: dict[tuple[str, str], File]
    ) -> Subject:
        main = next(
            (f for f in files if re.search(r"(?:^|/)(?:__init__|index|doc)\.\w+$", f.path) and f.about), None
        )
        about = main.about if main else f"{len(files)} code file{'s' * (len(files) > 1)}."
        basis = [(main or files[0]).message]
        entries = [Entry("", "about", about, basis)] if main else []
        entries += self._by_lifecycle(
            [a for a in self._records if folder and any(bears_on(c, folder) for c in a.concerns)]
        )
        entries += [
            _file_entry(file) for file in files if file is not main and (file.about or file.definitions)
        ]
        passages = self._naming.get(("artifact", project, folder), []) if folder else []
        entries += [self._entry("In the documents", atom, project) for atom in passages[:_MOST_MENTIONS]]
        for heading, side in (("Uses", 0), ("Used by", 1)):
            entries += [
                Entry(
                    heading,
                    pair[1 - side],
                    f"as in `{file.path}`",
                    [file.message],
                    None,
                    (f"component:{project}/{pair[1 - side]}",),
                )
                for pair, file in sorted(uses.items(), key=lambda each: each[0])
                if pair[side] == folder != pair[1 - side]
            ]
        commits = self._naming.get(("event", project, folder), [])
        entries += [self._entry("Recent changes", atom) for atom in commits[-_RECENT_COMMITS:]]
        title = folder if self._is_alone and folder else f"{project}/{folder}".rstrip("/")
        entries = entries or [Entry("", "about", about, basis)]
        return Subject(f"component:{project}/{folder}", "component", title, about, basis, entries)

    def _documents(self) -> Iterator[Subject]:
        by_message: dict[str, list[Atom]] = {}
        for atom in self._passages:
            by_message.setdefault(atom.sources[0].message, []).append(atom)
        for source in self._sources:
            passages = sorted(by_message.get(source.message, ()), key=lambda atom: atom.sources[0].start)
            if source.kind == "document" and passages and (title := json.loads(source.facts)["title"]):
                entries = [self._entry("", atom, source.project) for atom in passages]
                about = re.split(r"(?<=[.!?]) ", passages[0].text)[0]
                key = f"document:{source.project}/{source.path}"
                yield Subject(key, "document", title.replace("`", ""), about, [source.message], entries)

    def _find_concepts(self) -> dict[str, list[Atom]]:
        """The components that records name, and the words that recur in their titles."""
        spelling: dict[str, str] = {}
        titled: dict[str, list[Atom]] = {}
        named = set()
        for record in self._records:
            components = [
                each
                for each in record.concerns
                if not re.search(r"[/.*]", each) and each not in self._folders
            ]
            named |= {fold(each) for each in components}
            title = re.sub(r"^ADR [^:]*: ", "", record.text).partition(". ")[0]
            words = re.findall(r"[^\W\d_][\w-]+", title) if record.origin == "ingested" else []
            for key, word in {fold(word): word for word in (*words, *components)}.items():
                spelling.setdefault(key, word)
                titled.setdefault(key, []).append(record)
        general = stop_words() | listed("general")
        most = max(_CONCEPT_TITLES, _CONCEPT_SHARE * len(self._records))
        return {
            spelling[key]: records
            for key, records in titled.items()
            if key in named or (key not in general and _CONCEPT_TITLES <= len(records) <= most)
        }

    def _concept_pages(self) -> Iterator[Subject]:
        for name, records in self._concepts.items():
            word = re.compile(rf"(?i)(?<!\w){re.escape(name)}(?!\w)")
            mentions = [self._entry("In the documents", a) for a in self._passages if word.search(a.text)]
            entries = [*self._by_lifecycle(records), *mentions[:_MOST_MENTIONS]]
            basis = [records[0].sources[0].message]
            yield Subject(
                f"concept:{fold(name)}",
                "concept",
                name[0].upper() + name[1:],
                _tally(records),
                basis,
                entries,
            )


def _tally(records: Sequence[Atom]) -> str:
    counts = Counter(each.lifecycle for each in records)
    return ", ".join(f"{counts[each]:,} {each}" for each in LIFECYCLES if counts[each]) + "."


def _file_entry(file: File) -> Entry:
    names = [
        d.name for d in file.definitions.values() if d.kind != "variable" and not re.search(r"^_|\.", d.name)
    ]
    shown = ", ".join(f"`{name}`" for name in names[:_NAMES_SHOWN])
    more = f" and {len(names) - _NAMES_SHOWN} more" if names[_NAMES_SHOWN:] else ""
    text = f"`{posixpath.basename(file.path)}`: {file.about}" + f" Defines {shown}{more}." * bool(names)
    return Entry("Files", file.path, text.rstrip(": "), [file.message])
