import random
import re

from pyramid import Memory

HOSTILE = [
    *"\"'`[](){}<>|;:#&%$\\*\n\r\t\0\x1b\x85\u2028\u202e😀",
    *("-->", "-.->", "end", "subgraph x", "graph TD", "click a call b()", "direction LR", " direction  TB "),
    *(
        "%%{init: {'theme': 'x'}}%%",
        "%% note",
        "---\ntitle: x\n---",
        "style a fill:#f00;",
        "classDef b c:#1;",
    ),
    *(
        "accTitle: x",
        "accDescr {",
        "<script>",
        "<img src=x>",
        "#quot;",
        "$$x$$",
        "fa:fa-car",
        "@{ shape: x }",
        '"]',
    ),
    *("Error: ", "FAILED a::b - ", "```", "错误", "a@b", ":::c", "~~~"),
]


def test_mermaid_reads_exactly_the_intended_nodes_whatever_the_output_held(memory, mermaid, ids_in):
    chance = random.Random(7)

    def noise():
        return "".join(chance.choices(HOSTILE, k=chance.randint(1, 6)))

    charts = []
    for number, piece in enumerate(HOSTILE):
        memory.offload(f"Error: {piece}", task=f"one {number}", command=f"{piece} x", goal=f"{piece} y")
        charts.append(memory.canvas())
    for number in range(96):
        command, code = f"x{noise()}", chance.choice([None, 0, 1])
        memory.offload(
            noise(), task=f"mixed {number // 12}", command=command, exit_code=code, goal=f"a {noise()}"
        )
        charts.append(memory.canvas(budget=chance.choice([0, 250, 500])))
    for chart, nodes in zip(charts, mermaid(charts), strict=True):
        assert sorted(nodes) == sorted(["goal", "status", *ids_in(chart)]), (nodes, chart)
        assert not re.search("[<`]|%%", chart)
    memory.process()
    assert memory.check() == []


def test_a_long_task_stays_small_and_every_step_has_a_way_down(memory, ids_in):
    steps = [memory.offload(f"part {n}", command=f"cat src/part_{n}.py", goal="Tidy up.") for n in range(150)]
    chart = memory.canvas()
    assert len(chart) < 1_500 and "Tidy up." in chart and steps[-1].id in chart
    assert [step.id for node in ids_in(chart) for step in memory.steps(node)] == [step.id for step in steps]


def test_a_fold_leads_to_the_same_steps_as_the_task_grows(memory, ids_in):
    for number in range(40):
        memory.offload("done", command=f"cat {number}.txt")
    fold = ids_in(memory.canvas())[0]
    before = memory.drill(fold)
    memory.offload("more")
    assert fold.startswith("n-") and memory.drill(fold) == before and "cat 0.txt" in before


def test_a_restarted_agent_finds_the_goal_the_dead_end_and_what_still_fails(home, memory):
    failure = "FAILED tests/test_tax.py::test_rounding - assert 1 == 2\n1 failed"
    memory.offload(
        failure, command="pytest", goal="Consider the following issue:\n# Tax is rounded twice\nMore."
    )
    vain = memory.offload("", command="sed -i s/round/int/ tax.py")
    memory.offload(failure, command="pytest")
    for number in range(30):
        memory.offload("text", command=f"cat {number}.py")
    with Memory(home, background=False) as restarted:
        chart = restarted.canvas()
    assert "Goal: Tax is rounded twice" in chart
    assert f'{vain.id}["2 (dead end)' in chart
    assert "last check (3) FAILED" in chart and "changed tax.py" in chart
