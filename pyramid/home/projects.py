"""Which project a folder belongs to. A project's key is its folder's name and a hash of its path."""

from __future__ import annotations

import hashlib
import os
import re
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from pyramid.text.names import slug

_NAME_CHARACTERS = 40
_GIT_SECONDS = 1
# Where agents and people usually put worktrees. It is all there is to go by once the repository has gone.
_WORKTREE = re.compile(r"[/\\](?:\.worktrees|\.claude[/\\]worktrees)[/\\].*")


@lru_cache(maxsize=256)
def project_of(folder: str) -> str | None:
    """For a folder that a log names, which may be gone or on another machine. None if it is no project."""
    if not Path(folder).is_absolute() or "\0" in folder:
        path = _WORKTREE.sub("", folder)
        return key_for(PureWindowsPath(path).name, path)
    found = checkout_of(Path(os.path.realpath(folder)))
    return key_at(
        repository_of(found if os.path.lexists(found / ".git") else Path(_WORKTREE.sub("", str(found))))
    )


def key_at(root: Path) -> str | None:
    """None for the person's home folder, which is no project. The hash tells two `api` folders apart."""
    return None if root in (_user_folder(), Path(root.anchor)) else key_for(root.name, os.path.normcase(root))


def key_for(name: str, identity: str) -> str:
    short = re.sub("[^a-z0-9]+", "-", slug(name))[:_NAME_CHARACTERS].strip("-") or "project"
    return f"{short}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:8]}"


def branch_at(folder: Path) -> str:
    """Read from git's own files, which is quicker than asking it. Empty if there is none."""
    data = checkout_of(folder) / ".git"
    try:
        if data.is_file():
            data = data.parent / os.fsdecode(data.read_bytes()).removeprefix("gitdir:").strip()
        return os.fsdecode((data / "HEAD").read_bytes()).strip().partition("ref: refs/heads/")[2]
    except (OSError, ValueError):
        return ""


def checkout_of(folder: Path) -> Path:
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
def repository_of(checkout: Path) -> Path:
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
