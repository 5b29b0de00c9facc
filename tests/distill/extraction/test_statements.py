from __future__ import annotations

from collections.abc import Callable

import pytest

from pyramid.records import ATOM_TYPES, Statement

Read = Callable[..., list[Statement]]


@pytest.mark.parametrize(
    ("said", "wanted"),
    [
        ("I live in Berlin and work at Acme.", ["User lives in Berlin.", "User works at Acme."]),
        ("I'm vegan, suggest a recipe", ["User is vegan."]),
        ("I have a peanut allergy, so what can I order?", ["User has a peanut allergy."]),
        ("hi ! i'm a welder . do you have a job ?", ["User is a welder."]),
        ("I walk my dog every morning.", ["User walks their dog every morning."]),
        ("I'm Ana, a nurse from Porto.", ["User's name is Ana.", "User is a nurse from Porto."]),
        ("I work as a roofer and can't afford them.", ["User works as a roofer."]),
        ("that's cool i live in the us", ["User lives in the us."]),
        ("Which bike suits me, given that I have a bad knee?", ["User has a bad knee."]),
        ("What's your favourite film? Mine is Alien.", ["User's favourite film is Alien."]),
        ("i'm from peru , where do you work", ["User is from peru."]),
        ("I am a sound technician myself.", ["User is a sound technician."]),
        ("Been married for 12 years.", ["User has been married for 12 years."]),
        ("Always use pnpm, never npm.", ["Always use pnpm, never npm."]),
        ("我在青禾书店工作，同事叫林小满。", ["用户在青禾书店工作。", "用户的同事叫林小满。"]),
        ("我对花生过敏，推荐一个菜谱。", ["用户对花生过敏。"]),
        ("你好，朋友。我喜欢跑步，游泳和骑车。", ["用户喜欢跑步，游泳和骑车。"]),
    ],
)
def test_each_fact_stands_alone(read: Read, said: str, wanted: list[str]) -> None:
    assert [statement.text for statement in read(said)] == wanted


@pytest.mark.parametrize(
    ("said", "wanted"),
    [
        ("I don't work at Acme any more.", "User does not work at Acme any more."),
        ("I no longer eat meat.", "User no longer eats meat."),
        ("I can't swim, play the piano or drive.", "User cannot swim, play the piano or drive."),
        ("Actually, I live in Linz.", "User actually lives in Linz."),
        ("Now I live in Rome.", "User now lives in Rome."),
        ("I switched from Vim to Emacs.", "User switched from Vim to Emacs."),
        ("Ben and I broke up.", "User and Ben broke up."),
        ("Sorry, Tuesday, not Monday.", "Correction: Tuesday, not Monday."),
        ("我不再喝咖啡了。", "用户不再喝咖啡了。"),
        ("我其实住在南京。", "用户其实住在南京。"),
    ],
)
def test_negation_and_words_of_change_survive(read: Read, said: str, wanted: str) -> None:
    assert [statement.text for statement in read(said)] == [wanted]


@pytest.mark.parametrize(
    "said",
    [
        "",
        "Hi there, how are you?",
        "Thanks, I'll give that a try!",
        "Life is beautiful.",
        "My nephews adore them.",
        "Do you think I live in Spain?",
        "If I lived in Paris I would bike everywhere.",
        "I might move to Spain.",
        "Pretend you are my doctor. I have diabetes.",
        "I own a yacht. Just kidding!",
        "Fix the login bug and add a test.",
        "Build a countdown page. Don't use any frameworks.",
        "Translate this: I live in Rome and I have two kids.",
        'My friend said "I am allergic to nuts and I live in Spain".',
        "> I am vegan.",
        "```\n# I live in Oslo\nname = 'I am a nurse'\n```",
        "Here is the email I got:\n\nI am a lawyer in Leeds. My wife is a judge.",
        "如果我住在巴黎，我会每天骑车。",
        "帮我翻译：我住在罗马。",
        "好的，谢谢你的建议，我会试试。",
    ],
)
def test_talk_that_states_nothing_yields_nothing(read: Read, said: str) -> None:
    assert read(said) == []


def test_a_fact_about_someone_else_stays_about_them(read: Read) -> None:
    found = read("My sister Mira is a nurse. She lives in Leeds. My brother is vegan but I eat meat.")
    assert [(each.text, each.subject, each.personal) for each in found] == [
        ("User's sister Mira is a nurse.", "Mira", True),
        ("User's sister Mira lives in Leeds.", "Mira", True),
        ("User's brother is vegan.", "user's brother", True),
        ("User eats meat.", "user", True),
    ]


def test_a_named_speaker_is_the_subject(read: Read) -> None:
    [found] = read("I moved to Lisbon last week.", speaker="Ana")
    assert (found.text, found.subject) == ("Ana moved to Lisbon in the week of 2 March 2026.", "Ana")


@pytest.mark.parametrize(
    "fact",
    [
        "The dashboard listens on port 2019.",
        "J. R. Smith was born in Leeds.",
        "Portland, Maine has a ferry to Nova Scotia.",
        "The Orla Bridge spans the Vesk.",
        "Here I Stand Alone was recorded in 1982.",
        "服务运行在8080端口。",
    ],
)
@pytest.mark.parametrize("marker", ["", "17. "])
def test_plain_facts_about_the_world_are_kept_verbatim(read: Read, fact: str, marker: str) -> None:
    assert [(each.text, each.personal) for each in read(marker + fact)] == [(fact, False)]


@pytest.mark.parametrize(
    ("question", "reply", "wanted"),
    [
        ("Where do you live?", "Berlin", "User lives in Berlin."),
        ("Are you vegetarian?", "No", "User is not vegetarian."),
        ("Do you have kids?", "Yes, two.", "User has two kids."),
        ("Do you have any allergies?", "shellfish", "User has allergies (shellfish)."),
        ("Which database should we use?", "Postgres", "The team will use Postgres."),
        ("你住在哪里？", "杭州", "用户住在杭州。"),
    ],
)
def test_a_short_reply_is_read_with_its_question(read: Read, question: str, reply: str, wanted: str) -> None:
    assert [(each.text, each.prompted_by) for each in read(reply, after=question)] == [(wanted, "m-0before")]


def test_what_the_assistant_says_of_itself_is_not_the_users(read: Read) -> None:
    assert read("Yes", after="I love kayaking. Shall I find a lake?") == []


TYPED = {
    "fact": "I play the oboe.",
    "preference": "I prefer dark mode.",
    "decision": "We chose Postgres for billing.",
    "commitment": "I'll send Maria the report by Friday.",
    "goal": "I want to run a marathon next year.",
    "event": "I adopted a kitten yesterday.",
    "instruction": "From now on, answer in French.",
    "relationship": "My sister Mira is a nurse.",
    "context": "I'm currently working on a Rust rewrite of the parser.",
    "learning": "Turns out the timeout was caused by DNS.",
    "observation": "I noticed the API gets slow after lunch.",
    "error": "The build fails on Windows because of long paths.",
    "artifact": "The design doc is in docs/design.md.",
}


@pytest.mark.parametrize("kind", ATOM_TYPES)
def test_every_type_is_used(read: Read, kind: str) -> None:
    assert [statement.type for statement in read(TYPED[kind])] == [kind]


def test_core_facts_outweigh_passing_ones(read: Read) -> None:
    core = read("I live in Oslo. I'm allergic to sesame. I have two daughters. Never use emojis.")
    passing = read("I went to a flea market yesterday. I'm reading Dune at the moment.")
    assert (len(core), len(passing)) == (4, 2)
    assert min(each.weight for each in core) > max(each.weight for each in passing)


def test_a_chinese_clause_does_not_borrow_the_speaker_across_someone_else(read: Read) -> None:
    assert read("我知道她喜欢游泳，也喜欢爬山。") == []
