"""A server and a real Chromium, for the web page's tests and for measuring it."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def find_chromium() -> str | None:
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    if not (program := find_chromium()):
        sys.exit("There is no Chromium on PATH. Install it, or name the program in CHROMIUM.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=_QUIET) as browser,
    ):
        yield browser


@contextmanager
def served(home: Path, *flags: str) -> Iterator[str]:
    """The address of `pyramid serve` on a home."""
    command = [sys.executable, "-m", "pyramid", "--home", str(home), "serve", "--port", "0", "--json", *flags]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYRAMID_")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        try:
            if not (line := process.stdout and process.stdout.readline()):
                raise RuntimeError("The server did not start.")
            yield json.loads(line)["url"]
        finally:
            process.terminate()
