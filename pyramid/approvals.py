"""Which programs a home's `config.toml` may run. The record is kept outside the home, so no copy brings it along."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_state_dir


def is_approved(home: Path, command: Sequence[str]) -> bool:
    return _record(home, command).is_file()


def approve(home: Path, command: Sequence[str]) -> None:
    record = _record(home, command)
    record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    record.touch()


def _record(home: Path, command: Sequence[str]) -> Path:
    name = hashlib.sha256(json.dumps([str(home.resolve()), *command]).encode()).hexdigest()
    return Path(user_state_dir("memory-pyramid-approvals", appauthor=False), name)
