"""What the parts of `Memory` share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from pyramid.store.space import Store

if TYPE_CHECKING:
    from pyramid.llm.session import Session
    from pyramid.models.embedder import Embedder
    from pyramid.worker.pipeline import Pipeline


class Facade(ABC):
    _store: Store

    @property
    @abstractmethod
    def _pipeline(self) -> Pipeline: ...

    @abstractmethod
    def _read_edits(self) -> None: ...

    @abstractmethod
    def _asking(self, kind: str, instead: str) -> AbstractContextManager[Session]: ...

    def _judge_queued(self) -> None:
        """`remember` waits for no model, so whoever reads next has the judge look at what it stored."""
        if self._store.matters.queued(limit=1):
            self._pipeline.distiller.judge_queued()

    def _embedder(self) -> Embedder | None:
        from pyramid.models.catalog import load_embedder

        return load_embedder(self._store.settings.embedding_model)
