"""Write a small home, its backup and what it holds into tests/fixtures, for later versions to open."""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pyramid import Memory
from pyramid.cli import main
from pyramid.store.backend import FORMAT

ROOT = Path(__file__).resolve().parent.parent


def live_in(memory: Memory) -> None:
    """Leave one of everything that is stored."""
    memory.import_files(ROOT / "memory_home/conversation.jsonl")
    memory.append("我在青禾书店工作。", speaker="林小满", at="2026-04-01T00:30+09:00")
    erased = memory.append("I have a dog called Rex.", external_id="erased")
    memory.remember("Prefers trains to flights", by="an agent", pinned=True)
    memory.process()
    persona = memory.path / "personas/user.md"
    lines = persona.read_text(encoding="utf-8").replace("walnuts", "hazelnuts").splitlines(keepends=True)
    persona.write_text("".join(line for line in lines if "tea to coffee" not in line), encoding="utf-8")
    (memory.path / "scenarios/Garden.md").write_text("# Garden\n\nPrune the quince in February.\n")
    memory.pin(next(atom.id for atom in memory.atoms() if "Lisbon" in atom.text))
    memory.append("I moved to Madrid.")
    memory.process()
    memory.merge_entity("Jonas", into="Mira")
    memory.offload("1 failed\r\n", task="build", command="pytest", exit_code=1)
    old = memory.remember("Use MySQL.", type="decision", concerns="billing", because="The team knows it.")
    memory.remember("Use Postgres.", type="decision", supersedes=old.id)
    log = {"sessionId": "s", "uuid": "u", "type": "user", "cwd": "/home/ana/shop", "gitBranch": "retries"}
    log |= {"timestamp": "2026-03-09T09:00:00Z"}
    said = {"role": "user", "content": "Add retries to the webhook sender"}
    (file := memory.path.with_name("log.jsonl")).write_text(json.dumps({**log, "message": said}))
    memory.import_files(file)
    memory.process()
    memory.digest("2026-03-09")
    memory.forget(erased.id)
    memory.append("I speak Welsh.")
    main(["--home", str(memory.path), "token", "create", "reader", "--read", "default"])


target = ROOT / f"tests/fixtures/format-{FORMAT}"
if target.exists():
    sys.exit(f"{target} exists. A released fixture is never written again.")
with tempfile.TemporaryDirectory() as folder:
    with Memory(Path(folder, "home"), background=False) as memory:
        live_in(memory)
        held: dict[str, Sequence[Any]] = {
            "messages": memory.log(),
            "atoms": memory.atoms(status=None),
            "conflicts": memory.conflicts(),
        }
    target.mkdir(parents=True)
    shutil.make_archive(str(target / "home"), "zip", Path(folder, "home"))
    # Afterwards, because a home records the paths of its backups.
    with Memory(Path(folder, "home"), background=False) as memory:
        memory.backup(target / "backup.zip")
records = {name: [asdict(each) for each in found] for name, found in held.items()}
(target / "held.json").write_text(
    json.dumps(records, default=str, ensure_ascii=False) + "\n", encoding="utf-8"
)
