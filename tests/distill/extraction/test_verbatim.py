from __future__ import annotations

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from pyramid.distill.extraction import describe, standalone

MONDAY = datetime(2026, 3, 9, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Prefers tea", ("preference", "user", True)),
        ("I live in Oslo", ("fact", "user", True)),
        ("The API runs on port 80", ("fact", "the API", False)),
        ("Never use tabs", ("instruction", "user", True)),
        ("User's sister is a nurse.", ("relationship", "user's sister", True)),
        ("喜欢喝茶", ("preference", "user", True)),
        ("???", ("fact", "user", True)),
    ],
)
def test_a_line_is_described_without_being_judged(text: str, wanted: tuple[str, str, bool]) -> None:
    found = describe(text, "user", MONDAY)
    assert (found.type, found.subject, found.personal) == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("I live in Oslo", "Ana lives in Oslo."),
        ("I'm vegan. My son isn't.", "Ana is vegan. Ana's son is not."),
        ("我住在杭州", "Ana住在杭州。"),
    ],
)
def test_the_first_person_becomes_the_speaker(text: str, wanted: str) -> None:
    assert standalone(text, "Ana", MONDAY) == wanted


@pytest.mark.parametrize(
    "text", ["Prefers tea", "the API  doesn't use port 80", "1. World War I ended.", "喜欢喝茶", ""]
)
def test_text_that_already_stands_alone_is_unchanged(text: str) -> None:
    assert standalone(text, "user", MONDAY) == text


def test_describing_loads_no_numpy() -> None:
    program = (
        "import sys, datetime\n"
        "from pyramid.distill.extraction import Extractor, describe, standalone\n"
        "at = datetime.datetime.now(datetime.UTC)\n"
        "Extractor(None), describe('I like tea', 'user', at), standalone('I like tea', 'user', at)\n"
        "sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
