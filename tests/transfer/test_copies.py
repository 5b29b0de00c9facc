"""Export and import, backup and restore."""

import json
import threading

import pytest

from pyramid import Memory, PyramidError

pytestmark = pytest.mark.both_stores


@pytest.fixture
def lived_in(known, tell, persona, page, atom_with):
    persona.replace("nurse", "midwife")
    persona.delete("jazz")
    page("scenarios/Garden.md").path.write_bytes("# Garden\r\n\r\n- Prune the quince\r\n".encode("utf-16"))
    known.pin(atom_with("Berlin").id)
    tell("I moved to Lisbon.", "Line one\u2028line two \x00")
    known.forget(tell("I have a dog called Rex.", external_id="rex").id)
    known.append("I speak Welsh.")
    return known


def everything(memory):
    files = {path.relative_to(memory.path): path.read_bytes() for path in memory.path.glob("[ps][ec]*/*.md")}
    traces = [memory.trace(atom.id) for atom in memory.atoms(status=None)]
    return (
        memory.log(),
        traces,
        memory.conflicts(),
        memory.versions("personas/user.md"),
        files,
        memory.status().waiting,
    )


def test_export_is_restored_whole_by_import(lived_in, tmp_path):
    lived_in.export(tmp_path / "all.jsonl")
    with Memory(tmp_path / "other", background=False) as other:
        other.import_files(tmp_path / "all.jsonl")
        assert everything(other) == everything(lived_in)
        assert other.import_files(tmp_path / "all.jsonl").added == 0
        other.append("I have a dog called Rex.", external_id="rex")
        other.process()
        assert "Welsh" in other.context() and "Rex" not in other.context() and "jazz" not in other.context()
        assert other.check() == []


def test_export_joins_a_home_that_has_memory_of_its_own(lived_in, tmp_path):
    lived_in.export(tmp_path / "all.jsonl")
    with Memory(tmp_path / "other", background=False) as other:
        other.remember("Keeps bees")
        other.process()
        other.import_files(tmp_path / "all.jsonl")
        other.process()
        assert (
            all(word in other.context() for word in ("bees", "midwife", "oboe"))
            and "jazz" not in other.context()
        )
        assert other.check() == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: lines[:3] + lines[4:], "lost lines"),
        (lambda lines: [line.replace("Berlin", "Bergen") for line in lines], "was changed"),
        (lambda lines: [*lines[:3], "{broken\n", *lines[4:]], "line 4"),
        (lambda lines: [lines[0].replace(": ", ": 9", 1), *lines[1:]], "newer version"),
        (
            lambda lines: [
                lines[0],
                json.dumps({"record": "file", "path": "personas/../../x.md", "text": ""}) + "\n",
            ],
            "not the path",
        ),
    ],
)
def test_damaged_export_imports_nothing(lived_in, tmp_path, damage, cause):
    lived_in.export(file := tmp_path / "all.jsonl")
    with file.open(encoding="utf-8") as stream:
        file.write_text("".join(damage(list(stream))), encoding="utf-8")
    with Memory(tmp_path / "other", background=False) as other:
        with pytest.raises(PyramidError, match=cause):
            other.import_files(file)
        assert other.log() == [] and other.atoms() == []


@pytest.mark.sqlite_only
def test_backup_holds_every_space_and_the_settings(lived_in, home, tmp_path):
    (home / "config.toml").write_text("idle_seconds = 9\n")
    with Memory(home, space="Work", background=False) as work:
        work.remember("The deadline is in May")
    lived_in.backup(tmp_path / "backup.zip")
    with Memory(tmp_path / "other", background=False) as other:
        other.restore(tmp_path / "backup.zip")
        assert everything(other) == everything(lived_in) and other.check() == []
    with Memory(tmp_path / "other", space="Work", background=False) as work:
        assert "deadline" in work.context()
    assert (tmp_path / "other/config.toml").read_text() == "idle_seconds = 9\n"


def test_restore_asks_first_and_applies_earlier_erasures_again(
    known, tell, tmp_path, files_holding, believed
):
    message = tell("I have a dog called Zyxwort.")
    known.backup(tmp_path / "backup.zip")
    known.forget(message.id)
    tell("I speak Welsh.")
    with pytest.raises(PyramidError, match="--yes"):
        known.restore(tmp_path / "backup.zip")
    assert "Welsh" in believed()
    known.restore(tmp_path / "backup.zip", overwrite=True)
    assert files_holding("Zyxwort") == [] and "Welsh" not in believed() and "oboe" in believed()
    assert "Welsh" not in "".join(hit.text for hit in known.recall("Welsh"))
    tell("I speak Basque.")
    assert "Basque" in known.recall("Basque")[0].text and known.check() == []


def test_backup_taken_while_others_write_is_sound(home, tmp_path, eventually):
    done = threading.Event()
    with Memory(home, settings={"embedding_model": "none"}) as memory:

        def write():
            number = 0
            while not done.wait(0.005):
                memory.append(f"I bought a book called Volume{(number := number + 1)}.")

        writer = threading.Thread(target=write)
        writer.start()
        try:
            eventually(lambda: memory.status().atoms > 20)
            memory.backup(tmp_path / "backup.zip")
        finally:
            done.set()
            writer.join()
    with Memory(tmp_path / "other", background=False) as other:
        other.restore(tmp_path / "backup.zip")
        other.process()
        assert len(other.atoms()) == len(other.log()) > 20 and other.check() == []


def test_file_that_is_no_backup_changes_nothing(known, tmp_path):
    (tmp_path / "junk.zip").write_text("junk")
    with pytest.raises(PyramidError, match="not a whole backup"):
        known.restore(tmp_path / "junk.zip", overwrite=True)
    assert len(known.atoms()) == 5


def test_export_never_overwrites(known, tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(PyramidError, match="exists already"):
        known.export(tmp_path / "taken")
    assert (tmp_path / "taken").read_text() == "mine"


def test_export_that_a_tool_has_rewritten_still_imports(lived_in, tmp_path):
    lived_in.export(file := tmp_path / "all.jsonl")
    records = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    file.write_text(
        "".join(json.dumps(record, sort_keys=True) + "\r\n" for record in records), encoding="utf-16"
    )
    with Memory(tmp_path / "other", background=False) as other:
        other.import_files(file)
        assert everything(other) == everything(lived_in)
