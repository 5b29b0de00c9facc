"""Commands that give agents and programs this memory."""

from __future__ import annotations

from pyramid.cli.flags import Add


def declare(add: Add) -> None:
    pass
