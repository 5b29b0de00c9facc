import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx2
import psycopg
import pytest
import sqlite_utils
from postgres import Postgres, free_port

from pyramid import Memory, PyramidError
from pyramid.store import backend, migrations

EXAMPLE = Path(__file__).parents[2] / "memory_home/conversation.jsonl"
LONG = "".join(chr(0x4E00 + 7 * number) for number in range(1_000))
QUERIES = ["Where do I live?", "my sister", "what can't I eat", "Portuguese lessons in March 2026", "林小满"]


def held(memory):
    files = {path.relative_to(memory.path): path.read_bytes() for path in memory.path.glob("[prs]*/*.md")}
    hits = [[hit.id for hit in memory.recall(query, limit=3)] for query in QUERIES]
    return memory.log(), memory.atoms(status=None), memory.versions("personas/user.md"), files, hits


@pytest.fixture
def running():
    with ExitStack() as stack:

        def start(home, url, *command):
            process = subprocess.Popen(
                [sys.executable, "-m", "pyramid", "--home", home, *command],
                env={**os.environ, "PYRAMID_DATABASE_URL": url},
                stdout=subprocess.PIPE,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def test_home_moves_there_and_back_whole(home, memory, pyramid, persona, database_url, rows_holding):
    env = {"PYRAMID_DATABASE_URL": database_url}
    memory.import_files(EXAMPLE)
    memory.append("同事叫林小满。 alpha\0\uffff0 omega", role="tool")
    memory.offload("ran\r\n", task="t")
    erased = memory.append("I have a dog called Zorblax.", external_id="dog")
    memory.process()
    persona.add("Facts", "- Keeps bees")
    memory.forget(erased.id)
    memory.append("I speak Welsh.")
    pyramid("--space", "Ana", "append", "Hello")
    token, before = pyramid("token", "create", "--json"), held(memory)
    assert "pyramid move" in pyramid("log", env=env, status=1).stderr

    pyramid("move", "--to", "postgres", env=env)
    assert not list(home.rglob("*.db")) and "PYRAMID_DATABASE_URL" in pyramid("log", status=1).stderr
    with pytest.raises(PyramidError, match="moved"):
        memory.append("Too late")
    with Memory(home, background=False, settings={"database_url": database_url}) as there:
        assert held(there) == before and there.check() == [] and there.status().waiting >= 1

    pyramid("move", "--to", "sqlite", env=env)
    assert rows_holding("Lisbon", database_url) == []
    assert "moved to SQLite" in pyramid("--home", home.parent / "other", "log", env=env, status=1).stderr
    with Memory(home, background=False) as back:
        assert held(back) == before and back.check() == []
        assert back.append("I have a dog called Zorblax.", external_id="dog").kind == "erased"
        back.process()
        assert "Welsh" in back.context(budget=2000)
    assert pyramid("token", "--json")[0]["id"] == token["id"]
    assert {each["name"] for each in pyramid("spaces", "--json")} == {"Ana", "default"}
    assert pyramid("--space", "Ana", "log", "--json")[0]["text"] == "Hello"
    pyramid("move", "--to", "postgres", env=env)
    assert pyramid("--space", "Ana", "log", "--json", env=env)[0]["text"] == "Hello"


def test_move_onto_other_data_changes_nothing(known, pyramid, database_url, tmp_path):
    with Memory(tmp_path / "other", background=False, settings={"database_url": database_url}) as other:
        other.append("Mine")
        done = pyramid("move", "--to", "postgres", env={"PYRAMID_DATABASE_URL": database_url}, status=1)
        assert "other data" in done.stderr and len(other.log()) == 1
    assert len(pyramid("log", "--json")) == 5 and known.append("Still here")


def test_move_that_is_refused_leaves_no_tokens_and_can_be_run_again(
    memory, pyramid, database_url, rows_holding
):
    env, message = {"PYRAMID_DATABASE_URL": database_url}, memory.append("Hello", conversation=LONG)
    token = pyramid("token", "create", "--json")["id"]
    assert message.id in pyramid("move", "--to", "postgres", env=env, status=1).stderr
    assert rows_holding(token, database_url) == []
    memory.forget(message.id)
    pyramid("token", "revoke", token)
    pyramid("move", "--to", "postgres", env=env)
    assert pyramid("token", "--json", env=env)[0]["revoked_at"]


def test_longest_names_leave_a_space_working(home, database_url):
    with Memory(home, background=False, settings={"database_url": database_url}) as memory:
        first = memory.append("I live in Berlin.", speaker=LONG)
        memory.remember("I like tea.", subject=LONG, by=LONG)
        memory.remember("Use Go.", concerns=LONG[:400])
        memory.process()
        assert memory.recall("Berlin") and memory.forget(first.id).atoms and memory.check() == []


def test_working_copy_is_not_taken_for_a_new_home_when_the_address_is_missing(home, pyramid, database_url):
    pyramid("remember", "I like tea.", env={"PYRAMID_DATABASE_URL": database_url})
    refused = pyramid("list", env={"PYRAMID_DATABSE_URL": database_url}, status=1).stderr
    assert "working copy" in refused and "Did you mean PYRAMID_DATABASE_URL?" in refused
    assert not list(home.rglob("*.db"))


def test_large_space_is_searched_through_hnsw(home, database_url, monkeypatch):
    with Memory(home, background=False, settings={"database_url": database_url}) as memory:
        memory.import_files(EXAMPLE)
        memory.process()
        exact = held(memory)[-1]
        monkeypatch.setattr("pyramid.store.postgres.index.EXACT_VECTORS", 0)
        assert held(memory)[-1] == exact
        with memory._store.index.db.session() as session:
            session.run("SELECT pg_stat_force_next_flush()")
    sql = """SELECT amname, sum(idx_scan) FROM pg_stat_user_indexes JOIN pg_class c ON c.oid = indexrelid
        JOIN pg_am a ON a.oid = relam GROUP BY 1"""
    with psycopg.connect(database_url) as connection:
        scans = dict(connection.execute(sql).fetchall())
    assert scans["hnsw"] > 0 and scans["gin"] > 0


def test_servers_and_workers_lose_nothing_when_killed_or_when_the_database_crashes(
    tmp_path, running, eventually
):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        database = Postgres(Path(folder), durable=False)
        database.start()
        stack.callback(database.stop, "immediate")
        url = database.url()
        servers = [
            running(tmp_path / name, url, "serve", "--port", "0", "--json", "--no-worker") for name in "ab"
        ]
        addresses = [json.loads(each.stdout.readline())["url"] for each in servers]
        workers = [running(tmp_path / name, url, "worker") for name in "cd"]
        api = stack.enter_context(httpx2.Client(trust_env=False, timeout=60))

        def say(text):
            for number in range(6):
                body = {"text": text, "space": f"s{number}"}
                assert api.post(f"{addresses[number % 2]}/v1/messages", json=body).status_code == 200

        def is_distilled(number):
            return "Lisbon" in api.get(f"{addresses[0]}/v1/context?space=s{number}").text

        say("I live in Berlin.")
        eventually(lambda: api.get(f"{addresses[1]}/v1/atoms?space=s0").json())
        say("I play the oboe.")
        workers[0].kill()
        database.stop("immediate")
        assert api.post(f"{addresses[0]}/v1/messages", json={"text": "Lost?"}).status_code == 503
        assert [api.get(f"{addresses[0]}/{each}").status_code for each in ("healthz", "readyz")] == [200, 503]
        assert "pyramid_database_up 0.0" in api.get(f"{addresses[0]}/metrics").text
        workers[0] = running(tmp_path / "c", url, "worker")
        database.start()
        say("I moved to Lisbon.")
        servers[1].kill()
        eventually(lambda: all(map(is_distilled, range(6))))
        for number in range(6):
            atoms = api.get(f"{addresses[0]}/v1/atoms?space=s{number}&status=all").json()
            assert [len(atom["sources"]) for atom in atoms] == [1, 1, 1]
            assert api.get(f"{addresses[0]}/v1/check?space=s{number}").json() == []
        for process in (*workers, servers[0]):
            process.terminate()
            assert process.wait(30) == 0
    assert not list(tmp_path.glob("*/spaces"))


@pytest.mark.parametrize("url", ["postgresql://me:hunter2@127.0.0.1:{port}/db", "hunter2 is no address"])
def test_database_that_cannot_be_used_is_named_without_its_password(pyramid, url):
    done = pyramid("status", env={"PYRAMID_DATABASE_URL": url.format(port=free_port())}, status=1)
    assert "postgresql" in done.stderr.lower() and "hunter2" not in done.stderr


def test_database_of_a_later_version_is_refused(home, database_url):
    with psycopg.connect(database_url) as connection:
        connection.execute("UPDATE pyramid_data.about SET format = 99")
    with pytest.raises(PyramidError, match="newer version"):
        Memory(home, background=False, settings={"database_url": database_url})


def test_database_of_an_earlier_layout_gains_what_it_lacks_and_keeps_its_rows(home, database_url):
    with Memory(home, background=False, settings={"database_url": database_url}) as memory:
        memory.append("I live in Berlin.")
    with psycopg.connect(database_url) as connection:
        connection.execute(
            "UPDATE pyramid_data.about SET layout = '1.1'; DROP TABLE pyramid_data.named CASCADE"
        )
    with Memory(home, background=False, settings={"database_url": database_url}) as memory:
        memory.process()
        assert "Berlin" in memory.context()


def test_count_of_migrations_is_current():
    """PostgreSQL is brought up to date only when this number rises."""
    empty = sqlite_utils.Database(memory=True)
    assert sum(len(each.pending(empty)) for each in migrations.ALL.values()) == backend.MIGRATIONS


@pytest.mark.parametrize(
    ("sql", "fault"),
    [
        ("UPDATE pyramid_data.messages SET text = 'I live in Bergen.'", "was altered"),
        ("DELETE FROM pyramid_data.messages", "was removed"),
        ("DELETE FROM pyramid_data.texts", "pyramid reindex"),
    ],
)
def test_change_made_in_the_database_is_found(home, database_url, sql, fault):
    with Memory(home, background=False, settings={"database_url": database_url}) as memory:
        memory.append("I live in Berlin.")
        memory.process()
        with psycopg.connect(database_url) as connection:
            connection.execute(sql)
        assert any(fault in each for each in memory.check())


def test_second_folder_is_no_new_memory_and_closing_leaves_no_connection(
    tmp_path, pyramid, database_url, eventually
):
    with Memory(tmp_path / "first", background=False, settings={"database_url": database_url}) as memory:
        memory.append("Hello")
    with psycopg.connect(database_url, autocommit=True) as connection:
        sql = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'pyramid' AND datname = current_database()"
        eventually(lambda: not connection.execute(sql).fetchone(), 10)
    env = {"PYRAMID_DATABASE_URL": database_url}
    assert pyramid("log", env=env).stderr == "" and "PostgreSQL answers" in pyramid("doctor", env=env).stdout
