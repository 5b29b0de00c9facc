"""Questions about how things were, and words that are only partly outdated."""

from datetime import date

import pytest

from pyramid.recall.periods import Period, named_periods

pytestmark = pytest.mark.both_stores


@pytest.fixture
def moved(memory, tell):
    tell("I live in Berlin.", at="2024-02-03", conversation="one")
    tell("I moved to Lisbon.", at="2024-03-09", conversation="two")
    tell("I moved to Paris.", at="2024-08-01", conversation="three")
    return memory


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("Where did I live in February 2024?", "Berlin"),
        ("When did I move to Lisbon?", "Lisbon"),
        ("Where do I live?", "Paris"),
        ("Where did I move?", "Paris"),
    ],
)
def test_question_gets_the_fact_of_the_time_it_asks_about(moved, query, place):
    assert place in moved.recall(query)[0].text


def test_context_gives_the_past_when_asked_and_says_that_it_is_past(moved):
    assert 'Berlin." (no longer holds)' in moved.context(query="Where did I live before Lisbon?")
    assert "Berlin" not in moved.context(query="Where do I live?")


def test_assistants_later_echo_of_a_retracted_fact_stays_out_of_the_context(memory, tell, atom_with):
    tell("I drive a Volvo.", "Any tips for winter?")
    tell("Since you drive a Volvo, get winter tyres for the car.", role="assistant")
    memory.retract(atom_with("Volvo").id)
    assert "Volvo" not in memory.context(query="what car do I drive?")


def test_partly_outdated_message_gives_way_to_its_current_atom(memory, tell):
    tell("I live in Berlin and I have a cat named Tofu.", at="2024-02-03")
    tell("I moved to Lisbon.", conversation="later")
    hits = memory.recall("where does my cat live?")
    assert any("Tofu" in hit.text for hit in hits) and not any("Berlin" in hit.text for hit in hits)


def test_new_fact_beside_an_ending_comes_first(memory, tell):
    tell("I work at Acme Corp.", at="2024-02-03")
    tell("I quit Acme Corp. I now work at Globex.", conversation="later")
    assert "Globex" in memory.recall("Where do I work?")[0].text


@pytest.mark.parametrize(
    ("text", "first", "end"),
    [
        ("in 2026-03", (2026, 3, 1), (2026, 4, 1)),
        ("between March and May 2026", (2026, 3, 1), (2026, 6, 1)),
        ("2026年八月", (2026, 8, 1), (2026, 9, 1)),
        ("2026年十二月二十一日", (2026, 12, 21), (2026, 12, 22)),
        ("三天前", (2026, 12, 22), (2026, 12, 23)),
        ("我今天做了什么", (2026, 12, 25), (2026, 12, 26)),
        ("ten days ago", (2026, 12, 15), (2026, 12, 16)),
        ("last Tuesday", (2026, 12, 22), (2026, 12, 23)),
        ("what did I do this month", (2026, 12, 1), (2027, 1, 1)),
    ],
)
def test_period_is_read_as_people_write_it(text, first, end):
    assert named_periods(text, date(2026, 12, 25)) == [Period(date(*first), date(*end))]


def test_before_a_date_is_not_that_date():
    assert named_periods("before March 2026", date(2026, 12, 25)) == []
