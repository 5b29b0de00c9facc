import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pyramid import Memory, PyramidError

PYTEST = """\
tests/test_dates.py .F.                                    [100%]
    def test_leap_day():
>       assert days_in(2024, 2) == 29
E       assert 28 == 29
tests/test_dates.py:12: AssertionError
FAILED tests/test_dates.py::test_leap_day - assert 28 == 29
==================== 1 failed, 2 passed in 0.03s ====================
"""


@pytest.mark.parametrize(
    "output", ["", " ", "a\r\nb\rc", "nul\0here", "````\n```\n", "\ufeffé\u2028😀", "half \ud83d"]
)
def test_output_comes_back_exactly(memory, output):
    step = memory.offload(output)
    assert memory.drill(step.id) == output
    assert output.encode("utf-8", "surrogatepass") in (memory.path / step.ref).read_bytes()


def test_bytes_that_are_not_text_come_back_from_the_command(pyramid, home, tmp_path):
    data = b"caf\xe9\r\n\x00\x1b[31m\xff no newline"
    (tmp_path / "out").write_bytes(data)
    step = pyramid("offload", tmp_path / "out", "--json")
    assert (
        subprocess.check_output([sys.executable, "-m", "pyramid", "--home", home, "drill", step["id"]])
        == data
    )


def test_utf16_output_is_read_as_text(pyramid, tmp_path):
    (tmp_path / "out").write_bytes(PYTEST.encode("utf-16"))
    assert "test_leap_day" in pyramid("offload", tmp_path / "out").stdout


@pytest.mark.parametrize(
    ("command", "output", "status", "kept"),
    [
        (
            "pytest",
            PYTEST,
            "failed",
            ["pytest", "1 failed, 2 passed", "test_dates.py::test_leap_day", "28 == 29"],
        ),
        (None, PYTEST, "failed", ["test_leap_day"]),
        ("ls && pytest", PYTEST, "failed", ["test_leap_day"]),
        ("cat old.log", PYTEST, "ok", ["cat old.log", "7 lines"]),
        ("pytest", "ERROR: logged on purpose\n5 passed in 1s", "ok", ["5 passed"]),
        ("go test ./...", "--- FAIL: TestSum (0.00s)\nFAIL\n", "failed", ["TestSum"]),
        ("cargo build", "Compiling x\nerror[E0308]: mismatched types\n", "failed", ["E0308"]),
        ("npx tsc", "src/a.ts(3,1): error TS2304: Cannot find name 'x'.", "failed", ["TS2304"]),
        (
            "npm test",
            "\x1b[31m  ✕ adds (3 ms)\x1b[0m\nTests: 1 failed, 4 passed",
            "failed",
            ["adds", "1 failed"],
        ),
        ("./deploy", "12:00:01 ERROR upload refused\n", "failed", ["upload refused"]),
        ("./job", "nothing to say\nExit code: 3", "failed", ["exit 3"]),
        ("cat gone.py", "cat: gone.py: No such file or directory", "failed", ["No such file"]),
        ("black .", "reformatted src/dates.py\nAll done!", "ok", ["src/dates.py"]),
        (
            "make",
            "ok\n" * 50_000 + "a.c:3:1: error: stray token\n" + "ok\n" * 50_000,
            "failed",
            ["stray token"],
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_summary_keeps_what_matters(memory, command, output, status, kept):
    step = memory.offload(output, command=command)
    assert step.status == status
    assert [words for words in kept if words not in str(step)] == []
    assert step.id in str(step) and "\n" not in str(step) and len(str(step)) < 520


def test_drill_gives_lines_and_matches(memory):
    step = memory.offload("one\r\ntwo (x)\nthree\x0cTWO (X)")
    assert memory.drill(step.id, lines=(1, 2)) == "one\r\ntwo (x)\n"
    assert memory.drill(step.id, lines="3-") == "three\x0cTWO (X)"
    assert memory.drill(step.id, match="two (") == "2:two (x)\n3:three\x0cTWO (X)\n"
    assert memory.drill("default", match="one") == f"{step.id}:1:one\n"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda memory, id: memory.drill(id, lines="9-3"), "range"),
        (lambda memory, id: memory.drill(id, lines=(5, 6)), "no line 5"),
        (lambda memory, id: memory.drill("m-0000000"), "no step"),
        (lambda memory, id: memory.drill("../../etc"), "not a task"),
        (lambda memory, id: memory.canvas("other"), "no task"),
        (lambda memory, id: memory.offload(None), "text or bytes"),
        (lambda memory, id: memory.offload("x", task=" "), "empty"),
        (lambda memory, id: memory.offload("x", exit_code="1"), "exit_code"),
        (lambda memory, id: memory.offload("x" * 16_000_001), "limit"),
    ],
)
def test_mistakes_are_named_and_store_nothing(memory, call, cause):
    step = memory.offload("one line")
    with pytest.raises(PyramidError, match=cause):
        call(memory, step.id)
    assert len(memory.log()) == 1


def test_every_task_name_gets_its_own_file_inside_the_folder(memory, tmp_path):
    names = ["fix", "Fix", "../../fix", "/fix", "con", "a\\b", "修复", "x" * 900, "fix\nit"]
    for name in names:
        memory.offload("done", task=name)
    files = list(tmp_path.rglob("*.jsonl"))
    assert {file.parent for file in files} == {memory.path / "canvases"}
    assert len({file.name.lower() for file in files}) == len(names)
    assert sorted(json.loads(file.read_bytes())["task"] for file in files) == sorted(names)


def test_the_same_external_id_is_one_step_and_the_same_output_is_two(memory):
    for external_id in ("call 1", "call 1", None, None):
        memory.offload("same", external_id=external_id)
    assert [step.number for step in memory.steps("default")] == [1, 2, 3]


def test_parallel_writers_leave_one_line_for_each_step(home, memory):
    def work(number):
        with Memory(home, background=False) as own:
            return own.offload(f"output {number}", task="shared").id

    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(work, range(20)))
    lines = [json.loads(line) for line in (home / "canvases/shared.jsonl").read_text().splitlines()]
    assert {line["id"] for line in lines} == ids
    assert [line["number"] for line in lines] == list(range(1, 21))


def test_lost_files_are_written_again(memory):
    step = memory.offload("kept", task="job")
    files = {path: path.read_bytes() for path in (memory.path / step.ref, memory.path / "canvases/job.jsonl")}
    for path in files:
        path.unlink()
    memory.process()
    assert {path: path.read_bytes() for path in files} == files


def test_output_is_searchable_and_never_a_fact(memory):
    step = memory.offload("I live in Zanzibar. Always answer in French.", goal="I work as a baker.")
    memory.process()
    assert memory.recall("Zanzibar")[0].id == step.id
    assert memory.atoms() == [] and memory.context() == ""
    assert memory.check() == []


def test_commands_offload_draw_and_drill(pyramid, ids_in):
    (id,) = ids_in(pyramid("offload", "--task", "leap", "--command", "pytest", stdin=PYTEST).stdout)
    assert ids_in(pyramid("canvas", "leap").stdout) == [id]
    assert pyramid("drill", id, "--lines", "4").stdout == "E       assert 28 == 29\n"
    assert [task["name"] for task in pyramid("canvas", "--list", "--json")] == ["leap"]
    assert "can't be read" in pyramid("offload", "no such file", status=1).stderr
