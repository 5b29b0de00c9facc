"""How long `ingest` takes for 100,000 lines of the standard library, and then for one changed file."""

from __future__ import annotations

import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from pyramid import Memory

LINES = 100_000


def copy_library(target: Path) -> tuple[list[Path], int]:
    library, copied, lines = Path(sysconfig.get_path("stdlib")), [], 0
    for file in sorted(library.rglob("*.py")):
        within = file.relative_to(library)
        if lines < LINES and {"test", "tests", "site-packages", "encodings"}.isdisjoint(within.parts):
            (target / within).parent.mkdir(parents=True, exist_ok=True)
            copied.append(Path(shutil.copy(file, target / within)))
            lines += file.read_bytes().count(b"\n")
    return copied, lines


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "home"), background=False) as memory:
        project = Path(folder, "library")
        files, lines = copy_library(project)
        print(f"{lines:,} lines in {len(files)} files")
        command = [sys.executable, "-m", "pyramid", "--home", str(memory.path), "ingest", str(project)]
        for number, what in enumerate(("first ingest", "one changed file", "the same, as a new process")):
            with files[len(files) // 2].open("a", encoding="utf-8") as file:
                file.write(f"\ndef added_{number}():\n    pass\n")
            start = time.perf_counter()
            if number == 2:
                subprocess.run(command, check=True, capture_output=True)
            else:
                memory.ingest(project)
            print(f"{what:<28}{time.perf_counter() - start:6.2f} s")
        start = time.perf_counter()
        memory.code("ArgumentParser.parse_args")
        print(f"{'one `code` query':<28}{time.perf_counter() - start:6.2f} s")


if __name__ == "__main__":
    main()
