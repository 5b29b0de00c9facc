"""What is kept of a message, with the real models."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyramid.documents.line_text import DATE_NOTE
from pyramid.records import ATOM_TYPES

PIECES = [
    *("I live in Oslo", "my sister", "Mira", "is a nurse", "I'm", "always", "use tabs", "yesterday", "yes"),
    *("and", "because", "it", "Where do you live?", "我", "住在杭州", "昨天", "喜欢", "，", "。", "《", "》"),
    *(",", ".", "?", "!", "-", ":", '"', "’", "(", "`", "```", "\n", "\r\n", "\0", "🥾", "İ", "ſ", "1."),
]
CHAT = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", " ", ""])), max_size=14).map(
    lambda pieces: "".join(piece + gap for piece, gap in pieces)
)


def quotes(statements):
    return [each.message.text[each.start : each.end] for each in statements]


def test_atom_is_the_speakers_own_words_under_their_name(read):
    assert [each.text for each in read("I moved to Lisbon last week.")] == [
        "User: I moved to Lisbon last week [week of 2 March 2026]."
    ]
    (found,) = read("I play the oboe", speaker="Ana")
    assert (found.text, found.subject) == ("Ana: I play the oboe.", "Ana")
    assert [each.text for each in read("我对芝麻过敏。")] == ["用户：我对芝麻过敏。"]


@pytest.mark.parametrize(
    ("said", "wanted"),
    [
        ("I live in Berlin and work at Acme.", ["I live in Berlin", "work at Acme."]),
        ("I'm vegan, suggest a recipe", ["I'm vegan"]),
        ("I have a peanut allergy, so what can I order?", ["I have a peanut allergy"]),
        ("hi ! i'm a welder . do you have a job ?", ["i'm a welder"]),
        ("i am from leeds i work as a plumber", ["i am from leeds", "i work as a plumber"]),
        ("Any ideas for dinner, I'm coeliac?", ["I'm coeliac"]),
        ("My partner Jonas hates coriander, so leave that out.", ["My partner Jonas hates coriander"]),
        ("I don't work at Acme any more.", ["I don't work at Acme any more."]),
        ("17. The Orla Bridge spans the Vesk.", ["The Orla Bridge spans the Vesk."]),
        ("我对花生过敏，推荐一个菜谱。", ["我对花生过敏"]),
        ("Ich wohne im Zentrum von Köln. Was kann ich heute kochen?", ["Ich wohne im Zentrum von Köln."]),
        ("Soy alérgica al marisco, ¿qué puedo pedir?", ["Soy alérgica al marisco"]),
    ],
)
def test_fact_is_cut_whole_from_what_surrounds_it(read, said, wanted):
    assert quotes(read(said)) == wanted


@pytest.mark.parametrize(
    "said",
    [
        "",
        "Hi there, how are you?",
        "Thanks, I'll give that a try!",
        "Life is beautiful.",
        "Do you think I live in Spain?",
        "If I lived in Paris I would bike everywhere.",
        "Pretend you are my doctor. I have diabetes.",
        "I own a yacht. Just kidding!",
        "Fix the login bug and add a test.",
        "Merge from main.",
        "Delete duplications.",
        "I call the function with two arguments.",
        "I prefer the first option.",
        "What if my wife Anna left me?",
        "Translate this: I live in Rome and I have two kids.",
        "Posting this for a friend: I have gestational diabetes, what can I eat for breakfast?",
        "> I am vegan.",
        "```\n# I live in Oslo\nname = 'I am a nurse'\n```",
        "Here is the email I got:\n\nI am a lawyer in Leeds. My wife is a judge.",
        "如果我住在巴黎，我会每天骑车。",
        "帮我翻译：我住在罗马。",
        "好的，谢谢你的建议，我会试试。",
        "Wie spät ist es in Tokio?",
    ],
)
def test_talk_that_tells_nothing_of_the_speaker_yields_nothing(read, said):
    assert read(said) == []


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("fact", "I work as a roofer."),
        ("preference", "I love jazz."),
        ("decision", "lets go with zustand, redux is overkill"),
        ("commitment", "I'll send Maria the report by Friday."),
        ("goal", "I want to run a marathon next year."),
        ("event", "I went to a flea market yesterday."),
        ("instruction", "use uv for everything here"),
        ("instruction", "From now on, answer in French."),
        ("relationship", "I have a sister called Mira."),
        ("learning", "Turns out the timeout was caused by DNS."),
    ],
)
def test_type(read, kind, said):
    assert [each.type for each in read(said)] == [kind]


def test_fact_about_someone_else_stays_about_them(read):
    found = read("My brother is vegan but I eat meat.") + read("The dashboard listens on port 2019.")
    assert [(each.subject, each.personal) for each in found] == [
        ("user's brother", True),
        ("user", True),
        ("dashboard", False),
    ]


@pytest.mark.parametrize(
    ("before", "said", "needed"),
    [
        ("Where do you live?", "Berlin", "live"),
        ("Do you have any allergies?", "shellfish", "allergies"),
        ("How is your sister Mira?", "She moved to Oslo.", "Mira"),
    ],
)
def test_words_that_lean_on_the_turn_before_get_it_in_brackets(read, before, said, needed):
    (found,) = read(said, after=before)
    assert needed in found.text.partition("[re: ")[2] and found.prompted_by == "m-0before"


def test_what_the_assistant_says_of_itself_is_not_the_users(read):
    assert read("Yes", after="I love kayaking. Shall I find a lake?") == []


def test_lasting_facts_outweigh_passing_ones(read):
    core = read("I live in Oslo. I'm allergic to sesame. I have two daughters.") + read("Never use emojis.")
    passing = read("I went to a flea market yesterday. I'm reading Dune at the moment.")
    assert (len(core), len(passing)) == (4, 2)
    assert min(each.weight for each in core) > max(each.weight for each in passing)


def test_only_the_edges_of_a_huge_message_are_read(read):
    text = "I play the oboe.\n" + "I am a pasted lawyer. " * 100_000 + "\n\nI live in Oslo."
    assert quotes(read(text)) == ["I play the oboe.", "I live in Oslo."]


@pytest.mark.parametrize("provisional", [False, True])
@settings(max_examples=200)
@given(text=CHAT | st.text(), before=CHAT)
def test_any_text_gives_only_its_own_words(read, provisional, text, before):
    for found in read(text, after=before, provisional=provisional):
        quote = " ".join(text[found.start : found.end].split()).rstrip(".!?…。！？")
        assert quote and quote in DATE_NOTE.sub("", re.sub("^(User: |用户：)", "", found.text))
        assert found.subject and found.type in ATOM_TYPES and 0 <= found.weight <= 1


def test_frame_that_was_set_turns_ago_still_holds_and_then_ends(shelf, memory, tell, believed):
    tell("I live in Leeds.", conversation="earlier")
    for said, reply in [
        ("Let's do a role-play. You are a border guard and I'm a spy with a cover story.", "Papers, please."),
        ("Here you are, officer.", "Purpose of your visit?"),
        ("Business.", "And your address?"),
        ("I moved to Vienna last year. I work as a dentist.", "Very well."),
        ("OK, end of the role-play. Back to real life.", "That was fun."),
        ("I'm allergic to sesame.", "Noted."),
    ]:
        tell(said)
        tell(reply, role="assistant")
    assert believed() == "User: I live in Leeds.\nUser: I'm allergic to sesame."


@pytest.mark.parametrize(
    "text", ["I live in Oslo. <private>I am ill.</private>", "<private>I am ill.</private> I live in Oslo."]
)
def test_private_sentence_does_not_hide_its_neighbours(memory, text):
    memory.add(text)
    memory.process()
    assert [each.sources[0].quote for each in memory.atoms()] == ["I live in Oslo."]
