"""Small JSON files beside the databases, for what belongs to the installation and not to the memory."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from pyramid.home.layout import Layout


def shared_folder(layout: Layout, *, create: bool = False) -> Path:
    """The default space's `db/`, which is private to its owner and is neither committed nor synced."""
    if create:
        layout.default.create()
    return layout.default.db


def read_note(file: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged, so this is only for what can be done without."""
    try:
        found = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def write_note(file: Path, value: dict[str, Any], *, durable: bool = False) -> None:
    """Private to its owner, and under its name only once it is whole."""
    file.parent.mkdir(exist_ok=True)
    draft = file.with_name(f"{file.name}.{os.urandom(6).hex()}.new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as stream:
        json.dump(value, stream)
        if durable:
            stream.flush()
            os.fsync(stream.fileno())
    draft.replace(file)
