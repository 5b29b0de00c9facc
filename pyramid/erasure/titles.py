"""Taking erased words out of a document's title and file name. The caller holds the write lock."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace

from pyramid.documents import markup
from pyramid.documents.folder import folder_of
from pyramid.home.layout import FOLDERS
from pyramid.scenarios.episodes import work_of
from pyramid.scenarios.general_pages import NAMED
from pyramid.scenarios.gists import talks_of
from pyramid.store.rows import Cause, Document, Stale
from pyramid.store.space import Store
from pyramid.text.names import slug
from pyramid.text.owners import project_name

ERASURE = Cause("erasure")
_UNNAMED = "Notes"


def named_after_erased_words(store: Store, shaken: Container[str | None]) -> list[Document]:
    """A title may rest on any turn around its atoms, so every scenario is looked at. The `shaken` have lost words."""
    periods: dict[str, list[Document]] = {}
    for each in store.documents.every("scenario"):
        if each.base_key.count("/") == 2:
            periods.setdefault(each.base_key, []).append(each)
    return [
        each
        for key, files in periods.items()
        if _has_lost_its_words(store, key, files, shaken)
        for each in files
    ]


def _has_lost_its_words(
    store: Store, key: str, files: Sequence[Document], shaken: Container[str | None]
) -> bool:
    atoms = (atom for each in files for atom in store.atoms.in_scenario(each.id))
    owner, _, name = key.split("/")
    name, by_llm, _ = name.partition(NAMED)
    if project_name(owner) and not by_llm:
        is_a_date = name.replace("-", "").isdigit()
        return not is_a_date and not any(slug(work_of(store, atom) or "") == name for atom in atoms)
    phrases = set(name.split("+"))
    if by_llm and "" in phrases and any(each.id in shaken for each in files):
        return True
    for atom in atoms:
        (talk,) = talks_of(store, [atom]).values()
        wording = "-".join(map(slug, f"{talk.words} {talk.whole}".split()))
        if not (phrases := {each for each in phrases if each not in wording}):
            return False
    return True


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
