"""Where an agent is at work."""

from __future__ import annotations

from typing import NamedTuple


class Workplace(NamedTuple):
    # The space that its turns go to: the project's, or the person's own outside any project.
    space: str
    # The project's key.
    project: str | None = None
    folder: str = ""
    # In a space for all projects, the key under which the folder's own logs were imported.
    imported: str | None = None

    @property
    def projects(self) -> list[str]:
        return [*dict.fromkeys(filter(None, (self.project, self.imported)))]
