import json
import re
import signal
import subprocess
import sys
from importlib import metadata

import pytest

from pyramid.cli.parser import build_parser

CHAT = [
    {"conversation": "c1", "id": "1", "at": "2026-01-05T10:00:00Z", "content": "I live in Berlin."},
    {"conversation": "c1", "id": "2", "at": "2026-01-05T10:01:00Z", "role": "assistant", "content": "Noted."},
    {
        "conversation": "c2",
        "id": "1",
        "at": "2026-03-09T10:00:00Z",
        "content": "I moved to Lisbon last week.",
    },
]


@pytest.fixture
def chat(tmp_path):
    (file := tmp_path / "chat.jsonl").write_text("".join(json.dumps(record) + "\n" for record in CHAT))
    return file


def test_import_context_recall_and_trace(pyramid, chat, persona):
    assert "Added 3 messages" in pyramid("import", chat).stdout
    assert pyramid("import", chat, "--json") == {
        "added": 0,
        "already_known": 3,
        "problems": [],
        "left_out": 0,
        "notices": [],
    }
    assert "Lisbon" in pyramid("context").stdout
    (hit, *_) = pyramid("recall", "Lisbon", "--layer", "atom", "--json")
    assert (hit["status"], hit["sources"][0]["external_id"]) == ("current", "1")
    place = f"personas/user.md:{persona.number('Lisbon')}"
    assert pyramid("trace", place, "--json")["sources"] == hit["sources"]
    tree = pyramid("trace", place).stdout
    assert '"I moved to Lisbon last week."' in tree and "I live in Berlin" in tree
    assert [each["text"] for each in pyramid("log", "--json")] == [record["content"] for record in CHAT]
    assert pyramid("list", "--status", "all", "--count", "--json") == 2
    assert "Berlin" in pyramid("list", "--as-of", "2026-02-01").stdout
    assert pyramid("check", "--json")["ok"] and pyramid("doctor", "--json")["ok"]


def test_bad_record_is_named_and_the_rest_goes_in(pyramid, chat):
    chat.write_text(chat.read_text() + "{broken\n")
    assert "chat.jsonl, line 4" in pyramid("import", chat, "--no-process", status=1).stderr
    assert pyramid("status", "--json")["waiting"] == 3


def test_me_names_the_speaker_who_is_the_owner(pyramid, home):
    pyramid("import", "-", "--me", "ana", stdin="Ana: I play the oboe.\nBen: I play the tuba.\n")
    assert sorted(path.name for path in home.glob("personas/*")) == ["ben.md", "user.md"]


def test_commands_see_an_edit_without_a_watcher(known, pyramid, persona):
    persona.replace("jazz", "fado")
    assert "fado" in pyramid("list").stdout
    assert pyramid("sync").stdout == "No edits to read.\n"
    assert "person" in pyramid("versions", "personas/user.md").stdout
    pyramid("versions", "personas/user.md", "--revert", 1)
    assert "jazz" in pyramid("context").stdout


def test_remember_pin_conflict_and_resolve(pyramid, persona):
    berlin = pyramid("remember", "I live in Berlin", "--json")["id"]
    assert pyramid("pin", berlin, "--json")["pinned"]
    pyramid("append", "I moved to Lisbon.")
    assert "1 conflict" in pyramid("process").stdout
    (conflict,) = pyramid("conflicts", "--json")
    assert "Two homes" in pyramid("resolve", conflict["id"], "annotate", "--note", "Two homes").stdout
    assert pyramid("retract", berlin, "--json")["status"] == "retracted" and "Berlin" not in persona.text


def test_forget_previews_and_needs_yes(known, pyramid):
    id = known.log()[0].id
    refused = pyramid("forget", id, status=1)
    assert "I live in Berlin." in refused.stdout and "--yes" in refused.stderr and len(known.log()) == 5
    assert pyramid("forget", id, "--yes", "--json")["messages"] == [id]
    assert "was erased" in pyramid("trace", id, status=1).stderr


@pytest.mark.parametrize("piped", [False, True])
def test_export_on_standard_output_is_restored(known, pyramid, tmp_path, piped):
    (file := tmp_path / "all.jsonl").write_text(exported := pyramid("export").stdout, encoding="utf-8")
    pyramid("--space", "copy", "import", "-" if piped else file, stdin=exported)
    assert pyramid("--space", "copy", "list", "--json") == pyramid("list", "--json")


def test_backup_restore_and_reindex(known, pyramid, tmp_path):
    path = pyramid("backup", tmp_path, "--json")["path"]
    pyramid("append", "Later words")
    pyramid("restore", path, status=1)
    assert "Restored 5 messages" in pyramid("restore", path, "--yes").stdout
    assert "Indexed 5 messages" in pyramid("reindex").stdout


def test_text_survives_a_terminal_with_another_encoding_and_cannot_steer_it(pyramid):
    text, env = "Tôi sống ở Đà Lạt \x1b[2J", {"PYTHONIOENCODING": "cp1252"}
    pyramid("append", "-", stdin=text, env=env)
    assert pyramid("log", "--json", env=env)[0]["text"] == text
    assert "\x1b" not in pyramid("log", env=env).stdout


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([], 2),
        (["list", "--type", "opinion"], 2),
        (["recall", "x", "--limit", "-1"], 2),
        (["forget"], 2),
        (["resolve", "c-0"], 2),
        (["append", "x", "--at", "yesterday"], 1),
        (["import", "missing.jsonl"], 1),
        (["restore", "missing.zip"], 1),
    ],
)
def test_mistake_gets_a_message_and_the_right_status(pyramid, arguments, status):
    assert pyramid(*arguments, status=status).stderr


def test_doctor_explains_a_home_that_will_not_open(pyramid, home):
    (home / "db").mkdir(parents=True)
    (home / "db/messages.db").write_bytes(b"junk" * 4096)
    assert "messages.db" in pyramid("doctor", status=1).stdout
    assert "Restore a backup" in pyramid("context", status=1).stderr


def test_watch_distils_and_reads_edits_until_it_is_stopped(known, home, persona, believed, eventually):
    with subprocess.Popen(
        [sys.executable, "-m", "pyramid", "--home", home, "watch"], stderr=subprocess.PIPE, text=True
    ) as watch:
        try:
            watch.stderr.readline()
            persona.replace("jazz", "fado")
            assert watch.stderr.readline() == "Read personas/user.md\n"
            known.append("I speak Welsh.")
            eventually(lambda: "Welsh" in believed())
        finally:
            watch.send_signal(signal.SIGTERM)
    assert watch.returncode == 0 and "fado" in believed()


def test_names_beyond_ascii_survive_an_ascii_locale(pyramid, home):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    pyramid("append", "I play the oboe.", "--speaker", "Zoë", env=env)
    pyramid("process", env=env)
    assert "# Zoë" in (home / "personas/zoë.md").read_text(encoding="utf-8")


def test_remember_leaves_out_what_is_marked_private(pyramid):
    atom = pyramid("remember", "I like jazz. <private>I owe Tom 5000.</private>", "--json")
    assert "jazz" in atom["text"] and "Tom" not in atom["text"]


def test_version_is_the_packages(pyramid):
    assert pyramid("--version").stdout == f"pyramid {metadata.version('memory-pyramid')}\n"


def test_each_command_is_found_by_loading_only_its_own_module():
    def commands(*words):
        return set(re.findall(r"(?m)^    ([a-z]+) ", build_parser(words).format_help()))

    every = commands()
    assert "context" in every and [name for name in every if not {name} <= commands(name) < every] == []
