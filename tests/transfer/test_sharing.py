import pytest

from pyramid import Memory, PyramidError

pytestmark = pytest.mark.both_stores

SKILL = """---
name: tame-zorblax
description: Use when Zorblax misbehaves.
metadata:
  status: approved
---

# Tame Zorblax

1. Restart the quuxd daemon.
2. Read [the notes](../../scenarios/divorce.md).
"""


@pytest.fixture
def team(home):
    with Memory(home, space="Core Team", background=False) as opened:
        yield opened


@pytest.fixture
def decision(memory, tell, atom_with):
    tell("My divorce is final. We decided to use Zorblax for the queue.", "I sleep badly.")
    return atom_with("Zorblax")


def test_only_the_quote_that_was_shown_goes_with_a_record(memory, team, decision):
    preview = memory.share(decision.id, to="Core Team", dry_run=True)
    assert [each.quote for each in preview.evidence] == ["We decided to use Zorblax for the queue."]
    assert preview.copy is None and team.log() == []

    copy = memory.share(decision.id, to="Core Team").copy
    assert memory.share(decision.id, to="Core Team").copy == copy
    assert [each.text for each in team.log()] == [preview.evidence[0].quote]
    assert team.recall("which queue?")[0].id == copy and "divorce" not in repr(team.trace(copy))
    assert team.check() == []


@pytest.mark.parametrize("target", ["atom", "message", "conversation"])
def test_erasing_the_original_reaches_the_copy_and_its_copies(
    memory, team, decision, home, files_holding, target
):
    Memory(home, space="all", background=False).close()
    team.share(memory.share(decision.id, to="Core Team").copy, to="all")
    id = {"atom": decision.id, "message": decision.sources[0].message}.get(target)
    erased = memory.forget(id, conversation=None if id else "default")
    assert erased.spaces == ("Core Team",)
    assert files_holding("Zorblax") == [] and team.atoms(status=None) == [] and team.check() == []


def test_skill_arrives_as_a_draft_without_its_links_and_goes_with_its_original(
    memory, team, page, files_holding
):
    page("skills/tame-zorblax/SKILL.md").write(SKILL)
    shared = memory.share("tame-zorblax", to="Core Team")
    assert shared.evidence == () and "divorce" not in shared.text and team.skills() == []
    team.approve_skill("tame-zorblax")
    assert "Restart the quuxd daemon." in team.skills()[0].text and team.check() == []

    memory.forget(next(each.id for each in memory.log() if "quuxd" in each.text))
    assert files_holding("quuxd") == [] and team.skills(drafts=True) == []


def test_what_may_not_be_shared_is_refused(memory, team, decision, page):
    page("skills/tame-zorblax/SKILL.md").write(SKILL.replace("approved", "draft"))
    for item, to, reason in (
        ("tame-zorblax", "Core Team", "draft"),
        ("personas/user.md", "Core Team", "Only a skill"),
        (decision.id, "core tema", "no other space"),
    ):
        with pytest.raises(PyramidError, match=reason):
            memory.share(item, to=to)
    team.forget(memory.share(decision.id, to="Core Team").copy)
    with pytest.raises(PyramidError, match="erased"):
        memory.share(decision.id, to="Core Team")


def test_erasure_reaches_the_copy_after_a_restore(memory, team, decision, tmp_path):
    memory.share(decision.id, to="Core Team")
    memory.backup(tmp_path / "after.zip")
    memory.forget(decision.id)
    memory.restore(tmp_path / "after.zip", overwrite=True)
    assert team.log() == [] and team.recall("Zorblax") == []


def test_commands_list_spaces_show_what_is_shared_and_remove_it_with_its_space(pyramid, files_holding):
    pyramid("spaces", "create", "Core Team", "--kind", "team")
    id = pyramid("--space", "ana", "remember", "We use Zorblax for the queue.", "--json")["id"]
    listed = {each["name"]: each["kind"] for each in pyramid("spaces", "--json")}
    assert listed == {"Core Team": "team", "ana": "person"}
    asked = pyramid("--space", "ana", "share", id, "--to", "Core Team", status=1)
    assert "evidence that goes with it" in asked.stdout and "--yes" in asked.stderr
    pyramid("--space", "ana", "share", id, "--to", "Core Team", "--yes")
    assert "Core Team" in pyramid("spaces", "remove", "ana", "--yes").stdout
    assert files_holding("Zorblax") == [] and len(pyramid("spaces", "--json")) == 1


@pytest.mark.parametrize("lifecycle", ["proposed", "accepted", "rejected", "superseded"])
def test_record_keeps_its_lifecycle(memory, team, lifecycle):
    record = memory.remember("Use Kafka for the queue.", type="decision", lifecycle=lifecycle)
    copy = memory.share(record.id, to="Core Team").copy
    assert [atom.id for atom in team.atoms(lifecycle=lifecycle)] == [copy] and team.check() == []


def test_wiki_page_takes_its_quotes_only_when_asked(memory, team, files_holding):
    record = memory.remember("Use Zorblax for the queue.", type="decision", concerns="queue")
    memory.process()
    (path,) = [each for each in memory.path.glob("wiki/**/*.md") if each.stem == "queue"]
    page = path.relative_to(memory.path).as_posix()
    assert memory.share(page, to="Core Team", dry_run=True).evidence == ()
    shared = memory.share(page, to="Core Team", evidence=True)
    team.process()
    assert "Use Zorblax" in (team.path / shared.copy).read_text() and team.check() == []
    assert shared.evidence[0].quote in [each.quote for each in team.trace(shared.copy).sources]
    memory.forget(record.id)
    assert files_holding("Zorblax") == []


def test_shared_fact_names_its_owner_and_gives_way_to_its_successor(home, team, pyramid):
    with Memory(home, space="ana", background=False) as ana:
        for text, at in (("I live in Berlin.", "2026-01-01"), ("I moved to Lisbon.", "2026-03-01")):
            message = ana.append(text, at=at)
            ana.process()
            ana.share(ana.atoms()[0].id, to="Core Team")
    (current,) = team.atoms()
    assert current.text.startswith("Ana: I moved to Lisbon") and team.check() == []
    assert "Core Team" in pyramid("--space", "ana", "forget", message.id, "--dry-run").stdout


def test_shared_record_retires_the_copy_of_the_one_that_it_replaced(memory, team):
    old = memory.remember("Use MySQL.", lifecycle="accepted")
    memory.share(old.id, to="Core Team")
    copy = memory.share(memory.remember("Use Postgres.", supersedes=old.id).id, to="Core Team").copy
    assert [atom.id for atom in team.atoms()] == [copy] and team.check() == []


def test_shared_wiki_page_is_recalled_as_last_shared_and_goes_with_its_source(memory, team, files_holding):
    old = memory.remember("Jobs go through Zorblax.", lifecycle="accepted")
    memory.process()
    memory.share("wiki/decisions.md", to="Core Team")
    assert "Zorblax" in team.answer("What do jobs go through?").text
    memory.amend(old.id, lifecycle="rejected")
    memory.process()
    memory.share("wiki/decisions.md", to="Core Team")
    (line,) = (atom.text for atom in team.atoms() if "Zorblax" in atom.text)
    assert line.startswith("Rejected decisions: Jobs") and team.check() == []
    memory.forget(old.id)
    assert files_holding("Zorblax") == team.check() == []


def test_shared_statement_is_retired_by_its_successor_whatever_its_type(memory, team):
    old = memory.remember("I live in Berlin.", type="artifact", at="2026-01-04")
    memory.share(old.id, to="Core Team")
    memory.process()
    (path,) = (each for each in memory.path.glob("scenarios/*.md") if "Berlin" in each.read_text())
    path.write_text(path.read_text().replace("Berlin", "Oslo", 1))
    memory.sync()
    memory.share(memory.atoms()[0].id, to="Core Team")
    assert [atom.text for atom in team.atoms()] == ["I live in Oslo."]
