"""Correcting memory in a browser."""

import pytest
from playwright.sync_api import expect


def start_editing(tab, words):
    tab.get_by_role("listitem").filter(has_text=words).get_by_role("button", name="Edit").click()
    return tab.get_by_role("textbox", name="Line")


def test_edited_persona_line_reaches_the_file_and_the_startup_context(
    known, tab, visit, click, shown, persona
):
    visit()
    start_editing(tab, "Berlin").fill("Lives in Hamburg.")
    click("Save")
    expect(tab.get_by_role("link", name="Lives in Hamburg.")).to_be_visible()
    click("Startup context", "link")
    shown.to_contain_text("Exactly what an agent gets")
    assert tab.locator("pre").text_content() == known.context()
    assert "Hamburg" in known.context() and "Berlin" not in known.context()
    assert "- Lives in Hamburg." in persona.text


def test_line_is_traced_and_reworded_by_keyboard_alone(known, tab, visit, believed):
    visit()
    tab.keyboard.press("j")
    tab.keyboard.press("Enter")
    expect(tab.locator("mark")).to_be_visible()
    tab.keyboard.press("e")
    tab.keyboard.press("ControlOrMeta+a")
    tab.keyboard.type("Keeps bees.\n")
    expect(tab.get_by_role("region", name="Conversation").locator("mark")).to_have_text("Keeps bees.")
    assert "Keeps bees." in believed()


def test_added_line_is_pinned_under_pinned(known, tab, visit, click, atom_with):
    visit()
    click("Add a line to Pinned")
    tab.get_by_label("New line").fill("Never book flights before noon.")
    click("Save")
    expect(tab.get_by_role("link", name="Never book flights")).to_be_visible()
    assert atom_with("flights").pinned


def test_outside_edit_appears_without_a_reload(known, visit, shown, persona):
    visit()
    persona.replace("Berlin", "Oslo")
    shown.to_contain_text("live in Oslo")


def test_stale_page_keeps_a_newer_save_of_another_line(known, tab, visit, click, shown, persona, believed):
    visit()
    click("Edit Markdown")
    source = tab.get_by_role("textbox", name="Markdown")
    source.fill(source.input_value().replace("jazz", "fado"))
    persona.replace("Berlin", "Oslo")
    click("Save")
    expect(tab.get_by_role("link", name="fado")).to_be_visible()
    assert "Oslo" in persona.text and "Oslo" in believed() and "Berlin" not in believed()


@pytest.mark.parametrize(
    ("whose", "kept", "dropped"), [("mine", "Hamburg", "Oslo"), ("theirs", "Oslo", "Hamburg")]
)
def test_clash_on_one_line_keeps_the_words_and_offers_a_choice(
    known, tab, visit, click, persona, believed, whose, kept, dropped
):
    visit()
    box = start_editing(tab, "Berlin")
    box.fill("Lives in Hamburg.")
    persona.replace("Berlin", "Oslo")
    click("Save")
    expect(tab.get_by_role("alert")).to_contain_text("live in Oslo")
    expect(box).to_have_value("Lives in Hamburg.")
    assert "Oslo" in persona.text and "Hamburg" not in persona.text
    click(f"Keep {whose}")
    expect(tab.get_by_role("link", name=kept)).to_be_visible()
    assert kept in persona.text and kept in believed() and dropped not in persona.text + believed()


def test_editor_left_open_undoes_nothing_that_the_page_saved(
    known, tab, visit, click, shown, persona, eventually
):
    opened = persona.text
    visit()
    start_editing(tab, "Berlin").fill("I live in Hamburg.")
    click("Save")
    shown.to_contain_text("Hamburg")
    click("Add a line to Facts")
    tab.get_by_label("New line").fill("I keep bees.")
    click("Save")
    expect(tab.get_by_role("link", name="I keep bees.")).to_be_visible()
    persona.write(opened.replace("jazz", "fado"))
    eventually(lambda: "bees" in persona.text)
    for text in (persona.text, known.context()):
        assert all(word in text for word in ("Hamburg", "bees", "fado"))
        assert "Berlin" not in text and "jazz" not in text


def test_added_line_is_stored_as_typed(known, tab, visit, click, believed):
    typed = [
        "# of kids: 2",
        "> 10 years of Python",
        "1984. That is the year.",
        "Likes *nix, <b> and [x](y) in a_b",
    ]
    visit()
    for words in typed:
        click("Add a line to Facts")
        tab.get_by_label("New line").fill(words)
        click("Save")
        expect(tab.get_by_role("link", name=words)).to_be_visible()
    assert believed().splitlines()[-4:] == typed


def test_undo_goes_to_the_space_of_the_action(known, tab, visit, click, shown, atom_with):
    visit(atom=atom_with("oboe").id)
    click("Retract")
    expect(tab.get_by_role("button", name="Restore")).to_be_visible()
    visit(space="default")
    click("Undo")
    expect(tab.locator("#notice")).to_contain_text("Undone")
    assert "oboe" in known.context()


def test_timeline_says_when_a_fact_changed_and_a_message_has_one_date(known, tell, visit, shown, atom_with):
    tell("I moved to Lisbon.", at="2026-03-09T18:30-08:00")
    visit(view="timeline")
    shown.to_contain_text("Since 9 Mar 2026")
    visit(atom=atom_with("Lisbon").id)
    shown.to_contain_text("9 Mar 2026, 18:30")
    shown.not_to_contain_text("10 Mar 2026")


def test_forgetting_asks_again_when_more_would_go_and_offers_what_is_related(
    memory, tell, tab, visit, click, files_holding
):
    tell("I live in Oslo.", speaker="Mira Novak")
    tell("Mira has a pet axolotl.")
    visit(file="personas/mira-novak.md")
    click("Forget person")
    expect(tab.get_by_role("dialog")).to_contain_text("axolotl")
    memory.append("Mira Novak owes me ten euros.")
    click("Forget for good")
    expect(tab.get_by_role("dialog").last).to_contain_text("Memory has changed")
    assert len(memory.log()) == 3
    click("Include those too")
    expect(tab.get_by_role("button", name="Include those too")).to_have_count(0)
    click("Forget for good")
    expect(tab.locator("#notice")).to_contain_text("Erased")
    assert files_holding("Mira") == []


def test_pin_and_retract_can_be_undone(known, tab, visit, click, shown, atom_with):
    visit(atom=atom_with("oboe").id)
    click("Pin")
    expect(tab.get_by_role("button", name="Unpin")).to_be_visible()
    assert atom_with("oboe").pinned
    click("Retract")
    expect(tab.get_by_role("button", name="Restore")).to_be_visible()
    assert "oboe" not in known.context()
    click("Undo")
    expect(tab.get_by_role("button", name="Retract")).to_be_visible()
    assert "oboe" in known.context()


def test_forgetting_shows_what_goes_before_it_erases(
    known, tab, visit, click, atom_with, believed, files_holding
):
    visit(atom=atom_with("peanuts").id)
    click("Forget")
    expect(tab.get_by_role("dialog")).to_contain_text("I am allergic to peanuts.")
    click("Cancel")
    assert "peanuts" in believed()
    click("Forget")
    click("Forget for good")
    expect(tab.get_by_role("button", name="Edit Markdown")).to_be_visible()
    assert files_holding("peanuts") == []


def test_conflict_is_shown_with_both_quotes_and_resolved(
    known, tell, tab, visit, click, shown, atom_with, believed
):
    known.pin(atom_with("Berlin").id)
    tell("I live in Madrid.")
    visit(view="review")
    expect(tab.locator("mark")).to_have_text(["I live in Berlin.", "I live in Madrid."])
    click("Keep newer")
    shown.to_contain_text("No open conflicts")
    assert "Madrid" in believed() and "Berlin" not in believed()


def test_earlier_version_is_compared_and_restored(known, tab, visit, click, persona, believed):
    persona.replace("Berlin", "Oslo")
    known.sync()
    visit(view="versions")
    expect(tab.locator("del strong")).to_have_text("Berlin")
    expect(tab.locator("ins strong")).to_have_text("Oslo")
    tab.get_by_label("To version").select_option("1")
    click("Restore version 1")
    expect(tab.get_by_role("dialog")).to_contain_text("I live in Oslo.")
    click("Restore")
    expect(tab.locator("ins strong")).to_have_text("Berlin")
    assert "Berlin" in believed() and "Oslo" not in believed()
    click("Undo")
    expect(tab.locator("#notice")).to_contain_text("Undone")
    assert "Oslo" in believed() and "Berlin" not in believed()


def test_project_opens_on_its_wiki_which_leads_to_a_record_that_can_be_accepted(memory, tab, visit, click):
    memory.remember("Use Kafka.", lifecycle="rejected", concerns="billing")
    memory.process()
    visit()
    tab.get_by_role("article").get_by_role("link", name="Decisions", exact=True).click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Decisions")
    click("Use Kafka", "link")
    click("Accept")
    expect(tab.get_by_role("button", name="Retract")).to_be_visible()
    assert memory.atoms()[0].lifecycle == "accepted"
