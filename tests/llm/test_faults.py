import socket
import subprocess
import sys
import time

import pytest

from pyramid import Memory
from pyramid.models.llm_choice import llm_for
from pyramid.settings import Settings
from pyramid.text.tokens import count_tokens

HOBBIES = ["Oboe", "Schach", "Tennis", "Geige"]
KEY = "zq81-very-private-0017"


def error(status, message="no", **headers):
    return status, {"error": {"message": message, "type": "error"}}, headers


def size(data):
    batch = () if "statements" in data else data.get("conversations", ())
    return sum("text" in line for each in batch for line in each["messages"])


@pytest.fixture
def queued(memory, provider):
    """One fact that the reader finds, and four that only the model does."""
    provider.atoms = [(f"Ich spiele {each}", f"User spielt {each}.") for each in HOBBIES]
    for text in ("I live in Berlin.", *(f"Ich spiele {each}." for each in HOBBIES)):
        memory.append(text, at="2026-01-05", conversation=text)


@pytest.mark.parametrize(
    "fault",
    [
        error(500),
        error(429),
        error(400),
        "Sure! Here are the facts: none.",
        "I can't help with that. []",
        '{"atoms": [{"message": "m1", "quote": "Ich"}, {"mess',
        '{"facts": []}',
        "",
        (200, {"id": "c", "choices": []}, {}),
    ],
    ids=str,
)
def test_lasting_fault_ends_in_a_failed_job_that_can_be_retried(memory, provider, queued, believed, fault):
    provider.fault = lambda *_: fault
    memory.process()
    status = memory.status()
    assert believed() == "User: I live in Berlin." and "Berlin" in memory.context()
    assert status.failed and len(provider.requests) < 50 and memory.check() == []

    provider.fault = lambda *_: None
    memory.process()
    assert len(memory.atoms()) == 5 and memory.status().failed == () and memory.status().llm.waiting == 0


@pytest.mark.parametrize(
    "fault",
    [
        error(402),
        (429, {"error": {"message": "Over quota", "code": "insufficient_quota"}}, {}),
        error(400, "Your credit balance is too low."),
    ],
    ids=str,
)
def test_empty_balance_is_a_set_up_fault_and_is_not_retried(memory, provider, queued, fault):
    provider.fault = lambda *_: fault
    memory.process()
    assert len(provider.requests) == 1 and "no balance left" in memory.status().llm.paused


def test_every_request_and_its_reply_fit_a_small_window(provider, reopen):
    memory = reopen(llm_context_tokens=4096)
    for number in range(8):
        said = f"Ich spiele Lied {number}."
        provider.atoms.append((said, f"User spielt Lied {number}."))
        memory.append(f"{said} {'Es klingt am Abend besonders gut. ' * 20 * (1 + 9 * (number == 3))}")
    memory.process()
    for _, _, sent in provider.requests:
        size = sum(count_tokens(each["content"]) for each in sent["messages"])
        assert size + sent["max_tokens"] <= 4096 and sent["max_tokens"] > 1000
    assert len(provider.asked("atoms")) > 2 and len(memory.atoms()) == 8


def test_ollama_is_taken_to_have_its_default_window_and_a_hosted_model_its_own():
    def window(**settings):
        return llm_for(Settings(**settings)).window

    assert (
        window(llm_model="ollama_chat/llama3.1")
        == window(llm_model="m", llm_base_url="http://h:11434/v1")
        == 4096
    )
    assert window(llm_model="ollama/llama3.1", llm_parameters='{"num_ctx": 9000}') == 9000
    assert window(llm_model="openai/gpt-4o-mini") == 128_000


def test_status_says_when_only_the_token_cap_holds(provider, reopen, pyramid):
    assert reopen().status().llm.priced
    assert "only the token cap holds" in pyramid("status", env={"PYRAMID_LLM_MODEL": "openai/ours"}).stdout


@pytest.mark.parametrize("status", [429, 500, 502])
def test_passing_fault_is_retried(memory, provider, queued, status):
    provider.fault = lambda *_: error(status) if len(provider.requests) < 3 else None
    memory.process()
    assert len(memory.atoms()) == 5 and [size(each) for each in provider.asked("atoms")] == [5, 5, 5]


def test_short_retry_after_is_slept_through(memory, provider, queued, monkeypatch):
    slept, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: slept.append(seconds) or sleep(0.001))
    provider.fault = lambda *_: error(429, **{"Retry-After": "7"}) if len(provider.requests) == 1 else None
    memory.process()
    assert 7 in slept and len(memory.atoms()) == 5


@pytest.mark.parametrize("after", ["3600", "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_long_retry_after_pauses_the_queue_and_fails_nothing(memory, provider, queued, after):
    provider.fault = lambda *_: error(429, **{"Retry-After": after})
    memory.process()
    status = memory.status()
    assert len(provider.requests) == 1 and status.failed == ()
    assert status.llm.waiting >= 5 and "asked for a pause" in status.llm.paused


@pytest.mark.parametrize(
    "fault",
    [
        error(400, "This model's maximum context length is 8192 tokens."),
        error(400, "request (9000 tokens) exceeds the available context size (8192 tokens)"),
        error(413),
        "truncated",
    ],
    ids=str,
)
def test_batch_that_is_too_large_is_halved(memory, provider, queued, fault):
    fault = (200, provider.completion('{"atoms": []}', "length"), {}) if fault == "truncated" else fault
    provider.fault = lambda _, data: fault if size(data) > 1 else None
    memory.process()
    assert len(memory.atoms()) == 5 and memory.status().failed == ()


def test_time_out_halves_the_batch(provider, queued, reopen):
    provider.fault = lambda _, data: provider.released.wait(30) if size(data) == 5 else None
    memory = reopen(llm_timeout_seconds=2)
    memory.process()
    assert len(memory.atoms()) == 5
    assert [job.state for job in memory.status().llm.jobs if "timed out" in (job.error or "")] == ["split"]


@pytest.mark.parametrize("fault", [error(500), "nonsense"], ids=str)
def test_one_bad_message_fails_alone(memory, provider, queued, fault):
    provider.fault = lambda kind, data: fault if kind == "atoms" and "Tennis" in str(data) else None
    memory.process()
    memory.process()
    (failure,) = memory.status().failed
    assert len(memory.atoms()) == 4 and memory.log(conversation="Ich spiele Tennis.")[0].id in failure


@pytest.mark.parametrize(
    "form",
    ["```json\n{}\n```", "Here [as asked]:\n{}\nDone.", '<think>{{"atoms": []}}</think>{}', "\ufeff{}"],
)
def test_json_is_read_whatever_surrounds_it(memory, provider, queued, form):
    provider.wrap = form.format
    memory.process()
    assert len(memory.atoms()) == 5 and len(provider.asked("atoms")) == 1


def test_server_that_takes_no_schema_is_asked_without_one(memory, provider, queued):
    provider.fault = lambda *_: error(400) if "response_format" in provider.requests[-1][2] else None
    memory.process()
    assert len(memory.atoms()) == 5


@pytest.mark.parametrize("status", [401, 500])
def test_key_is_sent_but_reaches_no_log_or_file(provider, queued, pyramid, files_holding, status):
    provider.fault = lambda *_: error(status, f"Bad {KEY}.")
    done = pyramid("process", status=1, env={"PYRAMID_LLM_API_KEY": KEY, "LITELLM_LOG": "DEBUG"})
    shown = pyramid("status").stdout + pyramid("doctor", status=1).stdout
    assert provider.requests[0][2]["headers"]["Authorization"] == f"Bearer {KEY}"
    assert "The LLM could not read m-" in shown and (status != 401 or len(provider.requests) == 1)
    assert KEY not in done.stdout + done.stderr + shown and files_holding(KEY) == []


def test_server_that_is_down_is_named_and_local_work_is_done(provider, queued, reopen):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        memory = reopen(llm_base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        memory.process()
    assert "can't be reached" in memory.status().failed[0] and "Berlin" in memory.context()


@pytest.mark.parametrize("cap", [{"llm_daily_tokens": 2700}, {"llm_daily_cost": 0.0005}], ids=str)
def test_at_the_cap_llm_work_waits_in_every_space_and_local_work_goes_on(provider, queued, reopen, home, cap):
    memory = reopen(llm_batch_messages=1, **cap)
    memory.process()
    llm, made = memory.status().llm, len(provider.requests)
    assert 0 < made < 5 and llm.waiting >= 5 - made and next(iter(cap)) in llm.paused
    assert llm.tokens_today == 1100 * made and llm.cost_today == pytest.approx(0.00021 * made)
    assert {(job.input_tokens, job.output_tokens) for job in llm.jobs} == {(1000, 100)}

    with Memory(home, space="other", background=False, settings=cap) as other:
        other.append("I love jazz.")
        other.process()
        assert "jazz" in other.context() and other.answer("Do I love jazz?").made_by == "quotes"
    assert len(provider.requests) == made and memory.status().failed == ()

    reopen().process()
    assert len(memory.atoms()) == 5


def test_slow_model_holds_up_no_local_work_in_the_background(home, provider, eventually):
    provider.atoms = [("Ich spiele Oboe", "User spielt Oboe.")]
    provider.fault = lambda *_: provider.released.wait(120) and None
    with Memory(home, settings={"idle_seconds": 0}) as memory:
        memory.append("Ich spiele Oboe.")
        eventually(lambda: provider.requests)
        memory.append("I live in Berlin.")
        eventually(lambda: "Berlin" in memory.context())
        provider.released.set()
        eventually(lambda: "Oboe" in memory.context())


def test_litellm_loads_only_for_llm_work_and_asks_no_one_but_the_model(home, provider):
    script = """
import os, sys
from pyramid import Memory

def work(memory):
    memory.append("I live in Berlin."), memory.remember("Likes tea"), memory.sync()
    memory.recall("Berlin"), memory.context(query="Berlin"), memory.status()

work(memory := Memory(sys.argv[1], background=False, settings={"embedding_model": "none"}))
plain = Memory(sys.argv[1], space="plain", background=False, settings={"llm_model": ""})
work(plain), plain.process(), plain.answer("Where?"), plain.digest()
assert "litellm" not in sys.modules
sys.addaudithook(lambda event, values: event == "socket.getaddrinfo" and print(values[0]))
memory.process()
"""
    hosts = subprocess.check_output([sys.executable, "-c", script, home], text=True).split()
    assert set(hosts) == {"127.0.0.1"} and len(provider.asked("atoms")) == 1


def test_model_under_its_own_name_gets_the_parameters_that_it_takes(reopen, provider):
    def refuse(*_):
        sent = provider.requests[-1][2]
        for name in sent.keys() & {"max_tokens", "temperature"}:
            return 400, {"error": {"message": f"Unsupported parameter: '{name}'.", "param": name}}, {}

    provider.fault = refuse
    memory = reopen(llm_model="openai/team-chat", llm_parameters={"reasoning_effort": "low", "top_k": 5})
    memory.append("I live in Tampere.")
    memory.process()
    sent = provider.requests[-1][2]
    assert {job.state for job in memory.status().llm.jobs} == {"done"}
    assert (sent["reasoning_effort"], sent["top_k"]) == ("low", 5) and sent["max_completion_tokens"] > 4096
