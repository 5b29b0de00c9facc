"""A home that the rule-based release wrote, read again."""

import shutil
from pathlib import Path

import pytest

pytestmark = [pytest.mark.both_stores, pytest.mark.usefixtures("shelf")]


@pytest.fixture
def home(home, store):
    """`read-by-rules.py`, beside the archive, made it."""
    from pyramid.cli import main

    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/format-2/read-by-rules.zip", home)
    if store == "postgres":
        main(["--home", str(home), "move", "--to", "postgres"])
    return home


def test_status_suggests_it_and_a_dry_run_changes_nothing(memory, pyramid):
    before = memory.atoms(status=None)
    assert "pyramid reread" in pyramid("status").stdout
    assert pyramid("reread", "--dry-run", "--json")["dropped"] > 0
    memory.process()
    assert memory.atoms(status=None) == before


def test_junk_goes_and_wrong_replacements_are_undone(memory, believed, atom_with, persona):
    assert "Merge from main" in believed() and atom_with("Sara", "superseded")
    memory.reread()
    assert "Merge from main" not in believed() + persona.text
    assert "wedding of Sara" in believed() and "wedding of Priya" in believed()
    assert "User: use uv for everything here." in believed()
    assert atom_with("I live in Berlin", "superseded").superseded_by == atom_with("Lisbon").id
    assert memory.status().notices == () and memory.check() == []
    assert memory.reread().messages == 0


def test_all_that_a_person_touched_stays_as_they_left_it(memory, believed, atom_with, persona):
    touched = [atom_with(words) for words in ("oboe", "hazelnuts", "window seats")]
    memory.reread()
    assert [atom_with(words) for words in ("oboe", "hazelnuts", "window seats")] == touched
    assert touched[0].pinned and "hazelnuts" in persona.text
    assert not any(word in believed() + persona.text for word in ("walnuts", "jazz", "Rex"))


def test_erasure_reaches_the_lines_that_were_dropped(memory, files_holding):
    memory.reread()
    for words in ("Merge from main", "Priya"):
        memory.forget(next(message.id for message in memory.log() if words in message.text))
        assert files_holding(words) == []


def test_interrupted_it_leaves_files_that_can_be_edited(memory, persona, believed, monkeypatch):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    monkeypatch.setattr("pyramid.atoms.old_atoms.BATCH_MESSAGES", 6)
    with pytest.raises(KeyboardInterrupt):
        memory.reread(progress=interrupt)
    assert "Merge from main" not in persona.text
    persona.delete("use uv")
    memory.reread()
    assert "use uv" not in believed() and memory.check() == []


def test_replacement_that_a_person_undid_is_not_made_again(memory, atom_with):
    memory.retract(atom_with("Berlin", "superseded").id, undo=True)
    memory.reread()
    assert atom_with("Berlin") and len(memory.conflicts()) == 1


def test_fixed_topics_are_filed_again_unless_a_person_wrote_there(memory, home, page, scenario_with):
    page("scenarios/music.md").replace("\n## Sources", "- Takes lessons on Mondays\n\n## Sources")
    memory.reread()
    assert scenario_with("Takes lessons on Mondays").path.name == "music.md"
    assert (
        not (home / "scenarios/home-and-moving.md").exists()
        and "Lisbon" in page("scenarios/background.md").text
    )
    assert memory.check() == []
