"""Regenerating one document: patch its last good version, keep the result, then replace the file."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import Template

from pyramid.documents import markup
from pyramid.documents.folder import folder_of, write
from pyramid.documents.patches import Wanted, patch
from pyramid.documents.stamps import stamped
from pyramid.documents.state import problem_text
from pyramid.errors import PyramidError
from pyramid.home import files
from pyramid.store.rows import PRODUCT, Document, Line, Stale, StoredVersion
from pyramid.store.space import Store
from pyramid.text.encodings import UTF_8
from pyramid.text.owners import project_name
from pyramid.text.times import now


def lines_of(store: Store, document: Document) -> tuple[Line, ...]:
    version = store.documents.current(document)
    return version.lines if version else ()


def regenerate(
    store: Store, document: Document, wanted: Sequence[Wanted], fields: Mapping[str, str] | None = None
) -> bool:
    """False if the file has changed since it was last read. The caller holds the write lock."""
    current = store.documents.current(document)
    base = current.text if current else _blank_page(store, document, fields or {})
    if (stored := store.documents.one(document.id)) and stored.title != document.title:
        base = markup.with_title(base, stored.title, document.title)
        store.documents.mark_linking_to(document.id)
    wanted = [each for each in wanted if each.key not in document.hidden]
    try:
        text, lines = patch(base, current.lines if current else (), wanted, document.language)
    except files.UnreadableError as error:
        problem = problem_text(error.line, f"not updated, because {error.reason}.", document.path)
        store.documents.put(replace(document, problem=problem, unreadable=True))
        return True
    path = store.layout.root / document.path
    try:
        data = folder_of(store).data(document.path)
        file = None if data is None else files.file_of(data)
    except files.UnreadableError:
        return False
    if (file and file.hash) != document.hash:
        return False
    settled = replace(document, stale=Stale.NO, problem=None)
    if current and file and text == file.text:
        with store.transaction():
            version = replace(current, lines=tuple(lines))
            store.documents.put_version(version)
            store.documents.adopt(settled, version)
        return True
    version = _next_version(store, document, text, lines)
    # The version is on disk before the file, so that after a crash the file's marker finds what was written.
    store.documents.put_version(version)
    store.memory_db.flush()
    try:
        hash = write(store, document.path, version.text, file.encoding if file else UTF_8, document.hash)
    except OSError as error:
        store.documents.drop_version(version)
        raise PyramidError(f"{path} can't be written: {error.strerror}.") from error
    with store.transaction():
        if hash:
            store.documents.adopt(replace(settled, hash=hash, version=version.number), version)
        else:
            store.documents.drop_version(version)
    return hash is not None


def discard(store: Store, document: Document) -> None:
    """Remove a file and its versions. Its atoms stay, to be filed again. The caller holds the write lock."""
    folder_of(store).remove(document.path)
    with store.transaction():
        store.atoms.file_under((atom.id for atom in store.atoms.in_scenario(document.id)), None)
        store.documents.remove(document.id)


def _next_version(store: Store, document: Document, text: str, lines: Sequence[Line]) -> StoredVersion:
    number = store.documents.next_number(document.id)
    if not markup.MARKER.search(text) and not store.documents.ever_marked(document.id):
        end = "\r\n" if "\r\n" in text else "\n"
        text += f"{'' if text.endswith(end) else end}{end}{markup.marker(document.id, number)}{end}"
    text, lines = stamped(text, lines, document.id, number)
    marker = markup.markers(text).get(document.id)
    return StoredVersion(document.id, number, marker, PRODUCT, now(), text, tuple(lines))


def _blank_page(store: Store, document: Document, fields: Mapping[str, str]) -> str:
    title = markup.one_line(document.title)
    kind = "project" if project_name(document.key) else document.kind
    return Template(store.layout.template(f"{kind}.md", document.language)).safe_substitute(
        fields,
        title=markup.escape(title),
        quoted_title=json.dumps(title, ensure_ascii=not title.isprintable()),
        marker=markup.marker(document.id, 0),
    )
