"""Which project a folder belongs to, which space holds its memory, and whether it has opted out."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from pyramid.home.layout import Layout
from pyramid.text.names import slug

OPT_OUT_FILE = ".pyramidignore"
_NAME_CHARACTERS = 40
_GIT_SECONDS = 1


def working_folders(cwd: str | None) -> list[Path]:
    """Where the agent was started, if it says so, and then where it is now."""
    given = (os.environ.get("CLAUDE_PROJECT_DIR"), cwd)
    return [Path(os.path.realpath(each)) for each in given if each and "\0" not in each]


def project_space(folder: Path, home: Layout) -> str | None:
    """None for the person's home folder, which is no project. The hash tells two `api` folders apart."""
    checkout = _checkout(folder)
    own, shared = _space_at(checkout), _space_at(_repository(checkout))
    # Where git keeps its data elsewhere, a checkout may have a memory of its own from an earlier version.
    return own if own and own != shared and is_used(home.of(own)) else shared


def _space_at(root: Path) -> str | None:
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
    # Only here, since a hook that the warm process answers opens no database.
    from pyramid.memory.home import is_stored

    return is_stored(layout)


def has_opted_out(folders: Iterable[Path], ignored: Iterable[str]) -> bool:
    listed = {Path(os.path.realpath(Path(each).expanduser())) for each in ignored}
    starts = {start for folder in folders for start in (folder, _repository(_checkout(folder)))}
    within = {each for start in starts for each in (start, *start.parents)}
    return bool(within & listed) or any(os.path.lexists(each / OPT_OUT_FILE) for each in within)


def _checkout(folder: Path) -> Path:
    """The top of the working tree or bare repository, also from a folder that is gone; else the folder itself."""
    for each in (folder, *folder.parents):
        # A repository of dotfiles doesn't make one project of everything below it.
        if each == _user_folder():
            break
        if os.path.lexists(each / ".git") or all(
            os.path.lexists(each / name) for name in ("HEAD", "objects", "refs")
        ):
            return each
    return folder


@lru_cache(maxsize=16)
def _repository(checkout: Path) -> Path:
    """The one folder that all worktrees of a repository lead to."""
    if not os.path.isfile(checkout / ".git"):  # noqa: PTH113 (this form never raises)
        return checkout
    if not (found := _git(checkout, "rev-parse", "--git-common-dir")):
        return checkout
    common = Path(os.path.realpath(checkout / found))
    # A submodule's data lies within its parent's, and names its working tree.
    if main := _git(checkout, "config", "--file", str(common / "config"), "core.worktree"):
        return Path(os.path.realpath(common / main))
    return common.parent if common.name.startswith(".") else common


def _git(folder: Path, *arguments: str) -> str:
    import subprocess

    # An agent that was started from a git hook has variables that name another repository.
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE")
    }
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(done.stdout).rstrip("\r\n")


def _user_folder() -> Path:
    return Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 (this form never raises)
