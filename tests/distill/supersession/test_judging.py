import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyramid.distill.supersession import Claim, Verdict, amend, judge, keys

CHANGES = [
    ("User lives in Berlin.", "User moved to Lisbon in the week of 2 March 2026."),
    ("Lives in Oslo", "User moved to Rome."),
    ("Favourite colour: green", "User's favorite color is blue."),
    ("Age: 30", "User is 31."),
    ("User works at a bakery.", "User quit their job."),
    ("Vegetarian", "User is not vegetarian any more."),
    ("User drives a Honda Civic.", "User sold their car."),
    ("User is dating Sam.", "User broke up with Sam."),
    ("User's brother Tom works at IBM.", "Tom got a job at Oracle."),
    ("User has two cats.", "User has three cats now."),
    ("User uses Vim.", "User switched to VS Code."),
    ("Always answer in French.", "From now on, answer in German."),
    ("Always use emojis.", "Stop using emojis."),
    ("The dashboard listens on port 2019.", "The dashboard listens on port 8080."),
    ("The deadline is March 3.", "The deadline moved to March 10."),
    ("The mascot of Red Hill School is Otto.", "The mascot of Red Hill School is Bruno."),
    ("用户住在北京。", "用户搬到上海了。"),
    ("用户在青禾书店工作。", "用户辞职了。"),
]
BOTH_HOLD = [
    ("User likes hiking.", "User likes painting."),
    ("User's son Leo is 7.", "User's son Max is 4."),
    ("User's son is Leo.", "User's son is Max."),
    ("User's son is 7 years old.", "User's son is 4 years old."),
    ("User likes the iPhone 12.", "User likes the iPhone 15."),
    ("The library supports Python 3.11.", "The library supports Python 3.12."),
    ("User is working on ticket 12.", "User is working on ticket 13."),
    ("Note 1 about gardening", "Note 2 about gardening"),
    ("Test 1 fails.", "Test 2 fails."),
    ("User works at Canon.", "User works out at Equinox."),
    ("The conference is in Madrid.", "The conference is on 3 October."),
    ("User speaks French.", "User speaks German."),
    ("User works at Google.", "User's sister works at Meta."),
    ("User lives in Oslo.", "User used to live in Bergen."),
    ("User lives in Oslo.", "User wants to move to Spain."),
    ("User ran 5 km.", "User ran 10 km."),
    ("The service uses Redis.", "The service uses Postgres."),
    ("Always use tabs in Go.", "Always use spaces in Python."),
    ("The mascot of Red Hill School is Otto.", "The mascot of Red Lake School is Bruno."),
    ("用户对花生过敏。", "用户对海鲜过敏。"),
]
REPEATS = [
    ("User lives in Oslo.", "Lives in Oslo"),
    ("User is based in Oslo.", "User lives in Oslo."),
    ("User loves jazz.", "User really likes jazz."),
]
SENTENCES = [text for pair in CHANGES + BOTH_HOLD for text in pair]
WORDS = sorted({word for text in SENTENCES for word in text.split()} | {"Correction:", ", not", "'s"})
TEXTS = st.text() | st.sampled_from(SENTENCES) | st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join)
CLAIMS = st.builds(
    Claim, TEXTS, st.sampled_from(["user", "ana", ""]), st.sampled_from(["fact", "instruction"])
)


def fact(text: str) -> Claim:
    return Claim(text, "user", "fact")


@pytest.mark.parametrize(("older", "newer"), CHANGES)
def test_a_change_replaces_what_held_before(older: str, newer: str) -> None:
    assert judge(fact(older), fact(newer)).verdict is Verdict.REPLACES


@pytest.mark.parametrize(("older", "newer"), BOTH_HOLD)
def test_things_that_can_both_hold_are_left_alone(older: str, newer: str) -> None:
    assert judge(fact(older), fact(newer)).verdict is Verdict.COMPATIBLE


@pytest.mark.parametrize(("older", "newer"), REPEATS)
def test_a_paraphrase_is_the_same_statement(older: str, newer: str) -> None:
    assert judge(fact(older), fact(newer)).verdict is Verdict.SAME


@pytest.mark.parametrize(
    ("older", "newer"),
    [("User knows C.", "User knows C++."), ("It was 5 degrees.", "It was -5 degrees."), ("x > 3", "x < 3")],
)
def test_statements_that_differ_by_a_sign_are_not_merged(older: str, newer: str) -> None:
    assert judge(fact(older), fact(newer)).verdict is not Verdict.SAME


def test_a_second_value_in_doubt_opens_a_conflict() -> None:
    judgement = judge(fact("User cycles to work."), fact("User takes the train to work."))
    assert judgement.verdict is Verdict.CONFLICT
    assert "train" not in judgement.reason


@pytest.mark.parametrize(
    ("older", "correction", "amended"),
    [
        (
            "The review is on Monday 4 May 2026.",
            "Correction: Tuesday, not Monday.",
            "The review is on Tuesday.",
        ),
        ("会议在周一。", "更正：是周二，不是周一。", "会议在周二。"),
        ("The room holds 150 people.", "Correction: 16, not 15.", None),
        ("The review is on Monday.", "User likes Tuesday, not Monday.", None),
    ],
)
def test_a_bare_correction_is_applied_where_it_fits(older: str, correction: str, amended: str | None) -> None:
    assert amend(fact(older), fact(correction)) == amended


@settings(derandomize=True, deadline=None, max_examples=400)
@given(CLAIMS, CLAIMS)
def test_any_two_texts_can_be_judged_and_only_those_that_share_a_key_matter(
    older: Claim, newer: Claim
) -> None:
    amend(older, newer)
    judge(older, newer, adjacent=True)
    assert judge(older, older).verdict is Verdict.SAME
    assert judge(older, newer).verdict is Verdict.COMPATIBLE or keys(older) & keys(newer)
