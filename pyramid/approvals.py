"""Which programs a home's `config.toml` may run. The record is kept outside the home, so no copy brings it along."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_state_dir

from pyramid.errors import PyramidError


def is_approved(home: Path, command: Sequence[str]) -> bool:
    return _record(home, command).is_file()


def approve(home: Path, command: Sequence[str]) -> None:
    if is_relative(command[0]):
        raise PyramidError(f'"{command[0]}" would be another program in each folder. Give its full path.')
    record = _record(home, command)
    record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    record.touch()


def is_relative(program: str) -> bool:
    """A bare name is not: it is looked for on the PATH."""
    return Path(program).name != program and not Path(program).expanduser().is_absolute()


def _record(home: Path, command: Sequence[str]) -> Path:
    name = hashlib.sha256(json.dumps([str(home.resolve()), *command]).encode()).hexdigest()
    return Path(user_state_dir("memory-pyramid-approvals", appauthor=False), name)
