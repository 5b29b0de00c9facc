from datetime import UTC, datetime

import pytest

from pyramid.distill.extraction import Extractor
from pyramid.distill.supersession import Claim, Verdict, judge, keys
from pyramid.records import OWNER, Message


def claims(text):
    message = Message("m", text, "user", OWNER, "c", datetime(2026, 3, 9, tzinfo=UTC))
    return [Claim(each.text, each.subject, each.type) for each in Extractor(None).extract([(message, None)])]


def replaces(older, newer):
    old, new = Claim(older, "user", "fact"), Claim(newer, "user", "fact")
    return bool(keys(old) & keys(new)) and judge(old, new).verdict is Verdict.REPLACES


def pairs(*lines):
    return pytest.mark.parametrize(("older", "newer"), [line.split(" | ") for line in lines])


@pairs(
    "User takes metformin. | User's doctor took them off metformin.",
    "User's gym is PureGym on Oxford Road. | User cancelled their PureGym membership.",
    "The team uses Slack for team chat. | The company is making User use Teams instead of Slack now.",
    "团队用Maven构建。 | 团队把Maven换成Gradle了。",
    "用户在学日语。 | 日语用户不学了。",
)
def test_ended_thing_is_found_anywhere_in_the_older(older, newer):
    assert replaces(older, newer)


@pairs(
    "User's manager is Priya. | Tom took over as User's manager.",
    "User's rent is 1,200 a month. | The landlord raised User's rent to 1,400.",
    "User goes to yoga on Tuesdays. | User's yoga class has moved to Thursdays.",
    "用户的领导是王姐。 | 现在用户的领导换成李哥了。",
)
def test_thing_given_a_new_value_replaces_its_old_one(older, newer):
    assert replaces(older, newer)


@pairs(
    "The team needs two approvals on every PR. | PRs only need one approval now.",
    "User goes to the gym in the mornings. | With the new job, User goes to the gym in the evenings instead.",
    "The team writes commit messages in the past tense. | The team writes commit messages in the imperative now.",
)
def test_restatement_with_a_word_of_change_replaces(older, newer):
    assert replaces(older, newer)


@pairs(
    "User is pregnant. | User's baby was born on Friday.",
    "User's roommate is Jake. | Jake moved out.",
    "User has a beagle named Rufus. | User had to put Rufus down.",
    "用户的儿子上小学。 | 用户的儿子上初中了。",
)
def test_next_stage_of_life_ends_the_one_before(older, newer):
    assert replaces(older, newer)


@pairs(
    "User does CrossFit. | User's friend Sam quit CrossFit.",
    "User does yoga. | Caroline quit yoga.",
    "用户的儿子上小学。 | 用户的女儿上初中了。",
)
def test_news_of_someone_else_replaces_nothing(older, newer):
    assert not replaces(older, newer)


@pairs(
    "The demo is at 2pm. | The demo is in room 4 now.",
    "The API listens on port 3000. | The API is on version 4 now.",
    "The frontend is written in Vue. | The team moved the frontend to Cloudflare.",
    "The team stores uploads in S3. | The team stores logs in Loki now.",
    "User's name is Marta Kowal. | User goes by Mar.",
)
def test_value_of_another_class_replaces_nothing(older, newer):
    assert not replaces(older, newer)


@pairs(
    "User is allergic to dairy. | User has cut out dairy completely.",
    "User plays tennis on Saturdays. | Tennis is cancelled on Saturday 25 July 2026 because of rain.",
    "User goes to yoga on Mondays. | User cancelled yoga in the week of 20 July 2026.",
    "User is a sophomore at NYU. | User dropped a class at NYU.",
)
def test_ending_leaves_what_outlasts_it(older, newer):
    assert not replaces(older, newer)


@pytest.mark.parametrize(
    "text",
    [
        "My timezone is now PST.",
        "I'm on the infra team.",
        "Planning meeting is on Monday.",
        "Lisbon is home now.",
        "Tom took over as my manager.",
        "They moved me to the day shift.",
        "We had to put Rufus down.",
        "比亚迪卖了。",
    ],
)
def test_plain_news_is_extracted(text):
    assert claims(text)


def test_dropped_lead_in_still_marks_a_change():
    assert claims("Quick update: we use Pulumi for infrastructure.")[0].text.endswith(" now.")
