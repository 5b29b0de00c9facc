"""Long replies, bursts of tiny messages, questions for many things, and knowing when nothing fits."""

import random

import numpy as np
import pytest

from pyramid import Memory, PyramidError
from pyramid.recall.passages import passages_of
from pyramid.store.postings import lowest

FILLER = "".join(
    f"Step {n}: check the shelves, count the boxes and write the total down.\n\n" for n in range(60)
)


@pytest.fixture
def plain(home):
    with Memory(home, background=False, settings={"embedding_model": "none"}) as memory:
        yield memory


def test_passages_cover_the_text_and_split_no_word():
    chance = random.Random(7)
    for _ in range(200):
        pieces = ["word", "长" * 9, "x" * 40, " ", " ", "\n", ". ", "。", "\n\n"]
        text = " ".join(chance.choices(pieces, k=chance.randrange(1, 900)))
        parts = [text[start:end] for start, end in passages_of(text)]
        assert "".join(parts) == text and max(map(len, parts)) <= 780
        assert [word for each in parts for word in each.replace("。", " ").split()] == text.replace(
            "。", " "
        ).split()


@pytest.mark.both_stores
def test_long_reply_is_one_hit_that_shows_the_passage_which_matched(memory, pyramid):
    advice = "For her birthday I would get your mother a potted orchid, which flowers for months on a sill."
    reply = memory.append(
        f"{FILLER}{advice} {'Flowers make a lovely gift. ' * 9}\n\n{FILLER}", role="assistant"
    )
    memory.append("I counted the boxes.")
    memory.process()
    query = "Which plant did you suggest as a present?"
    (hit,) = [each for each in memory.recall(query) if each.id == reply.id]
    source = hit.sources[0]
    assert hit.text == reply.text and advice in source.quote == reply.text[source.start : source.end]
    assert len(source.quote) < 800 and advice in memory.recall("orchid", budget=300)[0].text
    assert advice in memory.context(query="potted orchid") and advice in pyramid("recall", "orchid").stdout
    assert memory.check() == []


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("query", "literal", "others"),
    [
        ("Why does src/auth/token.py fail?", "src/auth/token.py", "The auth token in src may fail."),
        ("what about error E4012", "E4012", "That error is an error about an error."),
        ("generalist", "generalist", "A generalists' generalists meet-up."),
        ("Did we discuss universities?", "universities", "The universe is universal."),
    ],
)
def test_exact_rare_word_wins(plain, query, literal, others):
    wanted = plain.append(f"{FILLER}See {literal}, too.\n\n{FILLER}", role="assistant")
    for number in range(150):
        plain.append(f"{others} {number}")
    first = plain.recall(query, layer="message")[0]
    assert first.id == wanted.id and literal in first.passage and first.score > 0.9


def test_tiny_message_is_found_by_its_burst_and_its_vector_forgets_what_is_erased(memory, pyramid):
    chat = ["Ben: hey", "Ana: ok so", "Ana: took the cat to the vet", "Ana: 200 quid!!", "Ben: ouch"]
    chat += [
        f"{name}: {words}" for words in ("lol", "what a day", "nice", "ok", "same") for name in ("Ana", "Ben")
    ]
    said = [memory.append(each[5:], speaker=each[:3]) for each in chat]
    memory.process()

    def ranked():
        return [
            (h.text, round(h.score, 3))
            for h in memory.recall("What did Ana pay for her pet?", layer="message")
        ]

    assert "200 quid!!" in dict(ranked()[:2])
    memory.forget(said[2].id)
    after = ranked()
    pyramid("reindex")
    assert ranked() == after


def test_turn_after_a_long_pause_is_no_reply(plain):
    for day, reply in (("01", "The red one."), ("09", "The blue one.")):
        plain.append("Which kayak did you buy?", speaker="Ana", conversation=day, at="2026-03-01T10:00")
        plain.append(reply, speaker="Ben", conversation=day, at=f"2026-03-{day}T10:05")
    assert {hit.text for hit in plain.recall("kayak")} == {"Which kayak did you buy?", "The red one."}


def test_question_for_a_set_gets_no_echoes(plain):
    for text in ("I baked a pie!", "i baked a pie", "I baked a loaf."):
        plain.append(text, at="2026-03-01")
    assert len(plain.recall("What has been baked?", layer="message")) == 2
    assert len(plain.recall("Who baked?", layer="message")) == 3


def test_summary_is_served_through_the_scenario(plain, page):
    lines = ["Moving to Porto in May.", "The van is booked.", "Keys were handed over."]
    plain.remember("Likes tea")
    page("scenarios/porto.md").write("# Away\n\n" + "".join(f"- {each}\n" for each in lines))
    plain.process()
    assert {hit.text for hit in plain.recall("How has moving gone?")} == set(lines)
    assert [hit.text for hit in plain.recall("moving")] == lines[:1]


@pytest.mark.both_stores
@pytest.mark.parametrize("layer", [None, "message", "atom"])
def test_since_and_until_go_by_when_it_was_said(memory, tell, layer):
    for day, dish in (("01", "soup"), ("15", "rice"), ("28", "pie")):
        tell(f"I love cooking {dish}.", at=f"2026-02-{day}T18:00")

    def found(**period):
        return {hit.text.split()[-1] for hit in memory.recall("cooking", layer=layer, **period)}

    assert found(since="2026-02-15") == {"rice.", "pie."} and found(until="2026-02-15") == {"soup.", "rice."}
    assert found(since="2026-02-02", until="2026-02-15T17:00") == set()
    with pytest.raises(PyramidError, match="is after"):
        found(since="2026-03-01", until="2026-02-01")


def test_score_says_how_sure(known, pyramid):
    assert known.recall("Which instrument do I play?")[0].score > 0.8
    assert all(0 <= hit.score < 0.3 for hit in known.recall("Where do I find a boiling point for tungsten?"))
    assert "Nothing fits well" in pyramid("recall", "Which tyres suit a lorry that I work on?").stderr


def test_large_memory_gives_the_hits_of_a_small_one_and_follows_new_words(known, home, monkeypatch):
    def hits(memory):
        return [
            [(h.id, round(h.score, 3)) for h in memory.recall(q)] for q in ("musical instrument", "my oboe")
        ]

    small = hits(known)
    monkeypatch.setattr("pyramid.store.sqlite_index.HELD_VECTORS", 0)
    with Memory(home, background=False) as large, Memory(home, background=False) as fresh:
        assert hits(large) == small
        large.append("My oboe needs a new reed.")
        assert hits(large) == hits(fresh) != small


@pytest.mark.parametrize("seed", range(6))
def test_lowest_of_a_long_array_are_those_of_a_full_sort(seed):
    chance = np.random.default_rng(seed)
    values = chance.integers(0, [5, 200, 10**6][seed % 3], 50_000)
    # The sample is then no guide to the rest.
    values[::61] -= 10**7 * (seed > 2)
    values[::61][20:] += 10**7 * (seed > 2)
    for count in (1, 70, 700):
        assert (
            lowest(values, count).tolist() == np.lexsort((-np.arange(len(values)), values))[:count].tolist()
        )


def test_hit_is_no_surer_because_the_best_did_not_fit_the_budget(memory):
    memory.append("The spare key is under the blue pot. " + "The garden needs weeding again soon. " * 12)
    memory.append("My locker key has the code 88213.", conversation="gym")
    scores = {hit.id: hit.score for hit in memory.recall("spare key")}
    (hit,) = memory.recall("spare key", budget=20)
    assert hit.score == pytest.approx(scores[hit.id], abs=0.05)
    assert hit.score < max(scores.values()) - 0.1


def test_message_that_is_found_for_its_retracted_part_says_so(memory):
    memory.append("My dentist is Dr Okafor. I love hiking in the Alps.")
    memory.process()
    memory.retract(next(atom.id for atom in memory.atoms() if "Okafor" in atom.text))
    assert memory.recall("who is my dentist?", layer="message")[0].status == "retracted"
    assert memory.recall("hiking", layer="message")[0].status == "current"


def test_code_that_is_nearly_the_same_does_not_fit(memory):
    memory.append("The gateway fails with ERR_SSL_4012 since Monday.")
    assert memory.recall("ERR_SSL_4012")[0].score > 0.9
    assert memory.recall("ERR_SSL_9999")[0].score < 0.5


@pytest.mark.parametrize("prompt", ["ok", "Thanks a lot!", "please continue", "好的，谢谢"])
def test_filler_adds_nothing_to_the_context(memory, prompt):
    memory.append(f"{prompt} Northbeam said no", role="assistant")
    memory.append(prompt, role="assistant")
    assert "Northbeam" not in memory.context(query=prompt)
    assert "Northbeam" in memory.context(query="Northbeam")
