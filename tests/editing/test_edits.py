"""What a reworded, added, moved or deleted line does to memory."""

import pytest

from pyramid import PyramidError

pytestmark = pytest.mark.both_stores


def test_reworded_line_changes_every_layer_and_traces_to_the_edit(known, persona, atom_with, scenario_with):
    berlin = atom_with("Berlin")
    persona.replace("I live in Berlin", "I live in Potsdam")
    assert known.sync().files == ("personas/user.md",)

    potsdam = atom_with("Potsdam")
    assert atom_with("Berlin", "superseded").superseded_by == potsdam.id
    assert "Potsdam" in known.context() and "Berlin" not in known.context()
    assert known.recall("Potsdam")[0].id == potsdam.id
    assert berlin.id not in [hit.id for hit in known.recall("Berlin")]
    assert "Berlin" not in scenario_with("Potsdam").text
    traced = known.trace(f"personas/user.md:{persona.number('Potsdam')}")
    assert [(each.conversation, each.quote) for each in traced.sources] == [("edits", "I live in Potsdam.")]
    assert traced.history[0].file == "personas/user.md"
    assert [atom.id for atom in traced.replaces] == [berlin.id]


def test_reading_an_edit_leaves_the_file_alone_and_sync_links_it(known, persona, atom_with):
    persona.add("Facts", "- Keeps bees")
    saved = persona.text
    assert "bees" in known.context() and persona.text == saved
    known.sync()
    assert persona.line("Keeps bees").endswith(f"#{atom_with('bees').id})\n")
    assert " v1 -->" in saved and " v1 -->" not in persona.text


def test_context_reflects_an_edit_with_no_watcher_and_no_sync(known, persona):
    persona.add("Pinned", "- Call me Sam")
    assert "- Call me Sam" in known.context(budget=0)


def test_deleted_line_stays_deleted_after_regeneration(known, persona, tell, believed, home):
    persona.delete("jazz")
    tell("I love jazz.", at="2026-01-04T10:00Z", conversation="older")
    tell("I have a dog called Rex.")
    known.reindex()
    assert "jazz" not in believed() + known.context()
    assert not [path for path in home.rglob("*.md") if "jazz" in path.read_text()]
    assert {hit.status for hit in known.recall("jazz") if "jazz" in hit.text} == {"retracted"}


def test_saying_it_again_after_deleting_it_is_new_evidence(known, persona, tell):
    persona.delete("jazz")
    known.sync()
    tell("I love jazz.")
    assert "jazz" in persona.text


def test_undo_in_the_editor_brings_a_line_back(known, persona, atom_with):
    original, jazz = persona.text, atom_with("jazz")
    persona.delete("jazz")
    persona.replace("Berlin", "Potsdam")
    known.sync()
    persona.write(original)
    known.process()
    assert atom_with("jazz").id == jazz.id
    assert atom_with("Berlin").origin == "extracted"
    assert "Potsdam" not in known.context()
    assert known.check() == []


def test_moving_a_line_under_pinned_pins_it_and_moving_it_out_unpins_it(known, persona, atom_with):
    persona.add("Pinned", persona.delete("oboe"))
    known.process()
    assert atom_with("oboe").pinned and "oboe" in known.context(budget=0)
    persona.add("Preferences", persona.delete("oboe"))
    known.process()
    assert (atom_with("oboe").pinned, atom_with("oboe").type) == (False, "preference")
    assert persona.number("## Preferences") < persona.number("oboe") < persona.number("## Scenarios")


def test_pin_and_retract_commands_do_what_an_edit_does_and_can_be_undone(known, persona, atom_with):
    oboe = atom_with("oboe").id
    known.pin(oboe)
    assert persona.number("## Pinned") < persona.number("oboe") < persona.number("## Facts")
    known.pin(oboe, undo=True)
    assert persona.number("oboe") > persona.number("## Facts")
    known.retract(oboe)
    assert "oboe" not in persona.text
    with pytest.raises(PyramidError, match="retracted"):
        known.pin(oboe)
    known.retract(oboe, undo=True)
    assert "oboe" in persona.text and known.check() == []


def test_pinning_a_typed_line_moves_its_bytes(known, persona, atom_with):
    persona.add("Facts", "* Keeps   **bees** <!-- three hives -->")
    known.process()
    known.pin(atom_with("Keeps bees").id)
    assert persona.number("* Keeps   **bees** <!-- three hives -->") < persona.number("## Facts")


def test_correction_in_a_scenario_reaches_the_persona(known, persona, scenario_with, atom_with):
    scenario_with("nurse").replace("work as a nurse", "work as a midwife")
    known.sync()
    assert "midwife" in persona.text and "nurse" not in persona.text
    assert atom_with("midwife").text == "I work as a midwife."
    known.process()
    assert known.check() == []


def test_line_moved_to_another_scenario_stays_there(known, tell, persona, scenario_with, atom_with):
    tell("My sister is called Ana.")
    source, target = scenario_with("oboe"), scenario_with("Ana")
    target.replace("\n## Sources", f"{source.delete('play the oboe')}\n## Sources")
    known.process()
    assert atom_with("oboe").origin == "extracted"
    assert "oboe" not in source.text and target.path.name in persona.line("oboe")
    assert known.check() == []


def test_line_cut_in_one_save_and_pasted_in_a_later_one_survives(known, tell, scenario_with, atom_with):
    tell("My sister is called Ana.")
    oboe, source, target = atom_with("oboe"), scenario_with("oboe"), scenario_with("Ana")
    line = source.delete("play the oboe")
    known.process()
    target.replace("\n## Sources", f"{line}\n## Sources")
    known.process()
    assert atom_with("oboe").id == oboe.id and "oboe" not in source.text
    assert known.check() == []


def test_stripped_link_is_put_back_and_changes_nothing(known, persona):
    before, line = known.atoms(), persona.line("jazz")
    persona.replace(line, "- I love jazz.\n")
    known.process()
    assert known.atoms() == before and persona.line("jazz") == line


def test_line_started_from_a_copy_gets_a_link_of_its_own(known, persona, atom_with):
    line = persona.line("jazz")
    persona.replace(line, line + line.replace("jazz", "fado"))
    known.process()
    assert atom_with("jazz").id in persona.line("jazz")
    assert atom_with("fado").id in persona.line("fado") and atom_with("jazz").id not in persona.line("fado")


def test_struck_line_is_retracted_and_its_bytes_are_kept(known, persona, believed):
    persona.replace("I love jazz.", "~~I love jazz.~~")
    known.process()
    assert "jazz" not in believed() + known.context()
    assert "~~I love jazz.~~" in persona.text


@pytest.mark.parametrize(
    "typed", ["Keeps bees", "• Keeps bees", "-Keeps bees", "      - Keeps bees", "1. Keeps bees"]
)
def test_line_typed_right_below_an_item_is_a_new_one(known, persona, atom_with, typed):
    line = persona.line("jazz")
    persona.replace(line, f"{line}{typed}\n")
    known.process()
    assert atom_with("bees").text == "Keeps bees"
    assert atom_with("jazz").origin == "extracted"
    assert typed in persona.text


def test_prose_headings_comments_and_front_matter_survive_byte_for_byte(known, persona, tell):
    own = "## My own heading  \n\nA paragraph with *my*   spacing,\nwrapped here.\n\n"
    own += "<!-- a comment -->\n\n```\ncode\n```\n\n"
    persona.replace("## Facts", f"{own}## Facts")
    persona.replace("aliases: []", "aliases: []  # none yet\nzip: 01234\ncontent: no")
    tell("I moved to Lisbon last week.", "I have a dog called Rex.")
    assert own in persona.text and "aliases: []  # none yet\nzip: 01234\ncontent: no" in persona.text
    assert "Rex" in persona.text
    assert "A paragraph with my spacing, wrapped here." in known.context()


def test_renamed_heading_keeps_its_lines_and_takes_new_ones(known, persona, tell):
    persona.replace("## Facts", "## The basics")
    tell("I am vegetarian.")
    assert "## Facts" not in persona.text
    assert persona.number("## The basics") < persona.number("vegetarian") < persona.number("## Preferences")


def test_new_scenario_written_by_hand_is_indexed_and_left_as_it_is(known, page):
    garden = page("scenarios/Garden.md")
    garden.write(text := "# Garden\n\nThe south bed floods in spring.\n\n- Prune the quince in February\n")
    known.process()
    (hit, *_) = known.recall("quince", layer="scenario")
    assert (hit.location, hit.sources[0].quote) == ("scenarios/Garden.md:5", "Prune the quince in February")
    assert "floods" in known.recall("south bed")[0].text
    assert garden.text == text and known.check() == []


@pytest.mark.parametrize("name", ["Background", "background"])
def test_hand_written_file_is_joined_by_the_scenario_of_the_same_name(memory, page, tell, home, name):
    page(f"scenarios/{name}.md").write("My own words on the garden.\n")
    tell("I grow tomatoes in my garden every summer.")
    (only,) = [path for path in home.glob("scenarios/*") if path.stem.lower() == "background"]
    assert only.read_text().startswith("My own words on the garden.\n") and "tomatoes" in only.read_text()


def test_names_that_differ_only_by_case_or_unicode_form_share_one_persona(memory, page, home):
    page("personas/Jose\u0301.md").write("- Typed by hand\n")
    for speaker in ("José", "JOSE\u0301"):
        memory.append("I play the oboe.", speaker=speaker)
    memory.process()
    (only,) = home.glob("personas/*")
    assert "Typed by hand" in only.read_text() and only.read_text().count("oboe") == 1


def test_alias_in_front_matter_merges_a_speaker_into_the_owner(known, persona, tell, home):
    tell("I have a dog called Rex.", speaker="Sam")
    assert (home / "personas/sam.md").exists()
    persona.replace("aliases: []", "aliases: [Sam]")
    known.process()
    assert "Rex" in persona.text and not (home / "personas/sam.md").exists()
    tell("I moved to Lisbon.", speaker="Sam")
    assert "Berlin" not in known.context() and known.check() == []
    persona.replace("aliases: [Sam]", "aliases: []")
    known.process()
    assert "Rex" not in persona.text and "Rex" in (home / "personas/sam.md").read_text()


def test_later_words_against_a_typed_line_open_a_conflict_and_leave_it(known, persona, tell, atom_with):
    persona.replace("Berlin", "Potsdam")
    known.sync()
    tell("I moved to Lisbon.")
    (conflict,) = known.conflicts()
    assert (conflict.older.id, conflict.newer.id) == (atom_with("Potsdam").id, atom_with("Lisbon").id)
    assert "Potsdam" in persona.text and "(in conflict)" in persona.line("Lisbon")

    known.resolve(conflict.id, how="supersede")
    assert "Potsdam" not in persona.text and "(in conflict)" not in persona.text
    known.resolve(conflict.id, undo=True)
    assert "Potsdam" in persona.text and len(known.conflicts()) == 1


def test_earlier_version_can_be_shown_and_put_back(known, persona, believed):
    persona.add("Facts", "- Keeps bees")
    persona.delete("jazz")
    known.process()
    first, edit, _ = known.versions("personas/user.md")
    assert (first.by, edit.by) == ("pyramid", "person") and "jazz" in first.text
    known.revert("personas/user.md", version=first.number)
    assert "jazz" in believed() and "bees" not in believed()


def test_secret_typed_into_a_file_is_masked_everywhere(known, persona, files_holding):
    secret = "ghp_" + "x7Kq2" * 7
    persona.add("Facts", f"- Token is {secret}")
    known.process()
    assert files_holding(secret) == []


def test_correction_takes_over_the_period_of_the_line_it_corrects(known, persona):
    persona.replace("peanuts", "cashews")
    known.sync()
    held = " ".join(atom.text for atom in known.atoms(as_of="2026-06-01"))
    assert "cashews" in held and "peanuts" not in held


def test_history_can_be_corrected_deleted_and_put_back(known, tell, scenario_with):
    def held_then():
        known.process()
        assert "Lisbon" in known.context() and known.check() == []
        return " ".join(atom.text for atom in known.atoms(as_of="2026-02-01"))

    tell("I moved to Lisbon.", at="2026-03-09")
    scenario = scenario_with("Lisbon")
    scenario.replace("live in Berlin", "live in Potsdam")
    assert "Potsdam" in held_then() and "Berlin" not in held_then() + scenario.text
    saved = scenario.text
    scenario.delete("live in Potsdam")
    known.sync()
    assert "Potsdam" not in " ".join(atom.text for atom in known.atoms(as_of="2026-02-01"))
    scenario.write(saved)
    assert "Potsdam" in held_then() and "Potsdam" not in known.context()


def test_nested_item_stays_with_its_parent(known, persona, home):
    line = persona.line("oboe")
    persona.replace(line, f"{line}  - since age nine\n")
    known.process()
    assert "]\n  - since age nine [" in known.context()
    assert not [path for path in home.glob("scenarios/*") if "age nine" in path.read_text()]


def test_note_on_a_conflict_reaches_agents_and_undo_takes_back_an_inherited_pin(known, tell, atom_with):
    known.pin(atom_with("Berlin").id)
    tell("I moved to Lisbon.")
    (conflict,) = known.conflicts()
    known.resolve(conflict.id, how="annotate", note="Has two homes (for now)")
    assert "(note: Has two homes for now)" in known.context()
    assert known.resolve(conflict.id, how="supersede").newer.pinned
    assert not known.resolve(conflict.id, undo=True).newer.pinned


def test_fact_that_a_typed_line_outdates_stays_in_history(memory, tell, home):
    tell("I live in Berlin.", at="2026-01-04T10:00Z")
    path = home / "personas" / "user.md"
    path.write_text(path.read_text() + "\n- I moved to Lisbon.\n")
    memory.process()
    assert [atom.text for atom in memory.atoms(status="superseded")] == ["User: I live in Berlin."]
    lines = [line for each in home.glob("scenarios/*.md") for line in each.read_text().splitlines()]
    assert [line for line in lines if "Berlin" in line and "replaced" in line]
