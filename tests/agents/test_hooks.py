import codecs
import json
import os
import signal
import subprocess
import sys

import pytest

from pyramid.text.tokens import count_tokens


def test_each_turn_is_stored_once_however_the_log_grows(hook, transcript, captured, project_memory):
    transcript.add("user", "I use Neovim.")
    transcript.add(
        "assistant", [{"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "ls"}}]
    )
    result = transcript.line("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "I am vegan"}])
    transcript.write(result[:60])
    hook("Stop")
    transcript.write(result[60:])
    transcript.add("assistant", "Done.")
    transcript.add("user", "I use Neovim.")
    hook("PreCompact")
    hook("SessionEnd", reason="other")
    assert [role for role, _ in captured()] == ["user", "tool", "tool", "assistant", "user"]
    with project_memory() as memory:
        assert memory.import_files(transcript.path).added == 0


def test_a_resumed_or_rewritten_log_adds_only_what_is_new(hook, transcript, captured):
    transcript.add("user", "First.")
    hook("Stop")
    transcript.add("user", "Second.")
    transcript.path.write_bytes(transcript.path.read_bytes().replace(b'"s1"', b'"a-later-session"'))
    hook("Stop", session_id="a-later-session")
    assert captured() == [("user", "First."), ("user", "Second.")]


@pytest.mark.parametrize(
    "saved",
    [lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(), lambda text: text.encode("utf-16")],
)
def test_a_log_is_read_however_it_was_saved(hook, transcript, captured, saved):
    text = (transcript.line("user", "Ça va?") + transcript.line("assistant", "Très bien.")).decode()
    transcript.write(saved(text))
    hook("Stop")
    assert captured() == [("user", "Ça va?"), ("assistant", "Très bien.")]


def test_memory_that_was_handed_out_is_not_captured(memory, hook, transcript, captured):
    memory.remember("I am allergic to peanuts.")
    given = hook("SessionStart", source="startup")
    assert "peanuts" in given
    transcript.add("user", f"{given}\nWhat is for lunch?")
    transcript.add(
        "assistant", [{"type": "tool_use", "id": "t1", "name": "mcp__pyramid__recall", "input": {}}]
    )
    hook("Stop")
    transcript.add("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "peanuts"}])
    transcript.add("user", [{"type": "tool_result", "tool_use_id": "t2", "content": memory.context()}])
    transcript.add("assistant", f"Soup.\n{given}")
    hook("Stop")
    assert "peanuts" not in str(captured())
    assert (captured()[0], captured()[-1]) == (("user", "What is for lunch?"), ("assistant", "Soup."))


def test_private_text_and_its_repetitions_never_reach_the_disk(hook, transcript, captured, files_holding):
    transcript.add(
        "user", "My word is <PRIVATE>quokka</private>. <private>a <private>b</private> wombat</private>"
    )
    blocks = ("Read <private>numbat", "<pasted_text>dingo</pasted_text></private> it. <private>bilby")
    transcript.add("user", [{"type": "text", "text": text} for text in blocks])
    transcript.add("user", "<private>All of this.</private>")
    hook("Stop")
    transcript.add("assistant", "So it is quokka. Keep using `<private>` for that.")
    hook("Stop")
    assert [text for _, text in captured()] == [
        "My word is [private]. [private]",
        "Read [private]\n\n it. [private]",
        "So it is [private]. Keep using `<private>` for that.",
    ]
    assert files_holding("quokka") == []


def test_a_project_sees_its_own_memory_and_the_persons_but_no_other_projects(
    memory, hook, transcript, project, project_memory, user
):
    memory.remember("I am allergic to peanuts.")
    transcript.add("user", "Always run the linter before you commit.")
    (project / "src").mkdir()
    hook("Stop", cwd=project / "src")
    with project_memory() as own:
        own.process()
    worktree = user / "branch"
    for words in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", worktree]):
        git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", project]
        subprocess.run([*git, *words], check=True, capture_output=True)
    here, elsewhere = (
        hook("SessionStart", source="compact", cwd=worktree),
        hook("SessionStart", cwd=user / "other"),
    )
    assert "linter" in here and "peanuts" in here
    assert "linter" not in elsewhere and "peanuts" in elsewhere
    assert "linter" in hook("UserPromptSubmit", prompt="Which linter do we run?")
    assert hook("UserPromptSubmit", prompt="Which linter do we run?", cwd=user / "other") == ""


@pytest.mark.parametrize("by", ["file", "setting"])
def test_a_project_can_opt_out(memory, hook, transcript, project, home, by):
    memory.remember("I am allergic to peanuts.")
    if by == "file":
        (project / ".pyramidignore").touch()
    else:
        (home / "config.toml").write_text('ignored_projects = ["~/Tea Timer"]')
    transcript.add("user", "I use Neovim.")
    assert hook("SessionStart", cwd=project / "src") == hook("Stop") == ""
    assert not (home / "spaces").exists()


def test_context_keeps_to_its_budget_and_to_claude_codes_limit(memory, hook, monkeypatch):
    for number in range(12):
        memory.remember(f"Rule {number} of the garden is {f'bed{number} ' * 150}.", pinned=True)
        memory.append(f"The garden shed holds {number} rakes and a great many pots.", role="assistant")
    assert 8_000 < len(hook("SessionStart")) <= 10_000
    monkeypatch.setenv("PYRAMID_PROMPT_BUDGET", "100")
    assert 50 < count_tokens(hook("UserPromptSubmit", prompt="What does the shed hold?")) < 150


def test_text_survives_a_legacy_code_page(hook, transcript, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    transcript.add("user", "Tôi sống ở Đà Lạt")
    hook("Stop")
    assert "Tôi sống ở Đà Lạt" in hook("UserPromptSubmit", prompt="Đà Lạt")


def test_trouble_never_fails_the_prompt_and_doctor_shows_it(pyramid, hook, transcript, captured):
    for words, stdin in ((["Bogus", "--what"], "{}"), ([], ""), (["UserPromptSubmit"], "quokka {")):
        assert pyramid("hook", *words, stdin=stdin).stdout == ""
    assert (
        subprocess.run([sys.executable, "-m", "pyramid", "--home", "hook", "Stop"], input=b"").returncode == 0
    )
    hook("Stop")
    transcript.write(b'{"type": "user", quokka\n' + transcript.line("user", "Still here."))
    hook("Stop")
    assert captured() == [("user", "Still here.")]
    said = pyramid("doctor", env={"PYRAMID_EMBEDDING_MODEL": "none"}).stdout
    assert all(words in said for words in ("Bogus", "not a JSON object", "no transcript", "line 1"))
    assert "quokka" not in said


def test_a_hook_ends_though_its_input_never_does_or_its_home_is_broken(home, hook):
    command = [sys.executable, "-m", "pyramid", "--home", home, "hook", "UserPromptSubmit"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as stuck:
        assert stuck.wait(60) == 0 and b"gave up" in stuck.stderr.read()
    (home / "db/messages.db").write_bytes(b"not a database" * 100)
    assert hook("SessionStart") == hook("UserPromptSubmit", prompt="Hello") == ""


def test_the_warm_process_distils_recalls_by_meaning_recovers_and_leaves(
    memory, hook, transcript, monkeypatch, warm_pid, eventually, home
):
    monkeypatch.setenv("PYRAMID_WARM_SECONDS", "120")
    memory.remember("I am allergic to peanuts.")
    transcript.add("user", "I play the oboe.")
    hook("Stop")
    first = eventually(warm_pid)
    # From here on, since a hook that finds it slow starts a spare, which may be the one to take over.
    monkeypatch.setenv("PYRAMID_WARM_SECONDS", "1")
    eventually(lambda: "oboe" in hook("SessionStart"))
    asked = {"prompt": "Which musical instrument is mine?", "session_id": None}
    eventually(lambda: "oboe" in hook("UserPromptSubmit", **asked))
    assert warm_pid() == first

    for event in ("SessionStart", "UserPromptSubmit"):
        command = [sys.executable, "-X", "importtime", "-m", "pyramid", "--home", home, "hook", event]
        done = subprocess.run(
            command, input=json.dumps({"prompt": "peanuts"}), capture_output=True, text=True
        )
        loaded = {line.split()[-1] for line in done.stderr.splitlines()}
        assert "peanuts" in done.stdout and not loaded & {
            "numpy",
            "sqlite_utils",
            "mcp",
            "fastapi",
            "argparse",
        }

    os.kill(first, getattr(signal, "SIGKILL", signal.SIGTERM))
    assert "peanuts" in hook("UserPromptSubmit", prompt="Can I eat peanuts?", session_id="s2")
    eventually(lambda: warm_pid() is None)


def test_prompt_queued_before_one_hook_and_handed_over_after_it_is_stored_once(hook, transcript, captured):
    def queue(operation, **more):
        record = {
            "type": "queue-operation",
            "operation": operation,
            "timestamp": "2026-03-09T10:00:00Z",
            **more,
        }
        transcript.write(json.dumps(record).encode() + b"\n")

    transcript.add("user", "Add zod.")
    queue("enqueue", content="Never push to main.")
    hook("PreCompact")
    queue("remove")
    transcript.add("assistant", "Understood.")
    hook("Stop")
    hook("SessionEnd")
    assert captured() == [("user", "Add zod."), ("user", "Never push to main."), ("assistant", "Understood.")]
