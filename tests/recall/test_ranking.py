"""What comes first, and why."""

from datetime import date, datetime, timedelta

import pytest

from pyramid import Memory
from pyramid.recall.periods import named_periods

SMALL_TALK = ["Nice weather today.", "It really is.", "I need a nap.", "Same here.", "See you soon.", "Bye!"]


@pytest.fixture
def chat(memory):
    def talk(*texts, speakers=("Ana", "Ben"), **options):
        return [memory.append(text, speaker=speakers[n % 2], **options) for n, text in enumerate(texts)]

    return talk


def texts(memory, query, **options):
    return [hit.text for hit in memory.recall(query, **{"layer": "message", **options})]


def test_reply_is_found_by_the_question_that_it_answers(memory, chat):
    chat(
        *SMALL_TALK,
        "Which instrument did you learn at school?",
        "The one with two reeds, sadly.",
        *SMALL_TALK,
    )
    assert "The one with two reeds, sadly." in texts(memory, "Which instrument did Ben learn at school?")[:2]


def test_named_speaker_comes_first(memory, chat):
    chat("I went hiking in the hills.", "I went hiking by the coast.", speakers=("Ana Silva", "林小满"))
    assert "hills" in texts(memory, "Where did ana go hiking?")[0]
    assert "coast" in texts(memory, "林小满 hiking")[0]
    assert "hills" in texts(memory, "Ana Silva")[0]


def test_what_others_say_of_a_person_counts_as_theirs(memory, chat):
    chat("I went to a birthday party.", "Nice.", conversation="one")
    chat("Ana's birthday is the third of May.", "Noted.", speakers=("Cy", "Ben"), conversation="two")
    assert "third of May" in texts(memory, "When is Ana's birthday?")[0]


def test_common_word_is_not_taken_for_a_speaker(memory, chat):
    chat("The train is late.", "The train leaves at noon.", speakers=("Will", "Ben"))
    assert "noon" in texts(memory, "when will the train leave")[0]


def test_persons_words_come_before_the_assistants_unless_the_query_is_about_those(memory):
    memory.append("I play the oboe. Which pieces suit a beginner?")
    memory.append("For a beginner who plays the oboe, I suggest pieces by Marcello.", role="assistant")
    assert "I play" in texts(memory, "What instrument do I play?")[0]
    assert "Marcello" in texts(memory, "Which oboe pieces did you suggest?")[0]


@pytest.mark.parametrize(
    "when", ["on 1 April 2024", "on April 1st", "in April 2024", "on 2024-04-01", "4月1号"]
)
def test_date_in_the_query_is_the_speakers_own_date(memory, when):
    for dish, at in (
        ("soup", "2024-03-31T20:00Z"),
        ("rice", "2024-04-01T00:30+09:00"),
        ("pie", "2024-06-01"),
    ):
        memory.append(f"We cooked {dish}.", at=at, conversation=dish)
    assert "rice" in texts(memory, f"What was cooked {when}?")[0]


def test_event_is_found_by_when_it_happened_and_not_only_when_it_was_told(memory, tell):
    tell("I adopted a kitten three months ago.", at="2024-06-15T12:00Z")
    tell("I bought a bicycle yesterday.", at="2024-07-20T12:00Z")
    assert "kitten" in texts(memory, "What did I do in March 2024?")[0]


@pytest.mark.parametrize(
    "text", ["what uses port 2019?", "May I ask?", "ticket 2021", "in 2048 bytes", "31 February"]
)
def test_number_or_word_that_is_no_date_names_no_period(text):
    assert named_periods(text, date(2026, 3, 11)) == []


@pytest.mark.parametrize(
    ("text", "first", "days"),
    [
        ("yesterday", "2026-03-10", 1),
        ("last week", "2026-03-02", 7),
        ("three months ago", "2025-12-01", 31),
        ("in 2019", "2019-01-01", 365),
        ("上个月", "2026-02-01", 28),
        ("2023年5月4日", "2023-05-04", 1),
    ],
)
def test_period_is_read_against_the_clock(text, first, days):
    (period,) = named_periods(text, date(2026, 3, 11))
    assert (period.first.isoformat(), (period.end - period.first).days) == (first, days)


def test_irregular_verb_is_found_by_its_plain_form(home):
    with Memory(home, background=False, settings={"embedding_model": "none"}) as memory:
        memory.append("We bought a tent.")
        assert texts(memory, "what did they buy") == ["We bought a tent."]


def test_in_a_list_of_unrelated_facts_the_direct_match_is_first(memory):
    towns = ["Avel", "Brin", "Corda", "Dulm", "Essen", "Faro", "Gant", "Hule", "Ista", "Jorn"]
    forms = ["The mayor of {} is Kim Lo{}.", "{} was founded by Ida Ru{}.", "The river of {} is the Ob{}."]
    facts = [form.format(town, "abcdefghij"[n]) for n, town in enumerate(towns) for form in forms]
    for fact in facts:
        memory.append(fact)
    for town in towns:
        assert texts(memory, f"Who founded {town}?")[0].startswith(f"{town} was founded")
        assert texts(memory, f"Who is the mayor of {town}?")[0].startswith(f"The mayor of {town}")


def test_chinese_question_finds_the_answer_to_the_assistants_question(memory):
    for role, text in [
        ("user", "今天天气很好。"),
        ("assistant", "你最喜欢哪种菜系呢？"),
        ("user", "川菜和粤菜。"),
        ("assistant", "真不错。"),
    ]:
        memory.append(text, role=role)
    assert texts(memory, "我最喜欢哪种菜系？")[0] == "川菜和粤菜。"


def test_answer_comes_before_the_assistants_question_that_has_the_querys_words(memory):
    memory.append("Nice weather today.")
    memory.append("Which cuisine do you like best?", role="assistant")
    memory.append("Sichuan, and Cantonese.")
    assert texts(memory, "Which cuisine do I like best?")[0] == "Sichuan, and Cantonese."


def test_heading_helps_to_find_a_typed_line(known, page):
    page("scenarios/house.md").write(
        "# House\n\n## Boiler\n- Serviced by Kemp.\n\n## Roof\n- Serviced by Ode.\n"
    )
    known.sync()
    assert "Kemp" in known.recall("who services the boiler")[0].text
    assert "Ode" in known.recall("roof")[0].text


def test_of_atoms_that_match_alike_the_lasting_type_and_the_fresh_one_lead(memory):
    old = datetime.now() - timedelta(days=400)
    with Memory(memory.path, background=False, settings={"embedding_model": "none"}) as plain:
        plain.remember("Kiln note alpha", type="instruction", at=old)
        plain.remember("Kiln note gamma", type="context")
        plain.remember("Kiln note delta", type="context", at=old)
        assert [hit.text[-5:] for hit in plain.recall("kiln")] == ["alpha", "gamma", "delta"]


@pytest.mark.parametrize("layer", [None, "message", "persona"])
def test_explanation_adds_up_to_the_score(known, layer):
    hit = known.recall("Which instrument do I play?", layer=layer, explain=True)[0]
    assert {"words", "meaning"} <= dict(hit.why).keys()
    assert sum(part for _, part in hit.why) == pytest.approx(hit.score)
    assert known.recall("oboe")[0].why == ()


def test_deep_recall_reads_the_query_and_the_message_together(memory):
    memory.append("How many people live in Berlin is a question that many people in Berlin ask.")
    memory.append("Filler words. " * 200 + "Berlin has a population of 3,520,031 registered inhabitants.")
    memory.append("Berlin is well known for its museums.")
    hits = memory.recall("How many people live in Berlin?", layer="message", deep=True, explain=True)
    gains = {hit.text[:6]: dict(hit.why).get("cross-encoder", 0) for hit in hits}
    assert gains["Filler"] > gains["Berlin"]


@pytest.mark.parametrize("model", ["all-MiniLM-L6-v2", "none"])
def test_only_a_related_query_adds_to_the_context(home, model):
    with Memory(home, background=False, settings={"embedding_model": model}) as memory:
        for text in ("I live in Berlin.", "I love jazz.", "我在青禾书店工作。"):
            memory.append(text)
        memory.append("The staging database runs on port 5433.", role="assistant")
        memory.process()
        for unrelated in ("Explain quantum tunnelling", "what is it", "in 2026", "怎样证明勾股定理"):
            assert memory.context(query=unrelated) == memory.context()
        assert "5433" in memory.context(query="Which port does staging use?")


@pytest.mark.parametrize("query", ["where do i live", "What's my job?"])
def test_atom_stands_for_a_message_that_says_nothing_more(known, query):
    assert known.recall(query)[0].layer == "atom"


def test_line_typed_into_a_persona_is_found_by_that_persons_name(memory, chat, page):
    chat("I live in Graz.", "I live in Linz.")
    memory.process()
    page("personas/ana.md").add("Facts", "- Drives a red van.")
    page("personas/ben.md").add("Facts", "- Drives a blue van.")
    memory.sync()
    assert "red" in memory.recall("What does Ana drive?")[0].text
    assert "blue" in memory.recall("What does Ben drive?")[0].text


def test_second_name_in_a_query_is_searched_for(memory, chat):
    chat("Ben is a fine cook.", "True.", "The film was long.", speakers=("Ana", "Cy"))
    chat("Hello.", speakers=("Ben",), conversation="other")
    assert "cook" in texts(memory, "What did Ana say about Ben?")[0]
