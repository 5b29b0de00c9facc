"""What the parts of `Memory` share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from pyramid.store.space import Store

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder
    from pyramid.pipeline import Pipeline


class Facade(ABC):
    _store: Store

    @property
    @abstractmethod
    def _pipeline(self) -> Pipeline: ...

    @abstractmethod
    def _read_edits(self) -> None: ...

    def _embedder(self) -> Embedder | None:
        from pyramid.models.catalog import load_embedder

        return load_embedder(self._store.settings.embedding_model)
