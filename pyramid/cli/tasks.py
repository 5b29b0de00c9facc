"""Commands for long tasks: offloaded output, canvases and skills."""

from __future__ import annotations

from pyramid.cli.flags import Add


def declare(add: Add) -> None:
    pass
