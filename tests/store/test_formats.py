"""What a released version stored opens, whole."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import psycopg
import pytest

from pyramid import Memory
from pyramid.store.backend import FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"


def within(old, new):
    """Later versions may add fields."""
    if isinstance(old, dict):
        return all(within(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


@pytest.mark.both_stores
@pytest.mark.parametrize("source", ["home.zip", "backup.zip"])
@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_released_format_opens_whole_and_goes_on_working(home, persona, pyramid, store, format, source):
    fixture = FIXTURES / f"format-{format}"
    if source == "home.zip":
        shutil.unpack_archive(fixture / source, home)
        if store == "postgres":
            pyramid("move", "--to", "postgres")
    with Memory(home, background=False) as memory:
        if source == "backup.zip":
            memory.restore(fixture / source)
        found = {
            "messages": memory.log(),
            "atoms": memory.atoms(status=None),
            "conflicts": memory.conflicts(),
        }
        records = json.loads(
            json.dumps({name: list(map(asdict, each)) for name, each in found.items()}, default=str)
        )
        assert within(json.loads((fixture / "held.json").read_text(encoding="utf-8")), records)
        assert memory.check() == [] and memory.entities(name="Jonas")[0].name == "Mira"

        memory.append("I have a dog called Rex.", external_id="erased")
        persona.replace("hazelnuts", "almonds")
        memory.process()
        context = memory.context(budget=2000)
        assert "Welsh" in context and "almonds" in context
        assert "Rex" not in context and "tea to coffee" not in context
        assert "quince" in memory.recall("quince")[0].text and memory.check() == []
        if format >= 2:
            assert memory.drill(memory.steps("build")[0].id) == "1 failed\r\n"
            assert [each.why for each in memory.atoms(lifecycle="superseded", concerns="billing")] == [
                "The team knows it."
            ]
    if format >= 2 and source == "home.zip":
        assert pyramid("token", "--json")[0]["rights"] == {"default": "read"}


@pytest.mark.both_stores
def test_kinds_of_atoms_are_worked_out_for_a_home_of_format_4(home, pyramid, store, request):
    def kinds():
        with Memory(home, background=False) as memory:
            atoms = memory._store.atoms.get(each.id for each in memory.atoms(status=None))
            return {atom.text: atom.kind for atom in atoms.values() if atom.prose}

    shutil.unpack_archive(FIXTURES / "format-4/home.zip", home)
    if store == "postgres":
        pyramid("move", "--to", "postgres")
        with psycopg.connect(request.getfixturevalue("database_url"), autocommit=True) as database:
            database.execute("ALTER TABLE pyramid_data.atoms DROP kind CASCADE")
            database.execute("UPDATE pyramid_data.about SET format = 4, layout = '2.12'")
        # In a process of its own, which has not seen the database in its later form.
        pyramid("status")
    assert kinds() == {
        "Prune the quince in February.": "paragraph",
        "Use MySQL.": "record",
        "The team knows it.": "record",
        "Use Postgres.": "record",
    }
