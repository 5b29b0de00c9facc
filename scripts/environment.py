"""The checkout's own virtual environment, made on first use. Needs nothing but Python."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_FOLDER = ROOT / ".venv"
_LOCK = ROOT / "requirements-dev.txt"
PROGRAMS = _FOLDER / ("Scripts" if os.name == "nt" else "bin")


def install(extra: str = "") -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before anything checks the version)
        sys.exit("Memory Pyramid needs Python 3.11 or later.")
    wanted = hashlib.sha256(
        (ROOT / "pyproject.toml").read_bytes() + _LOCK.read_bytes() + bytes(ROOT)
    ).hexdigest()
    stamp = _FOLDER / f"installed-{extra or 'base'}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {_FOLDER} …", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(_FOLDER, with_pip=True)
    target = f"{ROOT}[{extra}]" if extra else str(ROOT)
    locked = ["--constraint", str(_LOCK)] if extra == "dev" else []
    run(
        "python",
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        *locked,
        "--editable",
        target,
    )
    # pip compiles what it copies, but not an editable package, and uncompiled it starts at half the speed.
    run("python", "-m", "compileall", "-q", str(ROOT / "pyramid"))
    stamp.write_text(wanted)


def install_programs(*names: str) -> None:
    """From Debian's packages of the same names. Elsewhere, the tests that need one say so."""
    missing = [name for name in names if not (shutil.which(name) or shutil.which(name, path="/usr/sbin"))]
    if missing and shutil.which("apt-get"):
        print(f"Installing {' and '.join(missing)} …", file=sys.stderr)
        apt = [*["sudo"] * bool(os.geteuid()), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "-y", "--no-install-recommends", *missing], check=True)


def run(program: str, *arguments: str, folder: Path | None = None, check: bool = True) -> int:
    status = subprocess.run([PROGRAMS / program, *arguments], cwd=folder, check=False).returncode
    if status and check:
        sys.exit(status)
    return status
