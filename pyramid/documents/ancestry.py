"""Which version a saved file started from. The save is its difference from that version, and nothing more."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyramid.documents import markup
from pyramid.documents.blocks import Page
from pyramid.documents.comparison import Comparison, compare
from pyramid.documents.sections import PINNED
from pyramid.store.documents import Documents
from pyramid.store.rows import PERSON, Document, StoredVersion
from pyramid.text.words import content_words

# How many saves under one marker are looked at, and how many versions an undo reaches back.
_SAVES = 12
_UNDONE = 30


@dataclass(frozen=True)
class Origin:
    # None if it is not known, or no longer kept. Then only new words count.
    base: StoredVersion | None
    comparison: Comparison
    # Another home has written the file since.
    is_foreign: bool = False
    # It is an earlier version over again.
    is_copy: bool = False


def origin_of(documents: Documents, document: Document, page: Page, may_undo: bool) -> Origin:
    """With `may_undo`, a copy of an earlier version takes back the saves since, if nothing else has happened."""
    own, others = page.markers.get(document.id), _others(page.markers, document)
    current = documents.current(document)
    seen = documents.carrying(document.id, own, _SAVES)
    theirs = {each.number: _others(markup.markers(each.text), document) for each in seen}
    candidates = [each for each in seen if theirs[each.number] == others]
    if others and not candidates:
        before = (v for v in seen if all(others.get(id, 0) >= n for id, n in theirs[v.number].items()))
        base = next(before, None)
        return _from(base, page, is_foreign=True) if base else _unknown(current, page, is_foreign=True)
    if not page.markers and current and current not in candidates:
        # Someone has deleted the marker.
        candidates.insert(0, current)
    if not (candidates := candidates or seen):
        return _unknown(current, page)

    def distance(found: Origin) -> int:
        # Only the latest save can have been a draft of this one.
        return _distance(found.comparison, drafts=bool(found.base and not documents.edited_after(found.base)))

    origin = _from(candidates[0], page)
    for each in candidates[1:] if _distance(origin.comparison) else ():
        origin = min(origin, _from(each, page), key=distance)
    base = origin.base
    assert base
    if not current or base.number >= current.number or _distance(origin.comparison):
        return origin
    if _letters(base.text) != _letters(page.text):
        return origin
    if may_undo and _are_saves(base, documents.after(base, _UNDONE), current, document):
        undone = compare(current.lines, page)
        gone = tuple(line for line in undone.gone if line.role not in ("index", "summary"))
        return Origin(current, replace(undone, gone=gone), is_copy=True)
    return replace(origin, is_copy=True)


def _from(base: StoredVersion, page: Page, is_foreign: bool = False) -> Origin:
    return Origin(base, compare(base.lines, page), is_foreign)


def _unknown(current: StoredVersion | None, page: Page, is_foreign: bool = False) -> Origin:
    return Origin(None, replace(compare(current.lines if current else (), page), gone=()), is_foreign)


def _others(markers: dict[str, int], document: Document) -> dict[str, int]:
    return {id: number for id, number in markers.items() if id != document.id}


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", markup.MARKER.sub("", text))


def _distance(comparison: Comparison, drafts: bool = False) -> int:
    """How many lines were changed. A line that takes the place of its own draft is one change, not two."""
    new = {pair.block.number: pair.block.text for pair in comparison.pairs if pair.line is None}
    redrafted = drafts * sum(_is_draft(line.text, new.get(line.number, "")) for line in comparison.gone)
    changed = sum(
        pair.reworded or pair.moved or (pair.block.struck and "~~" not in pair.line.written)
        for pair in comparison.pairs
        if pair.line
    )
    return len(comparison.gone) + len(new) - redrafted + changed


def _is_draft(old: str, new: str) -> bool:
    """Some editors save every few seconds."""
    before, now = set(content_words(old)), set(content_words(new))
    is_alike = new.startswith(old) or " " not in old or (before & now and len(before - now) <= 1)
    return bool(new and is_alike)


def _are_saves(
    base: StoredVersion, later: Sequence[StoredVersion], current: StoredVersion, document: Document
) -> bool:
    """Whether all that has changed since was saved to the file here, so that one person may have seen it all."""
    others = _others(markup.markers(base.text), document)
    return current in later and all(
        _others(markup.markers(each.text), document) == others
        and (each.marker != each.number if each.by == PERSON else _shown(each) == _shown(before))
        for before, each in zip([base, *later], later, strict=False)
    )


def _shown(version: StoredVersion) -> set[tuple[str, str, bool]]:
    stated = (line for line in version.lines if line.role not in ("index", "footnote", "kept"))
    return {(line.key, line.role, line.slot == PINNED) for line in stated}
