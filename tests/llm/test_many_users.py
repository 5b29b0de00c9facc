"""The LLM's work for an app's users, which one worker visits in turn."""

import threading

import pytest

from pyramid import Memories
from pyramid.worker import turns

pytestmark = pytest.mark.both_stores


def test_model_reads_each_user_apart_and_its_work_reaches_their_pages(home, provider, eventually):
    provider.atoms = [("play the oboe", "User is an oboist."), ("play the harp", "User is a harpist.")]
    provider.lines = [("facts", ["oboist"], "An oboist."), ("facts", ["harpist"], "A harpist.")]
    with Memories(home, settings={"idle_seconds": 1}) as memories:
        memories["a|1"].add("I play the oboe.")
        memories["b"].add("I play the harp.")
        for id, word in (("a|1", "oboist"), ("b", "harpist")):
            eventually(lambda id=id, word=word: any(word in each.text for each in memories[id].recall(word)))
            eventually(lambda id=id, word=word: word in memories[id].context())
    assert not [each for each in provider.requests if "oboe" in str(each[1]) and "harp" in str(each[1])]


def visited(memory, *texts):
    for text in texts:
        memory.append(text)
    turns.local_turn(threading.Event(), memory._pipeline)
    return turns.llm_turn(memory._pipeline)


def test_visit_waits_for_a_full_batch_or_for_quiet(reopen, provider):
    memory = reopen(idle_seconds=600, llm_batch_messages=2)
    assert 0 < visited(memory, "I play the oboe.") <= 600 and not provider.requests
    visited(memory, "I play the harp.")
    assert len(provider.asked("atoms")) == 1


def test_visit_stays_until_it_knows_that_the_model_is_down(reopen, provider, monkeypatch):
    memory = reopen(idle_seconds=0)
    for name in ("oboe", "harp", "tuba", "lute"):
        memory.append(f"I play the {name}.")
    turns.local_turn(threading.Event(), memory._pipeline)
    monkeypatch.setattr(turns, "_TURN_SECONDS", 0)
    provider.fault = lambda *_: (500, {"error": {"message": "Down."}}, {})
    turns.llm_turn(memory._pipeline)
    assert memory._store.llm_jobs.paused() and turns.llm_turn(memory._pipeline) > 60
