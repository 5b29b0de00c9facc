import pytest

from pyramid import PyramidError

pytestmark = pytest.mark.both_stores


@pytest.fixture
def day(known, tell, atom_with):
    known.pin(atom_with("nurse").id)
    said = ("I moved to Lisbon.", "I have a cat called Pixel.", "I now work as a pilot.")
    tell(*said, "I promised Jonas I would book the flights.", at="2026-03-09T10:00Z")
    return known.digest("2026-03-09")


def parts(text):
    return dict(part.split("\n", 1) for part in text.split("## ")[1:])


def test_digest_tells_what_was_learned_changed_promised_and_disputed(known, day, page):
    found = parts(day.text)
    assert day.text == page("digests/2026-03-09.md").text and "oboe" not in day.text
    assert "Pixel" in found["Learned"] and "flights" in found["Open commitments"]
    assert "Lisbon" in found["Changed"] and "Berlin" in found["Changed"]
    assert "pilot" in found["Conflicts"] and "nurse" in found["Conflicts"]
    trace = known.trace(f"{day.path}:{page(day.path).number('Lisbon')}")
    assert len(trace.sources) == 2 and known.check() == []


def test_digest_is_of_its_own_day(known, day):
    assert list(parts(known.digest("2026-01-05").text)) == ["Learned"]
    assert list(parts(known.digest("2026-03-12").text)) == ["Open commitments", "Conflicts"]
    assert "oboe" in known.digest().text
    assert known.digest("2020-01-01").path is None
    with pytest.raises(PyramidError, match="ISO 8601"):
        known.digest("03/09/2026")


def test_hand_edits_survive_and_change_no_atom(known, day, page):
    before, file = known.atoms(status=None), page(day.path)
    file.delete("Pixel")
    file.add("Changed", "- A big day.")
    again = known.digest("2026-03-09").text
    assert "A big day." in again and "Pixel" not in again and known.atoms(status=None) == before


def test_deleted_digest_is_gone_until_it_is_asked_for(known, day, page):
    page(day.path).path.unlink()
    known.process()
    assert not page(day.path).path.exists() and known.status().problems == ()
    assert "Pixel" in known.digest("2026-03-09").text


def test_erasure_reaches_both_sides_of_a_change(known, day, atom_with, files_holding):
    known.forget(atom_with("Berlin", "superseded").id)
    assert files_holding("Berlin") == [] and known.check() == []


def test_digest_command_prints_the_page(day, pyramid):
    assert pyramid("digest", "2026-03-09").stdout == day.text
    assert pyramid("digest", "--json", "--day", "2026-03-09")["day"] == "2026-03-09"
