"""The store's SQL is written once, in what SQLite and PostgreSQL share. These are the few differences left."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pyramid.store.database import IN_LIST

_LIST = re.escape(IN_LIST).replace(r"\?", r"(\$\d+)")
_REWRITES = (
    (rf"NOT {_LIST}", r"<> ALL(\1)"),
    (_LIST, r"= ANY(\1)"),
    (r"LIMIT (\$\d+)", r"LIMIT nullif(\1::bigint, -1)"),
    (r"\bIS (\$\d+)", r"IS NOT DISTINCT FROM \1"),
    (r"(?s)^INSERT OR IGNORE (.*)", r"INSERT \1 ON CONFLICT DO NOTHING"),
    # Two hints to SQLite's planner.
    (r"CROSS JOIN(?= \w+ \w+ ON)", "JOIN"),
    (r"(?<=[ (])\+(?=[a-z])", ""),
)
# PostgreSQL's text can't hold NUL. This noncharacter stands for it before a 0, and for itself before a 1.
_ESCAPE = "\uffff"


@dataclass(frozen=True)
class Statement:
    sql: str
    # The places of the values that `as_list` made.
    lists: frozenset[int]

    def bound(self, values: Sequence[object]) -> list[object]:
        return [
            array(json.loads(str(value))) if place in self.lists else stored(value)
            for place, value in enumerate(values)
        ]


@lru_cache(maxsize=1024)
def translate(sql: str) -> Statement:
    numbers = [0]

    def numbered(found: re.Match[str]) -> str:
        numbers.append(int(found[1] or max(numbers) + 1))
        return f"${numbers[-1]}"

    sql = re.sub(r"\?(\d*)", numbered, sql)
    lists = frozenset(int(found[1:]) - 1 for found in re.findall(_LIST, sql))
    for pattern, replacement in _REWRITES:
        sql = re.sub(pattern, replacement, sql)
    return Statement(sql, lists)


def array(items: Sequence[object]) -> str:
    """As text, so that the server gives it the type of the column that it is compared with."""
    quoted = (re.sub(r'["\\]', r"\\\g<0>", str(stored(item))) for item in items if item is not None)
    return "{" + ",".join(f'"{each}"' for each in quoted) + "}"


def stored(value: object) -> object:
    if isinstance(value, str):
        return value.replace(_ESCAPE, f"{_ESCAPE}1").replace("\0", f"{_ESCAPE}0")
    return int(value) if isinstance(value, int) else value


def loaded(value: object) -> object:
    if isinstance(value, str) and _ESCAPE in value:
        return re.sub(f"{_ESCAPE}([01])", lambda found: _ESCAPE if found[1] == "1" else "\0", value)
    return value
