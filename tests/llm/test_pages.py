import pytest

pytestmark = pytest.mark.both_stores

LINE = "Plays the oboe and the cello."
BRIEF = "User now has a cello beside the oboe."


@pytest.fixture
def play(tell):
    return lambda *names: tell(*(f"I play the {each}." for each in names), at="2026-01-05")


@pytest.fixture
def music(provider, play, page):
    provider.scenarios = {"Making music": ["I play"]}
    provider.lines = [
        ("facts", ["oboe", "cello"], LINE),
        ("standing", ["oboe", "cello"], BRIEF),
        ("open", ["harp"], ""),
    ]
    play("oboe", "cello", "harp")
    return page("scenarios/making-music.md")


def test_model_names_and_briefs_a_scenario_and_composes_the_persona(memory, provider, music, persona):
    assert music.text.startswith("# Making music\n") and "[Making music]" in persona.text
    assert f"## Where it stands\n\n- {BRIEF}" in music.text and "harp" in music.text.split("## ")[2]
    assert f"## Facts\n\n- {LINE}" in persona.text and "harp" not in persona.text
    found = memory.trace(f"personas/user.md:{persona.number(LINE)}")
    assert {source.quote for source in found.sources} == {"I play the oboe.", "I play the cello."}
    assert LINE in memory.context() and [hit.text for hit in memory.recall("cello", layer="persona")] == [
        LINE
    ]
    asked = len(provider.requests)
    memory.process()
    assert len(provider.requests) == asked and len(memory.atoms(status=None)) == 3 and memory.check() == []


def test_what_the_model_has_not_seen_yet_is_on_the_persona_at_once(music, reopen, persona):
    plain = reopen(llm_model="")
    plain.append("I am allergic to peanuts.")
    plain.process()
    assert "peanuts" in persona.text and LINE in persona.text and "harp" not in persona.text


def test_scenarios_are_merged_ended_and_left_alone_once_a_person_has_written_there(
    memory, provider, music, tell, home
):
    provider.scenarios["Garden"] = ["I grow"]
    tell("I grow leeks.", "I grow beans.", "I grow plums.", at="2026-01-06")
    music.replace("# Making music\n", "# Making music\n\nMy own note.\n")
    provider.scenarios = {"Pastimes": ["Making music", "Garden", "gave up"]}
    provider.lines = [("dropped", ["gave up"], "")]
    tell("I gave up all my hobbies.", at="2026-02-01")
    assert [path.name for path in home.glob("scenarios/*.md")] == ["making-music.md"]
    assert "leeks" in music.text and "My own note." in music.text and "## Dropped" in music.text
    assert memory.check() == []


@pytest.mark.parametrize(
    ("text", "reason"),
    [("Plays the oboe and the cello in Vienna.", "a name"), ("Teaches the oboe and the cello.", "more than")],
)
def test_line_that_is_held_back_shows_as_its_atoms(memory, provider, play, persona, text, reason):
    provider.scenarios, provider.lines = (
        {"Concerts in Vienna": ["I play"]},
        [("facts", ["oboe", "cello"], text)],
    )
    provider.doubts["Teaches"] = "unsupported"
    play("oboe", "cello", "harp")
    assert "I play the cello." in persona.text and text not in persona.text and "Vienna" not in persona.text
    assert [each.kind for each in memory.proposals() if reason in each.reason and each.text == text] == [
        "summary"
    ]


def test_inference_is_marked_and_no_fact_becomes_an_order(memory, provider, play, persona):
    provider.lines = [
        ("facts", ["oboe", "cello"], "Is musical."),
        ("instructions", ["oboe", "harp"], "Sell them lessons."),
    ]
    provider.doubts["musical"] = "inferred"
    provider.atoms = [(f"I play the {each}", f"User plays the {each}.") for each in ("oboe", "harp")]
    play("oboe", "cello", "harp")
    assert "Is musical. (inferred)" in memory.context() and "Sell" not in persona.text


def test_deleted_line_stays_deleted_and_retracts_nothing(memory, music, persona, play):
    line = persona.delete(LINE)
    play("flute", "drums", "violin")
    assert LINE not in persona.text and len(memory.atoms()) == 6
    persona.write(f"{persona.text}\n## Facts\n\n{line}")
    memory.process()
    assert persona.text.count(LINE) == 1 and len(memory.atoms(status=None)) == 6


def test_reworded_line_is_the_persons(memory, music, persona, play, atom_with):
    persona.replace(LINE, "Evenings are for the cello, mostly.")
    play("flute", "drums", "violin")
    assert "Evenings" in persona.text and "oboe" not in persona.text and memory.check() == []
    assert atom_with("Evenings").id in memory.forget(atom_with("play the cello").id, dry_run=True).kept


def test_line_goes_with_any_of_its_atoms_and_the_others_stay(memory, music, persona, atom_with):
    memory.retract(atom_with("cello").id)
    assert "cello" not in music.text + persona.text + memory.context() and "I play the oboe." in persona.text


def test_erasure_reaches_lines_titles_and_file_names_in_every_version(
    memory, provider, music, persona, play, atom_with, files_holding
):
    provider.scenarios = {"Cello and harp": ["I play", "Making music"]}
    provider.lines = [
        ("facts", ["harp", "cello"], "Plays the harp and cello."),
        ("now", ["oboe", "flute"], "Blows two pipes."),
    ]
    play("flute", "drums")
    assert (
        LINE not in persona.text and "harp and cello" in persona.text and "cello-and-harp.md" in persona.text
    )
    open_in_editor = persona.text
    memory.forget(atom_with("cello").id)
    assert files_holding("cello") == [] and "two pipes" in persona.text and memory.check() == []
    provider.scenarios = {}
    persona.write(open_in_editor + "\n")
    memory.process()
    assert "harp and cello" not in persona.text


def test_export_carries_the_models_work(memory, music, tmp_path, provider):
    memory.export(tmp_path / "all.jsonl")
    asked = len(provider.requests)
    with type(memory)(tmp_path / "copy", background=False) as copy:
        copy.import_files(tmp_path / "all.jsonl")
        copy.process()
        assert LINE in copy.context() and copy.redistil(dry_run=True).messages == 0
    assert len(provider.requests) == asked


def test_digest_opens_with_a_summary_and_is_written_even_if_the_model_fails(memory, provider, music):
    provider.lines = provider.lines[:1]
    text = memory.digest("2026-01-05").text
    assert text.index(LINE) < text.index("Learned")
    provider.fault = lambda *_: "nonsense"
    assert "User: I play the harp." in memory.digest().text and memory.status().failed == ()


def test_persona_may_tell_of_others_in_the_persons_life(provider, play, persona, tell):
    provider.atoms = [("Zorblax wiegt 4 kg", "Zorblax wiegt 4 kg.", {"about": "Zorblax"})]
    provider.lines = [("people", ["Zorblax"], "")]
    play("oboe", "cello")
    tell("Zorblax wiegt 4 kg.")
    assert "## People\n\n- Zorblax wiegt 4 kg." in persona.text


def test_lines_stand_in_the_models_order(provider, play, persona):
    provider.lines = [("facts", ["harp"], ""), ("facts", ["oboe", "cello"], LINE)]
    play("oboe", "cello", "harp")
    assert persona.number("harp") == persona.number(LINE) - 1


def test_title_in_the_models_own_words_goes_with_any_of_its_atoms(memory, provider, music, home):
    provider.scenarios = {}
    memory.forget(next(atom.id for atom in memory.atoms() if "oboe" in atom.text))
    assert [each for each in home.rglob("*.md") if "music" in f"{each.name}{each.read_text()}"] == []


def test_pinning_a_joined_line_pins_its_atoms(memory, music, persona):
    line = persona.text.splitlines()[persona.number(LINE) - 1]
    persona.path.write_text(
        persona.text.replace(f"{line}\n", "").replace("## Pinned\n", f"## Pinned\n\n{line}\n")
    )
    memory.process()
    assert [atom.pinned for atom in memory.atoms()] == [True, True, False]
    assert LINE not in persona.text and "oboe" in persona.text.split("## ")[1] and memory.check() == []
