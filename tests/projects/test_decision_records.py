import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyramid.projects.claims import read_file

BODY = (
    "\n## Context and Problem Statement\n\nOrders get lost.\n\n## Considered Options\n\n* Queue\n\n"
    '## Decision Outcome\n\nChosen option: "Queue", because it survives restarts.\n'
)
STATUSES = {
    "Accepted": "accepted",
    "**Approved** on 2024-01-02": "accepted",
    ":x: REJECTED": "rejected",
    "Not accepted": "rejected",
    "### Rejected": "rejected",
    "Rejected. ADR 5 was accepted.": "rejected",
    "Accepted\n\nADR-0900 is superseded by this one.": "accepted",
    "Accepted\n\nIt replaces 2 servers.": "accepted",
    "Draft": "proposed",
    "Deprecated": "superseded",
    "~~Accepted~~ Rejected": "rejected",
    "Proposed -> Accepted": "accepted",
    "Accepted (proposed 2023-01-01)": "accepted",
    "- 2024-05-01: Rejected\n- 2024-01-01: Accepted": "rejected",
    "- [ ] Proposed\n- [ ] Accepted\n- [x] Rejected": "rejected",
    "Accepted\n\nAmended by [9. Rejected ideas](0009-x.md)": "accepted",
    "Accepted, partially superseded by ADR-0001": "accepted",
    "Accepted\n\nRejected alternatives are listed below.": "accepted",
    "Rejected\n\nAccepted practice is enough.": "rejected",
    "Proposed\n\nSupersedes [1. First](0001-r.md)": "proposed",
    "<!-- Proposed | Accepted | Rejected -->\nRejected": "rejected",
    "| Date | Status |\n|---|---|\n| 2024-01-01 | Proposed |\n| 2024-02-01 | Accepted |": "accepted",
}
LAYOUTS = [
    "# Queue\n\n* Status: {}\n* Deciders: Ana\n* Date: 2024-01-02\n",
    "---\nstatus: {}\ndate: 2024-01-02\n---\n# Queue\n",
    '---\n# Optional.\nstatus: "{}"\ndecision-makers:\n  - Ana\n---\n\n# Queue\n',
    "# Queue\n\n**Status:** {}  \n**Date:** 2 January 2024\n",
    "# Queue\n\n| | |\n|---|---|\n| **Status** | {} |\n",
    "Queue\n=====\n\nStatus\n------\n{}\n",
    "# Queue\n\n## Status: {}\n",
    "# Queue\n\n**Status**\n\n{}\n",
    "# Queue\n\nDate: 2024-01-02 | Status: {} | Owner: Ana\n",
    "---\nstatus: {} # proposed | accepted | rejected\n---\n# Queue\n",
]


def by_file(memory):
    atoms = memory.atoms(types="decision", status=None)
    found = {atom.sources[0].conversation.rpartition("/")[2]: atom for atom in atoms}
    assert len(found) == len(atoms)
    return found


def test_statuses_are_read_as_teams_write_them(memory, project, adr):
    files = {f"{n:04}-r.md": adr(f"{n}. Title", status) for n, status in enumerate(STATUSES, 1)}
    assert memory.ingest(project.write(files)).problems == ()
    found = by_file(memory)
    assert dict(zip(STATUSES, (found[name].lifecycle for name in files), strict=True)) == STATUSES


@pytest.mark.parametrize(
    "link", ["[ADR-0100](0100-new.md)", "ADR-0100", "0100", "[Replace it](./0100-old-name.md)"]
)
def test_every_layout_leads_to_its_successor(memory, project, link):
    files = {f"{n:04}-r.md": each.format(f"superseded by {link}") + BODY for n, each in enumerate(LAYOUTS)}
    memory.ingest(project.write({**files, "0100-new.md": "# New\n" + BODY}))
    found = by_file(memory)
    new = found.pop("0100-new.md")
    assert (new.lifecycle, new.why) == ("accepted", "because it survives restarts.")
    assert {name: (a.status, a.superseded_by) for name, a in found.items()} == dict.fromkeys(
        files, ("superseded", new.id)
    )


@pytest.mark.both_stores
def test_either_side_may_state_a_supersession(memory, project, adr):
    files = {
        "doc/adr/0001-a.md": adr("1. A", "Superceded by [2. B](0002-b.md)"),
        "doc/adr/0002-b.md": adr("2. B", "Accepted\n\nSupercedes [1. A](0001-a.md)"),
        "doc/adr/0003-c.md": "# C\n" + BODY + "\n## Links\n\n* Supersedes [ADR-0002](0002-b.md)\n",
        "doc/adr/0004-d.md": adr("4. D", "Superseded\n\nSee [issue 3](https://example.org/issues/3)."),
        "other/adr/0002-z.md": adr("2. Z"),
    }
    memory.ingest(project.write(files))
    found = by_file(memory)
    assert memory.atoms(successors_of="0001-a.md") == [found["0002-b.md"], found["0003-c.md"]]
    assert (found["0004-d.md"].status, found["0004-d.md"].superseded_by) == ("superseded", None)
    assert found["0002-z.md"].status == "current"
    for source in memory.trace(found["0001-a.md"].id).sources:
        assert files["doc/adr/0001-a.md"][source.start : source.end] == source.quote
    assert memory.check() == []


def test_templates_indexes_and_examples_are_not_records(memory, project, adr):
    files = {
        "adr/README.md": "# Decisions\n\n## Status\n\nAccepted ones are below.\n",
        "adr/adr-template.md": '---\nstatus: "{proposed | rejected}"\n---\n# {short title}\n' + BODY,
        "adr/0000-template.md": adr("0. Title", "Proposed"),
        "guide.md": f"# Guide\n\n```markdown\n{adr('1. Example')}```\n",
        "roadmap.md": "# Roadmap\n\nStatus: draft\n\nWe plan to sell more things next year.\n",
        "adr/0001-use-a-template-engine.md": adr("1. Use a template engine"),
    }
    memory.ingest(project.write(files))
    assert list(by_file(memory)) == ["0001-use-a-template-engine.md"]


def test_a_file_reads_the_same_however_it_was_saved(memory, project, adr):
    text = adr("Café", "Rejected")
    forms = [text.encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "cp1252")]
    forms.append(text.replace("\n", "\r\n").encode())
    files = {f"adr/{'abcde'[n]}.md": data for n, data in enumerate(forms)}
    result = memory.ingest(project.write({**files, "big.txt": "x" * 4_000_001}))
    assert [each.file for each in result.problems] == ["big.txt"]
    assert [a.text for a in memory.atoms(lifecycle="rejected")] == ["Café. We will do so."] * 5


PIECES = [
    "# T",
    "## Status",
    "## Decision",
    "## Context",
    "---",
    "status: x",
    "Superseded by",
    "[1](a)",
    "|a|b|",
    "|-|-|",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*PIECES, "", "> ", "- ", "```", "#"]) | st.text(max_size=8), max_size=20))
def test_evidence_is_always_within_the_text(lines):
    text = "\n".join(lines).replace("\r", "")
    for claim in read_file("adr/0001-x.md", text, "shop", ()).claims:
        assert all(0 <= span.start < span.end <= len(text) for span in claim.evidence)


@pytest.mark.parametrize(
    ("decision", "why"),
    [
        ("We drop it. The main reason for this is its cost.", "The main reason for this is its cost."),
        ("We use it due to the following:\n- it is free", "it is free"),
    ],
)
def test_why_is_the_reason_and_not_the_words_that_announce_it(memory, project, adr, decision, why):
    memory.ingest(project.write({"0001-a.md": adr("1. A", decision=decision)}))
    assert memory.atoms(types="decision")[0].why == why


def test_numbered_title_may_be_underlined(memory, project):
    text = "14. Use Sphinx\n==============\n\nStatus\n------\n\nAccepted\n\nDecision\n--------\n\nWe do.\n"
    memory.ingest(project.write({"0014-docs.rst": text}))
    assert memory.atoms(types="decision")[0].text == "ADR 14: Use Sphinx. We do."


def test_no_break_spaces_read_as_spaces(memory, project, adr):
    memory.ingest(project.write({"0001-a.md": adr("1. Use Go", "Rejected").replace(" ", "\u00a0")}))
    assert memory.atoms(lifecycle="rejected")[0].text == "ADR 1: Use Go. We will do so."
    assert memory.check() == []
