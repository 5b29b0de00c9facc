"""Which models are fetched, and what memory does and says without them."""

import subprocess
import sys

import pytest

from pyramid import Memory, PyramidError
from pyramid.atoms import shelf as shelves
from pyramid.atoms.languages import language_of
from pyramid.models.catalog import BASES, ENGLISH, MULTILINGUAL, WEIGHTS, Published


class Hub:
    """Hides models that are in the cache, until they are fetched."""

    def __init__(self):
        self.missing, self.asked, self.is_down = set(), [], False

    def has(self, model):
        return all(model != BASES[language] for language in self.missing)

    def fetch(self, model):
        (language,) = [name for name, base in BASES.items() if base == model]
        self.asked.append(language)
        if self.is_down:
            raise ConnectionError
        self.missing.remove(language)


@pytest.fixture
def hub(shelf, monkeypatch):
    fake = Hub()
    monkeypatch.setattr(Published, "is_here", lambda model: fake.has(model))
    monkeypatch.setattr(Published, "fetch", lambda model: fake.fetch(model))
    monkeypatch.setattr(shelves, "_failed_at", {})
    return fake


@pytest.mark.parametrize(
    ("language", "text"),
    [
        *(
            (ENGLISH, each)
            for each in ("ok", "im in leeds lol", "run pnpm i && fix tsconfig", "My café is in São Paulo")
        ),
        *((MULTILINGUAL, each) for each in ("Ich bin im Büro", "Vivo en Sevilla", "Mieszkam w Gdańsku")),
        *((MULTILINGUAL, each) for each in ("Я живу в Казани", "我们用 TypeScript 和 PostgreSQL")),
    ],
)
def test_language(language, text):
    assert language_of(text) == language


def test_english_history_never_fetches_the_multilingual_model(hub, memory, tell, believed):
    hub.missing = {ENGLISH, MULTILINGUAL}
    tell("Je ne sais quoi", *(f"Explain step {number}." for number in range(30)))
    tell("I play the oboe.", conversation="another")
    assert hub.asked == [ENGLISH] and believed() == "User: I play the oboe."


@pytest.mark.both_stores
def test_multilingual_model_is_fetched_when_needed_and_says_how_to_refuse(
    hub, memory, tell, believed, caplog
):
    hub.missing = {MULTILINGUAL}
    tell("Ich wohne in Köln.")
    assert hub.asked == [MULTILINGUAL] and "PYRAMID_FETCH_MULTILINGUAL=false" in caplog.text
    assert believed() == "User: Ich wohne in Köln." and memory.status().notices == ()


def test_refusal_holds_and_is_named(hub, home):
    hub.missing = {MULTILINGUAL}
    with Memory(home, background=False, settings={"fetch_multilingual": False}) as memory:
        memory.append("Ich wohne in Köln.")
        memory.append("我对芝麻过敏。")
        memory.process()
        assert [atom.text for atom in memory.atoms()] == ["用户：我对芝麻过敏。"]
        assert "fetch_multilingual is false" in memory.status().notices[0]
        with pytest.raises(PyramidError, match="fetch_multilingual is false"):
            memory.reread()
    assert hub.asked == []


@pytest.mark.both_stores
def test_provisional_atoms_say_so_and_give_way_when_the_model_comes(hub, memory, tell, believed, persona):
    hub.missing, hub.is_down = {ENGLISH, MULTILINGUAL}, True
    tell("I live in Berlin.", "Thanks, that helps!", "I moved to Lisbon.", "I love jazz.")
    assert believed() == "User: I live in Berlin.\nUser: I moved to Lisbon.\nUser: I love jazz."
    assert "provisional" in memory.status().notices[0] and hub.asked == [ENGLISH]
    persona.delete("jazz")
    hub.missing = {MULTILINGUAL}
    memory.process()
    assert believed() == "User: I moved to Lisbon." and "Berlin" not in persona.text
    assert memory.status().notices == () and memory.check() == []


def test_remember_loads_no_model(home):
    program = (
        "import sys, pyramid\n"
        "with pyramid.Memory(sys.argv[1], background=False) as memory:\n"
        "    assert memory.remember('Never use tabs').type == 'instruction'\n"
        "sys.exit('onnxruntime' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, home], check=False).returncode == 0


def test_shipped_weights_stay_small():
    assert 0 < sum(file.stat().st_size for file in WEIGHTS.iterdir()) < 30_000_000


def test_one_foreign_word_in_a_short_chat_fetches_nothing(hub, tell):
    hub.missing = {MULTILINGUAL}
    tell("I play the oboe.", "Explain reeds.", "Merci beaucoup, à bientôt")
    assert hub.asked == []


def test_reading_fetches_nothing_and_processing_catches_up(hub, memory, believed):
    hub.missing = {ENGLISH, MULTILINGUAL}
    memory.remember("I live in Berlin.")
    memory.remember("I moved to Lisbon.")
    assert "Berlin" in believed() and hub.asked == [] and "pyramid process" in memory.status().notices[0]
    memory.process()
    assert "Berlin" not in believed() and memory.status().notices == ()


def test_provisional_atom_that_was_said_twice_gives_way_too(hub, memory, tell, believed, monkeypatch):
    monkeypatch.setattr("pyramid.atoms.old_atoms.BATCH_MESSAGES", 1)
    hub.missing, hub.is_down = {ENGLISH, MULTILINGUAL}, True
    tell("I live in Berlin.", "I live in Berlin.", "I moved to Lisbon.")
    hub.missing = {MULTILINGUAL}
    memory.process()
    assert believed() == "User: I moved to Lisbon."


def test_model_that_will_not_load_is_named_and_done_without(memory, tell, believed, monkeypatch, caplog):
    def damaged(job, language):
        raise ValueError

    monkeypatch.setattr(shelves, "_tuned", damaged)
    monkeypatch.setattr(shelves, "_broken", set())
    tell("I live in Berlin.")
    assert believed() == "User: I live in Berlin." and memory.status().failed == ()
    assert caplog.text.count("could not be loaded") == 1
