import pytest

pytestmark = pytest.mark.both_stores

OUTPUT = "timeout_seconds = 0\nhost = db.internal\n" * 20


def test_model_adds_to_a_steps_summary_afterwards_and_erasure_reaches_it(memory, provider, files_holding):
    provider.note = "timeout_seconds is 0 for host db.internal."
    step = memory.offload(OUTPUT, command="cat settings.ini", task="t")
    assert provider.requests == []
    memory.process()
    (better,) = memory.steps("t")
    assert better.summary == f"{step.summary} — {provider.note}" and memory.drill(step.id) == OUTPUT
    memory.process()
    assert len(provider.asked("steps")) == 1
    memory.forget(step.id)
    assert files_holding("db.internal") == []


@pytest.mark.parametrize(
    "note", ["timeout_seconds is 30.", "See db/pool.py for host.", "All tests pass now."]
)
def test_made_up_note_is_held_back(memory, provider, note):
    provider.note, provider.doubts["All tests"] = note, "unsupported"
    step = memory.offload(OUTPUT, command="cat settings.ini", task="t")
    memory.process()
    assert memory.steps("t")[0].summary == step.summary and memory.proposals()[0].text == note
