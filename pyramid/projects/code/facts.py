"""One code file's facts, by tree-sitter. The code is only read, and a syntax error costs only the part it is in."""

from __future__ import annotations

import re
from functools import cache
from importlib import import_module
from typing import Any

from tree_sitter import Language, Parser

from pyramid.projects.code.go import Go
from pyramid.projects.code.languages import LANGUAGES
from pyramid.projects.code.python import Python
from pyramid.projects.code.script import Script
from pyramid.projects.code.walker import Walker
from pyramid.projects.outline import Span

_WALKERS: dict[str, type[Walker]] = {"python": Python, "script": Script, "go": Go}
_ABOUT_CHARACTERS = 240
_NOTICE = re.compile(r"(?i)copyright|licen[sc]e|spdx|eslint|@ts-|go:build|^\W*$")


@cache
def _grammar(package: str, function: str) -> Language:
    return Language(getattr(import_module(package), function)())


def read_code(suffix: str, text: str) -> tuple[str, dict[str, Any]]:
    """What goes into L0 (the opening comment and each definition's first line), and the facts.

    A definition is its name, kind, line and chains. An import is the name that it binds, its module, the name
    there and its line. A call is the definition that it stands in, its line and its chain.
    """
    family, package, function = LANGUAGES[suffix]
    root = Parser(_grammar(package, function)).parse(text.encode()).root_node
    walker = _WALKERS[family]()
    walker.walk(root)
    paragraphs = (" ".join(each.split()) for each in walker.about(root).split("\n\n"))
    about = (
        Span(0, next((each for each in paragraphs if not _NOTICE.search(each)), ""))
        .lead(_ABOUT_CHARACTERS)
        .text
    )
    facts = {
        "about": about,
        "definitions": list(walker.definitions.values()),
        "imports": walker.imports,
        "calls": list(walker.made),
    }
    return "\n".join([about, *walker.signatures]), facts
