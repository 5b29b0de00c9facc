from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from pyramid.messages.importers.drafts import LeftOut, Notice
from pyramid.messages.importers.formats import ReadOptions, read_messages
from pyramid.records import Incoming, Problem


@dataclass(frozen=True)
class Outcome:
    messages: list[Incoming]
    problems: list[Problem]
    left_out: list[str] = field(compare=False)
    notices: list[str] = field(compare=False)

    @property
    def said(self) -> list[tuple[str, str]]:
        assert self.problems == []
        return [(message.role, message.text) for message in self.messages]

    @property
    def texts(self) -> list[str]:
        return [message.text for message in self.messages]

    @property
    def keys(self) -> set[tuple[str, str | None]]:
        """What the store tells messages apart by."""
        return {(message.conversation, message.external_id) for message in self.messages}


class Files:
    """Saves input in a scratch folder and reads it back. A list is saved as JSON Lines."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, content: str | bytes | list[Any], name: str = "chat") -> Path:
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read_paths(self, *paths: str | Path, **options: Any) -> Outcome:
        items = list(read_messages(paths, ReadOptions(**options)))
        return Outcome(
            [item for item in items if isinstance(item, Incoming)],
            [item for item in items if isinstance(item, Problem)],
            [item.what for item in items if isinstance(item, LeftOut)],
            [item.text for item in items if isinstance(item, Notice)],
        )

    def read(self, content: str | bytes | list[Any], name: str = "chat", **options: Any) -> Outcome:
        return self.read_paths(self.save(content, name), **options)


@pytest.fixture
def files(tmp_path: Path) -> Files:
    return Files(tmp_path)
