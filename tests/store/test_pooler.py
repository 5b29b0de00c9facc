"""Behind PgBouncer in transaction mode, where every transaction may run on a connection that another has just used."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psycopg
import pytest

from pyramid import Memory, PyramidError
from pyramid.errors import LockBusyError
from pyramid.store.postgres import leases

WRITER = """
import sys
from pyramid import Memory
with Memory(sys.argv[1], space=sys.argv[2], background=False) as memory:
    for number in range(40):
        memory.append(f"Note {number} of {sys.argv[2]}", role="assistant")
    memory.append(f"I live in {sys.argv[2]}.")
    memory.process()
"""


@pytest.fixture
def store():
    return "pooled"


def test_two_processes_keep_to_their_own_spaces_and_erase_there(memory, home, files_holding):
    cities = ("Zagreb", "Utrecht")
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, home, city]) for city in cities]
    assert [each.wait(120) for each in writers] == [0, 0]
    with (
        Memory(home, space="Zagreb", background=False) as one,
        Memory(home, space="Utrecht", background=False) as other,
    ):
        for own, city in zip((one, other), cities, strict=True):
            assert [city in each.text for each in own.log()] == [True] * 41
            assert {city in hit.text for hit in own.recall("Where do I live?")} == {True}
        one.forget(conversation="default")
        assert one.log() == [] and "Utrecht" in other.context() and one.check() == other.check() == []
    assert files_holding("live in Zagreb") == [] and memory.log() == []


def test_space_that_another_client_left_on_the_connection_is_not_used(known, pooled_url):
    with psycopg.connect(pooled_url, autocommit=True) as connection:
        connection.execute("SET pyramid.space = '99'; SET search_path = nowhere")
    assert known.append("Hello") in known.log() and "oboe" in known.context()


def test_lock_excludes_clients_with_and_without_the_pooler(memory, tmp_path, database_url):
    def can_take(other):
        def take():
            with other._store.write_lock.held(0):
                pass

        with ThreadPoolExecutor(1) as pool:
            return not isinstance(pool.submit(take).exception(), LockBusyError)

    with Memory(tmp_path / "direct", background=False, settings={"database_url": database_url}) as direct:
        for holder in (memory, direct):
            with holder._store.write_lock.held(), holder._store.write_lock.held(0):
                assert not can_take(memory) and not can_take(direct)
            assert can_take(memory) and can_take(direct)


def test_lease_is_renewed_and_one_that_was_lost_commits_nothing(memory, database_url, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 1.0)
    store = memory._store
    with store.write_lock.held(), psycopg.connect(database_url, autocommit=True) as connection:
        time.sleep(1.5)
        assert connection.execute("SELECT until > now() FROM pyramid_data.leases").fetchall() == [(True,)]
        connection.execute("UPDATE pyramid_data.leases SET holder = 'another'")
        with pytest.raises(PyramidError, match="taken by another"), store.transaction():
            store.memory_db.set("mark", 1)
    assert store.memory_db.setting("mark") == 0
    assert memory.remember("I like tea.")


def test_pgvector_in_a_schema_of_its_own_serves_a_filtered_search_in_full(tmp_path, postgres, monkeypatch):
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute("CREATE DATABASE elsewhere")
    with psycopg.connect(url := postgres.url("elsewhere")) as connection:
        connection.execute('CREATE SCHEMA "Add Ons"; CREATE EXTENSION vector SCHEMA "Add Ons"')
    with Memory(tmp_path, background=False, settings={"database_url": url}) as memory:
        for number in range(120):
            memory.append(f"{'Cats purr' if number < 100 else 'Taxes are due on'} {number}", role="assistant")
        memory.process()
        assert "Taxes" in memory.recall("paying the government")[0].text
        monkeypatch.setattr("pyramid.store.postgres.index.EXACT_VECTORS", 0)
        monkeypatch.setattr("pyramid.store.postgres.index._PostgresCloseness._exact", None)
        reader = memory._store.index.reader
        near = reader.closeness(reader.current(), memory._embedder().embed(["Cats purr"])[0])
        found = near.nearest(5, np.arange(121) > 100)
        assert len(found) == 5 and min(found) > 100
