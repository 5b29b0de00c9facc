"""Every record is stored rightly, or counted and reported."""

import gzip
import io
import json
import zipfile

import pytest

from pyramid import Memory, PyramidError
from pyramid.messages.importers import sources

CHAT = b"User: I live in Tampere.\nAssistant: A fine town.\n"
CONTACTS = ["Mum ❤️", "Ben (work)", "ben_92", "Smith, John", "🐸", "+44 7700 900123", "Dr. O'Neil [old]"]


def zipped(**files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name.replace("_", "."), content)
    return data.getvalue()


@pytest.mark.parametrize(
    "stamp", ["3/19/26, 10:00\u202fAM - ", "[19/03/2026, 10:00:05] ", "\u200e[19.03.26, 10:00:05] ~\u202f"]
)
def test_chat_app_contacts_keep_their_words_and_notices_are_counted(files, stamp):
    lines = [f"{stamp}{name}: Said by {number}" for number, name in enumerate(CONTACTS)]
    lines.insert(2, f'{stamp}Ben changed the subject to "Plan: Rome"')
    outcome = files.read("\n".join(lines))
    assert [(each.speaker, each.text) for each in outcome.messages] == [
        (name, f"Said by {n}") for n, name in enumerate(CONTACTS)
    ]
    assert len(outcome.left_out) == 1 and outcome.problems == []


def test_contacts_without_times(files):
    outcome = files.read("Ana: Hello\nMum ❤️: I have diabetes.\nBen (work): Hi\n~ Cleo: I am vegan.\nAna: Oh")
    assert [each.speaker for each in outcome.messages] == ["Ana", "Mum ❤️", "Ben (work)", "Cleo", "Ana"]


@pytest.mark.parametrize(
    "table",
    [
        "Message Date,Sender Name,Text\n2026-03-19 10:00,Ana,Hi\n",
        "timestamp_ms,content\n1773914400000,Hi\n",
        "Sent Time,Sent Date,content\n10:00,2026-03-19,Hi\n",
        '{"createdOn": "2026-03-19T10:00", "content": "Hi"}',
    ],
)
def test_time_is_found_under_other_names(files, table):
    assert [each.at.date().isoformat() for each in files.read(table).messages] == ["2026-03-19"]


def test_column_that_may_be_the_time_is_named(files):
    (notice,) = files.read("Delivery date,content\n2026-03-19,Hi\n").notices
    assert '"Delivery date"' in notice


def test_clock_passes_midnight(files):
    clocks = "".join(f"[{clock}] Ben: At {clock}\n" for clock in ("23:58", "23:57", "00:01", "09:00"))
    times = [
        each.at
        for each in files.read(
            f"--- 19 March 2026 ---\n{clocks}--- 20 March 2026 ---\n[10:00] Ben: x"
        ).messages
    ]
    assert [each.day for each in times] == [19, 19, 20, 20, 20]


@pytest.mark.parametrize(
    "packed",
    [
        zipped(inner_zip=zipped(chat_txt=CHAT), report_html="<p>Hi</p>"),
        sources.zstd.compress(CHAT),
        gzip.compress(CHAT),
        zipped(chat_txt_zst=sources.zstd.compress(CHAT)),
    ],
    ids=["zip in a zip", "zstandard", "gzip", "zstandard in a zip"],
)
def test_packed_file_is_read_like_a_plain_one(files, packed):
    files.save(packed, "folder/download")
    assert files.read_paths(files.folder / "folder").said == files.read(CHAT).said


def test_packing_has_limits_and_damage_is_named(files, monkeypatch):
    deep = zipped(a_zip=zipped(b_zip=zipped(c_zip=zipped(chat_txt=CHAT))))
    assert "3 levels deep" in files.read(deep).problems[0].reason
    assert "damaged" in files.read(sources.zstd.compress(CHAT)[:-5]).problems[0].reason
    monkeypatch.setattr(sources, "_UNPACKED_BYTES", 1000)
    assert "200 times its size" in files.read(sources.zstd.compress(CHAT * 100_000)).problems[0].reason


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("Mieszkam w Łodzi.", "cp1250"),
        ("Я живу в Москве.", "cp1251"),
        ("我住在北京的朋友家", "gbk"),
        ("Zoë is naïve", "cp1252"),
    ],
)
def test_text_that_is_not_unicode_is_read_and_reported(files, text, codec):
    guessed, told = (files.read(f"Ana: {text}".encode(codec), encoding=each) for each in (None, codec))
    assert guessed.texts == told.texts == [text] and "--encoding" in guessed.notices[0] and not told.notices


def test_unknown_encoding_is_refused(files):
    for name in ("klingon", "base64"):
        with pytest.raises(PyramidError, match="not an encoding"):
            files.read(CHAT, encoding=name)


def test_days_are_counted_in_the_persons_zone(home, files):
    record = {"content": "I have a dentist appointment tomorrow.", "at": "2026-03-10T01:30:00Z"}
    with Memory(home, background=False, settings={"time_zone": "America/Los_Angeles"}) as memory:
        memory.import_files(files.save(json.dumps(record)))
        memory.append("I signed the lease today.", at=record["at"])
        memory.process()
        assert ["[10 March 2026]" in each.text for each in memory.atoms() if "dentist" in each.text] == [True]
        assert "lease today [9 March 2026]" in str(memory.atoms())
        assert memory.append("Hi", at="2026-03-10T01:30+09:00").at.isoformat().endswith("01:30:00+09:00")
    with pytest.raises(PyramidError, match="America/Los_Angeles"):
        Memory(home, settings={"time_zone": "Pacific"})


@pytest.mark.parametrize("has_persona", [False, True])
def test_importing_again_with_me_makes_that_speaker_the_owner(memory, files, tell, persona, has_persona):
    if has_persona:
        tell("I love jazz.")
        persona.replace("aliases: []", "aliases:\n  - Nina")
    chat = files.save("Ana: I play the oboe.\nBen: I live in Oslo.\n")
    for me in (None, "ana", "Ana"):
        memory.import_files(chat, me=me)
        memory.process()
    assert (
        "oboe" in persona.text and "Oslo" not in persona.text and len(memory.log(conversation="edits")) == 0
    )
    assert ('["Nina", "ana"]' if has_persona else '["ana"]') in persona.text and memory.check() == []


def test_what_is_left_out_is_counted_in_the_result(memory, files):
    files.save(CHAT, "folder/chat.txt")
    files.save("Just a note.", "folder/note.txt")
    result = memory.import_files(files.folder / "folder")
    assert (result.added, result.left_out) == (2, 1) and "no conversation (1)" in result.notices[0]


def test_chat_apps_own_words_are_no_contacts(files):
    bodies = [
        "Hi",
        "\u200eimage omitted",
        "<Media omitted>",
        "\u200ePOLL:\nPizza?",
        "At six <This message was edited>",
    ]
    outcome = files.read("\n".join(f"[19/03/2026, 10:00:05] Ana: {body}" for body in bodies))
    assert outcome.texts == ["Hi", "At six"] and len(outcome.left_out) == 3


@pytest.mark.parametrize("space", [" ", "\xa0"])
def test_spanish_clock_is_no_part_of_a_name_and_app_notices_are_left_out(files, space):
    said = [
        ("p", "Vivo en Lima."),
        ("p", "<Multimedia omitido>"),
        ("a", "Se eliminó este mensaje."),
        ("a", "<3"),
    ]
    outcome = files.read(
        "".join(f"13/4/26, 9:15{space}{half}.{space}m. - Ana: {text}\n" for half, text in said)
    )
    assert [(each.speaker, each.at.hour, each.text) for each in outcome.messages] == [
        ("Ana", 21, "Vivo en Lima."),
        ("Ana", 9, "<3"),
    ]
    assert len(outcome.left_out) == 2


def test_column_that_may_name_the_speaker_is_reported(files):
    (notice,) = files.read("date,contact,text\n2026-03-01,Bob,I live in Rome.\n").notices
    assert '"contact"' in notice and "date" not in notice
    assert files.read("date,text\n2026-03-01,I live in Rome.\n").notices == []


def test_phone_export_says_which_rows_are_the_owners_and_which_a_bots(files):
    outcome = files.read(
        "Type,Name,is_bot,Text\nIncoming,Bob,0,Hi\nOutgoing,Bob,0,Hello\nIncoming,Shop,TRUE,Sale\n"
    )
    assert [(each.role, each.speaker) for each in outcome.messages] == [
        ("user", "Bob"),
        ("user", None),
        ("assistant", "Shop"),
    ]


def test_owner_who_never_speaks_is_reported(files, memory):
    path = files.save("Ana: Hello\nLuis: Hi\nAna: Bye\n")
    assert 'called "Anna"' in memory.import_files(path, me="Anna").notices[0]
    assert memory.import_files(path, me="ana").notices == ()


def test_log_that_two_programs_wrote_to_is_read_in_both_encodings(files):
    outcome = files.read("Ana: Köln\nAna: Zürich\n".encode() + "Ana: café\n".encode("cp1252"))
    assert outcome.texts == ["Köln", "Zürich", "café"] and "some of it" in outcome.notices[0]


def test_file_that_is_not_the_utf_8_it_was_said_to_be_is_reported(files):
    (notice,) = files.read("Ana: Mieszkam w Łodzi.".encode("cp1250"), encoding="UTF8").notices
    assert "is not Unicode" in notice


def test_speaker_in_a_terminals_colours_is_read(files):
    outcome = files.read("\x1b[32mAna\x1b[0m: Hello\nLuis: Hi\nAna: Bye\n")
    assert [each.speaker for each in outcome.messages] == ["Ana", "Luis", "Ana"]
