"""Which project a folder belongs to, which space holds its memory, and whether it has opted out."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from pyramid.home import Layout
from pyramid.text.names import slug

OPT_OUT_FILE = ".pyramidignore"
_NAME_CHARACTERS = 40


def working_folders(cwd: str | None) -> list[Path]:
    """Where the agent was started, if it says so, and then where it is now."""
    given = (os.environ.get("CLAUDE_PROJECT_DIR"), cwd)
    return [Path(os.path.realpath(each)) for each in given if each and "\0" not in each]


def project_space(folder: Path) -> str | None:
    """None for the person's home folder, which is no project. The hash tells two `api` folders apart."""
    root = _root(folder)
    if root in (_user_folder(), Path(root.anchor)):
        return None
    name = re.sub("[^a-z0-9]+", "-", slug(root.name))[:_NAME_CHARACTERS].strip("-") or "project"
    return f"{name}-{hashlib.sha256(os.fsencode(os.path.normcase(root))).hexdigest()[:8]}"


def is_used(layout: Layout) -> bool:
    """Whether a space has a database, or Markdown that arrived without one."""
    if (layout.db / "messages.db").exists() or any(layout.root.glob("personas/*.md")):
        return True
    if not layout.settings.database_url:
        return False
    from pyramid.store.backend import open_backend

    return open_backend(layout).exists()


def has_opted_out(folders: Iterable[Path], ignored: Iterable[str]) -> bool:
    listed = {Path(os.path.realpath(Path(each).expanduser())) for each in ignored}
    starts = {start for folder in folders for start in (folder, _root(folder))}
    within = {each for start in starts for each in (start, *start.parents)}
    return bool(within & listed) or any(os.path.lexists(each / OPT_OUT_FILE) for each in within)


def _root(folder: Path) -> Path:
    """The top of the git repository, which its worktrees share; else the folder itself."""
    for each in (folder, *folder.parents):
        # A repository of dotfiles doesn't make one project of everything below it.
        if each == _user_folder():
            break
        if os.path.lexists(each / ".git"):
            return _main_checkout(each)
    return folder


def _main_checkout(checkout: Path) -> Path:
    try:
        link = os.fsdecode((checkout / ".git").read_bytes()).removeprefix("gitdir:").strip()
        git = (checkout / link).resolve()
    except (OSError, ValueError):
        return checkout
    return git.parents[2] if git.parts[-3:-1] == (".git", "worktrees") else checkout


def _user_folder() -> Path:
    return Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 (this form never raises)
