"""The few pages that hold what belongs to no undertaking or thread."""

from __future__ import annotations

import re

from pyramid.store.rows import Document, StoredAtom
from pyramid.text.mentions import mentions_someone
from pyramid.text.names import slug

INSTRUCTIONS = "instructions"
# In the key of a scenario that was found in the history.
THREAD = "thread"
# In the key of one that an LLM has named, between the words of its title and a hash.
NAMED = "="
# In English and in Chinese. A key is stored with its page, so never rename one.
TITLES = {
    INSTRUCTIONS: ("How to help", "对助手的要求"),
    "identity": ("Background", "个人背景"),
    "people": ("People and pets", "身边的人"),
    "everyday": ("Everyday life", "日常生活"),
    "notes": ("Notes and facts", "笔记与常识"),
}
_BY_TITLE = {slug(title): key for key, titles in TITLES.items() for title in titles}


def page_for(atom: StoredAtom) -> str:
    if atom.type == "instruction":
        return INSTRUCTIONS
    if not atom.personal:
        return "notes"
    if atom.type == "relationship" or mentions_someone(atom.subject):
        return "people"
    return "identity" if atom.type in ("fact", "preference") else "everyday"


def general_page(scenario: Document) -> str | None:
    """Which one it is. A file that came from another home is known by its title."""
    part = scenario.base_key.partition("/")[2]
    if part.startswith("~"):
        return _BY_TITLE.get(slug(re.split("[:：]", scenario.title)[-1].strip()))
    return part if part in TITLES else None


def is_bucket(scenario: Document) -> bool:
    """Earlier versions filed atoms under fixed topics, such as travel."""
    part = scenario.key.partition("/")[2]
    return not (general_page(scenario) or part.startswith(("~", f"{THREAD}/")))
