import os
import subprocess

import pytest


class Project:
    def __init__(self, path):
        self.path = path
        path.mkdir()

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.path

    def git(self, *words):
        who = ["-c", "user.name=Ana", "-c", "user.email=ana@example.org"]
        environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.check_output(
            ["git", *who, *words], cwd=self.path, env=environment, text=True
        ).strip()

    def commit(self, subject, files):
        self.write(files)
        if not (self.path / ".git").exists():
            self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", subject)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my shop")


@pytest.fixture
def adr():
    def text(title, status="Accepted", decision="We will do so."):
        return (
            f"# {title}\n\nDate: 2024-03-01\n\n## Status\n\n{status}\n\n"
            f"## Context\n\nOrders get lost.\n\n## Decision\n\n{decision}\n"
        )

    return text
