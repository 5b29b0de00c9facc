from hypothesis import given
from hypothesis import strategies as st

from pyramid.documents import markup
from pyramid.documents.blocks import parse
from pyramid.documents.patches import Wanted, inert, patch

PIECES = [
    "*",
    "_",
    "`",
    "[",
    "]",
    "(",
    ")",
    "<",
    ">",
    "<!--",
    "-->",
    "&amp;",
    "#",
    "-",
    "1.",
    "\\",
    "~~",
    "\n",
    " ",
    "a",
    "é",
    "猫",
]
PIECES += [
    "[^a-1234567]",
    "[source](x.md#a-1234567)",
    "![x](http://example.com/x.png)",
    "<script>",
    "\u2028",
    "\f",
    "|",
    "=",
]
awkward = st.lists(st.sampled_from(PIECES), max_size=12).map(lambda parts: "".join(parts) + "x")


@given(awkward)
def test_escaped_text_reads_back_as_one_item_with_the_same_words(text):
    (block,) = parse(f"- {markup.escape(text)} {markup.anchor('a-7654321')}\n").blocks
    assert (block.kind, block.text, block.atoms) == ("item", markup.one_line(text), ("a-7654321",))


own_lines = st.sampled_from(
    [
        "",
        "# Title",
        "## Facts",
        "## Mine",
        "Prose",
        "- item",
        "  - nested",
        "> quote",
        "---",
        "<!-- c -->",
        "| a | b |",
        "1. one",
    ]
)


@given(
    st.lists(own_lines, max_size=10),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["facts", "", "sources"]),
)
def test_adding_and_removing_a_line_keeps_every_line_of_the_person(lines, end, slot):
    text = end.join(["Start", "", *lines])
    wanted = [Wanted("a-1234567", "a-1234567", "item", slot, "New.", markup.anchor("a-1234567"))]
    added, found = patch(text, [inert(block) for block in parse(text).blocks], wanted, "en")
    assert [line.text for line in found if line.atom] == ["New."]
    removed, _ = patch(added, found, [], "en")
    for result in (added, removed):
        remaining = iter(result.split(end))
        assert all(line in remaining for line in lines if line and line != "## Facts")
    assert "New." not in removed


def test_page_that_starts_with_a_rule_loses_nothing():
    page = parse("---\n\nFirst words\n\n- an item\n\n---\n\nLast words\n")
    assert [block.text for block in page.blocks] == ["First words", "an item", "Last words"]


def test_front_matter_values_stay_text():
    assert parse("---\nname: No\naliases: [0123, 12:30]\n---\n").front.aliases == ("0123", "12:30")
