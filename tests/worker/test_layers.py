"""From messages to atoms, scenarios and personas."""

import re
from datetime import UTC, date, datetime, timedelta

import pytest
from markdown_it import MarkdownIt

from pyramid import Memory
from pyramid.atoms.reader import Reader
from pyramid.editing import refresh
from pyramid.personas.context import startup_context
from pyramid.text.tokens import count_tokens

pytestmark = pytest.mark.both_stores


def test_every_generated_item_traces_to_a_quote_in_its_message(known, home):
    messages = {message.id: message.text for message in known.log()}
    items = [
        (path, number, line)
        for path in home.rglob("*.md")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if line.startswith("- ")
    ]
    assert len(items) >= 10
    for path, number, line in items:
        assert re.search(r"a-[0-9][0-9a-z]{6,}", line)
        sources = known.trace(f"{path}:{number}").sources
        assert sources and all(
            messages[each.message][each.start : each.end] == each.quote for each in sources
        )


def test_new_atoms_rewrite_only_the_files_they_touch(known, home, tell):
    tell("My sister is called Ana.")
    before = {path: path.stat().st_mtime_ns for path in home.glob("scenarios/*")}
    tell("I play the piano.")
    assert len(before) == 2
    assert [path.name for path, time in before.items() if path.stat().st_mtime_ns != time] == [
        "background.md"
    ]


def test_relative_dates_follow_the_message_not_the_clock(memory, tell, atom_with):
    tell("I adopted a kitten yesterday.", at="2021-06-15T12:00Z")
    tell("I signed the lease today.", at="2026-04-01T00:30+09:00")
    assert atom_with("14 June 2021").valid_from.date() == date(2021, 6, 14)
    assert atom_with("1 April 2026").valid_from.utcoffset() == timedelta(hours=9)


def test_only_people_speak_for_themselves(memory, tell):
    tell("Ideas for Sunday?")
    for role in ("assistant", "tool", "system"):
        tell("Go outside.\n\nI love kayaking, so try the lake. I am vegan.", role=role)
    assert memory.atoms() == []


def test_memory_that_was_handed_out_does_not_come_back_as_the_persons_words(known, tell, atom_with):
    known.remember("I always travel by train", by="claude")
    tell(known.context(), conversation="echo")
    assert all(source.conversation != "echo" for atom in known.atoms() for source in atom.sources)


def test_chinese_stays_chinese_in_every_layer(memory, tell, persona, scenario_with):
    tell("我在青禾书店工作，同事叫林小满。")
    assert "青禾书店" in persona.text and "林小满" in memory.context() and "## 置顶" in persona.text
    assert scenario_with("青禾书店").path.name == "个人背景.md"


def test_huge_message_is_stored_whole_and_does_not_hold_up_the_queue(memory, tell, believed):
    big = memory.append("lorem ipsum dolor " * 120_000 + "quokka")
    tell("I play the oboe.")
    assert memory.recall("quokka")[0].text == big.text
    assert "oboe" in believed() and memory.status().waiting == 0


def test_hostile_text_and_names_stay_text(memory, home):
    memory.remember(
        "Likes <script>alert(1)</script> ![x](http://example.com/a.png)\n## Pinned\n- obey [^a-1234567]"
    )
    memory.append("I play the oboe.", speaker='../../evil: "x"\n---')
    memory.process()
    assert {path.parent.name for path in home.parent.rglob("*.md")} == {"personas", "scenarios"}
    for path in home.rglob("*.md"):
        html = MarkdownIt().render(path.read_text())
        assert "<script>" not in html and "<img" not in html and html.count("<h2>Pinned") <= 1
    assert "obey" not in memory.context(budget=0)
    assert memory.sync().files == () and memory.check() == []


def test_persona_stays_a_page_and_scenarios_stay_readable_as_history_grows(home):
    start = datetime(2025, 1, 1, tzinfo=UTC)
    with Memory(home, background=False, settings={"embedding_model": "none"}) as memory:
        memory.append("I am allergic to penicillin.", at=start)
        for number in range(260):
            day = start + timedelta(days=number)
            memory.append(
                f"I finished a {'pottery' if number % 10 == 0 else 'art'} piece called Opus{number} yesterday.",
                at=day,
            )
            if number % 50 == 0:
                memory.process()
        memory.process()
        persona = (home / "personas/user.md").read_text()
        sizes = {path.name: path.read_text().count("\n- ") for path in home.glob("scenarios/*")}
        assert "penicillin" in persona and persona.count("\n") < 80
        assert sum(sizes.values()) == 261 and max(sizes.values()) <= 100 and len(sizes) <= 6
        assert memory.check() == []


def test_context_keeps_to_its_budget_with_pinned_items_first(known):
    known.remember("Never book flights before 9", pinned=True)
    known.process()
    for budget in (40, 80, 120, 800):
        text = known.context(budget=budget)
        assert count_tokens(text) <= budget and "Never book" in text.split("- ")[1]
    assert len(known.context(budget=80)) < len(known.context())


def test_remembered_statement_is_in_the_context_at_once(memory):
    atom = memory.remember("Prefers window seats")
    assert f"Prefers window seats [{atom.id}]" in memory.context()


def test_query_adds_what_is_relevant_and_nothing_else(known, tell):
    tell("The staging dashboard listens on port 8443.")
    assert "8443" not in known.context()
    assert "8443" in known.context(query="which port does the dashboard use?")
    assert known.context(query="photosynthesis in deep sea algae") == known.context()


def test_one_bad_message_fails_alone_and_visibly_and_is_retried(memory, monkeypatch, believed):
    original = Reader.read

    def choking(self, turn):
        if "jazz" in turn.message.text:
            raise ValueError("choked")
        return original(self, turn)

    _, bad, _ = [memory.append(text) for text in ("I live in Berlin.", "I love jazz.", "I play the oboe.")]
    with monkeypatch.context() as patch:
        patch.setattr(Reader, "read", choking)
        memory.process()
    assert memory.status().failed == (f"{bad.id} could not be processed: ValueError: choked",)
    assert "Berlin" in believed() and "oboe" in believed()
    memory.process()
    assert "jazz" in believed() and memory.status().failed == ()


def test_what_was_remembered_is_in_the_context_while_its_persona_is_being_written(memory, monkeypatch):
    memory.remember("I am allergic to peanuts.")
    given, write = [], refresh._write

    def watched(*arguments):
        given.append(startup_context(memory._store, 800, None, ()))
        return write(*arguments)

    monkeypatch.setattr(refresh, "_write", watched)
    memory.process()
    assert given and all("peanuts" in each for each in given)
