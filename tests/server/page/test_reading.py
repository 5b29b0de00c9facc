"""Reading and auditing memory in a browser."""

import csv
import io
import json
import re

from playwright.sync_api import expect

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.querySelector("main").dispatchEvent(drop);
}"""


def test_persona_line_is_traced_to_its_words_and_back(tell, tab, visit, click):
    tell("Hello 🎉🎉! I am allergic to peanuts. What can I cook?")
    visit()
    click("allergic to peanuts", "link")
    expect(tab.locator("mark")).to_have_text("I am allergic to peanuts.")
    tab.reload()
    for layer in ("Persona", "Scenario"):
        expect(tab.get_by_role("region", name=layer).locator("[aria-current]")).to_contain_text("peanuts")
    tab.get_by_role("region", name="Conversation").get_by_role("link", name="1 atom").click()
    expect(tab.get_by_role("heading", name="What rests on this message")).to_be_attached()
    expect(tab.get_by_role("region", name="Atoms")).to_contain_text("User: I am allergic to peanuts.")
    tab.go_back()
    expect(tab.get_by_role("heading", name="Where this comes from")).to_be_attached()


def test_long_message_is_cut_in_its_conversation_and_whole_when_opened(memory, tab, visit, shown):
    memory.append("filler " * 1_000 + "the very end", role="assistant")
    visit(view="conversation", name="default")
    shown.not_to_contain_text("the very end")
    tab.get_by_text("filler").click()
    shown.to_contain_text("the very end")


def test_search_filters_by_layer_and_says_why(known, tab, visit, click):
    visit()
    tab.keyboard.press("/")
    tab.keyboard.type("oboe\n")
    tab.get_by_label("Layer").select_option("message")
    first = tab.get_by_role("list", name="Results").get_by_role("listitem").first
    expect(first).to_contain_text("I play the oboe.")
    first.get_by_text("Why it ranked").click()
    expect(first.get_by_text("Shares words with the query")).to_be_visible()


def test_time_views_show_what_held_and_what_changed(known, tell, tab, visit, click, shown):
    tell("I moved to Lisbon last week.", at="2026-03-09T10:00Z")
    visit(view="timeline", show="replaced")
    shown.to_contain_text(re.compile(r"Since [^:]*2026[^:]*: User: I moved to Lisbon"))
    visit(view="as-of", date="2026-02-01")
    shown.to_contain_text("I live in Berlin")
    shown.not_to_contain_text("Lisbon")
    click("Digests", "link")
    tab.get_by_label("Day").fill("2026-03-09")
    click("Write digest")
    click("moved to Lisbon", "link")
    expect(tab.locator("mark").last).to_have_text("I moved to Lisbon last week.")


def test_neighbour_in_the_picture_opens_its_own(tell, tab, visit, click):
    tell("My sister Mira works at Helix Labs.")
    visit(view="entities")
    click("Mira", "link")
    tab.get_by_role("group", name="Neighbourhood of Mira").get_by_role("link", name="Helix Labs").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Helix Labs")


def test_canvas_node_opens_its_step_and_the_drafted_skill_is_approved(memory, tab, visit, click, shown):
    error = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'\n"
    for command, output in (
        ("pytest", error),
        ("pip install yaml", "<b>Done</b>"),
        ("pytest", "3 passed in 0.1s"),
    ):
        memory.offload(output, task="mend", command=command)
    visit(view="tasks")
    click("mend", "link")
    click("pip install yaml", "link")
    expect(tab.get_by_role("region", name="Steps")).to_contain_text("<b>Done</b>")
    click("Review", "link")
    click("Approve")
    shown.to_contain_text("No drafts")
    assert len(memory.skills()) == 1


def test_failed_job_is_listed_and_retried(memory, known, tab, visit, click, shown):
    job = {"first": 1, "last": 1, "attempts": 3, "failed": 1, "error": "ValueError: no luck"}
    memory._store.memory_db.insert("jobs", job)
    visit(view="health")
    shown.to_contain_text("L0 Messages 5")
    shown.to_contain_text("ValueError: no luck")
    click("Retry")
    shown.to_contain_text("No job has failed")


def test_report_is_downloaded_as_csv(known, tab, visit, click):
    visit()
    tab.get_by_role("main").get_by_role("link", name="Report").click()
    with tab.expect_download() as saving:
        click("Download CSV")
    rows = csv.DictReader(io.StringIO(saving.value.path().read_text(encoding="utf-8-sig")))
    assert "I love jazz." in [row["quote"] for row in rows]


def test_empty_home_takes_a_dropped_export_and_names_a_bad_one(tab, visit, shown):
    visit()
    shown.to_contain_text("Your memory is empty")
    tab.evaluate(DROP, ["broken.json", '{"content": '])
    expect(tab.locator("#notice")).to_contain_text("broken.json: Nothing was imported")
    tab.evaluate(DROP, ["chat.jsonl", json.dumps({"content": "I live in Berlin."})])
    expect(tab.get_by_role("link", name="I live in Berlin")).to_be_visible()


def test_no_view_scrolls_sideways_on_a_phone(known, tell, tab, visit, atom_with):
    tell(f"I love {'very' * 40} long words.", conversation="x" * 120)
    tab.set_viewport_size({"width": 360, "height": 700})
    views = ("pyramid", "search", "conversations", "timeline", "versions", "health", "report")
    for values in [*({"view": view, "q": "x"} for view in views), {"atom": atom_with("jazz").id}]:
        visit(**values)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, values


def test_hit_names_its_conversation_by_title_and_opens_it_at_that_turn(memory, tab, visit, click):
    memory.append("Plan a walking holiday in Wales.", conversation="6f1c2a9e-77")
    for number in range(120):
        memory.append(
            "Take the zeppelin." if number == 90 else f"Day {number}.",
            role="assistant",
            conversation="6f1c2a9e-77",
        )
    visit(view="search", q="zeppelin")
    tab.get_by_role("link", name="Plan a walking holiday in Wales").first.click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Plan a walking holiday in Wales")
    expect(tab.locator(".turn.quoted")).to_contain_text("zeppelin")
    expect(tab.locator(".turn.quoted")).to_be_in_viewport()
    click("Next page", "link")
    expect(tab.get_by_text("Day 119.")).to_be_visible()
    visit(view="conversations", q="wales")
    expect(tab.get_by_text("Asked: Plan a walking holiday in Wales.")).to_be_visible()


def test_scenarios_are_shown_by_state_and_open_their_files(memory, page, tab, visit, click, shown):
    page("scenarios/loft.md").write("# Loft <b>\n\n## Where it stands\n\n- The stairs go in on Monday.\n")
    page("scenarios/race.md").write("# Race\n\n## Done\n\n- Ran it in two hours.\n")
    memory.process()
    visit(view="scenarios")
    expect(tab.get_by_role("region", name="Active")).to_contain_text(re.compile("Loft <b>.*stairs"))
    expect(tab.get_by_role("region", name="Done")).to_contain_text(re.compile("Race.*two hours"))
    expect(tab.locator("svg.span")).to_have_count(2)
    click("Race", "link")
    expect(tab).to_have_url(re.compile("race.md"))


def test_a_project_shows_its_work_and_its_briefing(memory, tmp_path, tab, visit, click, shown):
    place = {"sessionId": "s", "cwd": "/home/ana/tea-timer", "gitBranch": "webhook-retries", "uuid": "u"}
    said = {"role": "user", "content": "Add retries to the webhook sender"}
    record = {**place, "type": "user", "timestamp": "2026-03-09T09:00:00Z", "message": said}
    (tmp_path / "log.jsonl").write_text(json.dumps(record) + "\n")
    memory.import_files(tmp_path / "log.jsonl")
    memory.process()
    visit(view="projects")
    expect(tab.get_by_role("region", name="tea-timer")).to_contain_text(re.compile("webhook.retries", re.I))
    click("Briefing", "link")
    shown.to_contain_text("Add retries to the webhook sender")
