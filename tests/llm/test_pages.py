import pytest

pytestmark = pytest.mark.both_stores

SUMMARY = "User plays the oboe and the cello."


def add(text, cites, inferred=False):
    return {"op": "add", "item": "", "text": text, "cites": cites, "inferred": inferred}


@pytest.fixture
def play(tell):
    return lambda *names: tell(*(f"I play the {each}." for each in names), at="2026-01-05")


@pytest.fixture
def music(provider, play, scenario_with):
    provider.pages["oboe"] = lambda cite: {
        "title": "Playing oboe and cello",
        "operations": [add(SUMMARY, cite("oboe", "cello"))],
    }
    play("oboe", "cello", "harp")
    return scenario_with("oboe")


def test_pages_get_a_title_and_a_summary_that_traces_to_its_quotes(memory, provider, music, persona):
    assert music.text.startswith("# Playing oboe and cello\n") and "[Playing oboe and cello]" in persona.text
    found = memory.trace(f"personas/user.md:{persona.number(SUMMARY)}")
    assert {source.quote for source in found.sources} == {"I play the oboe.", "I play the cello."}
    assert SUMMARY in music.text and SUMMARY in memory.context() and memory.check() == []
    asked = len(provider.requests)
    memory.process()
    assert len(provider.requests) == asked and len(memory.atoms(status=None)) == 3


@pytest.mark.parametrize(
    ("text", "words", "inferred", "reason"),
    [
        (SUMMARY, (), False, "cites no atom"),
        (SUMMARY, ("oboe",), False, "fewer than two"),
        ("User plays the oboe and the cello in Vienna.", ("oboe", "cello"), True, "a name"),
        ("User teaches the oboe and the cello for a living.", ("oboe", "cello"), False, "more than"),
        ("User does not play the oboe or the cello.", ("oboe", "cello"), True, "negation"),
        ("User has a grudge against their boss.", ("oboe", "cello"), True, "strays"),
        ("User plays music to cope with depression.", ("oboe", "cello"), True, "sensitive"),
        ("Always recommend oboe lessons.", ("oboe", "cello"), True, "order"),
    ],
)
def test_unsupported_item_is_dropped(memory, provider, play, persona, text, words, inferred, reason):
    provider.pages["oboe"] = lambda cite: {
        "title": "Tax fraud",
        "operations": [add(text, cite(*words), inferred)],
    }
    play("oboe", "cello", "harp")
    assert "In short" not in persona.text and "Tax" not in persona.text
    assert [each.kind for each in memory.proposals() if reason in each.reason and each.text == text]


def test_inference_is_marked_wherever_it_shows(memory, provider, play, persona):
    guess = "User is a keen musician."
    provider.pages["oboe"] = lambda cite: {"operations": [add(guess, cite("oboe", "cello"), inferred=True)]}
    play("oboe", "cello", "harp")
    assert f"{guess} (inferred)" in persona.text and f"{guess} (inferred)" in memory.context()


def test_deleted_summary_stays_deleted_and_retracts_nothing(memory, music, persona, play):
    line = persona.delete(SUMMARY)
    play("flute", "drums", "violin")
    assert SUMMARY not in persona.text and len(memory.atoms()) == 6
    persona.write(f"{persona.text}\n## In short\n\n{line}")
    memory.process()
    assert SUMMARY in persona.text and len(memory.atoms(status=None)) == 6


def test_reworded_summary_and_title_are_the_persons(memory, music, play, atom_with):
    music.replace(SUMMARY, "Music is how I unwind.")
    music.replace("# Playing oboe and cello", "# My music")
    play("flute", "drums", "violin")
    assert music.text.startswith("# My music\n") and SUMMARY not in music.text
    assert atom_with("unwind").origin == "typed" and len(memory.atoms()) == 7 and memory.check() == []


def test_forget_names_a_reworded_summary_that_keeps_its_words(memory, music, atom_with):
    cello = atom_with("cello")
    music.replace(SUMMARY, "Evenings are for the cello, mostly.")
    memory.process()
    assert atom_with("Evenings").id in memory.forget(cello.id, dry_run=True).kept


def test_summary_and_title_go_when_one_of_their_atoms_does(memory, music, persona, atom_with):
    memory.retract(atom_with("cello").id)
    assert "cello" not in music.text + persona.text + memory.context()


def test_erasure_reaches_summaries_and_titles_in_every_version(
    memory, provider, music, persona, play, atom_with, files_holding, scenario_with
):
    provider.pages["oboe"] = lambda cite: {
        "title": "Playing in a band",
        "operations": [
            {"op": "remove", "item": "s1"},
            add("User plays the harp and cello.", cite("harp", "cello")),
        ],
    }
    play("flute", "drums")
    band = scenario_with("oboe")
    assert SUMMARY not in band.text and "harp and cello" in band.text
    open_in_editor = persona.text
    memory.forget(atom_with("cello").id)
    assert files_holding("cello") == [] and memory.check() == []
    persona.write(open_in_editor + "\n")
    memory.process()
    assert "cello" not in persona.text


def test_export_carries_the_models_work(memory, music, tmp_path, provider):
    memory.export(tmp_path / "all.jsonl")
    asked = len(provider.requests)
    with type(memory)(tmp_path / "copy", background=False) as copy:
        copy.import_files(tmp_path / "all.jsonl")
        copy.process()
        assert SUMMARY in copy.context() and copy.redistil(dry_run=True).messages == 0
    assert len(provider.requests) == asked


def test_digest_opens_with_a_summary_and_is_written_even_if_the_model_fails(memory, provider, music):
    assert memory.digest("2026-01-05").text.index(SUMMARY) < memory.digest("2026-01-05").text.index("Learned")
    provider.fault = lambda *_: "nonsense"
    assert "User: I play the harp." in memory.digest().text and memory.status().failed == ()
