"""The YAML header of a file. It is only ever read: writing it back would lose comments and order."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import yaml
from frontmatter.default_handlers import YAMLHandler

from pyramid.home.files import UnreadableError

_KEY = re.compile(r"[\w\"'-][^:\n]{0,60}:(?:\s|$)")
_MAX_CHARACTERS = 100_000


@dataclass(frozen=True)
class FrontMatter:
    lines: int = 0
    name: str | None = None
    aliases: tuple[str, ...] = ()
    description: str | None = None


def read_front_matter(lines: Sequence[str]) -> FrontMatter:
    start = next((i for i, line in enumerate(lines) if line.strip()), 0)
    if not lines or lines[start].strip() != "---":
        return FrontMatter()
    end = next((i for i in range(start + 1, len(lines)) if lines[i].rstrip() in ("---", "...")), None)
    header = lines[start + 1 : end]
    first = next((line for line in header if line.strip() and not line.startswith("#")), "")
    if not _KEY.match(first) or first.startswith("- "):
        # A page may begin with a horizontal rule.
        return FrontMatter()
    if end is None:
        raise UnreadableError('its front matter is not closed; add a line "---" after it', start + 1)
    if len(text := "".join(header)) > _MAX_CHARACTERS:
        raise UnreadableError(f"its front matter has more than {_MAX_CHARACTERS:,} characters", start + 1)
    try:
        # The base loader keeps every value as text: the name "No" is not False.
        values = YAMLHandler().load(text, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "it is nested too deeply or has control characters"
        line = start + 2 + (min(mark.line, len(header) - 1) if mark else 0)
        raise UnreadableError(f"its front matter is not valid YAML ({cause})", line) from None
    fields = {str(key).lower(): value for key, value in values.items()} if isinstance(values, dict) else {}
    aliases = _names(fields.get("aliases") or fields.get("alias"))
    return FrontMatter(end + 1, _text(fields.get("name")), aliases, _text(fields.get("description")))


def _text(value: object) -> str | None:
    return value.strip() or None if isinstance(value, str) else None


def _names(value: object) -> tuple[str, ...]:
    items = re.split("[,，]", value) if isinstance(value, str) else value if isinstance(value, list) else []
    return tuple(item.strip() for item in items if isinstance(item, str) and item.strip())
