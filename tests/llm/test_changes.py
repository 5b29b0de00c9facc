import pytest

pytestmark = pytest.mark.both_stores

OLD, NEW = "Ich wohne in Graz.", "Ich wohne jetzt in Linz."


@pytest.fixture
def moved(provider, tell):
    provider.atoms = [(OLD, "User wohnt in Graz."), (NEW, "User wohnt jetzt in Linz.")]
    tell(OLD, at="2026-01-05")
    return lambda: tell(NEW, at="2026-03-05")


def test_model_sees_a_change_in_a_language_that_has_no_local_judge(memory, provider, moved, atom_with):
    provider.links.append(("Graz", "Linz", "replaces"))
    moved()
    assert atom_with("Graz", "superseded").superseded_by == atom_with("Linz").id
    assert "Graz" not in memory.context() and provider.asked("changes")[-1]["statements"][1]["said"] == NEW


def test_model_that_misjudges_a_control_pair_changes_nothing(memory, provider, moved):
    provider.links = [("", "", "replaces")]
    moved()
    assert len(memory.atoms()) == 2 and memory.conflicts() == []
    assert "misjudges a pair" in memory.status().failed[0]


def test_pinned_line_is_disputed_and_never_replaced(memory, provider, moved, atom_with):
    provider.links.append(("Graz", "Linz", "replaces"))
    memory.pin(atom_with("Graz").id)
    moved()
    assert len(memory.atoms()) == 2 and len(memory.conflicts()) == 1


def test_model_undoes_what_the_local_judge_replaced(memory, provider, tell):
    provider.links.append(("Berlin", "Lisbon", "both"))
    tell("I live in Berlin.", at="2026-01-05")
    tell("I moved to Lisbon last week.", at="2026-03-09")
    assert provider.asked("changes")[-1]["statements"][0]["ended_by"] == "a2" and len(memory.atoms()) == 2


def test_what_happened_stays(memory, provider, tell):
    provider.links.append(("Rome", "Athens", "replaces"))
    tell("I visited Rome last May.", at="2026-07-05")
    tell("I visited Athens last June.", at="2026-08-05")
    assert provider.asked("changes") and len(memory.atoms()) == 2 and memory.conflicts() == []


def test_repeat_in_other_words_joins_the_atom(memory, provider, moved, tell):
    provider.atoms.append(("In Graz wohne ich gern", "User wohnt gern in Graz."))
    provider.links.append(("wohnt in Graz", "gern", "same"))
    tell("In Graz wohne ich gern.", at="2026-03-05")
    (atom,) = memory.atoms()
    assert "gern" in atom.text and len(atom.sources) == 2 and memory.check() == []


def test_redistilling_estimates_first_and_keeps_edits_pins_and_erasures(
    provider, reopen, persona, files_holding
):
    plain = reopen(llm_model="")
    said = [
        "I live in Berlin.",
        "I love jazz.",
        "I play the oboe.",
        "I have a dog called Zorblax.",
        "Ich spiele Schach.",
    ]
    messages = [plain.append(text) for text in said]
    plain.process()
    persona.delete("jazz")
    persona.replace("Berlin", "Bern")
    plain.pin(next(atom.id for atom in plain.atoms() if "oboe" in atom.text))
    plain.forget(messages[3].id)
    provider.atoms = [
        ("I live in Berlin", "User is living in Berlin."),
        ("I love jazz", "User is someone who loves jazz."),
        ("I play the oboe", "User plays oboe."),
        ("Ich spiele Schach", "User spielt Schach."),
    ]
    memory = reopen()
    estimate = memory.redistil(dry_run=True)
    assert estimate.messages == 4 and estimate.input_tokens > 500 and 0 < estimate.cost < 0.01
    memory.process()
    assert provider.asked("atoms") == []

    assert memory.redistil() == estimate
    memory.process()
    found = {atom.text: atom.pinned for atom in memory.atoms()}
    assert found == {"I live in Bern.": False, "User: I play the oboe.": True, "User spielt Schach.": False}
    assert files_holding("Zorblax") == [] and memory.check() == []
    assert memory.redistil(dry_run=True).messages == 0
    assert reopen(llm_model="openai/another").redistil(dry_run=True).messages == 4


def test_erasure_while_the_model_thinks_is_not_undone(memory, provider, reopen, files_holding):
    provider.atoms = [
        ("Mein Hund heißt Zorblax", "Users Hund heißt Zorblax."),
        ("spiele Oboe", "User spielt Oboe."),
    ]
    secret = memory.append("Mein Hund heißt Zorblax.")
    memory.append("Ich spiele Oboe.")
    other = reopen(llm_model="")

    def meanwhile(*_):
        if len(provider.requests) == 1:
            other.forget(secret.id)

    provider.fault = meanwhile
    memory.process()
    assert [atom.text for atom in memory.atoms()] == ["User spielt Oboe."] and files_holding("Zorblax") == []


def test_long_history_is_read_newest_first_after_an_estimate(provider, reopen, caplog):
    memory = reopen(llm_daily_tokens=8_000)
    for number in (*range(60, 120), *range(60)):
        memory.append(
            f"Ich lese Band {number}.", conversation=str(number // 20), at=f"20{10 + number // 20}-01-01"
        )
    memory.process()
    first = [line["text"] for line in provider.asked("atoms")[0]["conversations"][0]["messages"]]
    assert first == [f"Ich lese Band {number}." for number in range(100, 120)]
    assert "120 messages to read, newest first: about" in caplog.text and "spread that over" in caplog.text


def test_persons_resolution_outlasts_the_models_next_look(memory, provider, tell):
    provider.atoms = [("I drink tea every day", "User drinks tea every day.", {"rewrites": ["tea"]})]
    provider.links.append(("drinks tea", "hot drinks", "conflict"))
    tell("I drink tea every day.", at="2026-01-01")
    kept = memory.remember("I never touch hot drinks.")
    memory.process()
    memory.resolve(memory.conflicts()[0].id, how="supersede")
    memory.redistil(), memory.process()
    assert [atom.id for atom in memory.atoms()] == [kept.id]
