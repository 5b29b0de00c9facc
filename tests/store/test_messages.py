"""L0, homes, spaces and settings."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from pyramid import Memory, PyramidError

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


def test_append_and_plain_context_load_nothing_heavy(known, home):
    script = "import sys; from pyramid import Memory; m = Memory(sys.argv[1]); m.append('hi'); "
    script += "assert m.context(); m.close(); "
    script += "print(*{'numpy', 'onnxruntime', 'sqlite_utils', 'markdown_it', 'watchdog'} & set(sys.modules))"
    assert python(script, home, stdout=subprocess.PIPE).communicate()[0] == "\n"


def test_standard_driver_serves_where_the_preferred_one_is_missing(home):
    script = "import sys; sys.modules['pysqlite3'] = None; from pyramid import Memory; "
    script += "m = Memory(sys.argv[1], background=False); "
    script += "a = m.append('I play the oboe.'); m.process(); assert m.recall('oboe'); "
    script += "m.forget(a.id); assert not m.check()"
    assert python(script, home).wait() == 0


def test_spaces_are_isolated_also_where_case_is_ignored(home):
    for space in ("ana", "Ana"):
        with Memory(home, space=space, background=False) as memory:
            memory.append(space)
            assert [message.text for message in memory.log()] == [space]
    assert len({path.name.lower() for path in home.glob("spaces/*")}) == 2
    with pytest.raises(PyramidError, match="can't name a space"):
        Memory(home, space="../outside")


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_new_home_is_private_and_keeps_its_databases_out_of_git(memory, home):
    assert home.stat().st_mode & 0o077 == 0 and "db/" in (home / ".gitignore").read_text()


@pytest.mark.sqlite_only
def test_arguments_override_variables_which_override_the_file(home, monkeypatch):
    home.mkdir(parents=True)
    (home / "config.toml").write_text('db_dir = "from-file"\r\n', encoding="utf-16")
    Memory(home, background=False).close()
    monkeypatch.setenv("PYRAMID_DB_DIR", "from-variable")
    Memory(home, background=False).close()
    Memory(home, background=False, settings={"db_dir": "from-argument"}).close()
    assert {path.parent.name for path in home.glob("*/messages.db")} == {
        "from-file",
        "from-variable",
        "from-argument",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [("durabel = true", "no setting"), ("idle_seconds = 'x'", "whole number"), ("=", "TOML")],
)
@pytest.mark.sqlite_only
def test_bad_setting_names_its_file_and_cause(home, text, cause):
    home.mkdir(parents=True)
    (home / "config.toml").write_text(text)
    with pytest.raises(PyramidError, match=f"config.toml.*{cause}"):
        Memory(home)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.append(None), "must be text"),
        (lambda m: m.append(" \n"), "is empty"),
        (lambda m: m.append("x" * 16_000_001), "the limit is 16,000,000"),
        (lambda m: m.append("x", role="robot"), "must be one of"),
        (lambda m: m.append("x", at="03/04/2026"), "ISO 8601"),
        (lambda m: m.append("x", conversation="c" * 1001), "the limit"),
        (lambda m: m.remember("x", type="opinion"), "must be one of"),
        (lambda m: m.remember("x" * 10_001), "the limit"),
        (lambda m: m.recall("x" * 100_001), "the limit"),
        (lambda m: m.recall("x", limit=-1), "whole number"),
        (lambda m: m.recall("x", layer="l0"), "must be one of"),
        (lambda m: m.atoms(status="old"), "must be one of"),
        (lambda m: m.context(budget="big"), "whole number"),
        (lambda m: m.pin("a-0000000"), "no atom"),
        (lambda m: m.export(5), "must be a path"),
        (lambda m: m.backup(None), "must be a path"),
        (lambda m: m.import_files(5), "must be a path"),
        (lambda m: m.prune(), "No retention"),
        (lambda m: m.import_files("missing.jsonl"), "missing.jsonl"),
    ],
)
def test_bad_argument_is_a_clear_error_and_stores_nothing(memory, call, cause):
    with pytest.raises(PyramidError, match=cause):
        call(memory)
    assert memory.log() == []
