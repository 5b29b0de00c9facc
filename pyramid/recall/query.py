"""What a caller asks of `recall`."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from pyramid.text.metadata import Where


@dataclass(frozen=True)
class Query:
    text: str
    now: datetime
    limit: int = 10
    layer: str | None = None
    types: tuple[str, ...] | None = None
    subject: str | None = None
    conversation: str | None = None
    as_of: datetime | None = None
    known_at: datetime | None = None
    # When it was said. Both ends count.
    since: datetime | None = None
    until: datetime | None = None
    where: Where | None = None
    budget: int | None = None
    deep: bool = False
    explain: bool = False
    # Only what is worth an agent's tokens without being asked for.
    only_relevant: bool = False
    skills: bool = True
    diffuses: bool = True

    @property
    def is_filtered(self) -> bool:
        filters = (
            self.types,
            self.subject,
            self.conversation,
            self.as_of,
            self.known_at,
            self.since,
            self.until,
            self.where,
        )
        return any(each is not None for each in filters)
