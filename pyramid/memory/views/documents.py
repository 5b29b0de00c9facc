"""Personas and scenarios as they stand on disk, for MCP's resources."""

from __future__ import annotations

from pyramid.documents.folder import folder_of, read
from pyramid.home.files import kind_of
from pyramid.home.layout import ATOM_KINDS
from pyramid.memory.memory import Memory


def offered(memory: Memory) -> list[str]:
    """Not skills, whose folder also holds drafts that nobody has approved."""
    return sorted(path for path in folder_of(memory._store).scan() if kind_of(path) in ATOM_KINDS)


def text_of(memory: Memory, path: str) -> str:
    return read(memory._store, path).text
