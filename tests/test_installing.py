"""Installed outside the checkout, it runs the main job."""

import os
import shutil
import subprocess
import venv
from pathlib import Path

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, encoding="utf-8", **options
    ).stdout


def git_url(folder):
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for step in (("init",), ("add", "."), (*author, "commit", "-m", "Copy")):
        run("git", *step, cwd=folder)
    return f"git+{folder.as_uri()}"


def test_installed_copy_imports_the_example_and_gives_its_context(tmp_path):
    """pip builds a wheel from the repository, so this shows what a wheel lacks too."""
    venv.create(tmp_path / "environment", with_pip=True)
    programs = tmp_path / "environment" / ("Scripts" if os.name == "nt" else "bin")
    (source := tmp_path / "source").mkdir()
    run(programs / "python", "-m", "pip", "install", "--no-compile", git_url(source), cwd=tmp_path)
    pyramid = (programs / "pyramid", "--home", tmp_path / "home")
    run(*pyramid, "import", ROOT / "memory_home/conversation.jsonl", cwd=tmp_path)
    assert "Lisbon" in run(*pyramid, "context", cwd=tmp_path)
    assert "Pixel" in run(*pyramid, "recall", "my cat", cwd=tmp_path)
