import re

import pytest

from pyramid import PyramidError


def citing(words, answer):
    return lambda data: {
        "cites": [item["id"] for item in data["items"] if words in item["text"]] + ["i99"],
        "answer": answer,
        "found": True,
    }


def test_answer_has_citations_that_resolve_and_its_cost_shows(known, provider):
    provider.answer = citing("Berlin", "You live in Berlin [a-7kq2m9xw]. [i1]")
    answer = known.answer("Where do I live?")
    (id,) = re.findall(r"\[(.*?)\]", answer.text)
    assert answer.found and answer.text.startswith("You live in Berlin.") and answer.citations[0].id == id
    assert known.trace(id).sources[0].quote == "I live in Berlin."
    job = known.status().llm.jobs[0]
    assert (job.kind, job.input_tokens, job.made_by) == ("answer", 1000, answer.made_by)


def test_model_may_say_that_memory_does_not_hold_it(known):
    answer = known.answer("Where does my brother live?")
    assert (answer.found, answer.citations, answer.text) == (False, (), "Memory does not hold the answer.")


@pytest.mark.parametrize(
    "reply",
    [
        citing("nothing", "In Berlin."),
        citing("Berlin", "Paris."),
        citing("Berlin", "Paris is where you live."),
        citing("Berlin", "上海"),
        lambda _: [],
    ],
)
def test_answer_that_rests_on_nothing_gives_way_to_quotes(known, provider, reply, caplog):
    provider.answer = reply
    answer = known.answer("Where do I live?")
    assert answer.made_by == "quotes" and "Berlin" in answer.text and "Giving quotes" in caplog.text


def test_retracted_words_are_not_shown_to_the_model(known, provider, atom_with):
    known.retract(atom_with("Berlin").id)
    known.answer("Where do I live? In which city?")
    assert "Berlin" not in str(provider.asked("answer"))


def test_with_no_llm_the_answer_is_the_best_quotes(known, tell, reopen, pyramid):
    tell("I moved to Lisbon last week.", at="2026-03-09")
    plain = reopen(llm_model="")
    answer = plain.answer("Where do I live?")
    assert '"I moved to Lisbon last week." (user, 2026-03-09)' in answer.text.splitlines()[0]
    assert all(f"[{hit.id}]" in answer.text and plain.trace(hit.id) for hit in answer.citations)
    assert "Berlin" in plain.answer("Where do I live?", as_of="2026-02-01").text.splitlines()[0]
    before = plain.answer("Where did I live before?").text
    assert '"I live in Berlin." (user, 2026-01-05, no longer holds)' in before
    assert not plain.answer("Where does my brother work?").found
    assert not plain.answer("What is the boiling point of tungsten?").found
    assert pyramid("answer", "where do I live", "--json", env={"PYRAMID_LLM_MODEL": ""})["found"] is True
    with pytest.raises(PyramidError, match="No LLM is set"):
        plain.redistil()


def test_of_many_citations_only_those_that_lend_words_stay(known, tell, provider):
    tell("I like my flat.", "I live with my sister.", "I lived abroad once.", "I love city life.")
    provider.answer = citing("", "You live in Berlin.")
    assert [hit.text for hit in known.answer("Where do I live?").citations] == ["User: I live in Berlin."]
    assert len(provider.asked("answer")[0]["items"]) > 3
