"""Carrying one person's changes to a text over to another's, line by line. Where they clash, both lines stay."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from pyramid.documents import markup
from pyramid.documents.wording import comparable


def rebase(base: str, mine: str, theirs: str) -> tuple[str, bool]:
    """Their text with my changes, and whether every line that I changed was still there to change."""
    old, own, other = (_lines(text) for text in (base, mine, theirs))
    # Two files that were started apart have no base, but may well open alike.
    old = old or [
        line for line, _ in takewhile(lambda pair: pair[0] == pair[1], zip(own, other, strict=False))
    ]
    places = _places(old, other)
    added_there = set(other) - set(old)
    dropped, inserted, whole = set(), dict[int, list[str]](), True
    for kind, start, end, first, last in SequenceMatcher(None, old, own, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        dropped |= {places[n] for n in range(start, end) if n in places}
        whole &= all(n in places or not old[n].strip() for n in range(start, end))
        after = next((places[n] for n in reversed(range(end)) if n in places), -1)
        new = [line for line in own[first:last] if line not in added_there or not line.strip()]
        inserted.setdefault(after, []).extend(new)
    merged = list(inserted.get(-1, ()))
    for place, line in enumerate(other):
        merged += [line] * (place not in dropped) + inserted.get(place, [])
    ending = "\r\n" if "\r\n" in mine else "\n"
    text = "".join(line + ending for line in merged)
    # An editor that had an older version open says so by its marker, and the merge must hear of it.
    was, now, their_own = (markup.MARKER.search(each) for each in (base, mine, theirs))
    marker = now if now and was and now[0] != was[0] else their_own or now
    return markup.MARKER.sub(marker[0], text) if marker else text, whole


def _lines(text: str) -> list[str]:
    """With one marker for all versions, so that it is no change."""
    plain = markup.MARKER.sub(lambda found: markup.marker(found[1], 0), text)
    return [line.rstrip("\r\n") for line in markup.split_lines(plain)]


def _places(old: Sequence[str], other: Sequence[str]) -> dict[int, int]:
    """Where each old line is now: in place, moved, or with another link."""
    runs = SequenceMatcher(None, old, other, autojunk=False).get_matching_blocks()
    places = {run.a + n: run.b + n for run in runs for n in range(run.size)}
    taken = set(places.values())
    free = {_gist(line): place for place, line in enumerate(other) if place not in taken}
    for place, line in enumerate(old):
        if place not in places and (gist := _gist(line)) and gist in free:
            places[place] = free.pop(gist)
    return places


def _gist(line: str) -> str:
    return comparable(markup.without_source_links(line))
