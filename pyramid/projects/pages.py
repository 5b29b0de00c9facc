"""What the wiki says: a page for each component, document and concept, the records, and an index."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pyramid.documents import markup, sections
from pyramid.documents.patches import Wanted
from pyramid.home.layout import FOLDERS
from pyramid.projects.outline import plain
from pyramid.projects.subjects import Entry, Subject, find_subjects
from pyramid.records import Atom
from pyramid.store.rows import Document
from pyramid.store.space import Store
from pyramid.text.names import make_id, slug

# A section stays readable, and quick to merge. `list` has the rest.
_MOST_LINES = 200
_WHY_CHARACTERS = 300
_BACKLINKS = "Linked from"
_INDEX_HEADINGS = {
    "records": "Records",
    "component": "Components",
    "document": "Documents",
    "concept": "Concepts",
}


def wiki_pages(store: Store) -> Iterator[tuple[Document, list[Wanted]]]:
    subjects, atoms = find_subjects(store)
    if not subjects:
        return
    documents = _documents(store, subjects)
    linking: dict[str, dict[str, Subject]] = {}
    for subject in subjects.values():
        for entry in subject.entries:
            for target in entry.leads_to:
                linking.setdefault(target, {})[subject.key] = subject
    writer = _Writer(subjects, documents, atoms)
    for key, subject in subjects.items():
        shown = {target for entry in subject.entries if not entry.atom for target in entry.leads_to} | {key}
        back = [
            writer.pointer(_BACKLINKS, each) for k, each in linking.get(key, {}).items() if k not in shown
        ]
        yield documents[key], writer.lines([*subject.entries, *back], key)
    listed = [
        writer.pointer(h, s)
        for kind, h in _INDEX_HEADINGS.items()
        for s in subjects.values()
        if s.kind == kind
    ]
    yield _document("index", "index", "Wiki"), writer.lines(listed, "index")


def _document(key: str, stem: str, title: str) -> Document:
    id = make_id("d", "wiki", key)
    return Document(id, "wiki", f"{FOLDERS['wiki']}/{stem}.md", f"wiki:{id}", title)


def _documents(store: Store, subjects: dict[str, Subject]) -> dict[str, Document]:
    """A page keeps the path that it has, since a person may have renamed it."""
    known = {each.id: each for each in store.documents.every("wiki")}
    taken = {each.path for each in known.values()} | {f"{FOLDERS['wiki']}/index.md"}
    documents = {}
    for key, subject in subjects.items():
        new = _document(key, slug(subject.title), subject.title)
        if new.id not in known and new.path in taken:
            new = replace(new, path=f"{new.path.removesuffix('.md')}-{new.id[2:6]}.md")
        documents[key] = known.get(new.id, new)
        taken.add(documents[key].path)
    return documents


class _Writer:
    def __init__(
        self, subjects: dict[str, Subject], documents: dict[str, Document], atoms: dict[str, Atom]
    ) -> None:
        self._subjects, self._documents, self._atoms = subjects, documents, atoms

    def pointer(self, heading: str, subject: Subject) -> Entry:
        about = "" if heading == _BACKLINKS else subject.about
        return Entry(heading, subject.key, about, subject.basis, leads_to=(subject.key,))

    def lines(self, entries: Sequence[Entry], here: str) -> list[Wanted]:
        parts: dict[str, list[Entry]] = {}
        for entry in entries:
            parts.setdefault(entry.heading, []).append(entry)
        lines = []
        for heading, listed in parts.items():
            lines += [self._line(entry, here) for entry in listed[-_MOST_LINES:]]
            if more := len(listed[:-_MOST_LINES]):
                text = f"And {more:,} more, which `pyramid list` and `pyramid code` show."
                lines.append(self._line(Entry(heading, "more", text, listed[0].cites), here))
        return list({line.key: line for line in lines}.values())

    def _line(self, entry: Entry, here: str) -> Wanted:
        targets = [self._subjects[key] for key in entry.leads_to if key in self._subjects and key != here]
        links = ", ".join(self._link(each, here) for each in targets)
        # A link shows a page's name, so erasing what gave that name must take the line too.
        cites = [*entry.cites, *(id for each in targets for id in each.basis)]
        slot = sections.under(entry.heading) if entry.heading else sections.BODY
        if (atom := entry.atom) is None:
            text = ": ".join(filter(None, (links, _escaped(entry.text))))
            key, source = make_id("line", entry.heading, entry.key), f"({cites[0]})"
        else:
            text = _escaped(atom.text)
            if atom.why and atom.lifecycle != "superseded" and plain(atom.why)[:40] not in atom.text:
                text += f" *Why:* {_escaped(_cut(plain(atom.why)))}"
            if successor := self._atoms.get(atom.superseded_by or ""):
                text += f" *Replaced by:* {_escaped(_cut(successor.text.partition('. ')[0]))}."
            text += f" *Reported by {markup.escape(atom.made_by)}.*" * (atom.origin == "reported")
            text += f" See {links}." if links else ""
            others = [self._atoms[id] for id in (atom.superseded_by, *atom.because) if id in self._atoms]
            cites += [source.message for each in others for source in each.sources]
            holds = atom.status == "current" and atom.lifecycle != "proposed"
            key = f"{'current' if holds else 'other'}:{atom.id}"
            source = f'({markup.escape(_origin(atom))}, {atom.id}) <a id="{atom.id}"></a>'
        return Wanted(
            key, atom.id if atom else "", "item", slot, text, source, cites=" ".join(dict.fromkeys(cites))
        )

    def _link(self, subject: Subject, here: str) -> str:
        origin = self._documents[here].path if here in self._documents else f"{FOLDERS['wiki']}/index.md"
        link = markup.link(subject.title, origin, self._documents[subject.key].path, "")
        return f"{link.removesuffix('#)')})"


def _origin(atom: Atom) -> str:
    source = atom.sources[0]
    if atom.origin != "ingested" or not source.external_id:
        return f"{source.speaker}, {source.at.date()}"
    path = source.external_id.rpartition("@")[0]
    return posixpath.normpath(path) if path else f"commit {source.external_id[:7]}, {source.at.date()}"


def _escaped(text: str) -> str:
    """Text stays text, but a name in backticks stays a name."""
    parts = re.split(r"(`[^`<\[\]]+`)", markup.one_line(text))
    # The letters on both sides keep the spaces, and keep the middle of a line from being read as its start.
    inner = [p if i % 2 else markup.escape(f"{'x' * bool(i)}{p}x")[bool(i) : -1] for i, p in enumerate(parts)]
    return "".join(inner).replace("``", "` `")


def _cut(text: str) -> str:
    return text if len(text) <= _WHY_CHARACTERS else f"{text[:_WHY_CHARACTERS].rpartition(' ')[0]}…"
