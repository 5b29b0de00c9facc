"""The space that belongs to an app's user, whose id may be any text."""

from __future__ import annotations

import hashlib
import re

from pyramid.home.layout import DEFAULT_SPACE
from pyramid.text.names import WINDOWS_DEVICES

_PLAIN = re.compile(r"[a-z0-9](?:[a-z0-9.@_-]{0,78}[a-z0-9_-])?")


def space_of(id: str) -> str:
    """A plain id names its own space. Any other gets a name with a "+", which no plain one has."""
    if _PLAIN.fullmatch(id) and id != DEFAULT_SPACE and not WINDOWS_DEVICES.fullmatch(id.split(".")[0]):
        return id
    readable = "-".join(re.findall("[a-z0-9]+", id.lower()))[:24] or "user"
    return f"{readable}+{hashlib.sha256(id.encode(errors='surrogatepass')).hexdigest()[:32]}"
