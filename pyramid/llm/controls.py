"""Cases with known answers, by which a model that agrees to everything gives itself away."""

from __future__ import annotations

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def controls(kind: str) -> list[list[Any]]:
    return list(tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[kind])
