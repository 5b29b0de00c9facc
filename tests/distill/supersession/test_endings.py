import pytest

from pyramid.distill.supersession import Claim, Verdict, judge


def verdict(older: str, newer: str) -> Verdict:
    return judge(Claim(older, "user", "fact"), Claim(newer, "user", "fact")).verdict


@pytest.mark.parametrize(
    "loss", ["Pixel died.", "User's cat Pixel passed away peacefully.", "User lost Pixel."]
)
def test_death_ends_having_a_pet(loss):
    assert verdict("User has a cat called Pixel.", loss) is Verdict.REPLACES


@pytest.mark.parametrize("loss", ["Rufus died.", "User's dog died."])
def test_death_of_another_leaves_the_pet(loss):
    assert verdict("User has a cat called Pixel.", loss) is Verdict.COMPATIBLE


def test_planning_meeting_is_not_a_plan():
    moved = verdict("The planning meeting is on Monday.", "The team moved the planning meeting to Tuesday.")
    assert moved is Verdict.REPLACES


def test_second_doer_of_a_deed_is_a_conflict():
    assert verdict("The bug was reported by Tom.", "The bug was reported by Ann.") is Verdict.CONFLICT


@pytest.mark.parametrize("ending", ["had to give up", "packed in", "walked away from"])
def test_idiom_of_ending_replaces(ending):
    assert verdict("User plays rugby.", f"User {ending} rugby.") is Verdict.REPLACES


def test_also_adds_a_job_but_not_a_home():
    assert verdict("User works at Drenth.", "User also works at Halvex.") is Verdict.COMPATIBLE
    assert verdict("User lives in Oslo.", "User also moved to Lisbon.") is Verdict.REPLACES
