"""Taking erased words out of a document's title and file name. The caller holds the write lock."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from pyramid.documents import markup
from pyramid.documents.folder import folder_of
from pyramid.home.layout import FOLDERS
from pyramid.store.rows import Cause, Document, Stale
from pyramid.store.space import Store
from pyramid.text.names import slug

ERASURE = Cause("erasure")
_UNNAMED = "Notes"


def named_after_erased_words(store: Store, touched: Iterable[str | None]) -> list[Document]:
    """Among these scenarios and the files of their other periods, which have the same name."""
    names = {each.base_key for each in store.documents.get(touched).values()}
    named = (each for each in store.documents.every("scenario") if each.base_key in names)
    return [each for each in named if _has_lost_its_words(store, each)]


def _has_lost_its_words(store: Store, scenario: Document) -> bool:
    parts = scenario.base_key.split("/")
    wording = " ".join(
        "-".join(map(slug, atom.text.split())) for atom in store.atoms.in_scenario(scenario.id)
    )
    return len(parts) == 3 and not all(phrase in wording for phrase in parts[2].split("+"))


def rename(store: Store, document: Document) -> None:
    """A person has written in it, so the file stays, as their own, under a name that gives nothing away."""
    path = f"{FOLDERS[document.kind]}/{document.id}.md"
    folder_of(store).move(document.path, path)
    retitle(store, document, document.title, _UNNAMED)
    owner = f"{document.key.partition('/')[0]}/" if document.kind == "scenario" else f"{document.kind}:"
    store.documents.put(
        replace(document, path=path, key=f"{owner}~{document.id}", title=_UNNAMED, stale=Stale.NOW)
    )
    store.documents.mark_linking_to(document.id)


def retitle(store: Store, document: Document, old: str, new: str) -> None:
    for version in store.documents.versions(document.id):
        text = version.text.replace(f"# {markup.escape(old)}", f"# {markup.escape(new)}")
        lines = [replace(line, section=line.section.replace(old, new)) for line in version.lines]
        store.documents.put_version(replace(version, text=text, lines=tuple(lines)))
    for atom in store.atoms.in_scenario(document.id) + store.atoms.typed_in(document.id):
        if atom.section:
            store.atoms.save(replace(atom, section=None), "moved", ERASURE)
    store.documents.put(replace(document, title=document.title.replace(old, new)))
