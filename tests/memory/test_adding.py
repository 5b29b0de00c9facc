"""Lists of messages, and metadata."""

import json
import random

import pytest
from openai.types.chat import ChatCompletionMessage

from pyramid import Memory, PyramidError

pytestmark = pytest.mark.both_stores


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def said(memory):
    return [each.text for each in memory.log()]


@pytest.mark.parametrize("seed", range(4))
def test_latest_turns_windows_and_whole_histories_store_each_turn_once(memory, seed):
    chance, history = random.Random(seed), []
    for number in range(20):
        history += chat(chance.choice(["yes", "no", f"Question {number}?"]), f"Reply {number}.")
        if chance.random() < 0.3:
            memory.add(history[-2:-1])
        sent = [{"role": "system", "content": f"Prompt {number}"}, *history[chance.choice([0, -2, -6]) :]]
        memory.add(sent)
        assert memory.add(sent) == []
    assert said(memory) == [each["content"] for each in history]


def test_what_is_said_again_is_new(memory):
    for sent in ("yes", "yes", chat("go", "ok"), chat("stop", "ok"), chat("go", "ok")):
        assert memory.add(sent)
    assert len(said(memory)) == 8


def test_resent_history_does_not_bring_back_what_was_erased(memory):
    history = chat("Hello.", "Hi.", "My PIN is 4417.", "Noted.", "Thanks.", "Welcome.")
    memory.forget(memory.add(history[:4])[2].id)
    assert [each.text for each in memory.add(history)] == ["Thanks.", "Welcome."]
    assert [each.text for each in memory.add([*history[:5], {"role": "assistant", "content": "Bye."}])] == [
        "Bye."
    ]
    assert "4417" not in "".join(said(memory))


def test_shapes_of_providers_and_frameworks(memory):
    added = memory.add(
        [
            {"type": "human", "content": "One.", "name": None},
            ChatCompletionMessage(role="assistant", content="Two."),
            {"role": "user", "content": [{"type": "input_text", "text": "Three."}]},
            {"type": "function_call_output", "call_id": "1", "output": "Four."},
            {"role": "model", "parts": [{"text": "Five."}]},
            {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Six."}]},
            ("ai", "Seven."),
        ]
    )
    assert " ".join(each.text for each in added) == "One. Two. Three. Four. Five. Six. Seven."
    assert "".join(each.role[0] for each in added) == "uautaua"
    with pytest.raises(PyramidError, match="Message 2"):
        memory.add(["Fine.", {"role": "user", "words": "Lost?"}])
    assert len(said(memory)) == 7


def test_where_filters_before_ranking_and_metadata_survives_an_export(memory, tmp_path):
    for number in range(60):
        memory.append(f"Note {number} on the garden shed.", role="tool", metadata={"app": "notes", "n": 1})
    own = {"app": "chat", "tags": ["home", "diy"], "n": True}
    memory.add("I am allergic to the paint in the shed.", metadata=own)
    memory.process()
    for where in ({"app": "chat"}, {"app": ["chat", "x"], "tags": "diy"}, {"n": True}):
        (hit,) = memory.recall("garden shed note", where=where)
        assert hit.sources[0].metadata == own and {hit}
        assert len(memory.log(where=where)) == len(memory.atoms(where=where)) == 1
    assert memory.recall("shed", where={"app": "none"}) == memory.atoms(where={"app": "notes"}) == []
    memory.export(file := tmp_path / "all.jsonl")
    with Memory(tmp_path / "copy", space="copy", background=False) as copy:
        copy.import_files(file)
        assert copy.log() == memory.log() and copy.check() == []


@pytest.mark.parametrize("type", ["fact", "constraint"])
def test_remembered_statement_keeps_its_metadata(memory, type):
    memory.remember("Deploys are on Fridays.", type=type)
    atom = memory.remember("Ship small.", type=type, metadata={"agent": "ops", "password": "hunter2-Xq93kd"})
    assert memory.atoms(where={"agent": "ops"}) == [atom] and "hunter2" not in str(memory.log())


def test_metadata_is_masked_sealed_and_erased(memory):
    memory.append("I live in Oslo.", metadata={"auth": {"password": "hunter2-Xq93kd"}, "plan": "pro"})
    memory.append("My friend Mira Novak is a vet.")
    memory.append("See you on Monday.", metadata={"sent_to": ["mira.novak"]})
    memory.process()
    assert "hunter2" not in str(memory.log()) and memory.log()[0].metadata["plan"] == "pro"
    memory.forget(subject="Mira Novak")
    assert (memory.log()[-1].text, memory.log()[-1].metadata) == ("See you on Monday.", None)
    assert memory.check() == []
    memory._store.messages_db.run('UPDATE messages SET metadata = \'{"plan": "free"}\' WHERE seq = 1')
    assert "altered" in memory.check()[0]


@pytest.mark.parametrize("bad", [[1], {"a": {1}}, {"a": float("nan")}, {"a": "x" * 4_000}, "plan=pro"])
def test_bad_metadata_is_refused(memory, bad):
    with pytest.raises(PyramidError, match="metadata"):
        memory.append("Hello.", metadata=bad)
    assert said(memory) == []


@pytest.mark.parametrize(
    "reshaped",
    [
        lambda history: [*history[:1], *history[4:]],
        lambda history: [{"role": "user", "content": "Summary."}, *history[2:]],
        lambda history: [history[0], {"role": "assistant", "content": "Summary."}, *history[2:]],
    ],
)
def test_history_that_the_app_reshapes_adds_only_what_is_new(memory, reshaped):
    history = chat(*(f"Turn {number}." for number in range(12)))
    result = {"role": "tool", "content": "A result."}
    memory.forget(memory.add([*history[:5], result, *history[5:6]])[2].id)
    for end in (8, 10, 12):
        memory.add(reshaped(history[:end]))
    others = [each for each in said(memory) if not each.startswith("Turn")]
    assert [e for e in said(memory) if e not in others] == [f"Turn {n}." for n in range(12) if n != 2]
    assert others in (["A result."], ["A result.", "Summary."])


def test_new_turns_that_partly_sound_like_old_ones_are_all_stored(memory):
    memory.add(chat("One?", "Sure?", "yes", "Done.", "Two?", "No."))
    assert len(memory.add(chat("Three?", "Really?", "yes", "Done."))) == 4


def test_commands_take_lists_and_metadata(pyramid):
    pyramid("add", "-", "--metadata", '{"app": "a"}', stdin=json.dumps(chat("Hello.", "Hi.")))
    pyramid("append", "Hello again.", "--metadata", '{"app": "b"}')
    assert [each["text"] for each in pyramid("log", "--where", '{"app": "a"}', "--json")] == ["Hello.", "Hi."]
    assert len(pyramid("recall", "hello", "--where", '{"app": "b"}', "--json")) == 1
    assert "not valid JSON" in pyramid("add", "Hello.", status=1).stderr


def test_number_in_metadata_is_masked_only_if_it_is_a_secret(memory):
    given = {"password": 84731905, "max_tokens": 4000, "token_count": 123456, "order": 1767225600123}
    assert memory.append("Hello.", metadata=given).metadata == given | {"password": "[secret masked]"}
