import pytest

CLEAN = "role,speaker,at,content\nuser,Zoë,2026-03-19 10:00,I like cafés\nassistant,,2026-03-19 10:01,Good\n"


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,,\n", ",,\n")),
        *(CLEAN.replace(",", mark) for mark in (";", "\t", "|", ", ")),
        *(title + CLEAN for title in ("My chats\n\n", "Chat export,,,\n,,,\n", "Message\n")),
        f"```csv\n{CLEAN}```\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("role,speaker,at,content", "ROLE,Sender Name,Created At, Message "),
        CLEAN.replace("2026-03-19", "19.03.2026"),
        CLEAN.replace(",at,", ",Date,Time,").replace("19 10", "19,10"),
    ],
    ids=lambda saved: ascii(saved[:40]),
)
def test_table_reads_the_same_however_it_was_saved(files, saved):
    clean = files.read(CLEAN)
    assert clean.said == [("user", "I like cafés"), ("assistant", "Good")]
    assert files.read(saved) == clean


def test_quoted_cell_holds_delimiters_quotes_and_lines(files):
    assert files.read('speaker,text\nAna,"One, ""two""\nthree"\n').texts == ['One, "two"\nthree']


@pytest.mark.parametrize(
    ("row", "cause"), [('Ben,"open', "not closed"), ("Ben,a,b", "3 cells"), ("Ben", "no text")]
)
def test_bad_row_is_reported_with_its_line_and_the_rest_is_read(files, row, cause):
    result = files.read(f'speaker,text\nAna,"one\nmore"\n{row}\nAna,two\n')
    assert result.texts == ["one\nmore", "two"]
    assert [(problem.line, cause in problem.reason) for problem in result.problems] == [(4, True)]


def test_table_without_a_text_column_says_what_to_call_it(files):
    [problem] = files.read("who,when,remark\nAna,2026-03-09,Hi\n").problems
    assert '"content"' in problem.reason


def test_prose_that_lists_column_names_is_not_a_header(files):
    result = files.read("Notes on the layout\nEach chat has {uuid, name, text, created_at}\nand more, too\n")
    assert (result.messages, len(result.problems)) == ([], 1)
