"""The Markdown in git: stashes, branches, and a second home."""

import subprocess

import pytest

from pyramid import Memory


def git(memory, *words):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", memory.path, *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def commit(memory):
    git(memory, "add", "-A")
    git(memory, "commit", "--allow-empty", "-m", "Save")


def pull(memory, other):
    for each in (memory, other):
        commit(each)
    git(memory, "pull", "--no-rebase", "--no-edit", other.path, "main")
    memory.process()


def held(memory, status="current"):
    return sorted((atom.id, atom.text, atom.origin, atom.pinned) for atom in memory.atoms(status=status))


def edit(memory, old, new, file="personas/user.md"):
    text = (memory.path / file).read_text()
    assert old in text
    lines = text.replace(old, new).splitlines(keepends=True)
    (memory.path / file).write_text("".join(line for line in lines if "DELETED" not in line))


@pytest.fixture
def here(known):
    git(known, "init", "-b", "main")
    commit(known)
    return known


@pytest.fixture
def there(here, tmp_path):
    git(here, "clone", ".", tmp_path / "clone")
    with Memory(tmp_path / "clone", background=False) as clone:
        clone.process()
        yield clone


@pytest.mark.parametrize("reads", ["sync", "process"])
def test_stash_and_pop_leave_memory_as_it_was(here, persona, reads):
    persona.delete("peanuts")
    persona.add("Facts", "- Keeps bees")
    getattr(here, reads)()
    before = held(here)
    git(here, "stash")
    here.sync()
    git(here, "stash", "pop")
    here.process()
    assert held(here) == before and "peanuts" not in persona.text and here.check() == []


def test_clone_holds_the_same_and_rewrites_nothing(here, persona, tell, atom_with, tmp_path):
    persona.add("Facts", "* Keeps **bees**")
    here.remember("I speak Welsh.")
    here.remember("Prefers trains", by="scribe")
    here.pin(atom_with("oboe").id)
    tell("I moved to Lisbon last week.", "I want to run a marathon.", at="2026-03-09")
    tell("I have a dog called Rex.", speaker="Ana Silva")
    commit(here)
    git(here, "clone", ".", tmp_path / "clone")
    with Memory(tmp_path / "clone", background=False) as clone:
        clone.process()
        assert (held(clone), held(clone, "superseded")) == (held(here), held(here, "superseded"))
        assert git(clone, "diff") == "" and clone.check() == []
        assert "Rex" in clone.context(subject="Ana Silva") and "Rex" not in clone.context()


def test_a_move_reaches_the_other_home_and_does_not_come_back_undone(here, there, tell):
    tell("I moved to Lisbon last week.", at="2026-03-09")
    pull(there, here)
    pull(here, there)
    for memory in (here, there):
        assert "Lisbon" in memory.context() and "Berlin" not in memory.context()
        assert ["Berlin" in text for _, text, *_ in held(memory, "superseded")] == [True]
        assert {origin for *_, origin, _ in held(memory, None)} == {"extracted"}


def test_changes_on_both_sides_merge_without_a_conflict_and_settle(here, there):
    here.append("I have a dog called Rex.")
    there.append("I have a cat called Tom.")
    there.append("I moved to Lisbon.")
    edit(here, "peanuts", "DELETED")
    edit(there, "jazz", "fado")
    for memory, words in ((here, "Keeps bees"), (there, "Plays chess")):
        edit(memory, "## Facts\n", f"## Facts\n- {words}\n")
        memory.process()
    for _ in range(2):
        pull(here, there)
        pull(there, here)
    assert held(here) == held(there)
    for memory in (here, there):
        context = memory.context()
        assert all(word in context for word in ("Rex", "Tom", "Lisbon", "fado", "bees", "chess"))
        assert not any(word in context for word in ("Berlin", "peanuts", "jazz"))
        assert memory.check() == [] and git(memory, "status", "--short") == ""


def test_retraction_and_its_undoing_both_travel(here, there, atom_with):
    for words in ("peanuts", "jazz"):
        id = here.retract(atom_with(words).id).id
        pull(there, here)
        assert words not in there.context() and there.sync().problems == ()
        here.retract(id, undo=True)
        pull(there, here)
        assert words in there.context()


def test_files_come_to_rest(here, there, tell):
    tell("I painted a sunrise last year.", "I started pottery three years ago.", at="2026-03-09")
    tell("I want to run a marathon.", "I have had a cold since last week.", at="2026-03-10")
    for memory, other in [(there, here), (here, there)]:
        pull(memory, other)
    for memory, other in [(there, here), (here, there)]:
        pull(memory, other)
        assert git(memory, "status", "--porcelain") == ""


def test_headings_that_a_merge_has_mixed_change_no_type(here, tell):
    tell("I have a dog named Rex.", "I moved to Lisbon.", at="2026-03-09")
    text = (here.path / "personas/user.md").read_text()
    (line,) = (each for each in text.splitlines(keepends=True) if "Lisbon" in each)
    merged = text.replace(line, "").replace("## People\n", f"## People\n\n{line}\n## People\n")
    other_home = "<!-- pyramid d-0r0hki872 v3 -->\n\n"
    (here.path / "personas/user.md").write_text(merged.replace("## Pinned", f"{other_home}## Pinned"))
    here.process()
    persona = (here.path / "personas/user.md").read_text()
    assert persona.count("## People") == 1 and persona.index("Lisbon") < persona.index("## People")
    assert [atom.type for atom in here.atoms() if "Lisbon" in atom.text] == ["fact"]


@pytest.mark.parametrize("back_by", ["checkout", "undo"])
def test_line_that_goes_and_returns_has_one_id_in_both_homes(here, there, back_by):
    file = there.path / "scenarios/background.md"
    git(there, "checkout", "-b", "idea")
    before = file.read_text()
    edit(there, "\n## Sources", "- Keeps a lute\n\n## Sources", "scenarios/background.md")
    there.sync()
    commit(there)
    after = file.read_text()
    git(there, "checkout", "main") if back_by == "checkout" else file.write_text(before)
    there.sync()
    assert ("lute" in str(held(there))) == (back_by == "checkout")
    git(there, "merge", "idea") if back_by == "checkout" else file.write_text(after)
    there.sync()
    if back_by == "undo":
        git(there, "checkout", "-B", "main")
    pull(here, there)
    pull(there, here)
    assert "Keeps a lute" in str(held(there)) and held(here) == held(there)
