"""Where a space's documents are read and written, by their paths within it."""

from __future__ import annotations

from typing import Protocol

from pyramid.documents.local_folder import LocalFolder
from pyramid.home import files
from pyramid.store.space import Store


class Folder(Protocol):
    def scan(self) -> dict[str, str]:
        """A hash of each document's bytes, by its path."""

    def data(self, path: str) -> bytes | None:
        """None if there is no such file. Raises UnreadableError."""

    def write(self, path: str, data: bytes, expected: str | None) -> str | None:
        """Replace a file if it still has the expected hash (None: if there is none). The new hash, if written."""

    def remove(self, path: str) -> None: ...

    def move(self, old: str, new: str) -> None: ...

    def out_of_step(self) -> set[str]:
        """The files that differ between a working copy and the database."""

    def problems(self) -> dict[str, tuple[int | None, str]]:
        """For each file of a working copy that can't be read: the line and the reason."""

    def exchange(self) -> None:
        """Bring a working copy in step. The caller holds the write lock, and reads the edits afterwards."""


def folder_of(store: Store) -> Folder:
    if not store.backend.is_shared:
        return LocalFolder(store.layout.root)
    from pyramid.documents.working_copy import SharedFolder

    return SharedFolder(store)


def read(store: Store, path: str) -> files.File:
    if (data := folder_of(store).data(path)) is None:
        raise files.UnreadableError("it can't be opened (No such file or directory)")
    return files.file_of(data)


def write(store: Store, path: str, text: str, encoding: str, expected: str | None) -> str | None:
    return folder_of(store).write(path, files.encoded(text, encoding), expected)
