"""Carrying one person's changes to a text over to another's, line by line."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import partial
from itertools import takewhile

from pyramid.documents import markup
from pyramid.documents.line_text import comparable
from pyramid.text.words import similarity


def rebase(base: str, mine: str, theirs: str, keep: str | None = None) -> tuple[str, bool]:
    """Their text with my changes, and whether every line that I changed was still there to change.

    Where one was not, `keep` says whose stays: "mine", "theirs", or by default both.
    """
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
        clashes = [n for n in range(start, end) if n not in places and old[n].strip()]
        whole &= not clashes
        after = next((places[n] for n in reversed(range(end)) if n in places), -1)
        new = [line for line in own[first:last] if line not in added_there or not line.strip()]
        for n in clashes if keep else ():
            later = min((places[each] for each in range(n, len(old)) if each in places), default=len(other))
            earlier = next((places[each] for each in reversed(range(n)) if each in places), -1)
            if keep == "mine":
                rivals = [at for at in range(earlier + 1, later) if other[at] in added_there]
                dropped |= {at for _, at in sorted((similarity(old[n], other[at]), at) for at in rivals)[-1:]}
            elif new:
                new.remove(max(new, key=partial(similarity, old[n])))
        inserted.setdefault(after, []).extend(new)
    merged = list(inserted.get(-1, ()))
    for place, line in enumerate(other):
        merged += [line] * (place not in dropped) + inserted.get(place, [])
    ending = "\r\n" if "\r\n" in mine else "\n"
    text = "".join(line + ending for line in merged)
    # An editor that had an older version open says so by its marker, and the merge must hear of it.
    was, now = markup.markers(base), markup.markers(mine)
    numbers = now | markup.markers(theirs) | {id: n for id, n in now.items() if was.get(id, n) != n}
    return markup.with_markers(text, numbers), whole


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
