"""Scenarios that are found in a history, and what a person may do to them."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from pyramid import Memory

pytestmark = pytest.mark.both_stores

START = datetime(2026, 2, 2, 9, tzinfo=UTC)
ADVICE = "Book the Kyoto ryokan early, since small inns fill months before the blossom."
# The day, what was typed, and the reply.
HISTORY = [
    (0, "I work as a dental nurse in Leeds.", "That sounds like busy work."),
    (1, "we're planning a trip to Japan in May, mostly Tokyo and Kyoto", "May is a fine month for Japan."),
    (3, "our beagle Biscuit has been limping since sunday", "A limp that lasts needs a vet."),
    (6, "booked the flights to Japan, we land in Tokyo on 9 May", "Good, Tokyo is a fine start."),
    (8, "the vet says Biscuit tore a ligament in his knee", "Poor Biscuit. Keep him rested."),
    (11, "I am allergic to penicillin.", "Noted."),
    (
        14,
        "we chose the Japan rail pass over a hire car, because it is cheaper",
        "The pass covers Tokyo to Kyoto.",
    ),
    (16, "Biscuit had his knee surgery today, the vet was happy", "Keep Biscuit off the stairs."),
    (20, "I still need to book a ryokan in Kyoto for the Japan trip", f"Happy to help! {ADVICE}"),
]


@pytest.fixture
def chat(memory):
    def say(day, said, reply="Understood."):
        at = START + timedelta(days=day)
        memory.append(said, at=at, conversation=f"day {day}")
        answer = memory.append(reply, role="assistant", at=at, conversation=f"day {day}")
        memory.process()
        return answer

    return say


@pytest.fixture
def replies(chat):
    return [chat(*each) for each in HISTORY]


@pytest.fixture
def trip(replies, scenario_with):
    return scenario_with("rail pass")


def under(page, heading):
    return page.text.partition(f"## {heading}\n")[2].partition("\n## ")[0]


def test_each_undertaking_has_one_file_named_after_it(memory, trip, scenario_with, persona):
    dog = scenario_with("ligament")
    assert "japan" in trip.path.name and "biscuit" in dog.path.name
    assert all(words in trip.text for words in ("planning a trip", "flights", "ryokan"))
    assert "surgery" in dog.text and "Biscuit" not in trip.text and "Japan" not in dog.text
    assert scenario_with("penicillin").path.name == scenario_with("dental").path.name == "background.md"
    assert trip.path.name in under(persona, "Scenarios") and memory.check() == []


def test_a_thread_reads_as_a_briefing(trip):
    assert "ryokan" in under(trip, "Where it stands") and "rail pass" in under(trip, "Decided")
    assert ADVICE in under(trip, "The assistant recommended") and "flights" in under(trip, "Still open")


def test_news_joins_its_thread_and_no_other_file_changes(trip, chat, home):
    before = {path: path.read_bytes() for path in home.glob("scenarios/*")}
    chat(25, "we cancelled the Japan trip, the Tokyo flights are refunded")
    assert [path for path in home.glob("scenarios/*") if path.read_bytes() != before.get(path)] == [trip.path]
    assert "cancelled" in trip.text


def test_a_persons_title_and_file_name_hold(memory, trip, chat, page):
    trip.replace(trip.text.splitlines()[0], "# Honeymoon")
    trip.path.rename((renamed := page("scenarios/honeymoon.md")).path)
    chat(25, "we booked a Kyoto ryokan for the Japan trip")
    assert renamed.text.startswith("# Honeymoon\n") and "booked a Kyoto ryokan" in renamed.text
    assert not trip.path.exists() and memory.check() == []


def test_a_line_that_a_person_moved_out_is_not_gathered_again(memory, trip, chat, scenario_with):
    background = scenario_with("penicillin")
    background.replace("\n## Sources", f"{trip.delete('booked the flights')}\n## Sources")
    memory.process()
    chat(25, "we changed the flights to Japan, we now land in Osaka")
    assert "booked the flights" in background.text and "booked the flights" not in trip.text
    assert memory.check() == []


def test_advice_is_never_the_persons_own(memory, trip, believed, home, tmp_path):
    shutil.copytree(home / "scenarios", tmp_path / "second/scenarios")
    with Memory(tmp_path / "second", background=False, settings={"database_url": ""}) as second:
        second.process()
        known = "\n".join(atom.text for atom in second.atoms())
    assert "rail pass" in known and "small inns" not in known + believed() + memory.context()


def test_advice_that_a_person_deletes_stays_away(memory, trip, chat):
    trip.delete(ADVICE)
    memory.process()
    chat(25, "we booked a Kyoto ryokan for the Japan trip")
    assert ADVICE not in trip.text and "still need to book" in trip.text


def test_erasing_a_reply_reaches_the_advice_in_an_open_editor_too(memory, trip, replies, files_holding):
    open_in_editor = trip.text
    memory.forget(replies[-1].id)
    assert files_holding("small inns") == []
    trip.write(open_in_editor + "\n")
    memory.process()
    assert "small inns" not in trip.text and memory.check() == []


def test_persona_lets_go_of_old_news_and_quiet_threads_but_not_of_who_they_are(trip, chat, persona):
    assert "ryokan" in persona.text
    chat(400, "I play the oboe.")
    assert not any(words in persona.text for words in ("ryokan", "limping", "flights"))
    assert trip.path.name not in under(persona, "Scenarios") and "ryokan" in trip.text
    assert "penicillin" in persona.text and "dental nurse" in persona.text


def test_earlier_plans_are_no_longer_open_once_the_undertaking_is_called_off(trip, chat, persona):
    chat(22, "we changed the Japan flights, we land in Tokyo on 10 May")
    chat(23, "the Japan trip budget is 4000 pounds")
    assert "10 May" in under(trip, "Where it stands") + under(trip, "Still open")
    chat(25, "we cancelled the trip to Japan in May")
    assert under(trip, "Still open") == "" and "ryokan" not in persona.text and "ryokan" in trip.text


def test_an_ended_undertaking_says_so_and_leaves_the_persona_until_a_new_plan(trip, chat, persona):
    chat(25, "we cancelled the Japan trip, the Tokyo flights are refunded")
    assert "cancelled" in under(trip, "Dropped") and "## Where it stands" not in trip.text
    assert trip.path.name not in under(persona, "Scenarios") and "flights to Japan" not in persona.text
    chat(40, "we booked the Japan trip again, flying to Tokyo on 3 October")
    assert "## Dropped" not in trip.text and "3 October" in under(trip, "Where it stands")
    assert trip.path.name in under(persona, "Scenarios")


def test_a_person_ends_a_scenario_with_a_heading(memory, trip, persona):
    trip.replace("\n## Sources", "\n## Done\n\n- We went, and it rained.\n\n## Sources")
    memory.process()
    assert "## Still open" not in trip.text and "ryokan" not in persona.text and memory.check() == []
    assert trip.path.name not in under(persona, "Scenarios")


def test_a_plan_between_friends_is_one_scenario(memory, scenario_with):
    for day, speaker, said in [
        (0, "Ana", "the three of us are going to hike the West Highland Way in June"),
        (0, "Bo", "I work as a vet in Perth"),
        (9, "Bo", "booked our hostel beds for the West Highland Way hike, 60 each"),
        (20, "Cy", "got our train tickets to Milngavie for the hike, we leave on 6 June"),
        (27, "Ana", "we agreed to do the West Highland Way hike in six days"),
    ]:
        memory.append(said, speaker=speaker, at=START + timedelta(days=day), conversation="group")
        memory.process()
    hike = scenario_with("hostel beds")
    assert all(words in hike.text for words in ("Ana: the three of us", "Bo: booked", "Cy: got our train"))
    assert "vet" not in hike.text and memory.check() == []


def test_typing_an_ending_retires_no_fact_and_ages_no_other_scenario(
    memory, trip, chat, scenario_with, persona
):
    chat(21, "I have a dog called Biscuit.")
    before = {atom.id for atom in memory.atoms()}
    scenario_with("ligament").replace(
        "\n## Sources", "\n## Done\n\n- Biscuit has fully recovered.\n\n## Sources"
    )
    memory.process()
    assert before < {atom.id for atom in memory.atoms()} and trip.path.name in under(persona, "Scenarios")
