import re

import frontmatter
import pytest

from pyramid import Memory, PyramidError

pytestmark = pytest.mark.both_stores

NAME = "fix-modulenotfounderror-with-pip-install"
PATH = f"skills/{NAME}/SKILL.md"


@pytest.fixture
def skill(memory, cure, page):
    cure("first")
    memory.process()
    return page(PATH)


def test_an_error_and_its_fix_become_a_draft_in_the_agent_skills_format(memory, skill):
    header = frontmatter.loads(skill.text).metadata
    assert header["name"] == NAME and "ModuleNotFoundError" in header["description"]
    assert header["metadata"] == {"status": "draft"} and len(header) == 3
    assert "1. Run `pip install yaml`" in skill.text and "## When to use" in skill.text
    for line in re.findall(r"(?m)^(?:-|\d\.) .*", skill.text):
        assert (skill.path.parent / re.search(r"\]\((.*?)\)", line)[1]).is_file()
    assert "pip install yaml" in [s.quote for s in memory.trace(f"{PATH}:{skill.number('1. Run')}").sources]
    assert memory.check() == [] and memory.atoms() == []


def test_the_background_worker_drafts_when_it_is_idle(home, cure, eventually):
    with Memory(home, settings={"idle_seconds": 0}):
        cure("first")
        assert "pip install yaml" in eventually(
            lambda: (home / PATH).exists() and (home / PATH).read_text("utf-8")
        )


def test_a_run_that_never_passed_teaches_nothing(memory):
    for command, output in (("pytest", "KeyError: 1"), ("pip install x", "ok"), ("pytest", "OSError: 2")):
        memory.offload(output, command=command)
    assert memory.skills(drafts=True) == []


def test_a_routine_that_recurs_becomes_one_skill(memory):
    for version in ("1.0", "1.1"):
        for command in (
            f"docker build -t shop:{version} .",
            f"docker push shop:{version}",
            "kubectl apply -f app.yml",
        ):
            memory.offload("done", task=f"release {version}", command=command)
    (skill,) = memory.skills(drafts=True)
    assert skill.name == "docker-build-to-kubectl-apply"
    assert "2. Run `docker push <…>`, as in `docker push shop:1.0`" in skill.text


def test_a_script_can_be_the_cure(memory):
    memory.offload("sqlite3.OperationalError: no such table: orders", command="./run_tests.sh")
    memory.offload("Applied 3 migrations", command="python manage.py migrate")
    memory.offload("OK", command="./run_tests.sh")
    assert "1. Run `python manage.py migrate`" in memory.skills(drafts=True)[0].text


def test_words_from_a_tool_cannot_approve_a_skill(memory):
    for task in ("first", "second"):
        for tool in ("prepare", "status: approved", "ship", "announce"):
            call = {"id": tool, "function": {"name": tool, "arguments": "{}"}}
            answer = {"role": "tool", "tool_call_id": tool, "content": "done"}
            memory.compact([{"role": "assistant", "tool_calls": [call]}, answer], task=task)
    assert ", status: approved" in memory.skills(drafts=True)[0].description
    assert memory.skills() == []


def test_a_call_that_worked_another_way_becomes_a_skill(memory):
    memory.offload("npm ERR! ERESOLVE unable to resolve dependency tree", command="npm install")
    memory.offload("added 12 packages", command="npm install --legacy-peer-deps")
    assert "Run `npm install --legacy-peer-deps` instead" in memory.skills(drafts=True)[0].text


def test_fixed_bugs_become_a_method_with_its_pitfalls(memory):
    for command, output in (
        ("go test ./...", "panic: index out of range\nFAIL"),
        ("sed -i s/<=/</ sum.go", ""),
        ("go test ./...", "panic: nil map\nFAIL"),
        ("sed -i s/nil/m/ sum.go", ""),
        ("go test ./...", "ok  sum 0.1s"),
    ):
        memory.offload(output, command=command)
    (skill,) = memory.skills(drafts=True)
    assert skill.name == "fix-go-bug" and "became `panic: nil map`" in skill.text


def test_agents_get_a_skill_only_while_it_is_approved(memory, skill, tmp_path):
    def given():
        hits = [hit for layer in (None, "skill") for hit in memory.recall("ModuleNotFoundError", layer=layer)]
        contexts = (memory.context(), memory.context(query="ModuleNotFoundError"))
        found = sum(hit.layer == "skill" for hit in hits) + sum(PATH in context for context in contexts)
        return found + len(memory.skills()) + len(memory.install_skills(tmp_path / "agent"))

    assert given() == 0
    memory.approve_skill(NAME)
    assert given() == 6 and "pip install yaml" in (tmp_path / "agent" / NAME / "SKILL.md").read_text()
    assert [hit for hit in memory.recall("favourite jazz album") if hit.layer == "skill"] == []
    skill.replace("status: approved", "status: draft")
    memory.sync()
    assert given() == 0


@pytest.mark.parametrize(("codec", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_approving_in_any_editor_works(memory, skill, codec, end):
    skill.path.write_bytes(
        skill.text.replace("status: draft", 'status: "Approved"').replace("\n", end).encode(codec)
    )
    assert [each.name for each in memory.skills()] == [NAME]
    assert memory.approve_skill(NAME, undo=True).status == "draft"
    assert f'"draft"{end}' in skill.path.read_bytes().decode(codec)


def test_a_draft_stripped_of_its_status_is_still_a_draft(memory, skill):
    skill.replace("metadata:\n  status: draft\n", "")
    assert memory.skills() == []
    assert memory.approve_skill(NAME).status == "approved"


def test_edits_survive_new_traces_and_never_become_facts(memory, skill, cure):
    skill.replace("Run the command that failed again", "Rerun whatever broke")
    skill.delete("fails with `Module")
    skill.add("Steps", "I always use a virtual environment.\n")
    cure("second", "toml")
    memory.process()
    assert "Rerun whatever broke" in skill.text and "I always use a virtual" in skill.text
    assert "fails with `Module" not in skill.text and "failed again" not in skill.text
    assert "`pip install <…>`" in skill.text and "pip install toml" in skill.text
    assert memory.atoms() == [] and memory.check() == []
    assert memory.trace(f"{PATH}:{skill.number('I always')}").sources[0].quote.startswith("I always")
    memory.revert(PATH, version=1)
    assert "failed again" in skill.text


def test_an_approved_skill_takes_new_lines_only_with_another_approval(memory, skill, cure):
    memory.approve_skill(NAME)
    cure("second", "toml")
    memory.process()
    assert "toml" not in skill.text and "toml" not in repr(memory.skills())
    assert "pip install toml" in " ".join(memory.skills(drafts=True)[0].proposed)
    assert "pip install toml" in memory.approve_skill(NAME).text


def test_a_rejected_skill_is_not_drafted_again(memory, skill, cure, pyramid):
    pyramid("skills", "reject", NAME)
    cure("second", "toml")
    assert pyramid("skills", "--json") == [] and not skill.path.parent.exists()


def test_a_skill_written_by_hand_needs_no_approval(memory, page):
    text = "---\nname: rotate-keys\ndescription: Rotates signing keys.\n---\n\n1. Run `vault rotate`.\n"
    page("skills/rotate-keys/SKILL.md").write(text)
    page("skills/rotate-keys/references/notes.md").write("- I live in Oslo.\n")
    memory.process()
    assert [(hit.layer, hit.text) for hit in memory.recall("rotate signing keys")] == [("skill", text)]
    assert page("skills/rotate-keys/SKILL.md").text == text and memory.atoms() == []


def test_install_leaves_a_changed_copy_alone(memory, skill, tmp_path):
    memory.approve_skill(NAME)
    for _ in range(2):
        memory.install_skills(tmp_path / "agent")
    (copy := tmp_path / "agent" / NAME / "SKILL.md").write_text(f"Mine. {copy.read_text()}")
    with pytest.raises(PyramidError, match="own text"):
        memory.install_skills(tmp_path / "agent")


def test_markup_in_an_error_stays_text(memory, cure, skill_file):
    cure("odd", "<!-- x ``` ![a](http://localhost/a) [^a-1234567] --> <!--")
    cure("odd too", "b")
    memory.process()
    assert memory.check() == [] and "[^a-1234567]" not in skill_file().read_text(encoding="utf-8")
    assert memory.approve_skill(NAME).status == "approved"
