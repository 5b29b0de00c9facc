"""A space's documents as files on this machine."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from pyramid.home import files
from pyramid.home.layout import FILE_NAMES


class LocalFolder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def scan(self) -> dict[str, str]:
        return files.scan(self._root)

    def hash(self, path: str) -> str | None:
        return files.hash_of(str(self._root / path))

    def data(self, path: str) -> bytes | None:
        return files.data_of(self._root / path) if (self._root / path).exists() else None

    def write(self, path: str, data: bytes, expected: str | None) -> str | None:
        return files.write_data(self._root / path, data, expected)

    def remove(self, path: str) -> None:
        (self._root / path).unlink(missing_ok=True)
        if _has_own_folder(path):
            # Its folder has its name, and stays only if a person keeps other files there.
            with suppress(OSError):
                (self._root / path).parent.rmdir()

    def move(self, old: str, new: str) -> None:
        source, target = self._root / old, self._root / new
        if _has_own_folder(old):
            # What a person keeps beside it goes along.
            source, target = source.parent, target.parent
        if source.exists():
            source.replace(target)

    def out_of_step(self) -> set[str]:
        return set()

    def problems(self) -> dict[str, tuple[int | None, str]]:
        return {}

    def exchange(self) -> None:
        pass


def _has_own_folder(path: str) -> bool:
    return files.kind_of(path) in FILE_NAMES and path.count("/") > 1
