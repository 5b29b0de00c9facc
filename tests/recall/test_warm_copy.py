"""A process keeps part of the index in memory. It must never disagree with the file."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pyramid import Memory
from pyramid.models.catalog import MULTILINGUAL_MODEL

QUERY = "Which musical instrument does Ben play?"


def ranked(memory, query=QUERY):
    return [(hit.id, round(hit.score, 3)) for hit in memory.recall(query, layer="message")]


@pytest.fixture
def talked(memory):
    turns = [
        "Hello.",
        "Hi.",
        "Which instrument do you play?",
        "A secret one.",
        "Oh?",
        "I play the oboe.",
        "Nice.",
    ]
    messages = [memory.append(text, speaker=("Ana", "Ben")[n % 2]) for n, text in enumerate(turns)]
    memory.process()
    assert ranked(memory)
    return messages


def test_erasure_by_another_process_leaves_the_same_hits_as_a_fresh_index(memory, talked, pyramid):
    for place in (3, 6):
        pyramid("forget", talked[place].id, "--yes")
    memory.append("And the flute?", speaker="Ana")
    warm = ranked(memory)
    assert talked[3].id not in dict(warm)
    pyramid("reindex")
    assert ranked(memory) == warm


def test_erased_speaker_and_conversation_leave_no_word_in_the_index(memory, talked, files_holding):
    memory.append("I keep axolotls.", speaker="Quillon", conversation="zugzwang")
    memory.process()
    assert memory.recall("Quillon")
    memory.forget(conversation="zugzwang")
    assert [files_holding(word) for word in ("axolotl", "Quillon", "zugzwang")] == [[], [], []]
    assert all("axolotl" not in hit.text for hit in memory.recall("Quillon axolotls"))


def test_restore_by_another_process_is_followed(memory, talked, pyramid, tmp_path):
    before = ranked(memory)
    pyramid("backup", tmp_path / "backup.zip")
    memory.append("I play the tuba too.", speaker="Ben")
    assert ranked(memory) != before
    pyramid("restore", tmp_path / "backup.zip", "--yes")
    assert ranked(memory) == before


def test_recall_works_while_another_models_vectors_are_being_made(home, memory, talked, eventually):
    memory.append("Meine Katze schläft den ganzen Tag.", conversation="german")
    for number in range(200):
        memory.append(f"Build {number} passed.", role="tool", conversation="builds")
    memory.process()
    before = ranked(memory)
    settings = {"embedding_model": MULTILINGUAL_MODEL}
    with Memory(home, background=False, settings=settings) as changed:
        assert "oboe" in changed.recall("oboe")[0].text
        assert changed._store.index.unembedded(300)[200:]
        with Memory(home, settings=settings):
            eventually(lambda: not changed._store.index.count_unembedded())
        assert "Katze" in changed.recall("猫在睡觉")[0].text
    memory.process()
    assert ranked(memory) == before


def test_threads_recall_while_the_memory_grows(home):
    with Memory(home, background=False, settings={"embedding_model": "none"}) as memory:

        def write_and_find(number):
            message = memory.append(f"Parcel {number} arrived.", conversation=str(number))
            return memory.recall(f"parcel {number}", limit=1)[0].id == message.id

        with ThreadPoolExecutor(4) as threads:
            assert all(threads.map(write_and_find, range(600)))
        assert len(memory.recall("parcel", limit=1000)) == 600


def test_meaning_finds_one_message_among_more_than_the_shortlist(memory):
    wanted = memory.append("My daughter practises the cello every evening.", role="tool")
    for number in range(500):
        memory.append(f"Job {number} finished.", role="tool")
    memory.process()
    assert memory.recall("child learning a string instrument")[0].id == wanted.id
