"""An app's many users."""

import asyncio
import inspect
import io
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest

from pyramid import AsyncMemories, AsyncMemory, Memories, Memory, PyramidError
from pyramid.store.backend import LOST
from pyramid.store.locks import FileLock

pytestmark = pytest.mark.both_stores
WORDS_ONLY = {"embedding_model": "none"}
IDS = [
    "ana",
    "Ana",
    "aná",
    "ana\u0301",
    "../ana",
    "ana/",
    "ana ",
    "auth0|64f1c2",
    "default",
    "*",
    "con",
    "名" * 900,
]


@pytest.fixture
def memories(home):
    with Memories(home, background=False, settings=WORDS_ONLY) as opened:
        yield opened


def test_ids_that_nearly_agree_never_share_a_word_under_threads(memories):
    ids = [*IDS, *range(3)]

    def visit(number):
        place = number % len(ids)
        memories[ids[place]].add(f"My locker word is word{place}x, take {number}.")
        found = memories[ids[place]].recall("locker word", layer="message")
        assert found and all(f"word{place}x" in hit.text for hit in found)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(visit, range(3 * len(ids))))
    assert memories.ids() == sorted(map(str, ids))
    assert [len(memories[id].log()) for id in memories] == [3] * len(ids)


@pytest.mark.parametrize("seed", range(2))
def test_no_word_of_one_user_reaches_another_whatever_threads_and_the_worker_do(home, seed):
    chance = Random(seed)
    ids = sorted(
        {"".join(chance.choices([*"aAá./\\ +1", "a\u0301"], k=chance.randint(0, 2))) + "a" for _ in range(9)}
    )

    def script(place, chance):
        id, word = ids[place], f"word{place}x"
        acts = [
            lambda: memories[id].add(f"I live in {word.title()}.", metadata={"of": word}),
            lambda: memories[id].remember(f"My locker word is {word}."),
            lambda: memories[id].recall("Where do I live? locker word"),
            lambda: memories[id].context(query="locker"),
            lambda: (memories[id].log(), memories[id].atoms(), memories[id].conversations()),
            lambda: memories[id].process(),
        ]
        seen = [act() for act in chance.choices(acts, k=6)]
        if chance.random() < 0.3:
            memories.erase(id)
            assert memories[id].log() == []
        seen += [act() for act in (*chance.choices(acts, k=4), acts[0], acts[-1], acts[3])]
        seen += [each.read_text() for each in memories[id].path.rglob("*.md")]
        return set(re.findall(r"word\d+x", str(seen).lower()))

    with Memories(home, settings=WORDS_ONLY) as memories, ThreadPoolExecutor(len(ids)) as threads:
        found = threads.map(script, range(len(ids)), [Random(chance.random()) for _ in ids])
        assert list(found) == [{f"word{place}x"} for place in range(len(ids))]
        assert memories.ids() == ids


def test_user_has_the_space_of_their_name_and_no_second_name_opens_it(memories, home, monkeypatch):
    with Memory(home, space="Ana", background=False) as earlier:
        earlier.append("I keep bees.")
    assert memories.ids() == ["Ana"] and len(memories["Ana"].log()) == 1
    monkeypatch.setattr("pyramid.home.layout.make_id", lambda *_: earlier.path.name)
    with pytest.raises(PyramidError, match="belongs to another space"):
        memories["ANA"].log()


@pytest.mark.sqlite_only
def test_first_requests_that_come_together_do_not_take_the_memory_for_lost(memories, home, monkeypatch):
    held, others = FileLock.held, ["ana"]

    def after_another_request(lock, *given):
        if others and (home / "spaces/ana/db/messages.db").exists():
            with Memory(home, space=others.pop(), background=False) as other:
                other.add("I came second, and finished first.")
        return held(lock, *given)

    monkeypatch.setattr(FileLock, "held", after_another_request)
    memories["ana"].add("I came first.")
    with Memory(home, space="ana", background=False) as ana:
        assert len(ana.log()) == 2 and not ana._store.memory_db.setting(LOST)


def test_reading_makes_no_user(memories):
    visitor = memories["auth0|1"]
    assert (visitor.context(query="me"), visitor.recall("me"), visitor.log()) == ("", [], [])
    visitor.export(io.StringIO())
    assert visitor.check() == [] and not visitor.path.exists()
    with pytest.raises(PyramidError):
        visitor.retract("a-000000000")
    assert memories.ids() == [] and "auth0|1" not in memories
    memories["auth0|1"].add("I keep bees.")
    assert len(visitor.log()) == 1 and visitor.add("Hello.") and memories.ids() == ["auth0|1"]
    assert memories["other"].log() == []


@pytest.mark.sqlite_only
def test_worker_does_what_any_writer_leaves_and_then_rests(home, pyramid, eventually):
    def distilled(id):
        return any((home / "spaces").glob(f"{id}*/personas/user.md"))

    with Memory(home, space="early", background=False) as early:
        early.append("I live in Oslo.")
    with Memories(home) as memories:
        eventually(lambda: distilled("early"))
        pyramid("--space", "auth0|7", "append", "I live in Lima.")
        eventually(lambda: distilled("auth0"))
        eventually(lambda: not any(home.glob("db/due/*/*/*")))
        assert "Lima" in memories["auth0|7"].context() and memories.ids() == ["auth0|7", "early"]


def test_commands_list_and_erase_users(memories, pyramid):
    memories["org/7"].add("I keep bees.")
    memories["bo"].add("I keep goats.")
    bo, other = pyramid("users", "--json")
    assert bo == {"id": "bo", "space": "bo"} and "bees" in pyramid("--space", other["space"], "log").stdout
    assert "pass --yes" in pyramid("users", "erase", "org/7", status=1).stderr
    assert pyramid("users", "erase", "org/7", "--yes", "--json")["messages"] == 1
    assert "has no memory" in pyramid("users", "erase", "org/7", "--yes").stderr
    assert memories.ids() == ["bo"] and memories["org/7"].log() == []


def test_next_process_distils_what_a_killed_one_added(home, eventually):
    dying = (
        "import os, sys, pyramid; memories = pyramid.Memories(sys.argv[1], background=False);"
        "[memories[id].add(f'I live in {city}.') for id, city in (('a|1', 'Oslo'), ('b', 'Lima'))]; os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", dying, home]).returncode == 9
    with Memories(home) as memories, Memories(home) as other:
        eventually(lambda: "Oslo" in memories["a|1"].context() and "Lima" in memories["b"].context())
        with other["b"] as memory:
            memory.append("I am allergic to peanuts.")
        eventually(lambda: "peanuts" in other["b"].context())
        assert "Lima" not in memories["a|1"].context()


def test_erased_user_leaves_nothing_and_can_start_again(memories, home):
    id = "Quentin Zabriskie"
    memories[id].add("I keep a quokka.")
    memories["bob"].add("I keep bees.")
    assert memories.erase(id, dry_run=True).messages == 1 and id in memories
    assert memories.erase(id).messages == 1 and memories.erase(id).messages == 0
    assert memories.ids() == ["bob"]
    for each in home.rglob("*"):
        held = str(each.relative_to(home)).encode() + (each.read_bytes() if each.is_file() else b"")
        assert b"zabriskie" not in held.lower() and b"quokka" not in held
    assert memories[id].log() == [] and len(memories["bob"].log()) == 1


@pytest.mark.sqlite_only
@pytest.mark.skipif(sys.platform != "linux", reason="counts in /proc")
def test_open_files_grow_neither_with_the_users_nor_with_the_threads(memories):
    def count():
        return len(list(Path("/proc/self/fd").iterdir()))

    def visit(number):
        memories[number // 4].add("Hello there.")
        assert memories[number // 4].recall("hello")

    before = count()
    with ThreadPoolExecutor(24) as threads:
        list(threads.map(visit, [*range(200), *[0] * 100]))
        assert count() - before < 300


def test_file_of_several_users_is_parted_and_never_merged_unasked(memories, tmp_path):
    rows = [
        {"content": "I live in Oslo.", "user_id": "alice", "metadata": {"plan": "pro"}},
        {"content": "Noted.", "role": "assistant"},
        {"content": "I live in Lima.", "user_id": 7},
    ]
    (file := tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, rows)))
    refused = memories["one"].import_files(file)
    assert refused.added == 0 and "2 users" in str(refused.problems[0])
    assert "no record is of" in str(memories["one"].import_files(file, user="carol").problems[0])
    assert memories["one"].import_files(file, user=7).added == 1
    assert "another user" not in str(memories["one"].import_files(file, user=7).notices)
    assert "another user" in str(memories["one"].import_files(file, user="alice").notices)
    assert memories["all"].import_files(file, user="*").added == 3
    assert (memories.import_files(file).added, memories.import_files(file).already_known) == (3, 3)
    assert [(m.text, m.metadata) for m in memories["alice"].log()] == [
        ("I live in Oslo.", {"plan": "pro"}),
        ("Noted.", None),
    ]
    assert [each.text for each in memories[7].log()] == ["I live in Lima."]


def test_mem0s_memories_become_its_reports_with_their_dates(memories, tmp_path):
    row = {"id": "9", "memory": "Keeps bees", "user_id": "ana", "created_at": "2025-04-02T09:00:00-07:00"}
    rows = [row | {"metadata": {"topic": "hobby"}}, row | {"memory": "Plays oboe", "user_id": "ben"}]
    (file := tmp_path / "mem0.json").write_text(json.dumps({"results": rows}))
    assert memories.import_files(file).added == 2 and memories.import_files(file).added == 0
    (atom,) = memories["ana"].atoms(where={"topic": "hobby"})
    (source,) = atom.sources
    assert (atom.text, atom.origin, source.speaker) == ("Keeps bees", "reported", "mem0")
    assert source.at.isoformat() == row["created_at"]
    memories["ana"].process()
    assert "Keeps bees" in memories["ana"].context() and memories["ana"].check() == []


def test_async_classes_have_every_method(home):
    async def use():
        async with AsyncMemories(home, background=False, settings=WORDS_ONLY) as memories:
            await asyncio.gather(*(memories[n].add(f"Number {n} is mine.") for n in range(3)))
            assert await memories.ids() == ["0", "1", "2"]
            with pytest.raises(PyramidError, match="empty"):
                await memories[""].log()
        async with AsyncMemory(home, space="1", background=False, settings=WORDS_ONLY) as memory:
            assert [hit.text for hit in await memory.recall("number")] == ["Number 1 is mine."]

    asyncio.run(use())
    for plain, awaited in ((Memory, AsyncMemory), (Memories, AsyncMemories)):
        for name, _ in inspect.getmembers(plain, inspect.isfunction):
            assert name[0] == "_" or name == "watch" or inspect.iscoroutinefunction(getattr(awaited, name))


def test_reply_to_nobody_goes_to_nobody_and_a_name_does_not_hide_a_user(memories, tmp_path):
    rows = [
        "user_id,name,role,content",
        "c2,Bo,user,I live in Lima.",
        ",,user,I am ill.",
        ",,assistant,Get well.",
    ]
    (file := tmp_path / "rows.csv").write_text("\n".join(rows))
    assert "2 of the messages" in str(memories.import_files(file).problems[0])
    assert [(each.speaker, each.text) for each in memories["c2"].log()] == [("user", "I live in Lima.")]


def test_groups_chat_with_ids_and_names_stays_one_chat(memories, tmp_path):
    (file := tmp_path / "rows.csv").write_text("user_id,name,content\n1,Ana,Hello.\n2,Bo,Hi.\n")
    assert memories["group"].import_files(file).added == 2
    assert len(memories["group"].conversations()) == 1


def test_requests_and_erasures_of_one_user_all_succeed(memories):
    ana = memories["auth0|1"]

    def request(number):
        ana.context(query="note")
        return ana.add(f"Note {number}.") if number % 3 else ana.remember(f"Fact {number}.")

    ana.add("I keep a quokka.")
    with ThreadPoolExecutor(3) as threads:
        requests = threads.map(request, range(90))
        for _ in range(4):
            memories.erase("auth0|1")
        assert all(requests)
    assert ana.add("Back again.") and "quokka" not in str(ana.log())
    assert memories.ids() == ["auth0|1"] and ana.check() == []


def test_user_reaches_no_other_user_and_no_team(memories, pyramid):
    pyramid("spaces", "create", "platform", "--kind", "team")
    memories["bo"].add("I keep goats.")
    for refused in (
        lambda: memories["ana"].recall("goats", spaces="*"),
        lambda: memories["platform"].log(),
        lambda: memories.erase("platform"),
        lambda: memories["a\ud800"],
    ):
        with pytest.raises(PyramidError, match=r"no other|team's space|half of a character"):
            refused()
    assert memories.ids() == ["bo"]


def test_later_export_of_mem0_adds_only_what_is_new(memories, tmp_path, pyramid):
    def export(*rows):
        records = [
            {"id": id, "memory": text, "user_id": "ana", "created_at": "2026-03-01"} for id, text in rows
        ]
        (file := tmp_path / "mem0.json").write_text(json.dumps(records))
        return pyramid("users", "import", file, "--json")["added"]

    rows = [("a", "Lives in Berlin"), ("b", "Has diabetes"), ("c", "Is vegetarian")]
    assert export(*rows) == 3
    memories["ana"].forget(next(each.id for each in memories["ana"].atoms() if "diabetes" in each.text))
    assert export(("d", "Keeps bees"), ("a", "Lives in Oslo"), *rows[:0:-1]) == 2
    assert "diabetes" not in str(memories["ana"].log())


@pytest.mark.sqlite_only
def test_work_whose_mark_was_lost_is_done_when_the_user_returns(home, eventually):
    with Memories(home):
        eventually((home / "db/due/begun").exists)
    with Memories(home, background=False) as memories:
        memories["ana"].add("I live in Oslo.")
    (home / "db/due/local/waiting/ana").unlink()
    with Memories(home) as memories:
        eventually(lambda: "Oslo" in memories["ana"].context())
