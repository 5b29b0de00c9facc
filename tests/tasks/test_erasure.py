import json

import pytest

from pyramid import Memory, PyramidError
from pyramid.tasks.summaries import store_summary, unsummarised

pytestmark = pytest.mark.both_stores

NAME = "fix-modulenotfounderror-with-pip-install"


def test_forgetting_a_step_takes_its_command_summary_and_files(memory, files_holding):
    kept = memory.offload("other", command="ls")
    step = memory.offload("found xylograph\n", command="grep xylograph notes")
    assert store_summary(memory._store, unsummarised(memory._store)[1], "A xylograph\nturned up.", "a model")
    assert [(each.summary, each.made_by) for each in memory.steps(step.id)] == [
        ("A xylograph turned up.", "a model")
    ]
    assert "turned up" in memory.canvas() and [each.id for each in unsummarised(memory._store)] == [kept.id]
    memory.process()
    erasure = memory.forget(step.id)
    assert step.ref in erasure.files and len(erasure.messages) == 3
    assert files_holding("xylograph") == [] and memory.check() == []
    assert [each.id for each in memory.steps("default")] == [kept.id]
    with pytest.raises(PyramidError, match="was erased"):
        memory.drill(step.id)


def test_a_slow_summary_does_not_bring_erased_words_back(memory, files_holding):
    memory.offload("Signed by Quillon. The build is green.")
    (waiting,) = unsummarised(memory._store)
    memory.forget(subject="Quillon")
    assert not store_summary(memory._store, waiting, "Quillon signed it.", "a model")
    assert files_holding("Quillon") == []
    assert "The build is green." in (memory.path / memory.steps("default")[0].ref).read_text(encoding="utf-8")


def test_a_models_summary_waits_for_the_next_compaction_step(memory, run_of, listing):
    steps = [listing(n) for n in range(12)]
    before = memory.compact(run_of("openai", steps[:8]))
    for step in unsummarised(memory._store):
        store_summary(memory._store, step, "Read some constants.", "a model")
    assert memory.compact(run_of("openai", steps[:8])) == before
    for count in range(9, 13):
        later = memory.compact(run_of("openai", steps[:count]))
    assert "Read some constants." in memory.canvas() and len(later) < 20


def test_a_history_sent_again_does_not_bring_an_erased_task_back(memory, run_of, listing, files_holding):
    messages = run_of(
        "openai", [listing("xylograph"), *(listing(n) for n in range(9))], task="Find the xylograph."
    )
    memory.compact(messages, task="zanzibar")
    memory.forget(conversation="zanzibar")
    assert "xylograph" not in json.dumps(memory.compact(messages, task="zanzibar")[2:])
    assert files_holding("xylograph") == files_holding("zanzibar") == []


def test_secrets_are_masked_in_output_calls_and_task_names(memory, files_holding):
    key = "ghp_" + "a1B2" * 9
    step = memory.offload(
        f"token {key}\r\n", task=f"use {key}", command=f"login {key}", goal=f"Use {key} now"
    )
    call = {
        "id": "1",
        "function": {"name": "write", "arguments": json.dumps({"text": "x\nsk-" + "a1B2" * 9})},
    }
    memory.compact(
        [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": key}]
    )
    assert memory.drill(step.id) == "token [secret masked]\r\n" and step.id in memory.canvas(f"use {key}")
    assert files_holding("a1B2" * 9) == []


def test_retention_takes_old_output_but_not_what_an_approved_skill_rests_on(memory, cure, files_holding):
    memory.offload("xylograph", task="old", at="2020-01-01")
    cure("older", at="2020-01-01")
    memory.process()
    text = memory.approve_skill(NAME).text
    memory.prune(message_days=30)
    assert files_holding("xylograph") == [] and [task.name for task in memory.tasks()] == ["older"]
    assert memory.skills()[0].text == text


def test_a_skill_loses_only_the_lines_of_an_erased_task(memory, cure, files_holding, skill_file):
    cure("first", "xylograph")
    cure("second", "toml")
    memory.process()
    memory.forget(conversation="first")
    assert files_holding("xylograph") == []
    memory.process()
    assert "pip install toml" in skill_file().read_text(encoding="utf-8") and memory.check() == []


@pytest.mark.parametrize("typed", [False, True])
def test_a_skills_name_goes_with_its_last_trace(memory, cure, page, files_holding, typed):
    cure("only", "xylograph")
    memory.process()
    skill = page(f"skills/{NAME}/SKILL.md")
    if typed:
        skill.add("Steps", "Ask the platform team.\n")
        skill.replace("1. Run `pip", "1. Simply run `pip")
    memory.forget(conversation="only")
    assert files_holding("xylograph") == files_holding("ModuleNotFoundError") == []
    assert not skill.path.parent.exists() and memory.check() == []
    assert ["Ask the platform team." in each.text for each in memory.skills(drafts=True)] == [True] * typed


def test_copies_carry_steps_and_skills_and_restore_keeps_erasures(memory, cure, tmp_path, files_holding):
    cure("first")
    odd = memory.offload(b"xylograph\r\n\0\xff", task="odd")
    memory.process()
    memory.approve_skill(NAME)
    memory.export(tmp_path / "export.jsonl")
    memory.backup(tmp_path / "backup.zip")
    with Memory(tmp_path / "other", background=False) as other:
        other.import_files(tmp_path / "export.jsonl")
        assert other.canvas("first") == memory.canvas("first") and other.skills() == memory.skills()
        assert (other.path / odd.ref).read_bytes() == (memory.path / odd.ref).read_bytes()
    memory.forget(odd.id)
    memory.offload("zanzibar", task="later")
    memory.restore(tmp_path / "backup.zip", overwrite=True)
    assert files_holding("xylograph") == files_holding("zanzibar") == []
    assert [task.name for task in memory.tasks()] == ["first"] and len(memory.skills()) == 1
    assert memory.check() == []
