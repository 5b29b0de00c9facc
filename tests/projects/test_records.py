import pytest

from pyramid import PyramidError


def texts(atoms):
    return [atom.text for atom in atoms]


@pytest.mark.both_stores
def test_queries_give_the_whole_set(memory):
    a = memory.remember("Use MySQL.", concerns="Billing", because="We know it.")
    b = memory.remember("Use Postgres.", concerns="billing", supersedes=a.id)
    memory.remember("Use SQLite.", concerns="billing", supersedes=b.id, because=a.because)
    memory.remember("Use Mongo.", type="adr", lifecycle="Declined", because="No joins.")
    memory.remember("Amounts are in cents.", type="constraint", concerns=".\\src\\billing\\")
    assert texts(memory.atoms(types="decision", lifecycle="accepted", concerns="billing")) == ["Use SQLite."]
    assert [(x.text, x.why) for x in memory.atoms(lifecycle="rejected")] == [("Use Mongo.", "No joins.")]
    assert texts(memory.atoms(successors_of=a.id)) == ["Use Postgres.", "Use SQLite."]
    assert texts(memory.atoms(types="decision", status=None, has_rationale=False)) == ["Use Postgres."]
    assert len(memory.atoms(types="decision", not_lifecycle="accepted")) == 3
    assert texts(memory.atoms(types="constraint", concerns="src/billing/tax.py")) == ["Amounts are in cents."]
    assert memory.atoms(types="constraint", concerns="src/billing2/tax.py") == memory.check() == []


def test_a_proposal_replaces_nothing_until_it_is_accepted(memory):
    old = memory.remember("Use MySQL.", lifecycle="accepted")
    new = memory.remember("Use Postgres.", lifecycle="proposed", supersedes=old.id)
    assert len(memory.atoms()) == 2
    memory.amend(new.id, lifecycle="accepted")
    assert texts(memory.atoms()) == ["Use Postgres."]
    assert texts(memory.atoms(lifecycle="proposed", known_at=memory.trace(new.id).history[1].at)) == [
        new.text
    ]
    with pytest.raises(PyramidError, match="can't supersede"):
        memory.amend(old.id, supersedes=new.id)


def test_conversation_neither_merges_nor_retires_a_record(memory, tell):
    records = [memory.remember("I live in Berlin.", lifecycle="accepted") for _ in range(2)]
    tell("I live in Berlin.", "I moved to Lisbon.")
    assert memory.atoms(types="decision") == records


@pytest.mark.parametrize(
    "wrong",
    [
        {"lifecycle": "maybe"},
        {"supersedes": "a-1234567"},
        {"type": "fact", "concerns": "x"},
        {"because": [3]},
    ],
)
def test_a_wrong_term_stores_nothing(memory, wrong):
    with pytest.raises(PyramidError):
        memory.remember("Use Go.", **wrong)
    assert memory.log() == []


def test_what_a_person_did_outlasts_the_next_ingest(memory, project, adr):
    memory.ingest(project.write({"0001-a.md": adr("1. A"), "0002-b.md": adr("2. B", "Proposed")}))
    memory.retract(memory.atoms(lifecycle="accepted")[0].id)
    amended = memory.amend("2", lifecycle="accepted")
    memory.ingest(project.write({"0001-a.md": adr("1. A!"), "0002-b.md": adr("2. B!", "Proposed")}))
    assert [atom.id for atom in memory.atoms(lifecycle="accepted")] == [amended.id]


@pytest.mark.both_stores
def test_forgetting_a_record_takes_its_reasons_and_links(memory, files_holding):
    atom = memory.remember("Use Quokka.", because="Quokka is quick.", concerns="quokka")
    memory.amend(atom.id, concerns="src/quokka.py")
    memory.process()
    memory.forget(atom.id)
    assert files_holding("Quokka") == memory.atoms(status=None) == []


def test_commands_write_and_count_records(pyramid, project, adr):
    assert (
        pyramid("ingest", project.write({"0001-a.md": adr("1. A", "Rejected")}), "--json")["decisions"] == 1
    )
    pyramid("remember", "Use Go.", "--lifecycle", "rejected", "--because", "Nobody knows it.")
    assert pyramid("list", "--type", "decision", "--lifecycle", "rejected", "--count").stdout == "2\n"
    assert pyramid("list", "--lifecycle", "rejected", "--offset", 1, "--json")[0]["why"] == "Nobody knows it."
    pyramid("list", "--lifecycle", "maybe", status=2)


def test_recall_tells_of_a_rejected_idea_but_not_of_a_retracted_record(memory, project, adr):
    memory.ingest(
        project.write({"0001-a.md": adr("1. Use Kafka", "Rejected"), "0002-b.md": adr("2. Use Go")})
    )
    assert memory.status().waiting == 0
    wrong = memory.retract(memory.remember("Kafka is required.", type="constraint").id)
    memory.process()
    hits = memory.recall("Should we use Kafka?")
    assert hits[0].lifecycle == "rejected" and hits[0].status == "retracted"
    assert wrong.id not in [hit.id for hit in hits]


def test_hits_tell_a_proposal_from_a_decision_and_a_reason_from_a_rule(memory):
    kafka = memory.remember("Use Kafka for billing events.", lifecycle="proposed")
    memory.remember("Use MongoDB for billing.", lifecycle="rejected", because="No transactions")
    memory.process()
    question = "What do we use for billing events?"
    assert {hit.lifecycle for hit in memory.recall(question, types="decision")} >= {"proposed"}
    assert (
        "only proposed" in memory.context(query=question) and "only proposed" in memory.answer(question).text
    )
    assert 'for the rejected decision "Use MongoDB' in memory.context(query="transactions")
    memory.amend(kafka.id, lifecycle="accepted")
    assert "proposed" not in memory.context(query=question)
