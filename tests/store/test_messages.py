"""L0, homes, spaces and settings."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from pyramid import Memory

pytestmark = pytest.mark.both_stores


def python(script, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], text=True, **options)


def test_same_conversation_and_external_id_is_one_message(memory):
    first = memory.append("one", external_id="7")
    assert memory.append("one again", external_id="7") == first
    assert memory.append("one", external_id="7", conversation="other") != first
    assert len(memory.log()) == 2


def test_log_is_in_order_of_time_and_then_arrival(memory):
    for text, at in (("c", "2026-01-01T12:00Z"), ("a", "2026-01-01T19:00+09:00"), ("b", "2026-01-01T10:00Z")):
        memory.append(text, at=at)
    assert [message.text for message in memory.log()] == ["a", "b", "c"]
    assert [message.text for message in memory.log(limit=1, offset=1)] == ["b"]


def test_time_without_a_zone_is_local(memory):
    assert memory.append("x", at="2026-03-09T10:00").at == datetime(2026, 3, 9, 10).astimezone()


def test_acknowledged_message_survives_being_killed(home):
    script = "import os, sys; from pyramid import Memory; m = Memory(sys.argv[1], background=False); "
    python(script + "m.append('I play the oboe.'); os.kill(os.getpid(), 9)", home).wait()
    with Memory(home, background=False) as memory:
        memory.process()
        assert "oboe" in memory.context()


@pytest.mark.sqlite_only
def test_eight_processes_wait_for_a_held_lock_and_each_stores_once(memory, home):
    hold = "import sqlite3, sys, time; c = sqlite3.connect(sys.argv[1]); "
    hold += "c.execute('BEGIN IMMEDIATE'); print(flush=True); time.sleep(2)"
    append = (
        "import sys; from pyramid import Memory; Memory(sys.argv[1], background=False).append(sys.argv[2])"
    )
    with python(hold, home / "db/messages.db", stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert [writer.wait() for writer in [python(append, home, n) for n in range(8)]] == [0] * 8
    assert sorted(message.text for message in memory.log()) == list("01234567")


def test_processes_can_create_one_home_together(home):
    script = "import sys; from pyramid import Memory; "
    script += "m = Memory(sys.argv[1], background=False, settings={'embedding_model': 'none'}); "
    script += "m.append('I play the oboe.'); m.process()"
    assert [each.wait() for each in [python(script, home) for _ in range(4)]] == [0] * 4
    with Memory(home, background=False) as memory:
        assert [len(atom.sources) for atom in memory.atoms()] == [4] and memory.check() == []


def test_one_memory_serves_many_threads(memory):
    def use(number):
        memory.remember(f"Owns the book Volume{number}")
        return memory.append(f"note{number}").id == memory.recall(f"note{number}", layer="message")[0].id

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(use, range(12)))


def test_standard_driver_serves_where_the_preferred_one_is_missing(home):
    script = "import sys; sys.modules['pysqlite3'] = None; from pyramid import Memory; "
    script += "m = Memory(sys.argv[1], background=False); "
    script += "a = m.append('I play the oboe.'); m.process(); assert m.recall('oboe'); "
    script += "m.forget(a.id); assert not m.check()"
    assert python(script, home).wait() == 0
