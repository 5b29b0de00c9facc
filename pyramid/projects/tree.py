"""A project on the local disk: where it starts, which files it has, and their text."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from pyramid.documents.repository import repository_of
from pyramid.errors import PyramidError
from pyramid.messages.importers.characters import is_binary, open_text
from pyramid.projects.git import Repository
from pyramid.records import Problem
from pyramid.text.encodings import EVERYDAY, encoding_of
from pyramid.text.limits import DOCUMENT_BYTES
from pyramid.text.names import make_id
from pyramid.text.record_words import listed
from pyramid.text.unicode import well_formed


@dataclass(frozen=True)
class Tree:
    root: Path
    # What was asked for, within the root. Like every path here, it has forward slashes.
    scope: str
    files: Sequence[str]
    repository: Repository | None
    # The same for every clone of a repository.
    id: str
    problems: Sequence[Problem] = ()

    def covers(self, path: str) -> bool:
        return not self.scope or path == self.scope or path.startswith(f"{self.scope}/")


def find_tree(given: Path, home: Path) -> Tree:
    path, home = given.expanduser().resolve(), home.resolve()
    if not (path.is_dir() or path.is_file()):
        raise PyramidError(f"{given} is not a file or folder.")
    if path.is_relative_to(home):
        raise PyramidError(f"{given} is in the home itself. Name a project's folder.")
    problems: list[Problem] = []

    def wanted(root: Path, files: Sequence[str], scope: str) -> list[str]:
        # Memory that was read back in would pass for the project's own words.
        own = f"{home.relative_to(root).as_posix()}/" if home.is_relative_to(root) else "/"
        skipped = listed("skipped_folders")
        return [f for f in files if not f.startswith(own) and skipped.isdisjoint(f[len(scope) :].split("/"))]

    if root := repository_of(path):
        scope = "/".join(path.relative_to(root).parts)
        try:
            repository = Repository(root)
            # A folder that its repository ignores, such as an installed package, is a project of its own.
            if (files := repository.files(scope)) or not scope:
                id = make_id("p", repository.first_commit() if repository.head else str(root))
                return Tree(
                    root, scope, wanted(root, files, scope), repository if repository.head else None, id
                )
        except PyramidError as error:
            problems.append(Problem(str(root), None, f"its history was not read, because {error}."))
    root, scope = (path, "") if path.is_dir() else (path.parent, path.name)
    files = [scope] if scope else sorted(_walk(root, problems))
    return Tree(root, scope, wanted(root, files, scope), None, make_id("p", str(root)), problems)


def _walk(root: Path, problems: list[Problem]) -> Iterator[str]:
    waiting: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [("", [])]
    while waiting:
        folder, rules = waiting.pop()
        try:
            if data := bytes_of(root, f"{folder}.gitignore"):
                rules = [(folder, GitIgnoreSpec.from_lines(text_of(data).split("\n"))), *rules]
            entries = list(os.scandir(root / folder))
        except (OSError, ValueError, PyramidError) as error:
            problems.append(Problem(folder or ".", None, f"not read: {error}"))
            continue
        for entry in entries:
            path = folder + entry.name + "/" * entry.is_dir(follow_symlinks=False)
            verdicts = (spec.check_file(path[len(base) :]).include for base, spec in rules)
            if next((each for each in verdicts if each is not None), False) or path != well_formed(path):
                continue
            if not path.endswith("/"):
                yield path
            elif entry.name not in listed("skipped_folders"):
                waiting.append((path, rules))


def _is_direct(folder: Path) -> bool:
    return os.path.realpath(folder) == str(folder)


def bytes_of(root: Path, path: str) -> bytes | None:
    """None if it is not a plain file. A link could lead out of the project, so none is followed."""
    file = root / path
    try:
        if not file.is_file() or file.is_symlink() or not _is_direct(file.parent):
            return None
        if (size := file.stat().st_size) > DOCUMENT_BYTES:
            raise PyramidError(f"it has {size:,} bytes; the limit is {DOCUMENT_BYTES:,}.")
        return file.read_bytes()
    except OSError as error:
        raise PyramidError(f"{error.strerror}.") from None


def text_of(data: bytes) -> str:
    text = open_text(io.BytesIO(data), encoding_of(data, EVERYDAY)).read().lstrip("\ufeff")
    if is_binary(text):
        raise PyramidError("it is not text.")
    return well_formed(text)
