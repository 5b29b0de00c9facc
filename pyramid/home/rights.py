"""Who may reach which space: tokens, their rights, and the entries of the audit log."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

# What a call does to a space. Each includes those before it. "admin" erases, rebuilds or copies it whole.
Right = Literal["read", "write", "admin"]
RIGHTS: tuple[Right, ...] = get_args(Right)
EVERY_SPACE = "*"


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    created_at: str
    revoked_at: str | None = None
    # By the name of a space, or EVERY_SPACE.
    rights: Mapping[str, Right] = field(default_factory=dict)
    metrics: bool = False
    # Requests a minute, on each server. 0 leaves it to the setting.
    rate: int = 0

    def right_to(self, space: str) -> Right | None:
        given = [self.rights[each] for each in (space, EVERY_SPACE) if each in self.rights]
        return max(given, key=RIGHTS.index, default=None)

    def may(self, right: Right, space: str) -> bool:
        held = self.right_to(space)
        return held is not None and RIGHTS.index(held) >= RIGHTS.index(right)


@dataclass(frozen=True)
class Space:
    name: str
    kind: str
    # Under `spaces/`. It differs from a name that a file system might confuse with another.
    folder: str


@dataclass(frozen=True, order=True)
class User:
    id: str
    # The name of their space.
    space: str


@dataclass(frozen=True)
class Access:
    at: datetime
    token: str
    # A route or a tool, such as "POST /v1/recall" or "mcp remember".
    action: str
    space: str
    right: str
    allowed: bool
    # The ids of the messages, atoms and conflicts that the request named.
    ids: tuple[str, ...] = ()
