import codecs
import json
import os
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyramid.agents import json_edits
from pyramid.agents.clients import config_files
from pyramid.cli import main

THEIR_HOOK = {"matcher": "", "hooks": [{"type": "command", "command": "say done"}]}
THEIRS = {
    "model": "opus",
    "hooks": {"Stop": [THEIR_HOOK], "PreCompact": []},
    "mcpServers": {"é": {"command": "x"}},
}
COMMENTED = """// Mine.
{
\t"mcpServers": {
\t\t/* The "url" has // in it. */
\t\t"docs": {"url": "http://localhost/mcp",}, // Keep.
\t},
\t"hooks": {"Stop": [] /* none */},
\t"size": 1.50 // Last.
}
"""
CODEX = """# Mine.
model = "o3"  # Fast.

[mcp_servers.docs]
command = "docs"

[profiles.quiet]
approval_policy = "never"
"""
JSON_FILES = [
    json.dumps(THEIRS, indent=4).encode(),
    json.dumps(THEIRS, ensure_ascii=False).encode(),
    codecs.BOM_UTF8 + COMMENTED.replace("\n", "\r\n").encode(),
    json.dumps(THEIRS, indent=2).encode("utf-16"),
    b'{\n  "mcpServers": {},\n  "hooks": {}\n}\n',
    b"{}",
    None,
]
TOML_FILES = [
    CODEX.encode(),
    codecs.BOM_UTF8 + CODEX.replace("\n", "\r\n").encode(),
    CODEX.replace("\n", "\r\n", 3).encode(),
    b'model = "o3"',
    b'[mcp_servers.docs]\ncommand = "docs"\n',
    b'mcp_servers = { docs = { command = "docs" } }\n',
    b'mcp_servers.docs.command = "docs"\nmodel = "o3"\n',
    None,
]


@pytest.fixture
def connect(home, capsys):
    def run(*words, status=0, into=home):
        assert main(["--home", str(into), "connect", *words]) == status
        return "".join(capsys.readouterr())

    return run


def contents(client):
    return [file.path.read_bytes() if file.path.exists() else None for file in config_files(client)]


def prepare(client, data):
    for file in config_files(client) if data is not None else ():
        file.path.parent.mkdir(parents=True, exist_ok=True)
        file.path.write_bytes(b"{}" if client == "codex" and file.path.suffix == ".json" else data)


@pytest.mark.parametrize(
    ("client", "before"),
    [
        (client, data)
        for client in ("claude-code", "claude-desktop", "cursor", "gemini")
        for data in JSON_FILES
    ]
    + [("codex", data) for data in TOML_FILES],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_connecting_shows_its_change_repeats_safely_and_undoes_to_the_byte(connect, client, before):
    prepare(client, before)
    original = contents(client)
    assert '"mcp"' in connect(client, "--dry-run") and contents(client) == original
    assert '"mcp"' in connect(client)
    connected = contents(client)
    assert "already" in connect(client) and contents(client) == connected
    connect(client, "--undo")
    assert contents(client) == original


def test_what_was_there_and_what_came_later_both_stay(connect, user, tmp_path):
    prepare("claude-code", json.dumps(THEIRS).encode())
    connect("claude-code")
    file = user / ".claude/settings.json"
    settings = json.loads(file.read_text())
    assert settings["hooks"]["Stop"][0] == THEIR_HOOK
    settings["hooks"]["SessionStart"][0]["hooks"].append(THEIR_HOOK["hooks"][0])
    file.write_text(json.dumps(settings))
    connect("claude-code", into=tmp_path / "moved")
    assert file.read_text().count("hook Stop") == 1 and "My Files" not in file.read_text()
    connect("claude-code", "--undo")
    assert json.loads(file.read_text())["hooks"] == THEIRS["hooks"] | {
        "SessionStart": [{"hooks": THEIR_HOOK["hooks"]}]
    }


def test_codex_gets_the_home_and_the_space(connect, user, home):
    prepare("codex", CODEX.encode())
    connect("codex", "--space", "work")
    servers = tomllib.loads((user / ".codex/config.toml").read_text())["mcp_servers"]
    assert servers["pyramid"]["args"][-5:] == ["--home", home.as_posix(), "--space", "work", "mcp"]


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell, links and modes")
def test_the_written_hook_runs_through_a_shell_and_a_linked_file_stays_linked(
    connect, memory, user, tmp_path
):
    memory.remember("I am allergic to peanuts.")
    (kept := tmp_path / "dotfiles.json").write_text("{}")
    kept.chmod(0o640)
    (user / ".claude").mkdir()
    (user / ".claude/settings.json").symlink_to(kept)
    connect("claude-code")
    assert kept.stat().st_mode & 0o777 == 0o640
    command = json.loads(kept.read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    environment = os.environ | {"PYRAMID_WARM_SECONDS": "0"}
    assert b"peanuts" in subprocess.check_output(command, shell=True, input=b"{}", cwd=user, env=environment)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b'{\n"a": 1\n"b": 2}', "line 3"),
        (b"[]", "JSON object"),
        (b'{"mcpServers": []}', "mcpServers"),
        (b'{"mcpServers": {"pyramid": {"command": "egypt"}}}', "another server"),
        (b'{"name": "Andr\xe9"}', "UTF-8"),
    ],
)
def test_a_file_that_is_not_understood_is_named_and_nothing_is_written(connect, user, data, says):
    (user / ".claude.json").write_bytes(data)
    message = connect("claude-code", status=1)
    assert ".claude.json" in message and says in message
    assert contents("claude-code") == [None, data]


KEYS = st.text('ab/"*,', max_size=2)
VALUES = st.recursive(
    st.none() | st.integers(2, 5) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(
    st.dictionaries(KEYS, VALUES), st.dictionaries(KEYS, VALUES), st.sampled_from([None, 2]), st.booleans()
)
def test_any_json_can_be_edited_into_any_other(before, wanted, indent, commented):
    text = json.dumps(before, indent=indent).replace("\n", ' // a "note",\n' if commented else "\n")
    assert json_edits.read(json_edits.rewritten(text, wanted)) == wanted


def test_hooks_on_windows_need_no_shell_and_replace_the_other_form(monkeypatch):
    (settings, _), hooks = config_files("claude-code"), {}
    program = ["C:/Program Files/Python/python.exe", "-P", "-m", "pyramid"]
    settings.change(hooks, program)
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "win32")
        settings.change(hooks, program)
    ((hook,),) = (group["hooks"] for group in hooks["Stop"])
    assert [hook["command"], *hook["args"]] == [*program, "hook", "Stop"]
    settings.change(hooks, None)
    assert hooks == {}
