import subprocess

import pytest

from pyramid import Memory
from pyramid.agents.projects import project_space
from pyramid.home.layout import find_layout
from pyramid.home.projects import key_at


def git(folder, *words):
    options = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", *options, "-C", folder, *words], check=True, capture_output=True)


@pytest.fixture
def space_of(home):
    return lambda folder: project_space(folder, find_layout(home, "default", {}))


@pytest.fixture
def origin(user):
    git(user, "init", "origin")
    git(user / "origin", "commit", "--allow-empty", "-m", "Start")
    return user / "origin"


@pytest.mark.parametrize("layout", ["plain", "bare", "hidden bare", "separate", "submodule"])
def test_worktrees_share_their_repositorys_memory(user, origin, space_of, layout):
    main = user / "shop"
    if layout == "submodule":
        git(user, "init", "parent")
        git(user / "parent", "submodule", "add", origin, "shop")
        main = user / "parent/shop"
    elif layout == "hidden bare":
        git(user, "clone", "--bare", origin, "shop/.bare")
        (main / ".git").write_text("gitdir: ./.bare\n")
    else:
        flags = {"bare": ["--bare"], "separate": ["--separate-git-dir", user / "data"]}.get(layout, [])
        git(user, "clone", *flags, origin, "shop")
    git(main, "worktree", "add", "--detach", user / "fix")
    assert (
        space_of(main) == space_of(user / "fix") == space_of(user / "fix/gone/src") == space_of(main / "gone")
    )
    assert space_of(main) not in (None, space_of(origin), space_of(user / "parent"))


def test_checkout_that_has_a_memory_of_its_own_keeps_it(user, origin, space_of, home):
    git(user, "clone", "--separate-git-dir", user / "data", origin, "shop")
    Memory(home, space=(earlier := key_at(user / "shop")), background=False).close()
    assert space_of(user / "shop") == earlier
