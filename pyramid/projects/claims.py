"""What one file gives memory: the text for L0, and the statements that rest on it. Nothing is stored here."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from pyramid.documents.markup import MARKER
from pyramid.projects.code.languages import LANGUAGES
from pyramid.projects.decisions import read_decision
from pyramid.projects.outline import LINK, Outline, Span, outline_of, plain
from pyramid.text.record_words import concern_named

_DOCUMENTS = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc")
# A document is searchable whole. Its atoms only say what each section is about.
_MOST_PASSAGES = 40
_PASSAGE_CHARACTERS = 280
_FEWEST_LETTERS = 25
_MOST_CONCERNS = 50


@dataclass(frozen=True)
class Claim:
    text: str
    type: str
    subject: str | None
    evidence: tuple[Span, ...]
    concerns: tuple[str, ...] = ()
    lifecycle: str = "accepted"
    why: Span | None = None
    since: datetime | None = None


@dataclass(frozen=True)
class Reading:
    kind: str
    text: str
    claims: tuple[Claim, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)
    doubt: str | None = None


def is_readable(path: str) -> bool:
    file = PurePosixPath(path.lower())
    if file.suffix in LANGUAGES:
        return not file.stem.endswith(".min")
    if re.fullmatch(r"(?:cmakelists|robots|.*requirements.*|constraints)\.txt", file.name):
        return False
    return file.suffix in _DOCUMENTS or file.name in ("readme", "go.mod")


def is_memory(text: str) -> bool:
    """A page that a home wrote. Read back in, it would pass for the project's words and outlast `forget`."""
    marker = MARKER.search(text)
    return marker is not None and "`" not in text[: marker.start()]


def read_file(path: str, text: str, root: str, paths: Container[str]) -> Reading:
    """`root` is the name of the project's folder, and `paths` are its files and folders."""
    suffix = PurePosixPath(path).suffix.lower()
    if suffix == ".mod":
        module = re.search(r'(?m)^module\s+"?([^\s"]+)', text)
        return Reading("code", module[0] if module else path, facts={"module": module[1] if module else ""})
    if suffix in LANGUAGES:
        from pyramid.projects.code.facts import read_code

        summary, graph = read_code(suffix, text)
        return Reading("code", f"{path}\n{summary}".strip(), facts=graph)
    # What is changed for the parser keeps its place. A no-break space would undo a heading or a list.
    marked = text.replace("\u00a0", " ")
    if suffix == ".adoc":
        marked = re.sub(r"(?m)^=+(?= )", lambda found: "#" * len(found[0]), marked)
    # An underlined title that starts with a number would be a list.
    marked = re.sub(r"(?m)^(\d+)\.(?= .*\r?\n={3,}\s*$)", r"\1:", marked)
    outline = outline_of(marked)
    if decision := read_decision(f"{root}/{path}", outline):
        # A link to the record beside it is a reference, and not what it is about.
        beside = re.escape(path[: path.rfind("/") + 1]) + r"[^/]*\d[^/]*" + re.escape(suffix)
        named = (each for each in _paths_in(text, path, paths) if not re.fullmatch(beside, each))
        concerns = (*decision.components, *named)
        claim = Claim(
            decision.text,
            "decision",
            None,
            decision.evidence,
            concerns,
            decision.lifecycle,
            decision.why,
            decision.date,
        )
        facts = {"number": decision.number, "newer": decision.newer, "older": decision.older}
        return Reading("decision", text, (claim,), facts, decision.doubt)
    heading = next((each.heading for each in outline.sections if each.level == 1), outline.front.get("title"))
    # In a plain text file, a line that starts with "#" is more often a comment.
    title = plain(heading.text).strip("\"'")[:100] if heading and suffix != ".txt" else ""
    claims = {claim.text: claim for claim in _passages(path, title, outline, paths)}
    return Reading("document", text, tuple(claims.values())[:_MOST_PASSAGES], {"title": title})


def _passages(path: str, title: str, outline: Outline, paths: Container[str]) -> Iterator[Claim]:
    for section in outline.sections:
        leads = (paragraph.lead(_PASSAGE_CHARACTERS) for paragraph in section.paragraphs)
        if lead := next(filter(_says_something, leads), None):
            heading = plain(section.heading.text)[:100] if section.heading and section.level > 1 else ""
            whole = "\n".join(
                each.text for each in (*section.paragraphs, *(c for r in section.rows for c in r))
            )
            text = f"{heading}: {plain(lead.text)}" if heading else plain(lead.text)
            yield Claim(text, "artifact", title or path, (lead,), (path, *_paths_in(whole, path, paths)))


def _says_something(span: Span) -> bool:
    """Not a row of badges, a tag, or the few words before an example."""
    letters = sum(character.isalpha() for character in LINK.sub("", span.text))
    return (
        letters >= _FEWEST_LETTERS and not span.text.startswith(("<", "[![", "..")) and span.text[-1] != ":"
    )


def _paths_in(text: str, origin: str, paths: Container[str]) -> list[str]:
    """The project's own files and folders that a text names."""
    folder = posixpath.dirname(origin)
    linked = (unquote((found[2] or "").partition("#")[0]) for found in LINK.finditer(text))
    named = [posixpath.normpath(posixpath.join(folder, each)).lstrip("/") for each in linked if each]
    named += map(concern_named, re.findall(r"`([^`\s]{2,200})`", text))
    named += (concern_named(word.rstrip(".")) for word in re.findall(r"[\w./-]+", text) if "/" in word)
    # In a repository of several projects, paths count from the nearest one's folder.
    bases = [str(each) for each in PurePosixPath(origin).parents][:-1]
    placed = (
        next((p for p in (n, *(f"{base}/{n}" for base in bases if "/" in n)) if p in paths), origin)
        for n in named
    )
    return [each for each in dict.fromkeys(placed) if each != origin][:_MOST_CONCERNS]
