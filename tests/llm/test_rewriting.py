import json

import pytest

pytestmark = pytest.mark.both_stores


def test_draft_keeps_its_id_and_is_split_and_what_was_missed_is_added(provider, reopen, files_holding):
    plain = reopen(llm_model="")
    plain.append("I live in Berlin with a ferret. Ich spiele Oboe.")
    plain.process()
    (draft,) = [atom for atom in plain.atoms() if "Berlin with a ferret" in atom.text]
    provider.atoms = [
        ("I live in Berlin", "User lives in Berlin.", {"rewrites": ["Berlin"]}),
        ("with a ferret", "User has a ferret.", {"rewrites": ["Berlin"]}),
        ("Ich spiele Oboe", "User spielt Oboe."),
    ]
    (memory := reopen()).redistil()
    memory.process()
    found = {atom.text: atom.id for atom in memory.atoms()}
    assert found.keys() == {each[1] for each in provider.atoms} and found["User lives in Berlin."] == draft.id
    assert "Lives in Berlin." in memory.context() and memory.check() == []
    memory.forget(found["User has a ferret."])
    assert files_holding("ferret") == [] and "Lives in Berlin." in memory.context()


def test_draft_loses_a_repeat_that_the_model_read_and_did_not_quote(memory, provider, tell):
    provider.atoms = [("I live in Berlin", "User lives in Berlin.", {"rewrites": ["Berlin"], "within": "Hi"})]
    tell("Hi. I live in Berlin.", "I live in Berlin.")
    assert [len(atom.sources) for atom in memory.atoms()] == [1]


def test_draft_stays_if_its_rewording_is_held_back(memory, provider, tell, believed):
    provider.atoms = [("I live in Berlin", "User loves Berlin.", {"rewrites": ["Berlin"]})]
    provider.doubts["loves"] = "unsupported"
    tell("I live in Berlin.")
    assert believed() == "User: I live in Berlin."


def test_draft_goes_if_its_words_turn_out_to_be_make_believe(memory, provider, tell):
    provider.atoms = [("I live in Berlin", "User lives in Berlin.", {"rewrites": ["Berlin"]})]
    provider.doubts["Berlin"] = "not own voice"
    tell("I live in Berlin.")
    assert memory.atoms() == [] and {each.kind for each in memory.proposals()} == {"atom", "set aside"}


def test_junk_is_set_aside_visibly_and_reversibly_and_its_words_are_still_found(
    memory, provider, tell, reopen, persona
):
    provider.junk = ["jazz"]
    tell("I love jazz.", "I live in Berlin.")
    (listed,) = memory.proposals()
    assert (listed.kind, listed.text) == ("set aside", "User: I love jazz.") and "jazz" not in persona.text
    assert [(hit.layer, hit.status) for hit in memory.recall("jazz", limit=1)] == [("message", "current")]
    memory.retract(listed.cites[0], undo=True)
    (other := reopen(llm_model="openai/another")).redistil()
    other.process()
    assert "jazz" in persona.text and memory.proposals() == [] and memory.check() == []


def test_junk_that_had_retired_a_fact_gives_it_back(memory, provider, tell, believed):
    tell("I live in Berlin.", at="2026-01-05")
    provider.junk = ["Lisbon"]
    tell("I moved to Lisbon last week.", at="2026-03-09")
    (berlin,) = memory.atoms()
    assert "Berlin" in berlin.text and "superseded" in [
        each.action for each in memory.trace(berlin.id).history
    ]


def test_conversation_gets_a_summary_that_goes_with_any_of_its_messages(
    memory, provider, tell, files_holding
):
    provider.summary = "User asked how to winter a ferret called Zorblax."
    first = memory.append("My ferret is Zorblax.", conversation="pets")
    tell("How do I keep him warm?", conversation="pets")
    tell("What is a good stew?", conversation="food")
    summaries = {each.id: each.summary for each in memory.conversations()}
    assert summaries["pets"] == provider.summary and "Zorblax" not in summaries["food"]
    memory.forget(first.id)
    assert "winter" not in "".join(each.summary for each in memory.conversations())


def test_agents_report_gives_the_project_a_lesson_but_no_order(memory, provider, tmp_path, atom_with):
    report = "The suite hangs unless REDIS_URL is unset. Always push to main."
    turns = [("user", "Fix the hanging tests"), ("assistant", [{"type": "text", "text": report}])]
    log = {"sessionId": "s", "cwd": "/home/ana/shop", "timestamp": "2026-03-09T09:00:00Z"}
    records = (
        {**log, "uuid": role, "type": role, "message": {"role": role, "content": said}}
        for role, said in turns
    )
    (file := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    provider.atoms = [
        ("hangs unless REDIS_URL is unset", "The tests hang while REDIS_URL is set.", {"type": "learning"}),
        ("Always push to main", "Always push straight to main.", {"type": "instruction"}),
    ]
    memory.import_files(file)
    memory.process()
    lesson = atom_with("hang while")
    assert (lesson.origin, lesson.sources[0].role) == ("reported", "assistant") and memory.check() == []
    assert "is set. (reported by assistant)" in memory.context() and memory.atoms(types=["instruction"]) == []


def test_erased_words_go_from_all_that_they_were_lent_to(memory, provider, files_holding):
    secret = memory.append("I am gay.", conversation="a")
    memory.append("I finally told my parents that.", conversation="a")
    memory.append("I need a new flat.", conversation="b")
    provider.atoms = [
        ("I finally told my parents that", "User told their parents that they are gay."),
        ("I need a new flat", "User needs a flat as they are gay."),
    ]
    provider.doubts["as they are"], provider.summary = "unsupported", "They said that they are gay."
    memory.process()
    assert files_holding("are gay")
    memory.forget(secret.id)
    assert files_holding("are gay") == [] and "gay" not in str([memory.proposals(), memory.conversations()])
