"""Saying that a speaker is the home's owner, by an alias in the owner's persona, where a person can take it back."""

from __future__ import annotations

import json
import re

from pyramid.documents.folder import read
from pyramid.documents.regeneration import regenerate
from pyramid.editing.reconcile import save
from pyramid.errors import PyramidError
from pyramid.records import OWNER
from pyramid.store.people import People
from pyramid.store.rows import Document, Stale
from pyramid.store.space import Store
from pyramid.text.names import make_id, slug

_OPENING = re.compile(r"\A\s*---[ \t]*\r?\n(?=\w+:)")
_ALIASES = re.compile(r"(?mi)^alias(?:es)?:.*\n(?:[ \t-]+[^-\s].*\n)*")


def claim(store: Store, name: str) -> None:
    """Only if messages are stored under that name. The caller holds the write lock, and has read the edits."""
    if People(store).key(name) == OWNER or slug(name) not in map(slug, store.messages.speakers()):
        return
    persona = _persona(store)
    if persona.problem:
        raise PyramidError(f'{persona.path} needs attention, so "{name}" was not added to its aliases.')
    file, version = read(store, persona.path), store.documents.current(persona)
    text = version.text if version else file.text
    end = "\r\n" if "\r\n" in text else "\n"
    line = f"aliases: {json.dumps([*persona.aliases, name], ensure_ascii=False)}{end}"
    if opening := _OPENING.match(text):
        front, rule, body = text[opening.end() :].partition("\n---")
        front, count = _ALIASES.subn(lambda _: line, front + rule[:1], count=1)
        text = opening[0] + front + line * (not count) + rule[1:] + body
    else:
        text = f"---{end}{line}---{end}{end}{text}"
    if not save(store, persona, text, file.encoding):
        raise PyramidError(f"{persona.path} was saved just now. Import again.")


def _persona(store: Store) -> Document:
    if found := next((each for each in store.documents.every("persona") if each.key == OWNER), None):
        return found
    store.documents.put(
        new := Document(make_id("d"), "persona", f"personas/{OWNER}.md", OWNER, OWNER, stale=Stale.NOW)
    )
    regenerate(store, new, [])
    return store.documents.one(new.id) or new
