"""Which project a folder belongs to. A project's key is its folder's name and a hash of its path."""

from __future__ import annotations

import hashlib
import os
import re
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from pyramid.text.names import slug
from pyramid.text.owners import is_project_key

_NAME_CHARACTERS = 40
_WORKING_TREE = re.compile(r"(?m)^\s*worktree = (.+)")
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


def key_of_space(space: str) -> str:
    return space if is_project_key(space) else key_for(space, space)


def branch_at(folder: Path) -> str:
    """Empty if there is none."""
    return _text(_data_of(checkout_of(folder)) / "HEAD").partition("ref: refs/heads/")[2]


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


def repository_of(checkout: Path) -> Path:
    """The one folder that all worktrees of a repository lead to."""
    if (data := _data_of(checkout)) == checkout / ".git":
        return checkout
    common = Path(os.path.realpath(data / _text(data / "commondir")))
    if common.parent.name == "worktrees":
        common = common.parents[1]
    # A submodule's data lies within its parent's, and names its working tree.
    if main := _WORKING_TREE.search(_text(common / "config")):
        return Path(os.path.realpath(common / main[1].strip().strip('"')))
    return common.parent if common.name.startswith(".") else common


def _data_of(checkout: Path) -> Path:
    """Git's own files are read, as asking it would take a hook longer than all else."""
    link = _text(checkout / ".git")
    return checkout / (link.removeprefix("gitdir:").strip() if link.startswith("gitdir:") else ".git")


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()).replace("\0", "").strip()
    except (OSError, ValueError):
        return ""


def _user_folder() -> Path:
    return Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 (this form never raises)
