import csv
import io
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pyramid.records import ROLES

# Each example overwrites the one scratch file, so sharing the fixture is safe.
seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
texts = st.lists(st.text('ab é林🥾,;"\\{}[]:\n', max_size=12).map("x{}x".format), min_size=1, max_size=6)
KEYS = (
    "content role id at speaker type text message messages mapping parent author parts current_node "
    "chat_messages sender uuid parent_message_uuid payload tool_calls system choices"
)
WORDS = "user assistant human text message tool_result tool_use response_item event_msg 03/04/2026 \ud83e"
values = st.recursive(
    st.sampled_from([None, True, 0, 1.5, 1e300, "", *WORDS.split()]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)
    ),
    max_leaves=12,
)
OPENINGS = [
    {"content": "Hi"},
    {"type": "user", "message": {"content": "Hi"}},
    {"type": "session_meta", "payload": {"id": "s"}},
    {"chat_messages": []},
]
FRAGMENTS = [b'{"content": "a"}', b"speaker,text\n", b"Ana: ", b"\xff\xfe", b"\xe9", b"\0", b"```"]
FRAGMENTS += [bytes([mark]) for mark in b'{}[]",;:\\\n\r a1']


def as_csv(texts):
    table = io.StringIO()
    csv.writer(table).writerows([("speaker", "text"), *(("Ana", text) for text in texts)])
    return table.getvalue()


def as_array(texts):
    return json.dumps([{"content": text} for text in texts], indent=1, ensure_ascii=False)


def as_lines(texts):
    return "".join(json.dumps({"content": text}) + "\n" for text in texts)


def assert_sound(result):
    assert not [problem for problem in result.problems if "not understood" in problem.reason]
    for message in result.messages:
        assert message.role in ROLES
        assert message.text.strip() and message.conversation and message.external_id
        f"{message.text}{message.speaker}{message.conversation}{message.external_id}".encode()


@seeded
@given(texts, st.sampled_from([as_csv, as_array, as_lines]), st.sampled_from(["utf-8", "utf-16"]))
def test_any_text_comes_back_and_a_grown_file_keeps_its_ids(files, texts, write, codec):
    before = files.read(write(texts))
    after = files.read(write([*texts, "more"]).encode(codec), "renamed")
    assert before.texts == texts
    assert after.messages[:-1] == before.messages
    assert len(after.keys) == len(texts) + 1


@seeded
@given(st.sampled_from(OPENINGS), st.lists(values, max_size=4))
def test_json_of_any_shape_gives_sound_messages_or_named_problems(files, opening, records):
    assert_sound(files.read([opening, *records]))


@seeded
@given(
    st.lists(st.sampled_from(FRAGMENTS), max_size=25), st.sampled_from([None, "native", "csv", "transcript"])
)
def test_any_bytes_give_sound_messages_or_named_problems(files, fragments, format):
    assert_sound(files.read(b"".join(fragments), format=format))
