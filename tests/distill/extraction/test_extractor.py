from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyramid.distill.extraction import Extractor, describe, standalone
from pyramid.models.catalog import DEFAULT_MODEL
from pyramid.models.embedder import Vectors
from pyramid.records import ATOM_TYPES, Message, Statement

MONDAY = datetime(2026, 3, 9, 10, tzinfo=UTC)
PIECES = [
    *(
        "I live in Oslo",
        "my sister",
        "Mira",
        "is a nurse",
        "I",
        "I'm",
        "we",
        "Actually",
        "always",
        "use tabs",
    ),
    *(
        "yesterday",
        "last week",
        "yes",
        "no",
        "and",
        "but",
        "because",
        "it",
        "Where do you live?",
        "Do you have",
    ),
    *("我", "住在杭州", "妈妈", "昨天", "喜欢", "你", "吗", "，", "。", "？", "《", "》"),
    *(",", ".", "?", "!", "-", ":", '"', "’", "(", "`", "```", "\n", "\r\n", "\0", "🥾", "İ", "ſ", "1."),
]
CHAT = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", " ", ""])), max_size=14).map(
    lambda pieces: "".join(piece + gap for piece, gap in pieces)
)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=400)


def turn(text: str, after: str | None = None) -> tuple[Message, Message | None]:
    previous = Message("q", after, "assistant", "assistant", "c", MONDAY) if after else None
    return Message("m", text, "user", "user", "c", MONDAY), previous


@dataclass
class BrokenEmbedder:
    name: str
    dimensions: int

    def embed(self, texts: Sequence[str]) -> Vectors:
        raise RuntimeError("refused")


@seeded
@given(CHAT | st.text(), CHAT)
def test_any_text_gives_well_formed_statements(text: str, before: str) -> None:
    for found in Extractor(None).extract([turn(text, before)]):
        assert 0 <= found.start < found.end <= len(text)
        assert text[found.start : found.end].strip()
        assert found.text and found.subject
        assert found.type in ATOM_TYPES
        assert 0 <= found.weight <= 1
    assert describe(text, "user", MONDAY).type in ATOM_TYPES
    assert bool(standalone(text, "user", MONDAY)) == bool(text)


@seeded
@given(
    st.lists(
        st.sampled_from(["Hi! ", "🥾🥾 ", "\r\n", "你好。", "```\nx = 1\n```\n", "How’s it going? "]),
        max_size=6,
    ),
    st.sampled_from(["I’m allergic to sesame.", "我对芝麻过敏。"]),
)
def test_the_span_is_the_quote_whatever_comes_before(noise: list[str], fact: str) -> None:
    text = "".join(noise) + fact
    [found] = Extractor(None).extract([turn(text)])
    assert text[found.start : found.end] == fact


def test_results_do_not_depend_on_batching(extractor: Extractor) -> None:
    turns = [
        turn(f"I play the {each}. I sold my {each} in Leeds. 我喜欢喝茶。")
        for each in ("oboe", "harp", "tuba", "lute")
    ]
    assert extractor.extract(turns) == [found for each in turns for found in extractor.extract([each])]


@pytest.mark.parametrize(("name", "dimensions"), [(DEFAULT_MODEL, 384), (DEFAULT_MODEL, 768), ("other", 384)])
def test_a_broken_or_different_model_falls_back_to_wording(name: str, dimensions: int) -> None:
    turns = [turn("I play the oboe. I live in Oslo.")]
    found = Extractor(BrokenEmbedder(name, dimensions)).extract(turns)
    assert len(found) == 2
    assert found == Extractor(None).extract(turns)


def test_the_name_says_which_model_is_used() -> None:
    assert DEFAULT_MODEL in Extractor(BrokenEmbedder(DEFAULT_MODEL, 384)).name
    assert Extractor(BrokenEmbedder("other", 384)).name == Extractor(None).name


def test_only_people_speak_for_themselves() -> None:
    message, _ = turn("I am vegan.")
    assert Extractor(None).extract([(replace(message, role="tool"), None)]) == []


def test_only_the_edges_of_a_huge_message_are_read(read: Callable[..., list[Statement]]) -> None:
    text = "I play the oboe.\n" + "I am a pasted lawyer. " * 100_000 + "\n\nI live in Oslo."
    assert [text[each.start : each.end] for each in read(text)] == ["I play the oboe.", "I live in Oslo."]
