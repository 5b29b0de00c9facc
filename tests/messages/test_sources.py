import io
import zipfile

import pytest

from pyramid.errors import PyramidError
from pyramid.messages.importers import formats
from pyramid.messages.importers.sources import total_bytes

OWN_EXPORT = '{"pyramid_export": 1}\n{"content": "Hi"}\n'


def pipe(monkeypatch, data):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data), "cp1252"))


def test_missing_path_is_refused_before_anything_is_read(files):
    with pytest.raises(PyramidError, match="absent"):
        formats.read_messages([files.save("Ana: Hi"), files.folder / "absent"])


def test_unknown_format_option_lists_the_formats(files):
    with pytest.raises(PyramidError, match="transcript"):
        files.read("Ana: Hi", format="xml")


def test_standard_input_is_read_as_bytes(files, monkeypatch):
    pipe(monkeypatch, "Ana: Tôi sống ở Đà Lạt".encode())
    assert total_bytes(["-"]) is None
    assert files.read_paths("-") == files.read("Ana: Tôi sống ở Đà Lạt")


def test_folder_passes_over_files_that_are_not_conversations(files):
    files.save("Ana: Hi\nBen: Hello\n", "2026/chat.txt")
    files.save(b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "photo.png")
    files.save("# Notes\n\nSome prose.\n", "README.md")
    files.save("id,name,value\n1,width,40\n", "settings.csv")
    files.save([{"content": "hidden"}], ".git/log.jsonl")
    assert files.read_paths(files.folder).said == [("user", "Hi"), ("user", "Hello")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"[]", "no messages"), (b"PK\x03\x04cut", "damaged"), (b"%PDF-1.7", "not a text file")],
)
def test_unusable_file_is_reported_and_the_next_is_read(files, content, cause):
    result = files.read_paths(files.save(content, "bad"), files.save("Ana: Hi"))
    assert result.texts == ["Hi"]
    assert [cause in problem.reason for problem in result.problems] == [True]


def test_empty_folder_is_reported(files):
    assert len(files.read_paths(files.folder).problems) == 1


@pytest.mark.parametrize("way", ["folder", "zip", "pipe"])
def test_own_export_must_be_imported_by_its_path(files, monkeypatch, way):
    files.save(OWN_EXPORT, "folder/memory.jsonl")
    with zipfile.ZipFile(files.folder / "zip", "w") as archive:
        archive.writestr("memory.jsonl", OWN_EXPORT)
    pipe(monkeypatch, OWN_EXPORT.encode())
    result = files.read_paths("-" if way == "pipe" else files.folder / way)
    assert result.messages == []
    assert ["its own path" in problem.reason for problem in result.problems] == [True]


@pytest.mark.parametrize(
    ("start", "record", "end"),
    [
        ("", '{"content": "%s"}\n', ""),
        ("[", '{"content": "%s"},', "]"),
        ('{"messages": [', '{"content": "%s"},', "]}"),
        ("speaker,text\n", "Ana,%s\n", ""),
        ("", "Ana: %s\n", ""),
    ],
)
def test_large_file_streams_and_its_progress_adds_up(files, start, record, end):
    paths = [files.save(start + record % ("word " * 4000) * 800 + end)]
    counts = []
    messages = formats.read_messages(paths, formats.ReadOptions(), counts.append)
    next(messages)
    assert sum(counts) < total_bytes(paths) * 0.6
    assert sum(1 for _ in messages) == 799
    assert sum(counts) == total_bytes(paths)
