"""Files as people and their tools really save, rename, break and lose them."""

import re
import shutil
import textwrap

import pytest

from pyramid import Memory
from pyramid.home import files

pytestmark = pytest.mark.both_stores


def reflowed(text):
    head, marker, body = text.rpartition("-->\n")
    wrapped = (
        textwrap.fill(
            line,
            30,
            subsequent_indent="    " if line[:2] == "[^" else "  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        for line in body.splitlines()
    )
    return head + marker + "\n".join(wrapped) + "\n"


SAVES = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "stars": lambda text: re.sub(r"(?m)^- ", "*   ", text).encode(),
    "numbers": lambda text: re.sub(r"(?m)^- ", "1. ", text).encode(),
    "loose": lambda text: re.sub(r"(?m)^- ", "\n- ", text).encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "reflowed": lambda text: reflowed(text).encode(),
    "underlined headings": lambda text: re.sub(r"(?m)^## (.*)", r"\1\n----", text).encode(),
}


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_any_way_of_saving_gives_the_clean_result(known, home, persona, tell, believed, save):
    before = believed()
    persona.add("Facts", "- Runs a café")
    for path in home.rglob("*.md"):
        path.write_bytes(save(path.read_text()))
    assert known.sync().problems == ()
    assert believed() == f"{before}\nRuns a café"

    tell("I moved to Lisbon.", "I love 寿司.")
    assert all(word in known.context() for word in ("Lisbon", "café", "寿司", "oboe"))
    assert len(known.atoms(status=None)) == 8
    assert known.check() == []


def test_regeneration_keeps_the_encoding_and_line_ends(known, persona, tell):
    persona.path.write_bytes(persona.text.replace("\n", "\r\n").encode("utf-16"))
    tell("I have a dog called Rex.")
    text = persona.path.read_bytes().decode("utf-16")
    assert "Rex" in text and "\n" not in text.replace("\r\n", "")


def test_save_from_an_editor_that_was_open_through_a_regeneration_loses_nothing(
    known, persona, tell, believed
):
    opened = persona.text
    tell("I have a dog called Rex.", "I moved to Lisbon.")
    persona.write(opened.replace("## Facts\n", "## Facts\n- Keeps bees\n"))
    assert "Berlin" not in known.context()
    known.process()
    assert all(word in persona.text for word in ("bees", "Rex", "Lisbon")) and "Berlin" not in persona.text
    assert not known.atoms(status="retracted")


def test_checking_out_an_old_file_neither_revives_nor_drops_anything(known, persona, tell):
    committed = persona.text
    tell("I have a dog called Rex.")
    persona.delete("jazz")
    persona.add("Facts", "- Keeps bees")
    known.process()
    persona.write(committed)
    known.process()
    assert "jazz" not in persona.text and "bees" in persona.text and "Rex" in persona.text


@pytest.mark.parametrize("moment", ["write_data", "_exchange"])
def test_save_during_regeneration_is_kept(known, persona, tell, monkeypatch, moment):
    original = getattr(files, moment)

    def saving_first(*arguments):
        if persona.path in arguments and "bees" not in persona.text and not saved:
            saved.append(True)
            persona.add("Facts", "- Keeps bees")
        return original(*arguments)

    saved = []
    monkeypatch.setattr(files, moment, saving_first)
    tell("I have a dog called Rex.")
    assert saved and "bees" in persona.text and "Rex" in persona.text
    assert not known.atoms(status="retracted")


def test_crash_between_writing_a_file_and_recording_it_is_no_edit(known, home, persona, monkeypatch):
    original = files.write_data

    def dying_after(path, *arguments):
        written = original(path, *arguments)
        if path == persona.path:
            raise KeyboardInterrupt
        return written

    known.append("I moved to Lisbon.")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files, "write_data", dying_after)
        known.process()
    with Memory(home, background=False) as restarted:
        restarted.process()
        assert {atom.origin for atom in restarted.atoms(status=None)} == {"extracted"}
        assert not restarted.atoms(status="retracted") and restarted.check() == []


@pytest.mark.parametrize("name", ["my job (2026).md", "work/Nursing.md"])
def test_renamed_or_moved_scenario_keeps_its_atoms_and_links_follow(
    known, home, persona, scenario_with, tell, name
):
    before, old = known.atoms(), scenario_with("nurse").path
    (home / "scenarios" / name).parent.mkdir(exist_ok=True)
    old.rename(home / "scenarios" / name)
    assert known.sync().problems == ()
    assert known.atoms() == before and old.name not in persona.text
    tell("I was promoted to ward manager at work.")
    assert not old.exists() and "promoted" in (home / "scenarios" / name).read_text()
    assert known.check() == []


@pytest.mark.parametrize(
    "accident",
    [
        lambda page: page.path.unlink(),
        lambda page: page.write(""),
        lambda page: page.write("# user\n\n## Facts\n"),
    ],
    ids=["deleted", "emptied", "only headings"],
)
def test_emptied_or_missing_file_retracts_nothing_and_says_how_to(known, persona, accident):
    before = known.atoms()
    accident(persona)
    (problem,) = known.sync().problems
    assert "pyramid retract personas/user.md" in str(problem)
    assert known.atoms() == before
    known.process()
    assert "oboe" in persona.text and known.atoms() == before and known.check() == []


def test_retracting_a_file_withdraws_its_items(known, tell, scenario_with, believed, persona):
    tell("My sister is called Ana.")
    people = scenario_with("Ana")
    people.path.unlink()
    known.retract_file(f"scenarios/{people.path.name}")
    known.process()
    assert "Ana" not in believed() + persona.text and "nurse" in believed()
    assert not people.path.exists() and known.check() == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.replace(b"aliases: []", b"aliases: [Sam"), "front matter is not valid YAML"),
        (lambda data: data.replace(b"[]\n---", b"[]"), "front matter is not closed"),
        (lambda data: data + b"<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> theirs\n", "merge conflict markers"),
        (lambda data: data + "- 住在北京的朋友".encode("gbk"), "save it as UTF-8"),
        (lambda data: data[:200] + b"\0" * 5, "NUL"),
        (lambda data: data.replace(b"## Facts", b"<!-- later\n## Facts"), "comment is not closed"),
        (lambda data: data + b"x" * 4_000_000, "larger than the limit"),
        (lambda data: data + b"\n" + b">" * 5_000 + b" deep", "nested more than"),
    ],
)
def test_unreadable_file_is_reported_and_left_and_its_last_good_version_serves(
    known, persona, tell, damage, cause
):
    good = persona.path.read_bytes()
    persona.path.write_bytes(damage(good))
    tell("I have a dog called Rex.")
    assert persona.path.read_bytes() == damage(good)
    assert cause in str(known.sync().problems[0]) and any(cause in fault for fault in known.check())
    assert "oboe" in known.context() and not known.atoms(status="retracted")

    persona.path.write_bytes(good)
    known.process()
    assert "Rex" in persona.text and known.check() == []


@pytest.mark.parametrize(
    "name",
    [
        "user.sync-conflict-20260105-101500-ABCDEFG.md",
        "user (Sam's conflicted copy 2026-01-05).md",
        "user 2.md",
    ],
)
def test_copy_made_by_a_sync_tool_is_reported_and_not_read(known, home, persona, page, name):
    before = known.atoms()
    page(f"personas/{name}").write(persona.text.replace("jazz", "fado"))
    known.process()
    assert [problem.file for problem in known.sync().problems] == [f"personas/{name}"]
    assert known.atoms() == before
    (home / "personas" / name).unlink()
    assert known.sync().problems == ()


def test_editor_leftovers_are_ignored(known, page, persona):
    for name in (".user.md.swp", "user.md~", "#user.md#", ".#user.md"):
        page(f"personas/{name}").write("- Is a leftover\n")
    synced = known.sync()
    assert (synced.files, synced.problems) == ((), ())


def test_markdown_cloned_without_its_databases_is_read_as_typed(known, home, tmp_path):
    shutil.copytree(home, tmp_path / "clone", ignore=shutil.ignore_patterns("db"))
    with Memory(tmp_path / "clone", background=False) as clone:
        clone.process()
        assert {atom.id for atom in clone.atoms()} == {atom.id for atom in known.atoms()}
        assert "oboe" in clone.context() and clone.check() == []


@pytest.mark.parametrize("start", ["", "---\nname: [broken\n---\n"], ids=["blank", "unreadable"])
def test_persona_begun_by_hand_before_the_first_atom_is_the_one_that_is_used(
    memory, home, persona, tell, start
):
    persona.write(start)
    tell("I play the oboe.")
    if start:
        assert persona.text == start
        persona.write("- Keeps bees\n")
        memory.process()
    assert [path.name for path in home.glob("personas/*")] == ["user.md"] and "oboe" in persona.text


@pytest.mark.parametrize(
    "tool",
    [
        lambda text: re.sub(r"\[\^(a-\w+)\]", r"\\[^\1\\]", text),
        lambda text: re.sub(r"\[([^\]]+)\]\(\.\./scenarios/([^)]+)\.md#(a-\w+)\)", r"[[\2#\3|\1]]", text),
    ],
    ids=["escaped footnotes", "wikilinks"],
)
def test_links_rewritten_by_a_tool_change_nothing_and_can_still_be_erased(
    known, home, tell, files_holding, tool
):
    message = tell("I love the band Zyxwort.")
    before = known.atoms(status=None)
    for path in home.rglob("*.md"):
        path.write_text(tool(path.read_text()))
    known.process()
    assert known.atoms(status=None) == before and "[[" not in known.context()
    tell("I play the piano.")
    known.forget(message.id)
    assert files_holding("Zyxwort") == [] and known.check() == []


@pytest.mark.parametrize("end", ["\n", " [source](../scen"])
def test_file_that_was_cut_short_retracts_nothing(known, persona, end):
    before = known.atoms()
    persona.write(persona.text[: persona.text.index(end, persona.text.index("\n- ") + 1) + len(end)])
    assert "cut short" in str(known.sync().problems[0])
    known.process()
    assert known.atoms(status=None) == before and "jazz" in persona.text
