"""A document as rows of text for the page to draw. No markup passes: a span is words, a style and a target."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt

from pyramid.documents import markup, sections
from pyramid.documents.blocks import Block, parse
from pyramid.home.files import UnreadableError
from pyramid.store.rows import Document, Line, StoredVersion
from pyramid.text.limits import STATEMENT_CHARACTERS
from pyramid.text.names import ATOM_ID, MESSAGE_ID

Json = dict[str, Any]

_STYLES = {"em": "em", "strong": "strong", "s": "del"}
_HAS_MARKUP = re.compile(r"[\\`*_\[<&~]")
# The links that end a generated line. An edit leaves them alone, as they say which atom is being reworded.
_TAIL = re.compile(rf"{markup.SOURCE_LINK.pattern}|\[replaced [^\]]*\]\([^()]*\)")
_OWN_SLOTS = (sections.INDEX, sections.HISTORY, sections.SOURCES, sections.SUMMARY)


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough")


def rows_of(document: Document, version: StoredVersion) -> list[Json]:
    source = markup.split_lines(version.text)
    try:
        page = parse(version.text)
    except UnreadableError:
        return [{"kind": "code", "number": 1, "last": len(source), "spans": [{"text": version.text}]}]
    lines = {line.number: line for line in version.lines}
    rows: list[Json] = [
        {
            "kind": "heading",
            "number": each.number,
            "last": each.last,
            "level": each.level,
            "text": each.text,
            "takes_lines": sections.slot_of(each.text) not in _OWN_SLOTS or each.level == 1,
        }
        for each in page.headings
    ]
    # The product's footnotes are quotes, which the page shows within their conversation.
    shown = (block for block in page.blocks if not (block.kind == "footnote" and block.atoms[0][:2] == "a-"))
    rows += (_row(document, block, lines.get(block.number), source) for block in shown)
    return sorted(rows, key=lambda row: row["number"])


def _row(document: Document, block: Block, line: Line | None, source: Sequence[str]) -> Json:
    written = "".join(source[block.number - 1 : block.last]).rstrip("\r\n")
    row: Json = {"kind": block.kind, "number": block.number, "last": block.last, "text": block.text}
    if written.lstrip().startswith(("```", "~~~", "|")):
        return {**row, "kind": "code", "spans": [{"text": block.markdown}]}
    bullet = markup.BULLET.match(written)
    lead = bullet[0] if bullet else ""
    words, tail = _without_tail(written[len(lead) :])
    shown = markup.COMMENT.sub("", markup.without_source_links(block.markdown))
    role = line.role if line else "kept"
    return {
        **row,
        "kind": "item" if bullet else block.kind,
        "spans": _spans(shown.strip(), document.path),
        "role": role,
        "atoms": list(dict.fromkeys(filter(None, (line and line.atom, *block.atoms)))),
        "is_traceable": bool(line and (line.atom or line.cites)) and role not in ("index", "kept"),
        "lead": lead,
        "words": words,
        "tail": tail,
    }


def _without_tail(written: str) -> tuple[str, str]:
    end = len(written.rstrip())
    for link in reversed(list(_TAIL.finditer(written))):
        if link.end() == end:
            end = len(written[: link.start()].rstrip())
    return written[:end], written[end:]


def _spans(markdown: str, origin: str) -> list[Json]:
    # Inline parsing is quadratic at worst.
    if not _HAS_MARKUP.search(markdown) or len(markdown) > 2 * STATEMENT_CHARACTERS:
        return [{"text": markdown}]
    spans: list[Json] = []
    styles: list[str] = []
    target: Json = {}
    for token in _parser().parseInline(markdown)[0].children or ():
        name, _, side = token.type.rpartition("_")
        if name in _STYLES:
            styles = [*styles, _STYLES[name]] if side == "open" else styles[:-1]
        elif name == "link":
            target = _target(str(token.attrGet("href")), origin) if side == "open" else {}
        elif token.type == "image":
            spans.append({"text": f"[image: {token.content} {token.attrGet('src')}]"})
        else:
            text = " " if token.type.endswith("break") else token.content
            spans.append({"text": text, "styles": styles + ["code"] * (name == "code"), **target})
    return spans


def _target(address: str, origin: str) -> Json:
    """Any other kind of address leads nowhere."""
    if re.match(r"(?i)https?://|mailto:", address):
        return {"url": address}
    path, _, anchor = unquote(address).partition("#")
    if step := re.search(rf"refs/({MESSAGE_ID})\.md$", path):
        return {"to": {"message": step[1]}}
    to = {"atom": anchor} if re.fullmatch(ATOM_ID, anchor) else {}
    if path.lower().endswith(".md") and ":" not in path:
        to["file"] = posixpath.normpath(posixpath.join(posixpath.dirname(origin), path))
    return {"to": to} if to else {}
