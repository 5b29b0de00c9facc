"""Two machines, each with a folder of its own, and one database."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyramid import Memory
from pyramid.documents.rebase import rebase


@pytest.fixture
def store():
    return "postgres"


@pytest.fixture
def other(known, tmp_path, database_url, persona):
    with Memory(tmp_path / "other", background=False, settings={"database_url": database_url}) as memory:
        memory.sync()
        page = type(persona)
        yield SimpleNamespace(memory=memory, page=lambda path="personas/user.md": page(memory.path / path))


def settle(*memories):
    for memory in (*memories, *memories):
        memory.process()


def test_new_folder_gets_every_document(other, persona):
    assert other.page().text == persona.text and "oboe" in other.page("scenarios/background.md").text


def test_edits_made_at_once_on_two_machines_both_stay(known, other, persona, believed):
    persona.add("Facts", "- Keeps bees")
    persona.replace("Berlin", "Bern")
    persona.write(persona.text + "\n## My own heading\n\nA paragraph of mine.\n")
    other.page().add("Facts", "- Speaks Welsh")
    other.page().delete("jazz")
    other.page().replace("## Pinned", "<!-- my comment -->\n\n## Pinned")
    settle(known, other.memory)
    assert persona.text == other.page().text and known.check() == []
    for words in ("bees", "Bern", "Welsh", "## My own heading\n\nA paragraph of mine.", "my comment"):
        assert persona.text.count(words) == 1
    assert "jazz" not in persona.text + believed() and "Berlin" not in persona.text + believed()
    assert "bees" in believed() and "Welsh" in believed()


def test_one_line_reworded_on_both_machines_keeps_both_wordings(known, other, persona):
    persona.replace("Berlin", "Bern")
    other.page().replace("Berlin", "Basel")
    settle(known, other.memory)
    assert persona.text == other.page().text and "Bern" in persona.text and "Basel" in persona.text


def test_folder_that_was_away_loses_no_news_and_keeps_its_edit(known, other, persona, tell, believed):
    other.page().delete("oboe")
    for words in ("I have a dog called Rex.", "I moved to Lisbon."):
        tell(words)
    settle(other.memory, known)
    assert "Rex" in other.page().text and "Lisbon" in other.page().text
    assert "oboe" not in persona.text + believed() and persona.text == other.page().text


def test_same_new_file_on_both_machines_has_both_texts(known, other, page):
    page("scenarios/Garden.md").write("# Garden\n\n- Prune the quince.\n")
    other.page("scenarios/Garden.md").write("# Garden\n\n- Net the cherries.\n")
    settle(known, other.memory)
    text = page("scenarios/Garden.md").text
    assert [text.count(words) for words in ("# Garden", "- Prune the quince", "- Net the cherries")] == [
        1,
        1,
        1,
    ]


def test_edit_follows_a_file_that_was_renamed_elsewhere(known, other, home, page):
    (home / "scenarios/background.md").rename(home / "scenarios/sounds.md")
    known.sync()
    other.page("scenarios/background.md").replace("play the oboe", "play the bassoon")
    settle(other.memory, known)
    assert (
        "bassoon" in page("scenarios/sounds.md").text
        and not other.page("scenarios/background.md").path.exists()
    )


@pytest.mark.parametrize("damage", ["", "<<<<<<< a\n=======\n>>>>>>> b\n", None])
def test_damaged_or_missing_file_does_not_spread(known, other, persona, damage):
    before = other.page().text
    persona.path.unlink() if damage is None else persona.write(damage)
    assert known.sync().problems
    other.memory.sync()
    assert other.page().text == before and len(known.atoms()) == 5


def test_erasure_reaches_the_other_folder_when_it_next_syncs(known, other, tell, files_holding):
    tell("My ferret is called Zorblax.", conversation="pets")
    known.offload("Zorblax ran", task="pets")
    other.memory.process()
    assert len(files_holding("Zorblax", other.memory.path)) >= 3
    assert "PostgreSQL" in known.forget(conversation="pets").not_cleaned[-1]
    other.memory.sync()
    assert files_holding("Zorblax", other.memory.path) == files_holding("Zorblax") == []


def test_watchers_carry_edits_both_ways(known, other, home, persona, database_url, eventually):
    with Memory(home), Memory(other.memory.path, settings={"database_url": database_url}):
        persona.add("Facts", "- Keeps bees")
        other.page().add("Facts", "- Speaks Welsh")
        eventually(lambda: all(w in page.text for w in ("bees", "Welsh") for page in (persona, other.page())))


@given(st.data())
def test_rebasing_keeps_every_added_line_and_drops_every_deleted_one(data):
    base = [f"- line {number}" for number in range(data.draw(st.integers(0, 8)))]

    def edited(who):
        lines = [line for line in base if data.draw(st.integers(0, 3))]
        for number in range(data.draw(st.integers(0, 3))):
            lines.insert(data.draw(st.integers(0, len(lines))), f"- {who} {number}")
        return lines

    mine, theirs = edited("mine"), edited("theirs")
    merged = rebase(*("".join(f"{line}\n" for line in each) for each in (base, mine, theirs)))[0].splitlines()
    assert sorted(merged) == sorted({*mine, *theirs} - ({*base} - {*mine}) - ({*base} - {*theirs}))
    for side in (mine, theirs):
        assert [line for line in merged if line in side] == [line for line in side if line in merged]
