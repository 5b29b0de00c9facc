from datetime import datetime

import pytest


def test_names_are_speakers_and_role_words_are_roles(files):
    result = files.read("Ana: Hi\nAssistant: Hello\n林小满：你好\nUser: Bye\n")
    assert [(message.role, message.speaker) for message in result.messages] == [
        ("user", "Ana"),
        ("assistant", None),
        ("user", "林小满"),
        ("user", None),
    ]


@pytest.mark.parametrize(
    "more",
    ["\nI love kayaking, so try the lake.", "Note: bring a hat", "https://example.org", "```\nUser: x\n```"],
)
def test_further_lines_stay_with_their_speaker(files, more):
    result = files.read(f"User: Ideas for Sunday?\nAssistant: A few.\n{more}\nUser: Thanks\n")
    assert result.said == [
        ("user", "Ideas for Sunday?"),
        ("assistant", f"A few.\n{more}"),
        ("user", "Thanks"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "[2026-03-19 10:05] Ana: Hi",
        "19/03/2026, 10:05 - Ana: Hi",
        "Ana (2026-03-19 10:05): Hi",
        "--- 19 March 2026 ---\n[10:05] **Ana:** Hi",
    ],
)
def test_times_are_read_from_labels_and_headings(files, text):
    [message] = files.read(text).messages
    assert (message.speaker, message.text) == ("Ana", "Hi")
    assert message.at == datetime(2026, 3, 19, 10, 5).astimezone()


def test_title_and_windows_encoding_change_nothing(files):
    clean = "Ana: Hi\nthere\nBen: Café?\n"
    assert files.read(f"Our chat\n\n{clean}".replace("\n", "\r\n").encode("utf-16")) == files.read(clean)


def test_prose_is_refused(files):
    result = files.read("It was a dark night.\nNobody spoke.\n")
    assert result.messages == []
    assert "--format" in result.problems[0].reason
