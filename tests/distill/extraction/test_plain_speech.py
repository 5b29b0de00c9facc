import pytest

PLAIN = [
    "I was let go.",
    "I had to give up rugby.",
    "I prefer Zorblax now.",
    "I take the metro to work now.",
    "I restore fountain pens.",
    "We got rid of Segment.",
    "This project uses pnpm, not npm.",
    "Stop greeting me by name.",
    "我去年搬到大连了",
    "我跳槽去了蔚来",
    "我把相机卖掉了",
]
TAKEN_FOR_GRANTED = {
    "What's a good gift for my wife Anneke, who loves pottery?": "User's wife Anneke loves pottery.",
    "Can you recommend a lens for my Fuji X-T5?": "User has a Fuji X-T5.",
    "Plan a week in Rome for me and my two kids.": "User has two kids.",
    "How should I train for the half marathon I signed up for?": "User signed up for a half marathon.",
    "Any ideas for dinner, I'm coeliac?": "User is coeliac.",
}
PASSING = [
    "I call the function with two arguments.",
    "I prefer the first option.",
    "My phone died.",
    "Can you review my Cover Letter?",
    "What if my wife Anna left me?",
    "Hello my friend John",
    "I am allergic.",
    "I'm off to the pool.",
    "My nephew is so cute.",
    "I use it at work.",
    "我把变量名改成了a",
    "我搬到沙发上了",
]


def texts(statements):
    return [statement.text for statement in statements]


@pytest.mark.parametrize("text", PLAIN)
def test_plain_statement_is_caught_whatever_its_verb(read, text):
    assert len(read(text)) == 1


@pytest.mark.parametrize(("text", "wanted"), TAKEN_FOR_GRANTED.items())
def test_fact_inside_a_request_is_caught(read, text, wanted):
    assert texts(read(text)) == [wanted]


def test_fact_that_is_stated_is_not_also_implied(read):
    assert texts(read("My dog Rufus is a beagle.")) == ["User's dog Rufus is a beagle."]


@pytest.mark.parametrize("text", PASSING)
def test_passing_or_incomplete_remark_yields_nothing(read, text):
    assert read(text) == []


@pytest.mark.parametrize("text", ["I also speak Tagalog.", "I speak Tagalog too."])
def test_word_of_addition_survives(read, text):
    assert texts(read(text)) == ["User also speaks Tagalog."]


def test_request_after_a_fact_is_left_out(read):
    found = read("My partner Jonas hates coriander, so leave that out.")
    assert texts(found) == ["User's partner Jonas hates coriander."]


def test_reply_that_names_the_thing_gives_one_statement(read):
    found = read("Yes, a cat called Pixel.", after="Do you have any pets?")
    assert texts(found) == ["User has a cat called Pixel."]


def test_promised_day_lies_ahead(read):
    (found,) = read("I promised Jonas that I would book the flights by Friday.")
    assert "Friday 13 March 2026" in found.text


def test_instruction_speaks_of_the_user(read):
    found = read("Always give me quantities in metric units.")
    assert texts(found) == ["Always give the user quantities in metric units."]


def test_wish_about_the_agent_is_an_instruction(read):
    assert texts(read("I don't want you to use emojis.")) == ["Do not use emojis."]


@pytest.mark.parametrize("text", ["I moved to Lisbon.", "I started a new job at Vrell.", "我跳槽去了蔚来"])
def test_move_or_new_job_weighs_as_a_core_fact(read, text):
    assert read(text)[0].weight >= 0.85


def test_trip_does_not_weigh_as_a_core_fact(read):
    assert read("I went to Porto last weekend.")[0].weight < 0.6


@pytest.mark.parametrize(
    ("before", "text", "wanted"),
    [
        ("How is your sister Mira?", "She moved to Oslo.", "User's sister Mira moved to Oslo."),
        (
            "How do you like Lisbon?",
            "I've lived there for six years.",
            "User has lived in Lisbon for six years.",
        ),
        (None, "I tried Obsidian. I use it for my notes now.", "User uses Obsidian for their notes now."),
    ],
)
def test_pronoun_with_one_referent_is_resolved(read, before, text, wanted):
    assert wanted in texts(read(text, after=before))


def test_other_persons_relative_is_not_the_speakers(read):
    assert read("She lives in Oslo.", after="I saw my sister.") == []


def test_pronoun_after_when_is_not_a_numeral(read):
    (found,) = read("When I was a student, I lived in Porto.")
    assert " I " not in found.text


def test_agreement_is_not_part_of_the_subject(read):
    assert texts(read("yes and i love sailing")) == ["User loves sailing."]


def test_unpunctuated_chat_is_cut_into_facts(read):
    found = read("i am from leeds i work as a plumber")
    assert texts(found) == ["User is from leeds.", "User works as a plumber."]
