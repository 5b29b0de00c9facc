"""Finding the places that erasure could not clean, so that they can be named."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pyramid.documents.line_text import shortened
from pyramid.erasure.related import parts_of
from pyramid.store.space import Store
from pyramid.text.encodings import decoded
from pyramid.text.limits import DOCUMENT_BYTES
from pyramid.text.names import ATOM_ID
from pyramid.text.person_name import PersonName, words_of

Words = Sequence[re.Pattern[str] | PersonName]

# A phrase shorter than this turns up by chance. The search is a courtesy, so it is kept quick.
_SHORTEST = 12
_MOST_PHRASES = 500


def words_to_look_for(store: Store, gone: Iterable[str], names: Sequence[str]) -> Words:
    atoms = store.atoms.get(gone).values()
    phrases = [shortened(atom).partition("[")[0].rstrip(" .。")[1:] for atom in atoms][:_MOST_PHRASES]
    long_enough = [re.escape(phrase) for phrase in phrases if len(phrase.encode()) >= _SHORTEST]
    return [
        *map(PersonName, (*names, *parts_of(names))),
        *([re.compile("|".join(long_enough))] if long_enough else []),
    ]


def leftovers(store: Store, atoms: Iterable[str], words: Words) -> list[str]:
    """Files in the home that still show erased items or names, its git history, and known copies."""
    erased = set(atoms)
    layout = store.layout
    found = []
    for path in _files(layout.root, skip={layout.db, layout.root / "spaces"}):
        try:
            with path.open("rb") as stream:
                data = stream.read(DOCUMENT_BYTES)
        except OSError:
            found.append(str(path))
            continue
        text = f"{path.name}\n{decoded(data, 'replace')}"
        if erased.intersection(re.findall(ATOM_ID, text)) or any(pattern.search(text) for pattern in words):
            found.append(str(path))
    repositories = {folder / ".git" for folder in (layout.home, layout.root, *layout.root.glob("*/"))}
    found += sorted(str(each) for each in repositories if each.exists())
    found += [
        copy for copy in store.memory_db.setting("copies", []) if Path(copy).exists() and copy not in found
    ]
    return found


def conversations_naming(store: Store, names: Sequence[str]) -> list[str]:
    """A repeated import is recognised by its conversation, so that keeps its name."""
    patterns = [PersonName(name) for name in names]
    named = (c for c in store.messages.conversations() if any(each.search(words_of(c)) for each in patterns))
    return [f'the name of the conversation "{each}"' for each in sorted(named)] if names else []


def _files(root: Path, skip: set[Path]) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git" and Path(parent, name) not in skip]
        yield from (path for name in sorted(names) if (path := Path(parent, name)).is_file())
