"""Repeats, changes and conflicts, by when things were said."""

from datetime import UTC, datetime
from itertools import permutations

import pytest

from pyramid import Memory, PyramidError

pytestmark = pytest.mark.both_stores

MOVES = [
    ("I live in Leeds.", "2024-01-10T10:00Z"),
    ("I moved to Oslo.", "2025-03-09T10:00Z"),
    ("I live in Leeds.", "2026-02-01T10:00Z"),
]


def test_repeat_adds_a_source_not_an_atom(memory, tell):
    first, second = tell("I love jazz."), tell("I love jazz!", conversation="later")
    (atom,) = memory.atoms()
    assert [source.message for source in atom.sources] == [first.id, second.id]


def test_change_is_current_everywhere_and_the_old_fact_is_history(
    known, tell, persona, scenario_with, atom_with
):
    tell("I moved to Lisbon last week.", at="2026-03-09T10:00Z")
    lisbon, berlin = atom_with("Lisbon"), atom_with("Berlin", "superseded")
    assert (berlin.superseded_by, berlin.valid_until) == (lisbon.id, lisbon.valid_from)
    assert "Berlin" not in persona.text + known.context(query="Where do I live?")
    assert persona.number("## Facts") < persona.number("Lisbon") < persona.number("## Preferences")
    scenario = scenario_with("Lisbon")
    assert scenario.number("## History") < scenario.number("live in Berlin") and lisbon.id in scenario.line(
        "live in Berlin"
    )
    assert "Lisbon" in known.recall("Where do I live?")[0].text
    assert known.recall("Berlin", layer="message")[0].status == "superseded"


@pytest.mark.parametrize("order", list(permutations(MOVES)))
def test_order_of_arrival_does_not_matter(memory, tell, order):
    for text, at in order:
        tell(text, at=at, conversation=at)
    first, second, third = memory.atoms(status=None)
    assert [atom.text.split()[-1] for atom in (first, second, third)] == ["Leeds.", "Oslo.", "Leeds."]
    assert (first.superseded_by, second.superseded_by, third.status) == (second.id, third.id, "current")
    assert memory.check() == []


def test_as_of_asks_what_held_and_known_at_what_had_been_recorded(memory, tell):
    tell(MOVES[0][0], at=MOVES[0][1])
    between = datetime.now(UTC)
    tell(MOVES[1][0], at=MOVES[1][1])

    def places(**when):
        return [atom.text.split()[-1] for atom in memory.atoms(**when)]

    assert places(as_of="2023-01-01") == []
    assert places(as_of="2024-06-01") == ["Leeds."]
    assert places(as_of="2025-06-01") == ["Oslo."]
    assert places(known_at=between) == places(as_of="2025-06-01", known_at=between) == ["Leeds."]
    assert places(changed_since=between, status=None) == ["Leeds.", "Oslo."]
    assert "Leeds" in memory.recall("where do I live", as_of="2024-06-01")[0].text
    assert all("Oslo" not in hit.text for hit in memory.recall("Oslo", known_at=between))


def test_list_filters_by_type_subject_entity_and_their_negations(memory):
    memory.remember("Prefers tea", type="preference")
    memory.remember("Met Mira in Porto", type="event")
    memory.remember("Is a nurse", type="fact", subject="Mira")

    def listed(**filters):
        return [atom.text.split()[0] for atom in memory.atoms(**filters)]

    assert listed(types=["preference", "fact"]) == ["Prefers", "Is"]
    assert listed(subject="mira") == listed(not_subject="user") == ["Is"]
    assert listed(entity="Mira") == listed(not_types=["preference"]) == ["Met", "Is"]
    assert listed(not_entity="Mira") == ["Prefers"]
    assert listed(status=None, not_status="current") == []


def test_two_people_never_change_each_others_facts(memory, tell):
    tell("I live in Berlin.", "I love jazz.", speaker="Ana")
    tell("I moved to Lisbon.", "I love jazz.", speaker="Ben")
    assert len(memory.atoms()) == 4
    assert "Lisbon" not in memory.context(subject="Ana") and "Lisbon" in memory.context()


def test_bare_correction_amends_what_was_just_said(memory, tell):
    tell("My dentist appointment is on Monday.", "Sorry, Tuesday, not Monday.")
    (atom,) = memory.atoms()
    assert atom.text.startswith("User: Tuesday, not Monday [re: ") and "dentist" in atom.text


def test_agents_report_is_marked_and_never_outranks_the_persons_words(known, persona, atom_with):
    report = known.remember("The user lives in Madrid", by="claude")
    known.process()
    assert atom_with("Berlin").status == "current"
    assert "(reported by claude)" in persona.line("Madrid") and report.sources[0].role == "assistant"
    assert [conflict.newer.id for conflict in known.conflicts()] == [report.id]
    assert known.context().index("Berlin") < known.context().index("Madrid")


def test_conflict_can_be_retained_annotated_or_won_by_the_older_side(known, tell, atom_with):
    berlin = known.pin(atom_with("Berlin").id)
    tell("I moved to Lisbon.")
    (conflict,) = known.conflicts()
    assert known.resolve(conflict.id, how="retain").status == "retain" and known.conflicts() == []
    with pytest.raises(PyramidError, match="give a note"):
        known.resolve(conflict.id, how="annotate")
    assert known.resolve(conflict.id, how="annotate", note="Two homes").note == "Two homes"
    assert known.resolve(conflict.id, how="supersede", keep=berlin.id).newer.superseded_by == berlin.id
    assert known.resolve(conflict.id, undo=True).status == "open"


def test_wrong_supersession_can_be_undone(known, tell, atom_with, persona):
    tell("I moved to Lisbon.")
    known.retract(atom_with("Berlin", "superseded").id, undo=True)
    assert "Berlin" in persona.text and "Lisbon" in persona.text and len(known.conflicts()) == 1


def test_owner_names_setting_makes_a_speaker_the_owner(home):
    with Memory(home, background=False, settings={"owner_names": ["Ana"]}) as memory:
        memory.append("I live in Berlin.")
        memory.append("I moved to Lisbon.", speaker="Ana")
        memory.process()
        assert [path.name for path in home.glob("personas/*")] == ["user.md"]
        assert len(memory.atoms(subject="user")) == 1
