"""Writing a version's number into its file, so that the next save says what its author saw."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from pyramid.documents import markup
from pyramid.documents.folder import read, write
from pyramid.home import files
from pyramid.store.rows import Document, Line
from pyramid.store.space import Store
from pyramid.text.times import now

_WAITING = "unstamped"
# After this long without another save, whoever edited a file has most likely finished.
SAVE_SECONDS = 60.0


def stamped(text: str, lines: Sequence[Line], document: str, number: int) -> tuple[str, Sequence[Line]]:
    """Each home has a marker of its own, so that git merges them. A text that has none stays without."""
    stamp, markers = markup.marker(document, number), list(markup.MARKER.finditer(text))
    if not markers or any(each[1] == document for each in markers):
        return markup.with_markers(text, {**markup.markers(text), document: number}), lines
    physical, end = markup.split_lines(text), "\r\n" if "\r\n" in text else "\n"
    at = len(markup.split_lines(text[: markers[-1].end()]))
    physical[at - 1] = physical[at - 1].rstrip("\r\n") + end
    # Git takes changes to two neighbouring lines for a conflict.
    physical.insert(at, f"{end}{stamp}{end}")
    moved = (
        replace(each, number=each.number + 2, last=each.last + 2) if each.number > at else each
        for each in lines
    )
    return "".join(physical), tuple(moved)


def await_stamp(store: Store, document: Document) -> None:
    """Not at once: the editor that saved it would complain of a change at every save."""
    store.memory_db.set(_WAITING, store.memory_db.setting(_WAITING, {}) | {document.id: document.version})


def stamp_saves(store: Store, quiet_seconds: float, link: Callable[[Document], object]) -> None:
    """Give their links and numbers to the saves that have been left alone for that long."""
    noted = store.memory_db.setting(_WAITING, {})
    if not any(_is_due(store, id, number, quiet_seconds) for id, number in noted.items()):
        return
    with store.write_lock.held():
        waiting: dict[str, int] = store.memory_db.setting(_WAITING, {})
        for id in [id for id, number in waiting.items() if _is_due(store, id, number, quiet_seconds)]:
            if (document := store.documents.one(id)) and document.version == waiting[id]:
                link(document)
            if (document := store.documents.one(id)) and document.version == waiting[id]:
                _stamp(store, document)
            del waiting[id]
        store.memory_db.set(_WAITING, waiting)


def has_unstamped(store: Store) -> bool:
    return bool(store.memory_db.setting(_WAITING, {}))


def _is_due(store: Store, id: str, number: int, quiet_seconds: float) -> bool:
    at = store.documents.saved_at(id, number)
    return at is None or not quiet_seconds or (now() - at).total_seconds() >= quiet_seconds


def _stamp(store: Store, document: Document) -> None:
    version = store.documents.current(document)
    assert version
    text, lines = stamped(version.text, version.lines, document.id, version.number)
    try:
        file = read(store, document.path)
        if file.text != version.text or text == version.text:
            return
        hash = write(store, document.path, text, file.encoding, document.hash)
    except (files.UnreadableError, OSError):
        # Its next regeneration stamps it, or says what is wrong.
        return
    if hash:
        with store.transaction():
            store.documents.put_version(version := replace(version, text=text, lines=tuple(lines)))
            store.documents.adopt(replace(document, hash=hash), version)
