"""Write the personas and scenarios of the example home again, from its conversation."""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

from pyramid import Memory

EXAMPLE = Path(__file__).resolve().parent.parent / "memory_home"

target = Path(sys.argv[1]) if sys.argv[1:] else EXAMPLE
with tempfile.TemporaryDirectory() as folder, Memory(folder, background=False) as memory:
    memory.import_files(EXAMPLE / "conversation.jsonl")
    memory.process()
    for name in ("personas", "scenarios"):
        shutil.rmtree(target / name, ignore_errors=True)
        shutil.copytree(memory.path / name, target / name)
