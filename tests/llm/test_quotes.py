"""`answer` with no LLM."""

import pytest

from pyramid import Memory

CHAT = [
    ("user", "2026-08-03", "My son Theo goes to Hillside Primary. He is allergic to peanuts. Lunch ideas?"),
    ("user", "2026-09-05", "It is Mum's birthday soon. What should I get her?"),
    ("assistant", "2026-09-05", "How nice! For a gift, I recommend a potted orchid. Enjoy the day with her."),
    (
        "user",
        "2026-09-20",
        "Long week. I went to a pottery workshop on Friday with Ines. Anyway, any film tips?",
    ),
    ("user", "2026-10-02", "I work as a welder."),
]


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("home"), background=False) as memory:
        for role, day, text in CHAT:
            memory.append(text, role=role, conversation=day, at=day)
        memory.process()
        yield memory


@pytest.mark.parametrize(
    ("question", "sentence"),
    [
        ("What did you recommend as a gift?", "For a gift, I recommend a potted orchid."),
        ("Who came to the pottery workshop with me?", "I went to a pottery workshop on Friday with Ines."),
        ("What is my son allergic to?", "He is allergic to peanuts."),
        ("What's my job?", "I work as a welder."),
    ],
)
def test_answer_is_the_one_sentence(chat, question, sentence):
    answer = chat.answer(question)
    assert f'"{sentence}"' in answer.text and len(answer.citations) == 1


@pytest.mark.parametrize(
    "question",
    [
        "What am I allergic to?",
        "Which school do I go to?",
        "What did the pottery workshop cost?",
        "Who won the cup?",
    ],
)
def test_what_was_not_told_is_declined(chat, question):
    assert not chat.answer(question).found


def test_question_about_a_time_gives_what_was_said_then(chat):
    answer = chat.answer("What did we talk about in September 2026?")
    assert {hit.sources[-1].at.month for hit in answer.citations} == {9} and "pottery" in answer.text


@pytest.mark.parametrize(
    "question", ["Where did I live before Lisbon?", "Where did I live in February 2026?"]
)
def test_question_about_the_past_gets_the_old_words(plain, question):
    plain.append("I live in Berlin.", at="2026-01-05")
    plain.append("I moved to Lisbon last week.", at="2026-04-09")
    plain.process()
    assert '"I live in Berlin."' in plain.answer(question).text
    assert "Berlin" in plain.recall(question)[0].text


@pytest.fixture
def plain(tmp_path):
    with Memory(tmp_path, background=False) as memory:
        yield memory


def test_question_that_was_asked_is_no_answer(plain):
    plain.append("You mentioned you were allergic to pets earlier, how bad is it?", speaker="Nate")
    assert not plain.answer("What is Nate allergic to?").found
