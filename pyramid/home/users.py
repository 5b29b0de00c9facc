"""The space that belongs to an app's user, whose id may be any text."""

from __future__ import annotations

import hashlib
import re

from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, is_space_name
from pyramid.text import arguments

_MADE = re.compile(r"[a-z0-9-]+\+[0-9a-f]{32}")
# A path, nothing, or the sign for every space.
_MISTAKE = re.compile(r"^\.|[/\\]|^[\s*]*$")


def checked_id(given: object, what: str) -> str:
    id = arguments.name(given, what)
    # It would be mended, and might then be another's.
    if isinstance(given, str) and id != given:
        raise PyramidError(f'"{what}" has half of a character. Check how it was decoded.')
    return id


def space_of(id: str) -> str:
    """An id that can name a space does. Any other gets a name that is made from it, and is no id's own."""
    if is_space_name(id) and id != DEFAULT_SPACE and not _MADE.fullmatch(id):
        return id
    readable = "-".join(re.findall("[a-z0-9]+", id.lower()))[:24] or "user"
    return f"{readable}+{hashlib.sha256(id.encode()).hexdigest()[:32]}"


def user_meant(space: str) -> str | None:
    """What is given as a space and can't name one is a user's id, unless it looks like a mistake."""
    return None if is_space_name(space) or _MISTAKE.search(space) else checked_id(space, "space")
