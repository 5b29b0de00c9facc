"""A Markdown file as the blocks that a person sees: items, paragraphs, footnotes and headings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from pyramid.documents import markup
from pyramid.documents.front_matter import FrontMatter, read_front_matter
from pyramid.documents.sections import BODY, SUMMARY, slot_of
from pyramid.home.files import UnreadableError
from pyramid.text.limits import NESTING_DEPTH, STATEMENT_CHARACTERS

_MERGE_CONFLICT = re.compile(r"^<{7}(?: |$)(?=[\s\S]*^>{7}(?: |$))", re.MULTILINE)
_HAS_MARKUP = re.compile(r"[\\`*_\[<&~]")
# What word processors and chat apps turn a bullet into, a dash without its space, and one indented too far.
_LOOSE_BULLET = re.compile(r"\s*(?:[•◦‣▪●·–—－]\s*|-(?=[^\W\d])|[-*+] +)")
# How many tokens deep the text of an item within an item lies.
_NESTED = 5
_TAG = re.compile(r"</?[a-z][^<>]{0,500}>", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    # "item", "prose" or "footnote".
    kind: str
    # Its first and last line, from 1. An item's nested items are blocks of their own.
    number: int
    last: int
    markdown: str
    text: str
    section: str
    slot: str
    atoms: tuple[str, ...] = ()
    struck: bool = False

    @property
    def quoting(self) -> tuple[str, ...]:
        """The atoms whose words it holds. A reflow can run several footnotes together."""
        return self.atoms if self.kind == "footnote" or self.by_llm else self.atoms[:1]

    @property
    def by_llm(self) -> bool:
        return self.slot == SUMMARY or is_composed(self.markdown)


def is_composed(markdown: str) -> bool:
    """Only an LLM's line has several links to sources."""
    return len(re.findall(r"\[(?:source|来源)\]\(", markdown)) > 1


@dataclass(frozen=True)
class Heading:
    number: int
    last: int
    level: int
    text: str


@dataclass(frozen=True)
class Page:
    text: str
    front: FrontMatter
    blocks: tuple[Block, ...]
    headings: tuple[Heading, ...]
    # See `markup.markers`.
    markers: dict[str, int]

    @property
    def title(self) -> str | None:
        return next((heading.text for heading in self.headings if heading.level == 1 and heading.text), None)


@cache
def _block_parser() -> MarkdownIt:
    # A list level is two tokens deep. Without the rule for indented code, an over-indented item is an item.
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * NESTING_DEPTH + 2}).disable(["code", "inline"])
    return parser.use(footnote_plugin, move_to_end=False, inline=False)


@cache
def _inline_parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("strikethrough")


def parse(text: str) -> Page:
    if text.count("<" * 7) and (conflict := _MERGE_CONFLICT.search(text.replace("\r\n", "\n"))):
        line = conflict.string.count("\n", 0, conflict.start()) + 1
        raise UnreadableError("it has merge conflict markers; resolve them", line)
    lines = markup.split_lines(text)
    front = read_front_matter(lines)
    tokens = _block_parser().parse("\n" * front.lines + "".join(lines[front.lines :]))
    if any(token.level > 2 * NESTING_DEPTH for token in tokens):
        raise UnreadableError(f"it is nested more than {NESTING_DEPTH} levels deep")
    blocks: list[Block] = []
    headings: list[Heading] = []
    enclosing: list[Heading] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        opening = before if before and before.type == "heading_open" else None
        # An item followed by a rule parses as an underlined heading, but its link shows what it is.
        if opening and opening.map and not markup.named_atoms(token.content):
            heading = Heading(
                opening.map[0] + 1, opening.map[1], int(opening.tag[1]), _plain(token.content)[0]
            )
            headings.append(heading)
            enclosing = [*(each for each in enclosing if each.level < heading.level), heading]
        elif token.type in ("inline", "fence", "html_block") and token.map:
            section = enclosing[-1].text if enclosing else ""
            slots = (slot_of(each.text) for each in reversed(enclosing) if each is not _title(headings))
            blocks += _blocks(token, lines, section, next(filter(None, slots), BODY))
    return Page(text, front, tuple(blocks), tuple(headings), markup.markers(text))


def _title(headings: Sequence[Heading]) -> Heading | None:
    """The title of a scenario called "Goals" or "History" names no part of the page."""
    return headings[0] if headings[0].level == 1 and slot_of(headings[0].text) != "pinned" else None


def _blocks(token: Token, lines: Sequence[str], section: str, slot: str) -> Iterator[Block]:
    first, end = token.map or (0, 0)
    if token.type != "inline":
        content = (
            token.content if token.type == "fence" else _TAG.sub(" ", markup.COMMENT.sub("", token.content))
        )
        if token.type == "html_block" and "<!--" in content:
            raise UnreadableError('a comment is not closed; add "-->"', first + 1)
        if text := markup.one_line(content):
            yield Block("prose", first + 1, end, token.content, text, section, slot)
        return
    opening = markup.FOOTNOTE_LABEL.match(lines[first])
    kind = "footnote" if opening else "item" if markup.BULLET.match(lines[first]) else "prose"
    for offset, part in _parts(markup.with_plain_links(token.content).split("\n"), kind):
        markdown, number = "\n".join(part), first + offset + 1
        own_kind = "prose" if offset else kind
        if label := markup.FOOTNOTE_LABEL.match(lines[number - 1]):
            markdown = (
                markdown[own.end() :].lstrip() if (own := markup.FOOTNOTE_LABEL.match(markdown)) else markdown
            )
            own_kind, atoms = "footnote", (label[1] or label[2], *markup.named_atoms(markdown))
        else:
            bullet = _LOOSE_BULLET.match(markdown) if own_kind == "prose" else None
            markdown = markdown[bullet.end() :] if bullet else markdown
            atoms = markup.named_atoms(markdown)
            # A nested item is a remark on its parent, and would mean nothing on another page.
            remark = token.level >= _NESTED and not atoms
            own_kind = "prose" if remark else "item" if bullet or atoms else own_kind
        text, struck = _plain(markdown)
        if any(character.isalnum() or character > "\u2000" for character in text):
            yield Block(
                own_kind, number, number + len(part) - 1, markdown, text, section, slot, atoms, struck
            )


def _parts(lines: Sequence[str], kind: str) -> Iterator[tuple[int, Sequence[str]]]:
    """Markdown joins a line typed right below an item to that item. Whoever typed it meant a new one."""
    start = start_of_note = 0
    for index in range(1, len(lines)):
        previous = markup.COMMENT.sub("", lines[index - 1]).rstrip()
        if markup.FOOTNOTE_LABEL.match(lines[index]):
            ended, kind, start_of_note = True, "footnote", index
        elif kind == "footnote" and start == start_of_note:
            ended = (
                previous.endswith('"') and previous.count('"') % 2 == 0 and not lines[index].startswith("·")
            )
        else:
            linked = previous.endswith((")", "]", "</a>")) and markup.named_atoms(previous[-1200:])
            ended = bool(linked) and not lines[index].lstrip().startswith(
                ("<", "[^", "[source", "[replaced", "[2")
            )
        if ended or (
            _LOOSE_BULLET.match(lines[index]) and not lines[index].lstrip().startswith(("–", "—", "·"))
        ):
            yield start, lines[start:index]
            start = index
    yield start, lines[start:]


def _plain(markdown: str) -> tuple[str, bool]:
    """What a reader sees, without struck words, and whether all of it is struck."""
    markdown = markup.LABELLED_LINK.sub(r"\1", markup.without_source_links(markdown))
    # Inline parsing is quadratic at worst, so a text too long to be a statement is taken as it stands.
    if not _HAS_MARKUP.search(markdown) or len(markdown) > 2 * STATEMENT_CHARACTERS:
        return markup.one_line(markdown), False
    kept: list[str] = []
    struck: list[str] = []
    into, address, literal = kept, "", False
    for token in _inline_parser().parseInline(markdown)[0].children or ():
        if token.type in ("s_open", "s_close"):
            into = struck if token.type == "s_open" else kept
        elif token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrGet('href')})"
        elif token.type == "link_close":
            into.append(address)
        elif token.type in ("em_open", "strong_open"):
            # In `2*3*4` and `__init__` the marks are part of the text.
            literal = token.markup == "__" or bool(
                into and into[-1][-1:].isascii() and into[-1][-1:].isalnum()
            )
            into.append(token.markup if literal else "")
        elif token.type in ("em_close", "strong_close"):
            into.append(token.markup if literal else "")
        elif token.type == "code_inline":
            into.append(f"`{token.content}`")
        elif token.type in ("softbreak", "hardbreak"):
            into.append(" ")
        elif not (token.type == "html_inline" and token.content.startswith("<!--")):
            into.append(token.content)
    text = markup.one_line("".join(kept))
    if struck and not any(character.isalpha() for character in text):
        return markup.one_line("".join(struck)), True
    return text, False
