"""What a reader gets for a space that does not exist, since reading must create nothing."""

from __future__ import annotations

from dataclasses import replace

from pyramid.home.layout import FOLDERS, Layout
from pyramid.memory.memory import Memory
from pyramid.records import Status
from pyramid.store.backend import open_backend

_APART = dict.fromkeys(("database_url", "db_dir", "seal_key_file", "llm_model", "llm_command"), "")


class BlankMemory(Memory):
    """An empty home in a temporary folder, which goes with it."""

    def __init__(self) -> None:
        import tempfile

        self._folder = tempfile.TemporaryDirectory(prefix="pyramid-", ignore_cleanup_errors=True)
        super().__init__(self._folder.name, background=False, settings=_APART | {"embedding_model": "none"})

    def status(self) -> Status:
        return replace(super().status(), path="")


def is_blank(layout: Layout) -> bool:
    """Neither a database nor Markdown that has arrived without one."""
    has_files = layout.db.is_dir() or any(any((layout.root / each).glob("*")) for each in FOLDERS.values())
    return not has_files and not open_backend(layout).exists()
