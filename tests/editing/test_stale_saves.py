"""A save is a difference from the version that its author saw."""

import pytest

pytestmark = pytest.mark.both_stores


@pytest.mark.parametrize("reads", ["sync", "context", "process"])
def test_second_editor_undoes_nothing_of_the_first(known, persona, reads):
    opened = persona.text
    persona.replace("Berlin", "Hamburg")
    persona.add("Facts", "- Keeps bees")
    persona.delete("oboe")
    persona.replace("aliases: []", "aliases: [Sam]")
    persona.replace("## Facts", "## Mine\n\nA paragraph. <!-- and a comment -->\n\n## Facts")
    getattr(known, reads)()
    persona.write(opened.replace("jazz", "fado").replace("## Facts\n", "## Facts\n- Plays chess\n"))
    context = known.context()
    for text in (context, persona.text):
        assert all(word in text for word in ("Hamburg", "bees", "fado", "chess", "A paragraph."))
        assert not any(word in text for word in ("Berlin", "jazz", "oboe"))
    assert "[Sam]" in persona.text and "## Mine\n\nA paragraph. <!-- and a comment -->" in persona.text
    assert known.check() == []


def test_editor_that_saves_as_one_types_leaves_no_drafts(known, persona, believed):
    opened = persona.text
    for typed in ("- Ke", "- Keeps be", "- Keeps wasps", "- ", "- Plays chess"):
        persona.write(opened.replace("## Facts\n", f"## Facts\n{typed}\n"))
        known.sync()
    assert believed().splitlines()[5:] == ["Plays chess"]


def test_line_that_was_read_can_be_replaced_by_quite_another(known, persona, believed):
    persona.add("Facts", "- Keeps bees")
    known.sync()
    persona.replace("Keeps bees", "Plays chess")
    known.sync()
    assert believed().splitlines()[5:] == ["Plays chess"]


def test_unchanged_save_of_an_old_copy_is_mended_at_once(known, persona, atom_with):
    opened = persona.text
    known.retract(atom_with("jazz").id)
    known.remember("I keep bees.")
    known.sync()
    persona.write(opened)
    assert "bees" in known.context() and "bees" in persona.text and "jazz" not in persona.text


def test_stale_save_cannot_undo_a_revert(known, persona, believed):
    persona.add("Facts", "- Keeps bees")
    known.sync()
    opened = persona.text
    known.revert("personas/user.md", version=1)
    persona.write(opened.replace("jazz", "fado"))
    known.sync()
    assert "fado" in believed() and "bees" not in believed() + persona.text


def test_rewording_a_disputed_line_keeps_the_conflict_and_the_label_is_not_its_words(
    known, persona, tell, atom_with
):
    known.pin(atom_with("Berlin").id)
    tell("I moved to Lisbon.")
    persona.replace("I moved to Lisbon. (in conflict)", "I moved to Lagos. (in conflict) For good.")
    known.process()
    (conflict,) = known.conflicts()
    assert conflict.newer.text == "I moved to Lagos. For good." and "(in conflict)" in persona.line("Lagos")
    known.resolve(conflict.id, how="retain")
    assert "in conflict" not in persona.text + known.context()


@pytest.mark.parametrize("again", ["I work as a nurse.", "I'm a nurse."])
def test_corrected_words_said_again_open_a_conflict(known, persona, tell, again):
    persona.replace("I work as a nurse.", "Retired last spring")
    known.sync()
    tell(again)
    assert [(each.older.text, each.newer.text) for each in known.conflicts()] == [
        ("Retired last spring", f"User: {again}")
    ]


def test_reopening_the_older_of_two_conflicts_disputes_what_holds_now(known, tell, atom_with):
    known.pin(atom_with("Berlin").id)
    resolved = []
    for city in ("Lisbon", "Madrid"):
        tell(f"I moved to {city}.")
        resolved.append(known.resolve(known.conflicts()[0].id, how="supersede"))
    known.resolve(resolved[0].id, undo=True)
    assert [(c.older.id, c.newer.id) for c in known.conflicts()] == [
        (atom_with("Berlin").id, atom_with("Madrid").id)
    ]


def test_statement_that_lost_to_an_older_one_never_held(known, tell, atom_with, home):
    known.pin(atom_with("Berlin").id)
    tell("I moved to Lisbon.", at="2026-03-09")
    tell("I moved to Lisbon.", at="2026-04-09")
    (conflict,) = known.conflicts()
    known.resolve(conflict.id, how="supersede", keep=conflict.older.id)
    assert "Lisbon" not in str(known.atoms(as_of="2026-03-20"))
    assert not any("Lisbon" in path.read_text() for path in home.rglob("*.md"))
    known.resolve(conflict.id, undo=True)
    assert "Lisbon" in str(known.atoms(as_of="2026-03-20"))


@pytest.mark.parametrize("mended", ["Berlinn", "Berlin, Germany"])
def test_mending_a_line_that_was_replaced_meanwhile_leaves_it_replaced(
    known, persona, tell, believed, mended
):
    opened = persona.text
    tell("I moved to Lisbon.", at="2026-03-09")
    persona.write(opened.replace("Berlin", mended))
    known.process()
    for text in (believed(), persona.text, known.context()):
        assert "Lisbon" in text and "Berlin" not in text
    assert [mended in atom.text for atom in known.atoms(status="superseded")] == [True]
    assert any(mended in file.read_text() for file in known.path.glob("scenarios/*.md"))
    assert known.check() == []


def test_two_editors_keep_their_different_lines_at_one_place(known, persona, believed):
    opened = persona.text
    for typed in ("I take insulin every morning.", "I walk the dog every morning."):
        persona.write(opened.replace("## Facts\n", f"## Facts\n- {typed}\n"))
        known.sync()
    assert "insulin" in believed() and "dog" in believed()


def test_change_to_a_line_that_was_erased_meanwhile_is_reported(known, persona, atom_with, caplog):
    opened = persona.text
    known.forget(atom_with("oboe").id)
    persona.write(opened.replace("the oboe", "the oboe badly"))
    known.sync()
    assert "oboe" not in persona.text + caplog.text
    assert "personas/user.md, line" in caplog.text and "links to something that was erased" in caplog.text


def test_line_that_is_reworded_gets_its_new_link(known, persona, atom_with):
    persona.replace("the oboe", "the harp")
    known.sync()
    assert persona.line("harp").endswith(f"#{atom_with('harp').id})\n")
