import pytest

from pyramid.distill.supersession import Claim, Verdict, judge, keys


def verdict(older, newer):
    old, new = Claim(older, "user", "fact"), Claim(newer, "user", "fact")
    return judge(old, new).verdict if keys(old) & keys(new) else Verdict.COMPATIBLE


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("The budget for the project is $40k.", "The project budget was cut to $25k."),
        ("The team's standup is at 9:30.", "Standup moved to 10."),
        ("User goes to the gym on Mondays.", "User goes to the gym on Thursdays now."),
        ("User's phone number is 555-0142.", "User's new number is 555-0199."),
        ("User's laptop is a ThinkPad.", "User got a new laptop."),
        ("User is engaged to Lena.", "User and Lena called off the engagement."),
        ("项目的截止日期是五月一日。", "截止日期改到六月十五日了。"),
        ("用户的女朋友叫小雨。", "用户和小雨分手了。"),
    ],
)
def test_announced_change_replaces_whatever_its_grammar(older, newer):
    assert verdict(older, newer) is Verdict.REPLACES


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("User's sister's number is 555-0142.", "User's new number is 555-0199."),
        ("User goes to the gym on Mondays.", "User goes to choir on Thursdays now."),
        ("The API uses Postgres.", "The API now uses Redis."),
        ("User's friend is called Tom.", "User's new friend is called Ann."),
        ("The travel budget is $5k.", "The project budget was cut to $25k."),
        ("User's girlfriend is Lena.", "User's sister broke up with Tom."),
    ],
)
def test_announced_change_of_another_matter_replaces_nothing(older, newer):
    assert verdict(older, newer) is not Verdict.REPLACES
