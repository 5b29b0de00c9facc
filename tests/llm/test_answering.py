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
        citing("Berlin", "You live in Paris now."),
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


def test_model_looks_further_and_may_cite_what_it_finds(known, tell, provider, atom_with):
    reply = known.append(
        "Try the Blue Note, and sit near the piano.", role="assistant", at="2026-01-05T10:01Z"
    )
    known.retract(atom_with("peanuts").id)
    looks = [
        [{"tool": "list"}],
        [{"tool": "trace", "item": "i1"}, {"tool": "recall", "query": "Blue Note"}, {"tool": "?"}],
    ]

    def looking(data):
        return citing("Blue Note", "It was the Blue Note.")(data) | {"look": looks.pop(0) if looks else []}

    provider.answer = looking
    answer = known.answer("What do I play?", limit=1)
    asked = provider.asked("answer")
    assert [len(each["items"]) for each in asked[:2]] == [1, 4] and [
        each["rounds_left"] for each in asked
    ] == [3, 2, 1]
    assert [hit.id for hit in answer.citations] == [reply.id] and "peanuts" not in str(asked)


def test_looking_ends_after_the_set_rounds_and_a_fault_leaves_the_answer_so_far(known, provider, reopen):
    provider.answer = lambda data: citing("Berlin", "In Berlin.")(data) | {"look": [{"tool": "list"}]}
    assert reopen(llm_answer_rounds=1).answer("Where do I live?").found and len(provider.asked("answer")) == 2
    provider.fault = lambda _, data: "nonsense" if data["looked"] else None
    assert known.answer("Where do I live?").text.startswith("In Berlin.")


def test_model_declines_in_the_questions_language(known, provider):
    provider.answer = lambda _: {"cites": [], "answer": "Dazu weiß ich nichts.", "found": False}
    answer = known.answer("Wo wohnt mein Bruder?")
    assert (answer.text, answer.found) == ("Dazu weiß ich nichts.", False)
