from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime

import pytest

from pyramid.distill.extraction import Extractor
from pyramid.models.catalog import load_embedder
from pyramid.records import Message, Statement

MONDAY = datetime(2026, 3, 9, 10, tzinfo=UTC)


@pytest.fixture(scope="session", params=["with the model", "without it"])
def extractor(request: pytest.FixtureRequest) -> Extractor:
    if request.param == "without it":
        return Extractor(None)
    embedder = load_embedder()
    if embedder is None:
        pytest.skip("The embedding model could not be downloaded.")
    return Extractor(embedder)


@pytest.fixture
def read(extractor: Extractor) -> Callable[..., list[Statement]]:
    """The statements in one message, perhaps written `after` one by the assistant."""

    def read(
        text: str, after: str | None = None, speaker: str = "user", at: datetime = MONDAY
    ) -> list[Statement]:
        previous = Message("m-0before", after, "assistant", "assistant", "chat", at) if after else None
        return extractor.extract([(Message("m-0said00", text, "user", speaker, "chat", at), previous)])

    return read
