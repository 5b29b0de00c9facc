"""What a newer statement does to an older one, with the real models."""

import threading

import pytest

from pyramid import Memory
from pyramid.atoms.judge import Judge

pytestmark = pytest.mark.usefixtures("shelf")


def pairs(*lines):
    return pytest.mark.parametrize(("older", "newer"), [line.split(" | ") for line in lines])


@pytest.fixture
def statuses(memory, tell):
    def after(*said):
        for month, text in enumerate(said, 1):
            tell(text, at=f"2026-{month:02}-05T10:00Z", conversation=text)
        return [atom.status for atom in memory.atoms(status=None)]

    return after


@pairs(
    "I live in Berlin. | I moved to Lisbon.",
    "I work at a bakery. | I quit my job.",
    "I've been unemployed since March. | I started my new job at a bank on Monday.",
    "I drive a Honda Civic. | I sold my car.",
    "I'm dating Sam. | Sam and I broke up.",
    "I take metformin. | My doctor took me off metformin.",
    "I have a beagle named Rufus. | We had to put Rufus down.",
    "My rent is 1,200 a month. | The landlord raised my rent to 1,400.",
    "We're going to Crete in June. | We cancelled the Crete trip.",
    "I want to pass my driving test. | I passed my driving test today.",
    "Always reply in French. | Actually, always reply in English from now on.",
    "Always use tabs for indentation. | From now on, use spaces for indentation instead.",
    "The dashboard listens on port 2019. | The dashboard listens on port 8080.",
    "The mascot of Red Hill School is Otto. | The mascot of Red Hill School is Bruno.",
    "我住在北京。 | 我搬到上海了。",
    "我在青禾书店工作。 | 我辞职了。",
    "Ich wohne in Köln. | Ich wohne jetzt in Hamburg.",
)
def test_change_retires_what_held_before(statuses, older, newer):
    assert statuses(older, newer) == ["superseded", "current"]


@pairs(
    "I like hiking. | I like painting.",
    "I speak French. | I speak German.",
    "My son Leo is 7. | My son Max is 4.",
    "I work at Google. | My sister works at Meta.",
    "I do CrossFit. | My friend Sam quit CrossFit.",
    "I live in Oslo. | I used to live in Bergen.",
    "I live in Oslo. | I want to move to Spain.",
    "I transfer $200 to savings every month. | I donated $200 to the food bank.",
    "I spent $310 on groceries in May. | I spent $280 on groceries in November.",
    "I want to save $5,000 by December. | I've saved $2,000 so far.",
    "Tom attended the wedding of Sara. | Tom attended the wedding of Priya.",
    "Always run the linter before committing. | Always run the tests before pushing.",
    "The mascot of Red Hill School is Otto. | The mascot of Red Lake School is Bruno.",
    "I program in C. | I program in C++.",
    "我对花生过敏。 | 我对海鲜过敏。",
)
def test_things_that_can_both_hold_are_left_alone(statuses, memory, older, newer):
    assert statuses(older, newer) == ["current", "current"] and memory.conflicts() == []


def test_instruction_that_was_reworded_twice_is_retired_or_disputed(statuses, memory):
    first, _, last = statuses(
        "Always sign commit messages as Helper Bot.",
        "Actually, from now on sign commit messages with your model name instead.",
        "Final decision: always sign commit messages as Scribe.",
    )
    assert (first, last) == ("superseded", "current")
    disputed = {each.older.id for each in memory.conflicts()}
    assert all("Scribe" in atom.text or atom.id in disputed for atom in memory.atoms())


def test_paraphrase_is_one_more_source(statuses, memory):
    assert statuses("I live in Oslo.", "I'm based in Oslo.") == ["current"]
    assert len(memory.atoms()[0].sources) == 2


def test_newer_reading_ranks_first_and_the_older_stays(statuses, memory):
    assert statuses("I scored 61% on my practice exam.", "I got 84% on my latest practice exam.") == [
        "current",
        "current",
    ]
    for layer in ("atom", "message"):
        first, second = memory.recall("What did I score on my practice exam?", layer=layer)[:2]
        assert "84%" in first.text and "61%" in second.text


def test_person_can_write_while_the_judge_thinks(home, memory, tell, monkeypatch, believed):
    tell("I live in Berlin.")
    odds, wrote = Judge.odds, []

    def write():
        with Memory(home, background=False) as other:
            wrote.append(other.remember("Prefers window seats"))

    def thinking(self, older, newer):
        if not wrote:
            (writer := threading.Thread(target=write)).start()
            writer.join(30)
            assert wrote
        return odds(self, older, newer)

    monkeypatch.setattr(Judge, "odds", thinking)
    tell("I moved to Lisbon.")
    assert wrote and memory.status().failed == () and "Berlin" not in believed()
