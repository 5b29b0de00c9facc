"""What holds comes before what it replaced."""

from datetime import UTC, datetime

import pytest

pytestmark = pytest.mark.both_stores

QUESTION = "Where do I live?"


@pytest.fixture
def moved(memory, tell):
    tell("I live in Berlin. I play the oboe.", at="2024-01-10T10:00Z")
    tell("Berlin is a fine place to live.", role="assistant", at="2024-01-10T10:01Z")
    tell("I moved to Lisbon.", at="2025-03-09T10:00Z", conversation="later")
    return memory


@pytest.mark.parametrize("layer", [None, "message", "atom", "persona"])
@pytest.mark.parametrize("query", [QUESTION, "Do I live in Berlin?"])
def test_replacement_is_first_even_when_only_the_old_words_match(moved, query, layer):
    assert "Lisbon" in moved.recall(query, layer=layer)[0].text


def test_score_passes_along_a_chain_of_replacements(moved, tell):
    tell("I moved to Oslo.", at="2026-01-01T10:00Z", conversation="latest")
    hit = moved.recall("live in Berlin", explain=True)[0]
    assert "Oslo" in hit.text and "replaces" in dict(hit.why)


def test_other_statements_of_the_old_message_still_stand(moved):
    assert "oboe" in moved.recall("Which instrument do I play?")[0].text
    first = moved.recall("oboe", layer="message")[0]
    assert "oboe" in first.text and first.status == "current"


@pytest.mark.parametrize("query", [QUESTION, "Berlin", "oboe in Berlin"])
def test_context_never_hands_out_the_outdated_words(moved, query):
    assert "Berlin" not in moved.context(query=query)


def test_retracted_words_can_be_found_but_are_marked_and_kept_out_of_context(known, atom_with):
    known.retract(atom_with("peanuts").id)
    assert [hit.status for hit in known.recall("peanuts") if "peanuts" in hit.text] == ["retracted"]
    assert "peanuts" not in known.context(query="allergic to peanuts")


def test_as_of_gives_what_held_then(moved, tell):
    tell("I moved to Oslo.", at="2026-01-01T10:00Z", conversation="latest")
    for as_of, place in (("2024-06-01", "Berlin"), ("2025-06-01", "Lisbon")):
        for layer in (None, "message"):
            hits = moved.recall(QUESTION, as_of=as_of, layer=layer)
            assert place in hits[0].text and all("Oslo" not in hit.text for hit in hits)


def test_known_at_gives_what_had_been_recorded(moved, tell):
    before = datetime.now(UTC)
    tell("I moved to Oslo.", at="2026-01-01T10:00Z", conversation="latest")
    hits = moved.recall(QUESTION, known_at=before)
    assert "Lisbon" in hits[0].text and hits[0].status == "current"
    assert all("Oslo" not in hit.text for hit in hits)


def test_replacement_outside_the_filter_is_not_brought_in(moved):
    assert all("Lisbon" not in hit.text for hit in moved.recall(QUESTION, conversation="default"))


@pytest.mark.parametrize("layer", [None, "message"])
def test_newer_side_of_an_open_conflict_is_first(known, tell, atom_with, layer):
    known.pin(atom_with("Berlin").id)
    tell("I moved to Lisbon.")
    first, second = known.recall(QUESTION, layer=layer)[:2]
    assert "Lisbon" in first.text and "Berlin" in second.text


@pytest.mark.parametrize("layer", [None, "message"])
def test_agents_report_stays_behind_the_persons_words(known, layer):
    known.remember("The user lives in Madrid", by="claude")
    known.process()
    first, second = known.recall("Does the user live in Madrid?", layer=layer)[:2]
    assert "Berlin" in first.text and "Madrid" in second.text
