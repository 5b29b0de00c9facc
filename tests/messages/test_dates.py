from datetime import datetime

import pytest


def dated(*values):
    return [{"content": f"Message {number}", "at": value} for number, value in enumerate(values)]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2021-06-15", "2021-06-15"),
        ("2026/03/09 10:00", "2026-03-09T10:00"),
        ("9.3.2026 10:00", "2026-03-09T10:00"),
        ("19/03/2026", "2026-03-19"),
        ("3/19/26 2:05 PM", "2026-03-19T14:05"),
        ("March 9th, 2026", "2026-03-09"),
        ("2026年3月9日 下午2:05", "2026-03-09T14:05"),
        ("Mon, 09 Mar 2026 10:00:00 GMT+0100", "2026-03-09T10:00+01:00"),
        ("46090.5", "2026-03-09T12:00"),
        (1_773_050_400, "2026-03-09T10:00Z"),
        (1_773_050_400_000, "2026-03-09T10:00Z"),
    ],
)
def test_date_spellings_are_understood(files, written, meant):
    assert files.read(dated(written)).messages[0].at == datetime.fromisoformat(meant).astimezone()


def test_offset_is_kept(files):
    [message] = files.read(dated("2026-04-01T00:30+09:00")).messages
    assert message.at.isoformat() == "2026-04-01T00:30:00+09:00"


def test_ambiguous_date_names_the_value_and_the_way_out(files):
    [problem] = files.read(dated("03/04/2026")).problems
    assert all(words in problem.reason for words in ("03/04/2026", "March or April", "--day-first"))


@pytest.mark.parametrize(("day_first", "month"), [(True, 4), (False, 3)])
def test_option_settles_the_order(files, day_first, month):
    assert files.read(dated("03/04/2026"), day_first=day_first).messages[0].at.month == month


def test_later_date_in_the_file_settles_the_order(files):
    result = files.read(dated("03/04/2026", "25/04/2026"))
    assert [message.at.month for message in result.messages] == [4, 4]


@pytest.mark.parametrize("written", ["March 9", "10:00", "2026-02-30", "9 March 2026 10:00 CST", True, 1e300])
def test_partial_or_impossible_date_is_not_guessed(files, written):
    result = files.read(dated(written))
    assert (result.messages, len(result.problems)) == ([], 1)


def test_undated_message_takes_its_neighbours_time(files):
    result = files.read(dated(None, "2021-06-15T10:00Z", ""))
    assert [message.at.year for message in result.messages] == [2021] * 3
