"""A project owns atoms and has a page, as a person does. Its name as an owner tells it from one."""

from __future__ import annotations

import re

_KEY = r"([a-z0-9-]+)-([0-9a-f]{8})"
# So that the whole is its own slug.
_NAME_CHARACTERS = 39


def owner_of(project: str) -> str:
    name, _, digits = project.rpartition("-")
    return f"project-{name[:_NAME_CHARACTERS].rstrip('-')}-{digits}"


def project_name(owner: str) -> str | None:
    """None if the owner is a person."""
    found = re.fullmatch(f"project-{_KEY}", owner)
    return found[1] if found else None


def is_project_key(name: str) -> bool:
    return re.fullmatch(_KEY, name) is not None
