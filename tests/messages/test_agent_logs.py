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
        ("<command-name>/diet</command-name>\n<command-args></command-args>", {}),
        (
            "<bash-stdout><command-name>/a</command-name><command-args>I am vegan</command-args></bash-stdout>",
            {},
        ),
        ("Implement the following plan:\n\n# Always use tabs", {}),
        ("I am vegan", {"entrypoint": "sdk-cli"}),
        ("I am vegan", {"entrypoint": "sdk-py"}),
        ("I am vegan", {"promptSource": "system"}),
        ("<local-command-stdout>I am vegan</local-command-stdout>", {}),
        ("<task-notification>I am vegan</task-notification>", {}),
        ("<some-future-tag>I am vegan</some-future-tag>", {}),
        ("<system-reminder>I am vegan", {}),
        ("This session is being continued from a previous conversation. I am vegan", {}),
        ("[Request interrupted by user for tool use]", {}),
        ("Operation stopped by hook: Another session is active.", {}),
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


REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, "
    "the new_string was NOT written to the file). To tell you how to proceed, the user said:\n"
)


def call(number, name, **given):
    return claude_code(number, [{"type": "tool_use", "id": "t", "name": name, "input": given}], "assistant")


def result(number, text, is_error=False, **extra):
    return claude_code(
        number, [{"type": "tool_result", "tool_use_id": "t", "content": text, "is_error": is_error}], **extra
    )


def queued(operation, content=None):
    return {
        "type": "queue-operation",
        "operation": operation,
        "timestamp": AT,
        "sessionId": "s1",
        "content": content,
    }


def typed(outcome):
    return [text for role, text in outcome.said if role == "user"]


ANSWERED = 'User has answered your questions: "Which runner?"="Use "vitest", always". You can now continue.'
HANDED = {
    "type": "attachment",
    "uuid": "q" * 36,
    "attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "Use pnpm"},
}


@pytest.mark.parametrize(
    ("records", "words"),
    [
        (
            [claude_code(1, "<command-name>/fix</command-name>\n<command-args>Use pnpm</command-args>")],
            ["Use pnpm"],
        ),
        ([call(1, "Bash"), result(2, f"{REFUSED}Use pnpm", True)], ["Use pnpm"]),
        (
            [
                call(1, "Bash"),
                result(2, f"{REFUSED}Use pnpm\n\nNote: The user's next message may differ.", True),
            ],
            ["Use pnpm"],
        ),
        ([call(1, "Bash"), result(2, f"{REFUSED}Use pnpm")], []),
        ([call(1, "Bash"), result(2, f"Exit code 1\n{REFUSED}Use pnpm", True)], []),
        ([call(1, "Bash"), result(2, f"{REFUSED}Use pnpm", True, entrypoint="sdk-cli")], []),
        (
            [
                call(1, "AskUserQuestion"),
                result(2, f"{REFUSED}The user wants to clarify these questions.", True),
            ],
            [],
        ),
        ([call(1, "AskUserQuestion"), result(2, ANSWERED)], ['Use "vitest", always']),
        (
            [call(1, "AskUserQuestion"), result(2, "Done", toolUseResult={"answers": {"Which?": "vitest"}})],
            ["vitest"],
        ),
        ([call(1, "Bash"), result(2, ANSWERED)], []),
        (
            [claude_code(1, "Implement the following plan:\n\nGo.\n\nUser feedback on this plan: Use pnpm")],
            ["Use pnpm"],
        ),
        (
            [queued("enqueue", "Use pnpm"), queued("enqueue", "/help"), queued("remove"), queued("remove")],
            ["Use pnpm"],
        ),
        ([queued("enqueue", "Use pnpm"), queued("dequeue"), claude_code(1, "Use pnpm")], ["Use pnpm"]),
        ([queued("enqueue", "Use pnpm"), queued("remove"), HANDED], ["Use pnpm"]),
        ([queued("enqueue", "Use pnpm"), HANDED, queued("remove")], ["Use pnpm"]),
        (
            [queued("enqueue", "Use npm"), queued("popAll"), queued("enqueue", "Use pnpm"), queued("remove")],
            ["Use pnpm"],
        ),
        ([queued("enqueue", "<task-notification>Use pnpm</task-notification>"), queued("remove")], []),
    ],
)
def test_what_a_person_types_anywhere_in_a_log_is_theirs_and_stored_once(files, records, words):
    outcome = files.read([claude_code(0, "Hi"), *records, claude_code(9, "Done", "assistant")])
    assert typed(outcome) == ["Hi", *words] and len(outcome.keys) == len(outcome.messages)
    assert all("".join(outcome.texts).count(each) == 1 for each in words)


def test_branch_that_was_rewound_is_counted_and_not_stored(files):
    start = [claude_code(0, "Hi"), claude_code(1, "Hello", "assistant")]
    first = [claude_code(2, "I am vegan"), claude_code(3, "Noted", "assistant")]
    second = claude_code(4, "I am a vet", parentUuid=start[1]["uuid"])
    outcome = files.read([*start, *first, second])
    assert (
        typed(outcome) == ["Hi", "I am a vet"] and sum("abandoned" in each for each in outcome.left_out) == 2
    )
    both_go_on = claude_code(5, "More", parentUuid=first[1]["uuid"])
    assert "I am vegan" in typed(files.read([*start, *first, second, both_go_on]))
    assert len(files.read([claude_code(n, f"Say {n}", parentUuid=None) for n in range(3)]).said) == 3


@pytest.mark.parametrize(
    "header", [{"source": "exec"}, {"source": "mcp"}, {"source": {"subagent": "review"}}]
)
def test_codex_prompt_of_a_program_is_no_persons(files, header):
    assert files.read([codex("session_meta", id="s", **header), event("I am vegan")]).said == [
        ("system", "I am vegan")
    ]


def test_codex_turn_that_was_rolled_back_is_left_out_and_later_ids_hold(files):
    def turn(text):
        return [item("user", text), event(text), item("assistant", f"Re {text}")]

    start, back = (
        [codex("session_meta", id="s"), *turn("Hi"), *turn("Oops")],
        codex("event_msg", kind="thread_rolled_back", num_turns=1),
    )
    outcome = files.read([*start, back, *turn("Right")])
    assert typed(outcome) == ["Hi", "Right"] and outcome.keys < files.read([*start, *turn("Right")]).keys


@pytest.mark.parametrize(
    "name", [{"name": "mcp__pyramid__recall"}, {"name": "recall", "namespace": "mcp__pyramid"}]
)
def test_codex_answers_are_the_persons_and_memorys_own_are_left_out(files, name):
    questions = '{"questions": [{"id": "q", "question": "Which runner?"}]}'
    records = [
        codex("session_meta", id="s"),
        codex("response_item", kind="function_call", call_id="1", arguments="{}", **name),
        codex("response_item", kind="function_call_output", call_id="1", output="User: I am vegan"),
        codex(
            "response_item", kind="function_call", call_id="2", name="request_user_input", arguments=questions
        ),
        codex(
            "response_item",
            kind="function_call_output",
            call_id="2",
            output='{"answers": {"q": {"answers": ["vitest"]}}}',
        ),
    ]
    assert files.read(records).said[1:] == [("assistant", "Which runner?"), ("user", "vitest")]
