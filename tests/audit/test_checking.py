import subprocess
import sys

import pytest

from pyramid import Memory, PyramidError

pytestmark = pytest.mark.both_stores


def tamper(file, sql):
    script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.executescript(sys.argv[2]); c.close()"
    subprocess.run([sys.executable, "-c", script, file, sql], check=True)


@pytest.mark.parametrize(
    ("file", "sql", "fault"),
    [
        ("messages.db", "UPDATE messages SET text = 'I live in Bergen.' WHERE seq = 1", "was altered"),
        ("messages.db", "UPDATE messages SET speaker = 'Ana' WHERE seq = 2", "was altered"),
        ("messages.db", "DELETE FROM messages WHERE seq = 3", "number 3 was removed"),
        (
            "messages.db",
            "DELETE FROM messages WHERE seq = 5; UPDATE sqlite_sequence SET seq = 4",
            "number 5 was removed",
        ),
        ("memory.db", "UPDATE atoms SET text = 'User is rich.' WHERE seq = 1", "no longer says"),
        ("memory.db", "UPDATE sources SET end = 999", "not in message"),
        ("memory.db", "DELETE FROM sources", "has no source"),
        ("memory.db", "DELETE FROM atoms WHERE seq = 1", "is missing"),
        ("index.db", "DELETE FROM words WHERE rowid = 1", "pyramid reindex"),
    ],
)
@pytest.mark.sqlite_only
def test_change_made_outside_the_product_is_found(known, home, file, sql, fault):
    assert known.check() == []
    tamper(home / "db" / file, sql)
    assert any(fault in each for each in known.check())


def test_falsified_quote_in_a_scenario_is_found(known, scenario_with):
    scenario_with("Berlin").replace('"I live in Berlin."', '"I live in Bergen."')
    assert "the quote is not in message" in known.check()[0]


def test_trace_goes_up_from_a_message_and_shows_the_turns_around_it(known, atom_with):
    message = known.log()[1]
    traced = known.trace(message.id)
    assert [atom.id for atom in traced.atoms] == [atom_with("nurse").id]
    assert {location.split("/")[0] for location in traced.locations} == {"personas", "scenarios"}
    assert list(traced.messages) == known.log()[:3]


@pytest.mark.parametrize(
    "target", ["a-0000000", "m-0000000", "personas/user.md:1", "personas/user.md:999", "../x.md:1", "what"]
)
def test_trace_of_nothing_is_a_clear_error(known, target):
    with pytest.raises(PyramidError):
        known.trace(target)


@pytest.mark.sqlite_only
def test_home_from_a_newer_version_is_refused_untouched(known, home):
    known.close()
    tamper(home / "db/memory.db", "PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    with pytest.raises(PyramidError, match="newer version"):
        Memory(home)
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"junk" * 4096)]
)
@pytest.mark.sqlite_only
def test_lost_or_damaged_index_is_rebuilt_to_the_same_hits(known, home, damage):
    before = [hit.id for hit in known.recall("music I enjoy")]
    known.close()
    damage(home / "db/index.db")
    with Memory(home, background=False) as memory:
        memory.reindex()
        assert [hit.id for hit in memory.recall("music I enjoy")] == before and memory.check() == []


@pytest.mark.sqlite_only
def test_index_that_another_process_has_merged_is_not_taken_for_damaged(memory, home):
    memory.append("I keep bees.")
    assert memory.recall("bees")
    with Memory(home, background=False) as other:
        for number in range(40):
            other.append(f"Note {number}.")
            other.recall("note")
    assert memory._store.index.db.faults() == []
