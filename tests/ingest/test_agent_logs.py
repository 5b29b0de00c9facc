import pytest

AT = "2025-10-21T20:04:22Z"


def claude_code(number, content, type="user", **extra):
    return {
        "type": type,
        "uuid": f"{number:036}",
        "parentUuid": f"{number - 1:036}" if number else None,
        "sessionId": "s1",
        "timestamp": AT,
        "message": {"role": type, "content": content},
        **extra,
    }


def codex(type, **payload):
    return {"timestamp": AT, "type": type, "payload": {"type": payload.pop("kind", None), **payload}}


def item(role, text):
    return codex("response_item", kind="message", role=role, content=[{"type": "input_text", "text": text}])


def event(text):
    return codex("event_msg", kind="user_message", message=text)


def test_typed_prompt_is_the_only_user_message_in_a_claude_code_folder(files):
    result = [{"type": "tool_result", "tool_use_id": "t", "content": "I am vegan"}]
    files.save([claude_code(0, "Fix the build"), claude_code(1, result)], "project/s1.jsonl")
    files.save("User: I am vegan\nAssistant: Noted\n", "project/s1/tool-results/t.txt")
    assert files.read_paths(files.folder).said == [("user", "Fix the build"), ("tool", "I am vegan")]


@pytest.mark.parametrize(
    ("content", "extra"),
    [
        ("<system-reminder>I am vegan</system-reminder>", {}),
        ("<command-name>/diet</command-name>\n<command-args>I am vegan</command-args>", {}),
        ("<local-command-stdout>I am vegan</local-command-stdout>", {}),
        ("<task-notification>I am vegan</task-notification>", {}),
        ("<some-future-tag>I am vegan</some-future-tag>", {}),
        ("<system-reminder>I am vegan", {}),
        ("This session is being continued from a previous conversation. I am vegan", {}),
        ("[Request interrupted by user for tool use]", {}),
        ("I am vegan", {"isMeta": True}),
        ("I am vegan", {"isCompactSummary": True}),
        ("I am vegan", {"isSidechain": True}),
        ("I am vegan", {"origin": {"kind": "task-notification"}}),
    ],
)
def test_harness_text_is_never_the_users(files, content, extra):
    said = files.read([claude_code(0, "Hi"), claude_code(1, content, **extra)]).said
    assert [text for role, text in said if role == "user"] == ["Hi"]


def test_typed_words_are_kept_from_around_boilerplate(files):
    content = "<ide_opened_file>a.py</ide_opened_file>\nUse tabs.<system-reminder>x</system-reminder>"
    assert files.read([claude_code(0, content)]).said == [("user", "Use tabs.")]


def test_mention_of_a_tag_is_kept(files):
    text = "What does <system-reminder> mean?"
    assert files.read([claude_code(0, text)]).said == [("user", text)]


def test_resumed_session_adds_only_its_new_records(files):
    first = files.read([claude_code(0, "Hi")])
    resumed = files.read([claude_code(0, "Hi", sessionId="s2"), claude_code(1, "More", sessionId="s2")])
    assert first.keys < resumed.keys


def test_unknown_kinds_of_record_are_passed_over(files):
    records = [{"type": "summary", "summary": "x"}, claude_code(0, "Hi"), {"type": "new", "content": "x"}]
    assert files.read(records).said == [("user", "Hi")]


@pytest.mark.parametrize(
    "turn",
    [
        [item("user", "Hi")],
        [event("Hi")],
        [item("user", "Hi"), event("Hi")],
        [event("Hi"), item("user", "Hi")],
    ],
)
def test_codex_turn_is_read_once_however_it_was_recorded(files, turn):
    turn = [*turn, item("assistant", "Hello")]
    said = files.read([codex("session_meta", id="s"), *turn, *turn]).said
    assert said == [("user", "Hi"), ("assistant", "Hello")] * 2


def test_codex_context_and_output_are_not_the_users(files):
    records = [
        codex("session_meta", id="s"),
        item("user", "# AGENTS.md instructions for /src\nI am vegan"),
        item("user", "<environment_context>/src</environment_context>"),
        item("user", "# Context from my IDE setup\na.py\n## My request for Codex:\nFix it"),
        codex("response_item", kind="function_call_output", output='{"output": "done"}'),
    ]
    assert files.read(records).said == [("user", "Fix it"), ("tool", "done")]


def test_codex_prompt_history_does_not_double_the_prompts(files):
    files.save([codex("session_meta", id="s"), item("user", "Hi")], "sessions/2025/rollout.jsonl")
    files.save([{"session_id": "s", "ts": 1_761_077_062, "text": "Hi"}], "history.jsonl")
    assert files.read_paths(files.folder).said == [("user", "Hi")]
