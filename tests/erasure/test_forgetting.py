import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from pyramid import Memory, PyramidError
from pyramid.atoms.reader import Reader
from pyramid.erasure import sweep
from pyramid.store import sqlite

pytestmark = pytest.mark.both_stores

WORD = "Zyxwort"


@pytest.fixture
def planted(known, tell, persona):
    message = tell(f"I have a dog called {WORD}. I speak Welsh.", conversation="pets", external_id="1")
    persona.add("Facts", "- Keeps bees")
    tell("I love fado.")
    assert WORD in persona.text and known.recall(WORD)
    return message


@pytest.mark.parametrize("target", ["message", "atom", "conversation", "subject"])
def test_forgotten_word_is_in_no_file_and_the_rest_stands(
    known, planted, atom_with, files_holding, believed, target
):
    arguments = {
        "message": {"id": planted.id},
        "atom": {"id": atom_with(WORD).id},
        "conversation": {"conversation": "pets"},
        "subject": {"subject": WORD.lower()},
    }[target]
    preview = known.forget(**arguments, dry_run=True)
    assert atom_with(WORD).id in preview.atoms and "personas/user.md" in preview.files and files_holding(WORD)

    assert known.forget(**arguments) == preview
    assert files_holding(WORD) == []
    assert ("Welsh" in believed()) == (target in ("atom", "subject"))
    assert "bees" in known.context() and known.check() == []

    known.append(planted.text, conversation="pets", external_id="1")
    known.process()
    assert files_holding(WORD) == []


def test_repeated_import_does_not_bring_it_back(memory, tmp_path, files_holding):
    chat = tmp_path / "chat.txt"
    chat.write_text(f"User: I live in {WORD}.\nAssistant: Nice.\nUser: I love jazz.\n")
    memory.import_files(chat)
    memory.process()
    memory.forget(memory.log()[0].id)
    assert memory.import_files(chat).added == 0
    memory.process()
    assert files_holding(WORD) == []


def test_atom_with_other_evidence_stays_and_loses_only_that_quote(memory, tell, atom_with, files_holding):
    first, second = tell("I love jazz."), tell(f"{WORD}! I love jazz.", conversation="other")
    result = memory.forget(second.id)
    assert (result.atoms, result.kept) == ((), (atom_with("jazz").id,))
    assert [source.message for source in atom_with("jazz").sources] == [first.id]
    assert files_holding(WORD) == [] and memory.check() == []


def test_forgetting_a_change_makes_the_earlier_fact_current_again(known, tell, persona):
    known.forget(tell(f"I moved to {WORD}.").id)
    assert "I live in Berlin" in persona.text and known.check() == []


def test_reply_goes_with_the_question_that_it_borrowed_words_from(memory, tell, files_holding):
    question = memory.append(f"Do you live in {WORD}?", role="assistant")
    tell("Yes.")
    assert WORD in memory.context()
    memory.forget(question.id)
    assert files_holding(WORD) == []


def test_forgetting_a_person_takes_their_files_and_every_mention(known, tell, files_holding, believed):
    tell("I work as a pilot.", speaker=WORD, conversation="chat")
    tell(f"My friend {WORD} is a pilot. I speak Welsh.", conversation="chat")
    tell(f"Say hello to {WORD.upper()}!", role="assistant", conversation="chat")
    known.forget(subject=WORD)
    assert files_holding(WORD) == files_holding(WORD.upper()) == []
    assert "Welsh" in believed() and "pilot" not in believed() and known.check() == []


@pytest.mark.parametrize("edited", [False, True])
def test_scenario_named_after_erased_words_loses_its_name(
    known, memory, tell, scenario_with, files_holding, believed, edited
):
    news = ("is a ferret", "bit the postman", "had a check at the vet", "sleeps in a boot", "eats raw eggs")
    news += ("is four years old",)
    tell(*(f"My pet {WORD} {each}." for each in news), conversation="secret")
    scenario = scenario_with("postman")
    assert WORD.lower() in scenario.path.name
    if edited:
        scenario.replace("\n## Sources", "- My own line\n\n## Sources")
        memory.process()
    memory.forget(conversation="secret")
    assert files_holding(WORD) == [] and ("My own line" in believed()) == edited
    assert memory.check() == []


def test_typed_line_is_erased_from_the_file_and_its_versions(known, persona, atom_with, files_holding):
    persona.add("Facts", f"- Owes money to {WORD}\n  since last winter")
    known.sync()
    known.forget(atom_with(WORD).id)
    assert files_holding(WORD) == files_holding("last winter") == []


def test_editor_that_stayed_open_cannot_save_it_back(known, planted, persona, files_holding):
    opened = persona.text
    known.forget(planted.id)
    persona.write(opened)
    known.sync()
    assert files_holding(WORD) == []


def test_job_in_flight_does_not_bring_it_back(memory, home, monkeypatch, files_holding, believed):
    message = memory.append(f"I live in {WORD}.")
    memory.append("I love jazz.")
    original = Reader.read

    def forgotten_meanwhile(self, turn):
        if turn.message == message:
            subprocess.run(
                [sys.executable, "-m", "pyramid", "--home", home, "forget", message.id, "--yes"], check=True
            )
        return original(self, turn)

    monkeypatch.setattr(Reader, "read", forgotten_meanwhile)
    memory.process()
    assert files_holding(WORD) == [] and "jazz" in believed()


def test_interrupted_erasure_is_finished_by_the_next_reader(known, planted, home, monkeypatch, files_holding):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(sweep, "_sweep", lambda *_: 1 / 0)
        known.forget(planted.id)
    with Memory(home, background=False) as restarted:
        assert WORD not in restarted.context()
    assert files_holding(WORD) == []


@pytest.mark.sqlite_only
def test_what_could_not_be_cleaned_is_named(known, planted, home, persona, page, tmp_path):
    known.backup(tmp_path / "backup.zip")
    page("personas/user.md~").write(persona.text)
    (home / ".git").mkdir()
    persona.replace("aliases: []", "aliases: [")
    named = set(known.forget(planted.id).not_cleaned)
    assert named == {
        str(path)
        for path in (tmp_path / "backup.zip", home / "personas/user.md~", home / ".git", persona.path)
    }


@pytest.mark.sqlite_only
def test_reader_that_blocks_the_log_is_named_and_the_erasure_is_finished_later(
    known, planted, home, monkeypatch, files_holding
):
    script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('BEGIN'); "
    script += "c.execute('SELECT * FROM meta').fetchall(); print(flush=True); sys.stdin.read()"
    monkeypatch.setattr(sqlite, "SCRUB_SECONDS", 0)
    command = [sys.executable, "-c", script, home / "db/messages.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        assert known.forget(planted.id).not_cleaned == (str(home / "db/messages.db-wal"),)
    known.sync()
    assert files_holding(WORD) == []


def test_prune_keeps_the_evidence_of_what_stands(memory, tell, believed):
    old = datetime.now(UTC) - timedelta(days=400)
    tell("I live in Berlin.", "Hello there!", "I love jazz.", at=old)
    tell("I moved to Lisbon.", at=old + timedelta(days=1))
    tell("Thanks!")
    assert len(memory.prune(message_days=30).messages) == 1
    assert len(memory.prune(message_days=30, atom_days=30).atoms) == 1
    assert [message.text for message in memory.log()] == ["I love jazz.", "I moved to Lisbon.", "Thanks!"]
    assert "jazz" in believed() and memory.check() == []


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"id": "m-0000000"},
        {"id": "x"},
        {"conversation": "none"},
        {"subject": "Nobody"},
        {"id": "a", "subject": "b"},
    ],
)
def test_unknown_or_unclear_target_is_refused(known, arguments):
    with pytest.raises(PyramidError):
        known.forget(**arguments)
    assert len(known.atoms()) == 5


def test_pruned_fact_does_not_come_back_as_a_current_message(memory, tell):
    old = datetime.now(UTC) - timedelta(days=400)
    tell("I live in Berlin. I love jazz.", at=old)
    tell("I moved to Lisbon.", at=old + timedelta(days=1))
    memory.prune(atom_days=30)
    assert "Berlin" not in memory.context(query="Do I live in Berlin?") and "jazz" in memory.context()
    assert memory.check() == []


def test_other_wording_of_a_corrected_line_is_named(known, planted, persona, atom_with):
    original = atom_with(WORD)
    persona.replace(WORD, f"{WORD}, a terrier")
    known.sync()
    assert known.forget(original.id, dry_run=True).kept == (atom_with("terrier").id,)
    assert known.forget(atom_with("terrier").id).kept == (original.id,)


def test_forgotten_name_leaves_headings_comments_and_hand_written_files(
    known, page, persona, files_holding, believed
):
    page(f"scenarios/{WORD.lower()}.md").write(f"# {WORD}\n\n- Borrowed the ladder\n")
    persona.replace("## Facts", f"## About {WORD}\n\n- Snores\n\n<!-- ask {WORD} -->\n\n## Facts")
    known.process()
    assert [each for each in known.forget(subject=WORD).not_cleaned if "PostgreSQL" not in each] == []
    known.process()
    assert files_holding(WORD) == [] and "ladder" not in believed() and "Snores" not in believed()
    assert "oboe" in believed() and known.check() == []
