import sys

import pytest

from pyramid import Memory, PyramidError

GUIDE = "# Guide\n\nI live in Lisbon and I always want short answers from `src/pay.py`.\n"


@pytest.mark.both_stores
def test_only_changes_are_taken_and_a_record_keeps_its_atom(memory, project, adr):
    commit = project.commit("Start", {"adr/0001-a.md": adr("1. A", "Proposed"), "guide.md": GUIDE})
    memory.ingest(project.path / "adr")
    (before,) = memory.atoms(lifecycle="proposed")
    assert before.sources[0].external_id == f"adr/0001-a.md@{commit}"
    assert memory.ingest(project.path).decisions == 0
    count = len(memory.log())
    assert (memory.ingest(project.path).unchanged, len(memory.log())) == (2, count)
    (project.path / "adr/0001-a.md").unlink()
    memory.ingest(project.write({"adr/0001-b.md": adr("1. B", "Rejected")}))
    (after,) = memory.atoms(types="decision", status=None)
    assert (after.id, after.lifecycle, after.status) == (before.id, "rejected", "retracted")
    (project.path / "adr/0001-b.md").unlink()
    assert memory.ingest(project.path).removed == 1
    assert memory.atoms(lifecycle="rejected") == memory.check() == []


@pytest.mark.parametrize("in_git", [True, False])
def test_ignored_files_stay_out(memory, project, in_git):
    files = {".gitignore": "build/\n*.txt\n", "a/.gitignore": "!keep.txt\n"}
    project.write(files | dict.fromkeys(["build/x.md", "no.txt", "a/keep.txt"], GUIDE))
    project.write({"synced/user.md": f"<!-- pyramid d-1abc v3 -->\n{GUIDE}"})
    if in_git:
        project.git("init", "-q")
    memory.ingest(project.path)
    assert [message.conversation for message in memory.log()] == ["my shop/a/keep.txt"]


def test_a_revert_retires_what_it_reverts_until_it_is_reverted(memory, project, adr, atom_with):
    project.commit("Start", {"guide.md": GUIDE})
    project.commit("Cache prices", {"adr/0001-cache.md": adr("1. Use a cache")})
    memory.ingest(project.path)
    commit, record = atom_with("Cache prices"), atom_with("Use a cache")
    project.git("revert", "--no-edit", "HEAD")
    memory.ingest(project.path)
    assert {atom.id for atom in memory.atoms(status="superseded")} == {commit.id, record.id}
    assert memory.atoms(successors_of=commit.id) == [atom_with("Revert")]
    project.git("revert", "--no-edit", "HEAD")
    memory.ingest(project.path)
    assert {commit.id, record.id} <= {atom.id for atom in memory.atoms()}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
def test_no_program_that_a_repository_names_is_run(memory, project, tmp_path):
    project.commit("Start", {"guide.md": GUIDE, ".gitattributes": "* filter=x diff=x\n"})
    for setting in ("core.fsmonitor", "core.pager", "filter.x.clean", "diff.x.textconv", "diff.external"):
        project.git("config", setting, f"touch '{tmp_path}/ran'")
    assert memory.ingest(project.write({"guide.md": GUIDE + "More.\n"})).commits == 1
    assert not (tmp_path / "ran").exists()


def test_documents_and_commits_are_nobodys_facts(memory, project, home):
    project.commit("I am allergic to peanuts", {"guide.md": GUIDE})
    memory.ingest(project.path)
    memory.process()
    assert memory.context() == "" and not [*home.glob("personas/*"), *home.glob("scenarios/*")]
    assert "Lisbon" in memory.recall("Lisbon")[0].text


@pytest.mark.both_stores
@pytest.mark.parametrize("by", ["atom", "message"])
def test_a_forgotten_record_leaves_nothing_and_stays_out(memory, project, adr, atom_with, files_holding, by):
    files = {"adr/0002-zanzibar.md": adr("2. Host in Zanzibar")}
    project.commit("Start", {**files, "adr/0001-a.md": adr("1. A", "Superseded by ADR-2")})
    memory.ingest(project.path)
    memory.ingest(project.write({"adr/0002-zanzibar.md": adr("2. Host in Zanzibar", decision="Soon.")}))
    memory.process()
    atom = atom_with("Zanzibar")
    memory.forget(atom.id if by == "atom" else atom.sources[0].message)
    project.commit("Reword", {"adr/0002-zanzibar.md": adr("2. Zanzibar again")})
    assert memory.ingest(project.path).forgotten == 1
    assert files_holding("Zanzibar") == memory.check() == []
    assert len(memory.atoms(lifecycle="superseded")) == 1


def test_forgetting_code_or_a_document_takes_its_page(memory, project, files_holding):
    files = {"quokka/a.py": "def quokka():\n    pass\n", "b.py": "def b():\n    pass\n"}
    memory.ingest(project.write({**files, "g.md": GUIDE.replace("Guide", "Quokka")}))
    memory.forget(memory.code("quokka").definitions[0].message)
    memory.forget(conversation="my shop/g.md")
    memory.ingest(project.path)
    assert files_holding("Quokka") == []


@pytest.mark.both_stores
@pytest.mark.parametrize("is_empty", [True, False])
def test_an_export_carries_records_links_and_code(memory, project, adr, tmp_path, is_empty):
    files = {
        "0001-a.md": adr("1. A"),
        "0002-b.md": adr("2. B", "Accepted\n\nSupersedes 1"),
        "a.py": "def f(): f()\n",
    }
    memory.ingest(project.write(files))
    memory.export(tmp_path / "all.jsonl")
    with Memory(tmp_path / "other", background=False) as other:
        if not is_empty:
            other.remember("I like tea.")
        other.import_files(tmp_path / "all.jsonl")
        assert other.atoms(types="decision", status=None) == memory.atoms(types="decision", status=None)
        assert other.code("f") == memory.code("f")
        assert other.ingest(project.path).unchanged == 3


def test_a_wrong_path_is_refused(memory, project):
    with pytest.raises(PyramidError, match="not a file or folder"):
        memory.ingest(project.path / "nothing")


@pytest.mark.both_stores
def test_wiki_is_linked_and_cited_and_keeps_edits(memory, project, adr, page):
    files = {
        "src/pay.py": '"""Takes payments."""\nimport lib.db\ndef pay(): pass\n',
        "lib/db.py": "def save(): pass\n",
        "guide.md": GUIDE,
        "adr/0001-a.md": adr("1. Pay by *card*", "Rejected", "Change `src/pay.py`."),
    }
    memory.ingest(project.write(files))
    src = page("wiki/src.md")
    assert "[src](src.md)" in page("wiki/index.md").text and "[src](src.md)" in page("wiki/lib.md").text
    assert "Pay by" in memory.trace(f"wiki/src.md:{src.number('Pay by')}").sources[0].quote
    assert "Takes payments" in memory.trace(f"wiki/src.md:{src.number('Takes')}").sources[0].quote
    src.delete("Lisbon")
    src.add("Files", "- Ask before touching this.")
    memory.ingest(project.write({"src/refund.py": "def refund(): pass\n"}))
    memory.remember("Amounts are in cents.", type="constraint", concerns="src")
    memory.process()
    assert all(words in src.text for words in ("Ask before", "refund", "in cents", "Pay by"))
    assert "Lisbon" not in src.text and memory.check() == []


def test_a_restored_backup_does_not_bring_a_forgotten_file_back(
    memory, project, adr, tmp_path, files_holding
):
    memory.ingest(
        project.write({"0001-a.md": adr("1. Host in Zanzibar"), "0002-b.md": adr("2. B", "Rejected")})
    )
    memory.backup(tmp_path / "backup.zip")
    memory.forget(memory.atoms(lifecycle="accepted")[0].id)
    memory.restore(tmp_path / "backup.zip", overwrite=True)
    assert memory.ingest(project.path).forgotten == 1
    assert files_holding("Zanzibar") == [] and len(memory.atoms(lifecycle="rejected")) == 1


def test_a_forgotten_person_stays_out_of_records(memory, project, adr, files_holding):
    text = adr("1. Use Go", decision="We use Go.\n\nQuentin will teach us.")
    memory.ingest(project.write({"0001-a.md": text}))
    memory.forget(subject="Quentin")
    memory.ingest(project.write({"0001-a.md": text + "More.\n"}))
    assert files_holding("Quentin") == memory.check() == []
    assert len(memory.atoms(lifecycle="accepted")) == 1


def test_page_that_a_person_edited_loses_its_name_with_its_source(memory, project, page, home, files_holding):
    memory.ingest(project.write({"zorblax.md": "# Zorblax plan\n\nWe will buy the rival firm in spring.\n"}))
    edited = page("wiki/zorblax-plan.md")
    edited.write(edited.text + "\n- Ask legal first.\n")
    memory.forget(memory.log()[0].id)
    assert files_holding("Zorblax") == []
    assert any("Ask legal first." in path.read_text() for path in home.glob("wiki/*.md"))
    assert memory.check() == []


RUNBOOK = (
    "# Runbook\n\nWhen card payments fail you should call Quokkapay at once.\n\n## Then\n\nWrite it down.\n"
)


@pytest.mark.parametrize("in_git", [True, False])
def test_files_that_are_moved_and_edited_keep_their_ids_and_can_be_erased(
    memory, project, adr, atom_with, files_holding, in_git
):
    files = {"0001-a.md": adr("1. Host in Zanzibar"), "0002-b.md": adr("2. Use Go"), "run.md": RUNBOOK}
    project.write({f"old/{name}": text for name, text in files.items()})
    if in_git:
        project.commit("Start", {})
    memory.ingest(project.path)
    hosting, retracted = atom_with("Zanzibar"), memory.retract(atom_with("Use Go").id)
    (project.path / "old").rename(project.path / "new")
    memory.ingest(project.write({f"new/{name}": f"{text}\nMore.\n" for name, text in files.items()}))
    assert (atom_with("Zanzibar").id, atom_with("Use Go", "retracted").id) == (hosting.id, retracted.id)
    memory.forget(hosting.id)
    memory.forget(atom_with("Quokkapay").id)
    assert files_holding("Zanzibar") == files_holding("Quokkapay") == memory.check() == []


@pytest.mark.parametrize("in_git", [True, False])
def test_a_forgotten_file_stays_out_through_edits_and_renames(memory, project, files_holding, in_git):
    def save(files):
        project.commit("Work", files) if in_git else project.write(files)
        # Without git, a file is followed only from one step to the next.
        return in_git or memory.ingest(project.path)

    save({"run.md": RUNBOOK, "other.md": GUIDE})
    memory.ingest(project.path)
    memory.forget(conversation="my shop/run.md")
    save({"run.md": f"{RUNBOOK}One.\n"})
    (project.path / "run.md").rename(project.path / "r2.md")
    save({})
    save({"r2.md": f"{RUNBOOK}One.\nTwo.\n"})
    assert memory.ingest(project.path).forgotten == 1 and files_holding("Quokkapay") == []


def test_forgetting_a_passage_takes_its_earlier_wording(memory, project, atom_with, files_holding):
    memory.ingest(project.write({"run.md": RUNBOOK}))
    memory.ingest(project.write({"run.md": RUNBOOK.replace("at once", "right away")}))
    memory.forget(atom_with("Quokkapay").id)
    assert files_holding("Quokkapay") == memory.check() == []


@pytest.mark.both_stores
def test_files_that_lost_a_name_keep_their_graph_and_can_still_go(memory, project, adr, files_holding):
    code, record = (
        '"""By Priya Raman."""\ndef charge(): pass\n',
        adr("1. A", decision="Go.\n\nAsk Priya Raman."),
    )
    memory.ingest(project.write({"pay.py": code, "adr/0001-a.md": record}))
    memory.forget(subject="Priya Raman")
    for more in ("def pay(): charge()\n", "def refund(): charge()\n"):
        result = memory.ingest(
            project.write({"pay.py": (code := code + more), "adr/0001-a.md": record + more})
        )
    assert [each.name for each in memory.code("charge").callers] == ["pay", "refund"]
    assert "amend" in str(result.problems) and len(memory.atoms(lifecycle="accepted")) == 1
    (project.path / "adr/0001-a.md").unlink()
    memory.ingest(project.path)
    assert memory.atoms(lifecycle="accepted") == []
    memory.ingest(project.write({"adr/0001-a.md": record}))
    assert files_holding("Priya") == memory.check() == []


def test_paths_may_be_absolute_or_count_from_a_project_within_the_repository(memory, project, adr):
    files = {
        "svc/src/db.py": "def save(): pass\n",
        "svc/adr/0001-a.md": adr("1. A"),
        "svc/adr/0002-b.md": adr("2. B", "Accepted\n\nSupersedes [1](0001-a.md)", "Change `src/db.py`."),
    }
    memory.ingest(project.write(files))
    file = str(project.path / "svc/src/db.py")
    (record,) = memory.atoms(types="decision", concerns=file)
    assert record.concerns == ("svc/src/db.py",) == memory.remember("Use WAL.", concerns=file).concerns
    assert memory.code(file).definitions[0].path == "svc/src/db.py"
    assert record in memory.atoms(concerns="/another/clone/svc/src/db.py")
    (project.path / "svc/adr/0002-b.md").unlink()
    memory.ingest(project.path)
    assert memory.atoms(successors_of="2") == []
