"""Where a home keeps its spaces, and where its settings come from."""

import os

import pytest

from pyramid import Memory, PyramidError

pytestmark = pytest.mark.both_stores


def test_spaces_are_isolated_also_where_case_is_ignored(home):
    for space in ("ana", "Ana"):
        with Memory(home, space=space, background=False) as memory:
            memory.append(space)
            assert [message.text for message in memory.log()] == [space]
    assert len({path.name.lower() for path in home.glob("spaces/*")}) == 2
    with pytest.raises(PyramidError, match="can't name a space"):
        Memory(home, space="../outside")


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_new_home_is_private_and_keeps_its_databases_out_of_git(memory, home):
    assert home.stat().st_mode & 0o077 == 0 and "db/" in (home / ".gitignore").read_text()


@pytest.mark.sqlite_only
def test_arguments_override_variables_which_override_the_file(home, monkeypatch):
    home.mkdir(parents=True)
    (home / "config.toml").write_text('db_dir = "from-file"\r\n', encoding="utf-16")
    Memory(home, background=False).close()
    monkeypatch.setenv("PYRAMID_DB_DIR", "from-variable")
    Memory(home, background=False).close()
    Memory(home, background=False, settings={"db_dir": "from-argument"}).close()
    assert {path.parent.name for path in home.glob("*/messages.db")} == {
        "from-file",
        "from-variable",
        "from-argument",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [("durabel = true", "no setting"), ("idle_seconds = 'x'", "whole number"), ("=", "TOML")],
)
@pytest.mark.sqlite_only
def test_bad_setting_names_its_file_and_cause(home, text, cause):
    home.mkdir(parents=True)
    (home / "config.toml").write_text(text)
    with pytest.raises(PyramidError, match=f"config.toml.*{cause}"):
        Memory(home)
