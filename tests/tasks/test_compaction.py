import copy
import json
import os
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pyramid import PyramidError

SHAPES = ("openai", "anthropic", "text")


@pytest.fixture(scope="module")
def tokens():
    """By GPT-2's tokenizer, which spends more on code than later ones."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json"))
    return lambda value: sum(len(tokenizer.encode(text)) for text in texts_in(value))


def texts_in(value):
    if isinstance(value, dict | list):
        return [
            text for each in (value.values() if isinstance(value, dict) else value) for text in texts_in(each)
        ]
    return [value] if isinstance(value, str) else []


def assert_valid(messages):
    """Every call is answered at once, no result lacks its call, and the two sides take turns."""
    waiting = []
    for message in messages:
        blocks = message["content"] if isinstance(message["content"], list) else []
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
            continue
        assert [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"] == waiting
        calls = [*message.get("tool_calls", ()), *(block for block in blocks if block["type"] == "tool_use")]
        waiting = [call["id"] for call in calls]
    assert not waiting
    assert all(
        first["role"] != second["role"] or first["role"] == "tool" for first, second in pairwise(messages)
    )


@pytest.fixture
def reachable(memory, ids_in):
    def texts(messages):
        nodes = ids_in(" ".join(texts_in(messages)))
        steps = [id for node in nodes for id in ids_in(memory.drill(node)) if node.startswith("n-")]
        return {*texts_in(messages), *map(memory.drill, [*nodes, *steps])}

    return texts


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(
    shape=st.sampled_from(SHAPES),
    sizes=st.lists(st.sampled_from([0, 3, 30, 150]), max_size=20),
    budget=st.sampled_from([None, 1_500, 6_000]),
)
def test_any_run_stays_valid_fits_and_loses_nothing(
    memory, run_of, listing, reachable, tokens, shape, sizes, budget
):
    steps = [
        listing(n, size) if size else (f"Please leave table_{n} alone.",) for n, size in enumerate(sizes)
    ]
    messages = run_of(shape, steps, task=f"Handle {shape} {sizes}.")
    untouched = copy.deepcopy(messages)
    compacted = memory.compact(messages, budget=budget)
    assert messages == untouched
    assert_valid(compacted)
    opening = 1 if shape == "anthropic" else 2
    assert compacted[:opening] == messages[:opening]
    assert tokens(compacted) <= budget if budget else compacted[-2:] == messages[-2:]
    assert {step[0] for step in steps if isinstance(step, tuple)} <= {*texts_in(compacted)}
    assert {step for step in steps if isinstance(step, str)} <= reachable(compacted)
    assert memory.compact(messages, budget=budget) == compacted


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("budget", [None, 8_000])
def test_most_requests_extend_the_one_before(memory, run_of, listing, shape, budget):
    steps = [listing(n, 30) for n in range(30)]
    sent = [memory.compact(run_of(shape, steps[:n]), budget=budget) for n in range(1, 31)]
    assert all(each[-4:] == run_of(shape, steps[:n])[-4:] for n, each in enumerate(sent, 1))
    assert sum(later[: len(earlier)] != earlier for earlier, later in pairwise(sent)) <= 10
    assert "flowchart TD" in json.dumps(sent[-1]) and steps[0] not in texts_in(sent[-1])
    assert [task.steps for task in memory.tasks()] == [30]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("budget", [None, 3_000])
def test_an_agent_may_keep_only_the_compacted_list(memory, run_of, listing, reachable, shape, budget):
    steps = [listing(n, 40) for n in range(16)]
    whole = run_of(shape, steps)
    kept = whole[:-32]
    for at in range(len(kept), len(whole), 2):
        kept = memory.compact([*kept, *whole[at : at + 2]], budget=budget)
    assert json.dumps(kept).count("flowchart TD") == 1
    assert {*steps} <= reachable(kept)
    assert [task.steps for task in memory.tasks()] == [16]


@pytest.mark.parametrize(
    "words",
    [
        "stop",
        "Use tabs.",
        "Don't run that against production. " + "The staging copy is the one that the team agreed on. " * 20,
        "I still get this, so leave the schema alone:\n" + "  File 'a.py', line 3, in load\n" * 40,
        "  File 'a.py', line 3, in load\n" * 40 + "\nPlease keep the old flag working as well.",
        "New requirements:\n" + "- The export has to keep its column order.\n" * 20,
        "Result: that is wrong, we need the other branch.\n" + "x = 1\n" * 60,
        "先不要改数据库，改完以后告诉我。" * 30,
        "Ändere bitte nichts an der Datenbank, solange die Sicherung läuft. " * 10,
    ],
    ids=lambda words: words[:10].encode("ascii", "replace").decode(),
)
def test_a_persons_words_stay_even_when_they_answer_an_action(memory, run_of, listing, words):
    steps = [*(listing(n) for n in range(3)), words, *(listing(n) for n in range(3, 12))]
    contents = [message["content"] for message in memory.compact(run_of("text", steps))]
    assert words in contents and steps[0] not in contents


def test_names_from_folded_output_stay_in_view(memory, run_of, listing):
    found = "src/calendar/leap_rules.py\ndef is_leap_century(year):\n"
    compacted = json.dumps(memory.compact(run_of("openai", [found, *(listing(n, 20) for n in range(10))])))
    assert "src/calendar/leap_rules.py" in compacted and "is_leap_century" in compacted
    assert "call_0" not in compacted


def test_parallel_results_and_cache_marks_survive_and_thinking_after_a_change_goes(
    memory, listing, reachable
):
    thinking = {"type": "thinking", "thinking": "Hmm. " * 200, "signature": "abc"}
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD"}}
    messages = [{"role": "user", "content": "Compare the files."}]
    for turn in range(6):
        ids = [f"toolu_{turn}_{n}" for n in range(2)]
        calls = [{"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": id}} for id in ids]
        results = [
            {
                "type": "tool_result",
                "tool_use_id": ids[0],
                "content": [image],
                "cache_control": {"type": "ephemeral"},
            },
            {
                "type": "tool_result",
                "tool_use_id": ids[1],
                "content": [{"type": "text", "text": listing(turn)}],
            },
        ]
        messages += [
            {"role": "assistant", "content": [thinking, *calls]},
            {"role": "user", "content": results},
        ]
    compacted = memory.compact(messages, system=[{"type": "text", "text": "Be brief."}], task="compare")
    assert_valid(compacted)
    assert len(compacted) < len(messages) and "Hmm." not in json.dumps(compacted)
    assert compacted[2]["content"][0]["cache_control"] == {"type": "ephemeral"}
    assert {json.dumps(image), listing(0)} <= reachable(compacted)


def test_system_counts_towards_the_budget(memory, run_of, listing):
    messages = run_of("anthropic", [listing(n, 20) for n in range(8)])
    assert memory.compact(messages, budget=4_000) == messages
    assert len(memory.compact(messages, budget=4_000, system="word " * 2_500)) < len(messages)


def test_a_budget_that_cannot_be_met_is_refused(memory, run_of):
    with pytest.raises(PyramidError, match="can't be made to fit 100 tokens"):
        memory.compact(run_of("openai", ["done"], task="word " * 500), budget=100)


def test_a_plain_chat_is_cut_only_to_meet_a_budget(memory, reachable):
    replies = [f"Answer {n}. " + "There is much to say on this. " * 100 for n in range(8)]
    chat = [
        {"role": role, "content": text}
        for reply in replies
        for role, text in (("user", "Go on."), ("assistant", reply))
    ]
    assert memory.compact(chat) == chat and memory.log() == []
    compacted = memory.compact(chat, budget=2_000)
    assert len(compacted) == len(chat) and compacted != chat and {*replies} <= reachable(compacted)


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ("hello", "list of messages"),
        ([{"content": "x"}], r"messages\[0\].*role"),
        ([{"role": "user", "content": 3}], "content"),
        ([{"role": "assistant", "tool_calls": ["x"]}], "tool_calls"),
    ],
)
def test_what_is_no_message_list_is_refused(memory, messages, cause):
    with pytest.raises(PyramidError, match=cause):
        memory.compact(messages)


KEYS = [
    "type",
    "text",
    "content",
    "id",
    "name",
    "input",
    "function",
    "arguments",
    "tool_use_id",
    "cache_control",
]
ODD = st.recursive(
    st.sampled_from(
        [None, 1, "", "text", "tool_use", "tool_result", "{", "[1]", "```\n\n```", "\ud800", "ab " * 900]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
    max_leaves=8,
)
BLOCK = st.fixed_dictionaries(
    {"type": st.sampled_from(["text", "tool_use", "tool_result"])}, optional=dict.fromkeys(KEYS[1:], ODD)
)
MESSAGE = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant", "tool"])},
    optional={
        "content": st.lists(BLOCK, max_size=2) | st.just("ab " * 900),
        "tool_calls": st.lists(BLOCK, max_size=2),
        "function_call": ODD,
    },
)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(messages=st.lists(MESSAGE, min_size=4, max_size=9), budget=st.sampled_from([None, 900]))
def test_odd_blocks_and_calls_give_a_list_or_a_clear_error(memory, messages, budget):
    try:
        assert len(memory.compact(messages, budget=budget)) <= len(messages)
    except PyramidError as error:
        assert "made to fit" in str(error)


def test_command_compacts_a_whole_request(pyramid, run_of, listing):
    request = {"model": "any", "messages": run_of("anthropic", [listing(n) for n in range(9)])}
    compacted = pyramid("compact", "--json", stdin=json.dumps(request))
    assert compacted["model"] == "any" and len(compacted["messages"]) < len(request["messages"])
    assert "not JSON" in pyramid("compact", stdin="[{", status=1).stderr
