"""How the files on disk stand against what was last read. Light enough for a cold `context`."""

from __future__ import annotations

import re
import shlex

from pyramid.documents import files
from pyramid.errors import PyramidError
from pyramid.records import Problem
from pyramid.store.rows import Document
from pyramid.store.space import Store


def changed_paths(store: Store, on_disk: dict[str, str] | None = None) -> set[str]:
    on_disk = files.scan(store.layout.root) if on_disk is None else on_disk
    seen = {path: hash for path, (hash, _) in store.documents.strays().items()} | store.documents.hashes()
    return {path for path in on_disk.keys() | seen.keys() if on_disk.get(path) != seen.get(path)}


def problem_text(line: int | None, reason: str, path: str) -> str:
    return f"{line or ''}:{reason.replace('{path}', shlex.quote(path))}"


def problems(store: Store) -> list[Problem]:
    """The files that need a person's attention."""
    found = {path: problem for path, (_, problem) in store.documents.strays().items()}
    found |= {document.path: document.problem or "" for document in store.documents.troubled()}
    parts = {path: problem.partition(":") for path, problem in sorted(found.items()) if problem}
    return [Problem(path, int(line) if line else None, reason) for path, (line, _, reason) in parts.items()]


def find_document(store: Store, path: str) -> Document:
    """By a path within the space, or by one that leads there from the working folder."""
    root = store.layout.root
    wanted = (
        {(root / re.sub(r"\\", "/", path)).resolve(), (root.cwd() / path).resolve()}
        if "\0" not in path
        else ()
    )
    for document in store.documents.every():
        if (root / document.path).resolve() in wanted:
            return document
    raise PyramidError(
        f'"{path}" is not a persona, scenario or other document of this space. Paths look like personas/user.md.'
    )
