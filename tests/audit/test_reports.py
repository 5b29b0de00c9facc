"""The audit report, from Python and from the command line."""

import csv
import io

import pytest

from pyramid import PyramidError


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.mark.both_stores
def test_report_on_a_fact_has_what_it_replaced_and_what_replaced_it(known, tell, atom_with):
    tell("I moved to Lisbon last week.", at="2026-03-09T10:00Z")
    for atom in (atom_with("Lisbon"), atom_with("Berlin", "superseded")):
        old, new = rows_of(known.report(atom.id, format="csv"))
        assert (old["quote"], old["superseded_by"]) == ("I live in Berlin.", new["atom"])
        assert "superseded, by" in old["history"] and "personas/user.md:" in new["shown_in"]


def test_report_on_a_person_has_what_they_said_and_what_names_them(known, tell):
    tell("I love sailing.", speaker="Mira")
    tell("My sister Mira works at Helix Labs.")
    quotes = {row["quote"] for row in rows_of(known.report(subject="mira", format="csv"))}
    assert quotes == {"I love sailing.", "My sister Mira works at Helix Labs."}
    with pytest.raises(PyramidError, match='no atom by or about "Nobody"'):
        known.report(subject="Nobody")


def test_stored_text_is_no_formula_and_no_markup(memory, tell):
    for text in ("=1+1", "@SUM(A1)", "-2+3", "<script>alert(1)</script> $about"):
        memory.remember(text)
    tell("I love jazz.", conversation=" +cmd")
    cells = [cell for row in rows_of(memory.report(subject="user", format="csv")) for cell in row.values()]
    assert {"'=1+1", "' +cmd"} <= set(cells)
    assert [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))] == []
    html = memory.report(subject="user")
    assert "&lt;script&gt;alert(1)&lt;/script&gt; $about" in html and "<script" not in html


def test_report_says_when_a_message_was_altered(known):
    assert "matches its seal" in known.report(subject="user")
    known._store.messages_db.run("UPDATE messages SET text = 'I live in Bremen.' WHERE seq = 1")
    assert "was altered outside the product" in known.report(subject="user")


def test_command_writes_a_new_file_that_forget_names_later(known, pyramid, tmp_path, atom_with):
    jazz, file = atom_with("jazz").id, tmp_path / "jazz.csv"
    assert "<mark>I love jazz.</mark>" in pyramid("report", "user").stdout
    pyramid("report", jazz, "-o", file)
    assert [row["atom"] for row in rows_of(file.read_text())] == [jazz]
    assert "exists" in pyramid("report", "-o", file, status=1).stderr
    assert str(file) in known.forget(jazz).not_cleaned
