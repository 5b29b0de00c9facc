"""One request of the page: the space that it reached, what it asks for, and what else its caller may do."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

from pyramid.documents.approval import APPROVED, status_of
from pyramid.errors import PyramidError
from pyramid.home.rights import Right
from pyramid.memory.memory import Memory
from pyramid.store.rows import Document
from pyramid.store.space import Store
from pyramid.text import arguments

# Rows of a list. One more is read, to learn whether another page follows.
PAGE = 50


@dataclass(frozen=True)
class Visit:
    memory: Memory
    given: Mapping[str, object]
    # Refuses a caller who lacks the right.
    require: Callable[[Right], object]
    # To leave out what would be refused, without a refusal in the audit log.
    allows: Callable[[Right], bool]

    @property
    def store(self) -> Store:
        return self.memory._store

    def name(self, key: str) -> str:
        return arguments.name(self.given.get(key, ""), key)

    def optional(self, key: str) -> str | None:
        return self.name(key) if str(self.given.get(key, "")).strip() else None

    def number(self, key: str, default: int = 0) -> int:
        value = self.optional(key)
        if value is None:
            return default
        return arguments.number(int(value) if value.isdecimal() else value, key)

    def time(self, key: str) -> datetime:
        moment = arguments.optional_time(self.name(key), key)
        assert moment
        return moment

    def is_draft(self, document: Document) -> bool:
        """Its words come from tool output, so no agent's token may read it."""
        return document.kind == "skill" and status_of(self.store, document) != APPROVED

    def document(self) -> Document:
        path = self.name("file")
        if (document := self.store.documents.at(path)) is None:
            raise PyramidError(f'There is no document "{path}" in this space.')
        if self.is_draft(document):
            self.require("admin")
        return document
