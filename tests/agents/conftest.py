import json
import os
import signal
import subprocess
import sys
import uuid
from contextlib import suppress

import pytest

from pyramid import Memory


@pytest.fixture(autouse=True)
def user(monkeypatch, tmp_path):
    """A home folder of the test's own, so that no real client's files are touched."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    monkeypatch.setenv("XDG_CACHE_HOME", cache)
    (folder := tmp_path / "user").mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CLAUDE_PROJECT_DIR",
        "CODEX_HOME",
        "XDG_CONFIG_HOME",
        "APPDATA",
        "LOCALAPPDATA",
    ):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def project(user):
    (user / "Tea Timer/.git").mkdir(parents=True)
    return user / "Tea Timer"


@pytest.fixture
def warm_pid(home):
    def find():
        with suppress(FileNotFoundError):
            return json.loads((home / "db/warm.json").read_text())["pid"]

    yield find
    if pid := find():
        with suppress(OSError):
            os.kill(pid, signal.SIGTERM)


@pytest.fixture
def hook(home, project, tmp_path, monkeypatch, warm_pid):
    """Runs a hook as Claude Code does, and returns the context that it adds. No warm process unless asked for."""
    monkeypatch.setenv("PYRAMID_WARM_SECONDS", "0")

    def run(event, **fields):
        given = {"session_id": "s1", "cwd": project, "transcript_path": tmp_path / "s1.jsonl", **fields}
        done = subprocess.run(
            [sys.executable, "-m", "pyramid", "--home", home, "hook", event],
            input=json.dumps({"hook_event_name": event, **given}, default=str, ensure_ascii=False).encode(),
            capture_output=True,
        )
        assert done.returncode == 0 and b"Traceback" not in done.stderr, done.stderr
        if not done.stdout:
            return ""
        output = json.loads(done.stdout)["hookSpecificOutput"]
        assert output["hookEventName"] == event
        return output["additionalContext"]

    return run


class Transcript:
    """A Claude Code log, as it grows."""

    def __init__(self, path):
        self.path, self.parent = path, None

    def line(self, role, content, **more):
        record = {
            "parentUuid": self.parent,
            "sessionId": "s1",
            "type": role,
            "uuid": str(uuid.uuid4()),
            **more,
        }
        self.parent = record["uuid"]
        record |= {"timestamp": "2026-03-09T10:00:00Z", "message": {"role": role, "content": content}}
        return json.dumps(record, ensure_ascii=False).encode() + b"\n"

    def write(self, data):
        with self.path.open("ab") as stream:
            stream.write(data)

    def add(self, role, content, **more):
        self.write(self.line(role, content, **more))


@pytest.fixture
def transcript(tmp_path):
    return Transcript(tmp_path / "s1.jsonl")


@pytest.fixture
def project_memory(home):
    """Opens the one space that the hooks have made."""

    def open_it():
        (folder,) = (home / "spaces").iterdir()
        return Memory(home, space=folder.name, background=False)

    return open_it


@pytest.fixture
def captured(project_memory):
    def read():
        with project_memory() as memory:
            return [(message.role, message.text) for message in memory.log()]

    return read
