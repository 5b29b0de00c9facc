import json
from datetime import UTC, datetime

import pytest

from pyramid.records import Incoming
from pyramid.text.limits import MESSAGE_CHARACTERS, NESTING_DEPTH


def test_native_record_keeps_every_field(files):
    record = {"conversation": "c1", "id": "17", "speaker": "Ana", "at": "2026-03-09T10:00Z", "content": " Hi"}
    at = datetime(2026, 3, 9, 10, tzinfo=UTC)
    assert files.read([record]).messages == [Incoming(" Hi", "user", "Ana", "c1", at, "17")]


def test_half_character_is_replaced_and_its_neighbours_survive(files):
    result = files.read('{"content": "Great hike \\ud83e near Bled 🥾"}')
    assert result.said == [("user", "Great hike \ufffd near Bled 🥾")]


def test_tool_output_full_of_nul_is_kept(files):
    text = "alpha" + "\0" * 20_000 + "omega"
    assert files.read([{"role": "tool", "content": text}]).said == [("tool", text)]


def test_long_message_is_kept_whole(files):
    text = "word " * 400_000 + "quokka"
    assert files.read([{"content": text}, {"content": "oboe"}]).texts == [text, "oboe"]


def test_openai_list_separates_speech_from_tools(files):
    call = {"type": "function", "function": {"name": "weather", "arguments": '{"city": "Linz"}'}}
    messages = [
        {"role": "developer", "content": "Be brief"},
        {"role": "user", "content": [{"type": "text", "text": "Rain?"}, {"type": "image_url"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "dry"},
    ]
    assert files.read(json.dumps(messages, indent=2)).said == [
        ("system", "Be brief"),
        ("user", "Rain?"),
        ("tool", "weather\ncity: Linz"),
        ("tool", "dry"),
    ]


def test_anthropic_tool_result_is_not_the_users(files):
    blocks = [{"type": "tool_result", "content": "I am vegan"}, {"type": "text", "text": "Go on"}]
    request = {"system": "Be brief", "messages": [{"role": "user", "content": blocks}]}
    result = files.read(json.dumps(request))
    assert result.said == [("system", "Be brief"), ("tool", "I am vegan"), ("user", "Go on")]
    assert len(result.keys) == 3


def test_each_list_in_a_file_is_a_conversation(files):
    system = {"role": "system", "content": "Be brief"}
    result = files.read([{"messages": [system, {"role": "user", "content": text}]} for text in "AB"])
    assert len({message.conversation for message in result.messages}) == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"content": "cut', "not valid JSON"),
        ("plain words", "not a JSON object"),
        ('{"role": "user"}', '"content"'),
        ('{"content": null}', "null"),
        ('{"content": "x", "role": "Ana"}', '"role" is "Ana"'),
        ('{"content": "x", "at": "soon"}', '"at" is "soon"'),
        ('{"content": "x", "id": {}}', '"id"'),
        pytest.param(json.dumps({"content": "x", "speaker": "A" * 1001}), "limit", id="long name"),
        pytest.param(json.dumps({"content": "x" * (MESSAGE_CHARACTERS + 1)}), "limit", id="long text"),
        pytest.param('{"content": ' + "[" * 100_000, "nested", id="endless nesting"),
        pytest.param('{"a":' * (NESTING_DEPTH + 1) + "1" + "}" * (NESTING_DEPTH + 1), "nested", id="deep"),
    ],
)
def test_bad_record_is_reported_with_its_line_and_the_rest_is_read(files, line, cause):
    result = files.read(f'{{"content": "one"}}\n\n{line}\n{{"content": "two"}}\n', "chat.jsonl")
    assert result.texts == ["one", "two"]
    [problem] = result.problems
    assert (problem.file, problem.line) == (str(files.folder / "chat.jsonl"), 3)
    assert cause in problem.reason


def test_wrong_format_option_names_the_right_one(files):
    [problem] = files.read([{"content": "Hi"}], format="chatgpt").problems
    assert "native" in problem.reason


def test_unrelated_json_is_not_stored_as_prose(files):
    result = files.read('{"name": "app", "version": "1.0"}')
    assert (result.messages, len(result.problems)) == ([], 1)


@pytest.mark.parametrize(
    "saved",
    [
        '```json\n[{"role": "user", "content": "Hi"}]\n```\n',
        '\ufeff{"Role": "User", "Content": "Hi"}\r\n\r\n',
        'My chat\n{"content": "Hi"}\n',
        '{"role": "ｕｓｅｒ", "content": [{"type": "Text", "text": "Hi"}]}',
        '{"content": "Hi"}\r\n'.encode("utf-16"),
    ],
)
def test_json_reads_the_same_however_it_was_saved(files, saved):
    assert files.read(saved).messages == files.read([{"content": "Hi"}]).messages


def test_array_on_one_line_is_read_past_an_item_that_is_nested_too_deep(files):
    result = files.read('[{"content": "one"}, ' + "[" * 5000 + "]" * 5000 + ', {"content": "two"}]')
    assert result.texts == ["one", "two"]
    assert ["nested" in problem.reason for problem in result.problems] == [True]
