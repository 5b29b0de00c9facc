"""Commands that an LLM improves, and those that steer its work."""

from __future__ import annotations

from pyramid.cli.flags import Add


def declare(add: Add) -> None:
    pass
