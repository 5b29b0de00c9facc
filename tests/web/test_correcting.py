"""Correcting memory in a browser."""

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


def test_stale_page_is_refused_on_the_same_line_and_keeps_the_words(known, tab, visit, click, persona):
    visit()
    box = start_editing(tab, "Berlin")
    box.fill("Lives in Hamburg.")
    persona.replace("Berlin", "Oslo")
    click("Save")
    expect(tab.get_by_role("alert")).to_contain_text("live in Oslo")
    expect(box).to_have_value("Lives in Hamburg.")
    assert "Oslo" in persona.text and "Hamburg" not in persona.text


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
    expect(tab.locator("ins strong")).to_have_text("Berlin")
    assert "Berlin" in believed() and "Oslo" not in believed()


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
