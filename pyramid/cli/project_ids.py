"""Finding the space of an id that a briefing gave, for a command that names no space."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from pyramid.agents.projects import is_used, project_space
from pyramid.cli import erasure
from pyramid.home.layout import DEFAULT_SPACE, Layout
from pyramid.memory import Memory, whereabouts
from pyramid.memory.blank import BlankMemory


def space_of(id: str, memory: Memory, layout: Layout, options: Namespace) -> str | None:
    """A briefing's ids work in its repository. To forget what travelled from a project is to forget its original."""
    if layout.space != DEFAULT_SPACE:
        return None
    if not isinstance(memory, BlankMemory) and whereabouts.holds(memory, id):
        if options.run is erasure.forget and (original := whereabouts.travelled_from(memory, id)):
            space, options.id = original
            return space
        return None
    space = project_space(Path.cwd(), layout) or DEFAULT_SPACE
    if space == DEFAULT_SPACE or not is_used(layout.of(space)):
        return None
    with Memory(layout.home, space=space, background=False) as project:
        return space if whereabouts.holds(project, id) else None
