"""Which space holds a project's memory, and whether the project has opted out."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from pyramid.home.layout import DEFAULT_SPACE, Layout
from pyramid.home.projects import checkout_of, key_at, key_of_space, repository_of
from pyramid.memory.home import is_stored
from pyramid.memory.workplaces import Workplace

OPT_OUT_FILE = ".pyramidignore"


def workplace_at(given: Iterable[str | None], home: Layout, space: str | None) -> Workplace | None:
    """`given` is where the agent was started, if it says so, and then where it is now. None if that has opted out."""
    folders = [Path(os.path.realpath(each)) for each in given if each and "\0" not in each]
    if has_opted_out(folders, home.settings.ignored_projects):
        return None
    project = key_at(repository_of(checkout_of(folders[0]))) if folders else None
    if space == DEFAULT_SPACE or not (space or folders):
        return Workplace(DEFAULT_SPACE, None)
    if space:
        # One space for all projects makes one project of them.
        return Workplace(space, key_of_space(space), imported=project)
    return Workplace(project_space(folders[0], home) or DEFAULT_SPACE, project, str(folders[-1]))


def project_space(folder: Path, home: Layout) -> str | None:
    checkout = checkout_of(folder)
    own, shared = key_at(checkout), key_at(repository_of(checkout))
    # Where git keeps its data elsewhere, a checkout may have a memory of its own from an earlier version.
    return own if own and own != shared and is_used(home.of(own)) else shared


def is_used(layout: Layout) -> bool:
    """Whether a space has a database, or Markdown that arrived without one."""
    if (layout.db / "messages.db").exists() or any(layout.root.glob("personas/*.md")):
        return True
    if not layout.settings.database_url:
        return False
    return is_stored(layout)


def has_opted_out(folders: Iterable[Path], ignored: Iterable[str]) -> bool:
    listed = {Path(os.path.realpath(Path(each).expanduser())) for each in ignored}
    starts = {start for folder in folders for start in (folder, repository_of(checkout_of(folder)))}
    within = {each for start in starts for each in (start, *start.parents)}
    return bool(within & listed) or any(os.path.lexists(each / OPT_OUT_FILE) for each in within)
