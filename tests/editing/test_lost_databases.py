import shutil

import pytest

from pyramid import Memory, PyramidError


def lose(home, name):
    for file in home.glob(f"db/{name}.db*"):
        file.unlink()


def state(memory):
    memory.process()
    return sorted((atom.text, atom.origin, atom.pinned) for atom in memory.atoms())


def test_what_people_did_is_replayed_when_memory_db_is_lost(
    known, home, persona, tell, atom_with, files_holding
):
    persona.delete("peanuts")
    persona.delete("jazz")
    persona.replace("nurse", "midwife")
    persona.add("Facts", "- Keeps bees\n\nA note on zebras.\n")
    known.pin(atom_with("oboe").id)
    known.remember("I speak Welsh.")
    known.retract(known.remember("I own a yacht.").id)
    tell("I moved to Lisbon.", "I love jazz.")
    before, messages = state(known), len(known.log())
    known.close()
    lose(home, "memory")
    with Memory(home, background=False) as memory:
        assert "peanuts" not in memory.context()
        assert state(memory) == before
        assert memory.check() == [] and len(memory.log()) == messages
        assert "Berlin" in str(memory.atoms(as_of="2026-02-01"))
        memory.forget(next(atom.id for atom in memory.atoms() if "bees" in atom.text))
        assert files_holding("bees") == []


def test_lost_messages_db_is_refused_with_the_cure(known, home, pyramid):
    known.close()
    lose(home, "messages")
    for command in (["append", "I drive a Volvo."], ["process"]):
        assert "restore a backup" in pyramid(*command, status=1).stderr
    assert "messages.db is missing" in pyramid("doctor", status=1).stdout
    shutil.move(home / "db", home.parent / "old")
    assert "oboe" in pyramid("context").stdout


def test_older_messages_db_is_refused(home, pyramid, tmp_path):
    pyramid("append", "Hello")
    shutil.copy(home / "db/messages.db", tmp_path / "older")
    pyramid("append", "I live in Berlin.")
    pyramid("process")
    shutil.copy(tmp_path / "older", home / "db/messages.db")
    with Memory(home, background=False) as memory, pytest.raises(PyramidError, match="older than memory"):
        memory.process()
    assert "older than memory" in pyramid("doctor", status=1).stdout
