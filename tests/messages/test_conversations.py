"""A conversation has a title, dates and a summary, and erasure reaches them."""

import json

import pytest

from pyramid import Memory, PyramidError

pytestmark = pytest.mark.both_stores

ID = "6f1c2a9e-0b7d-4c55-9a31-2f0e8d7c6b5a"
TURNS = [
    ("human", "hi"),
    ("human", "My dog Biscuit has a limp. Which vet should see a lame greyhound?"),
    ("assistant", "Sorry to hear it! Book an orthopaedic vet this week and rest the leg until then."),
]


@pytest.fixture
def export(tmp_path):
    def write(title):
        messages = [
            {"uuid": f"m{n}", "sender": sender, "text": text, "created_at": f"2026-03-0{n + 1}T10:00:00Z"}
            for n, (sender, text) in enumerate(TURNS)
        ]
        path = tmp_path / "conversations.json"
        path.write_text(json.dumps([{"uuid": ID, "name": title, "chat_messages": messages}]))
        return path

    return write


def test_conversations_come_latest_first_with_what_was_asked_and_answered(memory, export):
    memory.import_files(export("Quuxhound troubles"))
    memory.append("can you suggest a way to boil quail eggs", conversation="eggs", at="2026-04-01")
    memory.remember("I keep bees.")
    eggs, dog = memory.conversations()
    assert (eggs.id, eggs.title, eggs.messages) == ("eggs", "Suggest a way to boil quail eggs", 1)
    assert (dog.title, dog.started.day, dog.ended.day, dog.messages) == ("Quuxhound troubles", 1, 3, 3)
    assert dog.summary.splitlines() == [
        f"Asked: {TURNS[1][1]}",
        "Assistant: Book an orthopaedic vet this week and rest the leg until then.",
    ]
    assert memory.conversations(1, 1) == [dog]


def test_importing_again_gives_an_old_conversation_its_title(memory, export):
    memory.import_files(export(""))
    assert memory.conversations()[0].title == "Which vet should see a lame greyhound?"
    assert memory.import_files(export("Quuxhound troubles")).added == 0
    (hit, *_) = memory.recall("limp", layer="message")
    assert hit.conversation_title == "Quuxhound troubles"
    assert memory.trace(hit.id).conversation_titles == ((ID, "Quuxhound troubles"),)


@pytest.mark.parametrize("name", [ID, "6f1c2a9e", "quuxhound TROUBLES", "Quuxhound"])
def test_filter_takes_an_id_a_title_or_the_start_of_either(memory, export, name):
    memory.import_files(export("Quuxhound troubles"))
    memory.append("The limp lettuce went in the bin.", conversation="other")
    assert len(memory.log(conversation=name)) == 3
    assert {hit.sources[0].conversation for hit in memory.recall("limp", conversation=name)} == {ID}


def test_filter_never_guesses_and_forget_takes_only_an_id(memory, export):
    memory.append("Repot the fig tree in spring.", conversation="user-12")
    memory.append("Repot the lemon tree in autumn.", conversation="user-13")
    assert memory.log(conversation="user-1") == [] and len(memory.log(conversation="Repot the fig")) == 1
    with pytest.raises(PyramidError, match="fits 2 conversations"):
        memory.log(conversation="Repot the")
    with pytest.raises(PyramidError, match="no conversation"):
        memory.forget(conversation="Repot the fig")


def test_erasure_takes_the_title_and_no_copy_brings_it_back(memory, export, tmp_path, rows_holding):
    memory.import_files(export("Quuxhound troubles"))
    memory.backup(tmp_path / "backup.zip")
    memory.forget(memory.log()[1].id)
    for bring_back in (
        lambda: None,
        lambda: memory.import_files(export("Quuxhound troubles")),
        lambda: memory.restore(tmp_path / "backup.zip", overwrite=True),
    ):
        bring_back()
        assert not any(word in repr(memory.conversations()) for word in ("Quuxhound", "Biscuit"))
        assert rows_holding("Quuxhound") == []
    memory.close()
    assert not any(b"Quuxhound" in path.read_bytes() for path in memory.path.glob("db/*.db*"))


def test_forgotten_name_goes_from_a_title_that_alone_has_it(memory, export):
    memory.import_files(export("Mira and her dog"))
    memory.append("My sister Mira is a nurse.")
    memory.forget(subject="Mira")
    assert "Mira" not in repr(memory.conversations())


def test_title_is_masked_and_goes_with_an_export(memory, export, tmp_path):
    memory.import_files(export("Key sk-proj-" + "x7Kq2Wm9" * 5))
    memory.export(tmp_path / "all.jsonl")
    with Memory(tmp_path / "other", background=False) as other:
        other.import_files(tmp_path / "all.jsonl")
        assert other.conversations()[0].title == "Key [secret masked]"


def test_command_lists_them(pyramid, export):
    pyramid("import", export("Quuxhound troubles"), "--no-process")
    assert pyramid("conversations").stdout.startswith(
        f"Quuxhound troubles  (2026-03-01 to 2026-03-03, 3 messages, {ID})"
    )
    assert "in Quuxhound troubles" in pyramid("recall", "limp").stdout
