"""The worker and the watcher, in their own process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pyramid import Memory

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def children(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for task in tasks for child in task.read_text().split()]


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_files_exist_from_the_first_atom_and_refresh_after_a_few_messages(home, persona, eventually):
    with Memory(home, settings={"idle_seconds": 3600, "refresh_messages": 3}) as memory:
        memory.append("I live in Berlin.")
        eventually(persona.path.exists)
        memory.append("I love jazz.")
        eventually(lambda: len(memory.atoms()) == 2)
        time.sleep(0.5)
        assert "jazz" not in persona.text
        memory.append("Thanks.")
        memory.append("Bye.")
        eventually(lambda: "jazz" in persona.text)


def test_files_refresh_when_the_conversation_goes_idle(known, home, persona, eventually):
    with Memory(home, settings={"idle_seconds": 1}) as memory:
        memory.append("I have a dog called Rex.")
        eventually(lambda: "Rex" in persona.text)


def test_watcher_reads_an_edit_once_and_then_nothing_changes(
    known, home, persona, believed, eventually, scenario_with
):
    def state():
        files = {path: path.stat().st_mtime_ns for path in home.rglob("*.md")}
        return files, known.log(), known.status(), known.versions("personas/user.md")

    with Memory(home, settings={"idle_seconds": 0}):
        persona.add("Facts", "- Keeps bees")
        saved = persona.text
        eventually(lambda: "bees" in believed())
        eventually(lambda: any("bees" in path.read_text() for path in home.glob("scenarios/*.md")))
        eventually(lambda: known.status().waiting == 0)
        settled = state()
        time.sleep(2.5)
        assert state() == settled and persona.text == saved
        assert sum(message.kind == "edit" for message in known.log()) == 1


def test_watcher_follows_saves_by_rename_and_a_replaced_folder(known, home, persona, believed, eventually):
    with Memory(home):
        text = persona.text
        persona.path.rename(home / "personas/user.md~")
        persona.write(text.replace("jazz", "fado"))
        eventually(lambda: "fado" in believed())
        (home / "personas").rename(home / "elsewhere")
        persona.write(text.replace("jazz", "tango"))
        eventually(lambda: "tango" in believed())
    assert "oboe" in believed() and "fado" not in believed()


@linux
def test_killed_worker_is_replaced_and_closing_leaves_no_process(home, eventually):
    before = set(children(os.getpid()))
    with Memory(home) as memory:
        (worker,) = set(children(os.getpid())) - before
        os.kill(worker, signal.SIGKILL)
        memory.append("I play the oboe.")
        eventually(memory.atoms)
    assert set(children(os.getpid())) <= before


@linux
def test_worker_ends_with_a_parent_that_is_killed(home, eventually):
    script = (
        "import sys; from pyramid import Memory; m = Memory(sys.argv[1]); print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, home], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        parent.stdout.readline()
        (worker,) = children(parent.pid)
        parent.kill()
    eventually(lambda: not running(worker))


def test_thread_serves_where_no_process_can_be_started(home, monkeypatch, eventually):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with Memory(home) as memory:
        memory.append("I play the oboe.")
        eventually(lambda: "oboe" in memory.context())
