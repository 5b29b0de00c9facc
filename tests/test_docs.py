"""The README, the manual and the example say what the product does."""

import inspect
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

from pyramid import Memory
from pyramid.cli.parser import build_parser
from pyramid.settings import NAMES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_example_home_is_what_the_product_writes(tmp_path):
    def files(home):
        # The model's last digits differ between processors, which can swap two lines of equal weight.
        return {
            path.relative_to(home): sorted(path.read_text(encoding="utf-8").splitlines())
            for path in home.glob("*/*.md")
        }

    subprocess.run([sys.executable, ROOT / "scripts/example.py", tmp_path], check=True)
    assert files(tmp_path) == files(ROOT / "memory_home"), "run scripts/example.py"


def test_readme_example_prints_what_it_says(tmp_path):
    (code,) = re.findall(r"```python\n(.*?)```", read("README.md"), re.DOTALL)
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.splitlines()[-2:] == re.findall(r"print\(hit.*  # (.*)", code)


def test_every_command_method_argument_and_setting_is_documented():
    commands = re.findall(r"(?m)^    ([a-z]+) ", build_parser().format_help())
    assert "import" in commands
    assert [name for name in commands if f"`{name}" not in read("docs/commands.md")] == []
    assert [name for name in NAMES if f"`{name}`" not in read("docs/settings.md")] == []
    for name, method in inspect.getmembers(Memory, inspect.isfunction):
        if not name.startswith("_"):
            (listed, *_) = re.findall(rf"`{name}\((.*?)\)`", read("docs/python.md"))
            assert re.findall(r"(?:^|, )(\w+)", listed) == list(inspect.signature(method).parameters)[1:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / unquote(file) if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_architecture_names_every_folder_and_docs_name_only_files_that_exist():
    folders = {path.parent.name for path in ROOT.glob("pyramid/*/__init__.py")}
    assert set(re.findall(r"`(\w+)/`", read("docs/architecture.md"))) == {*folders, "pyramid"}
    tops = "|".join([*folders, "pyramid", "scripts", "tests"])
    named = {path for page in PAGES for path in re.findall(rf"[` ]((?:{tops})/[\w/]+\.py)", read(page))}
    assert [
        path for path in named if not ((ROOT / path).exists() or (ROOT / "pyramid" / path).exists())
    ] == []
