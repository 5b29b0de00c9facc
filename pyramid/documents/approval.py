"""Whether a person has approved a skill. Its front matter says so. Light enough for a cold `context`."""

from __future__ import annotations

import re

from pyramid.documents import markup
from pyramid.store.rows import Document
from pyramid.store.space import Store
from pyramid.text.names import MESSAGE_ID

DRAFT, APPROVED = "draft", "approved"

_FRONT = re.compile(
    r"\A\s*---[ \t]*(?:\r\n|\r|\n)(.*?(?:\r\n|\r|\n))(?=(?:---|\.\.\.)[ \t]*(?:[\r\n]|\Z))", re.DOTALL
)
# Only as a key: a description is made of words from tools, and must not be able to approve its skill.
_STATUS = re.compile(
    r"(?im)((?:^|\r|^metadata:[ \t]*\{(?:[^\n}]*,)?)[ \t]*[\"']?status[\"']?[ \t]*:[ \t]*[\"']?)(\w*)"
)
_TRACE_LINK = re.compile(rf"\[({MESSAGE_ID})\]\([^()\s]*\)")


def status_of(store: Store, skill: Document) -> str:
    """One that a person wrote needs no approval. One that was drafted needs the word, whatever else it says."""
    version = store.documents.current(skill)
    front = _FRONT.match(version.text) if version else None
    if found := front and _STATUS.search(front[1]):
        return APPROVED if found[2].lower() == APPROVED else DRAFT
    is_own = skill.key.startswith("skill:~") and version and not _TRACE_LINK.search(version.text)
    return APPROVED if is_own else DRAFT


def approved_skills(store: Store) -> list[Document]:
    return [skill for skill in store.documents.every("skill") if status_of(store, skill) == APPROVED]


def with_status(text: str, status: str) -> str:
    end = "\r\n" if "\r\n" in text else "\n"
    if (front := _FRONT.match(text)) is None:
        return f"---{end}metadata:{end}  status: {status}{end}---{end}{text}"
    fields, count = _STATUS.subn(lambda found: found[1] + status, front[1], count=1)
    if not count:
        block = r"(?m)^metadata:[ \t]*\r?\n(?=([ \t]+))"
        fields, count = re.subn(
            block, lambda found: f"{found[0]}{found[1]}status: {status}{end}", fields, count=1
        )
    if not count:
        fields += f"metadata:{end}  status: {status}{end}"
    return text[: front.start(1)] + fields + text[front.end(1) :]


def for_agents(text: str) -> str:
    """Without the product's notes, and with ids to drill into in place of links that only work in the home."""
    text = re.sub(r"<!-- Drafted by .*?-->\s*", "", markup.MARKER.sub("", text), count=1, flags=re.DOTALL)
    return _TRACE_LINK.sub(r"[\1]", text)
