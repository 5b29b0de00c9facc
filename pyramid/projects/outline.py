"""A document as sections of paragraphs, each with its exact place in the text."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate

from markdown_it import MarkdownIt

from pyramid.text.record_words import section_named

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_FIELD = re.compile(r"(?m)^[\"']?([\w -]{1,40})[\"']?[ \t]*[:=][ \t]*(.*(?:\n(?:[ \t]+|- ).*)*)")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_MARKS = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)]|#{1,6})[ \t]+)*")
_MEANT_AS_HEADING = re.compile(r"\*\*[\w :]{1,40}\*\*:?|#{2,3}[\w :]{1,40}")
LINK = re.compile(
    r"!?\[([^\[\]]{0,500})\](?:\(<?([^()\s>]{0,1000})>?(?: [^()]{0,300})?\)|\[[^\[\]]{0,100}\])"
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)[.!?][\"”)*]*(?=\s|$)|[。！？]")


@dataclass(frozen=True)
class Span:
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def part(self, start: int, end: int | None = None) -> Span:
        words = self.text[start:end]
        return Span(self.start + start + len(words) - len(words.lstrip()), words.strip())

    def lines(self) -> list[Span]:
        found = (self.part(*line.span()) for line in re.finditer(r"[^\n]+", self.text))
        return [line for line in map(_unmarked, found) if line.text]

    def lead(self, length: int) -> Span:
        """The first sentences that fit a length. One that is longer is cut at a word."""
        ends = [
            found.end() for found in _SENTENCE_END.finditer(self.text[: length + 1]) if found.end() <= length
        ]
        if len(self.text) <= length and not (ends and self.text.endswith(":")):
            return self
        if not ends and (first := _SENTENCE_END.search(self.text[: 2 * length])):
            ends = [first.end()]
        return self.part(0, ends[-1] if ends else max(self.text.rfind(" ", 0, length), length // 2))


@dataclass(frozen=True)
class Section:
    # None for what comes before the first heading.
    heading: Span | None
    level: int
    # Paragraphs and list items.
    paragraphs: list[Span] = field(default_factory=list)
    rows: list[list[Span]] = field(default_factory=list)


@dataclass(frozen=True)
class Outline:
    front: dict[str, Span]
    sections: list[Section]


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")


def outline_of(text: str) -> Outline:
    """Code blocks and comments are left out, so an example in one is never taken for the real thing."""
    front: dict[str, Span] = {}
    body = text
    if found := _FRONT_MATTER.match(text):
        # Not read as YAML: a status with a Markdown link in it is common, and is not valid YAML.
        for each in _FIELD.finditer(text, *found.span(2)):
            value = re.sub(r"(?:^|[ \t])# .*$", "", each[2])
            front.setdefault(each[1].strip().lower(), Span(each.start(2), value).part(0))
        body = _blanked(found) + text[found.end() :]
    body = _COMMENT.sub(_blanked, body)
    starts = [0, *accumulate(len(line) + 1 for line in body.split("\n"))]
    whole, sections = Span(0, body), [Section(None, 0)]
    for token in _parser().parse(body):
        if token.map is None:
            continue
        span = whole.part(starts[token.map[0]], starts[token.map[1]])
        if token.type == "heading_open" and (lines := span.lines()):
            # A rule right below a paragraph makes a heading of it, which its writer seldom meant.
            if len(lines) > 2 or (len(lines) == 2 and ": " in lines[0].text and token.markup == "-"):
                sections[-1].paragraphs.append(whole.part(span.start, lines[-2].end))
            else:
                heading = lines[0].part(0, len(re.sub(r" #+$", "", lines[0].text)))
                sections.append(Section(heading, int(token.tag[1])))
        elif token.type == "paragraph_open" and (paragraph := _unmarked(span)).text:
            if _MEANT_AS_HEADING.fullmatch(span.text) and section_named(span.text):
                sections.append(Section(span, 2))
            else:
                sections[-1].paragraphs.append(paragraph)
        elif token.type == "tr_open":
            sections[-1].rows.append([span.part(*cell.span()) for cell in re.finditer(r"[^|]+", span.text)])
    return Outline(front, sections)


def plain(markdown: str) -> str:
    """On one line, without link targets and emphasis. Backticks stay, as they mark names."""
    return " ".join(re.sub(r"\*\*|(?m:^[ \t]*>)", "", LINK.sub(r"\1", markdown)).split())


def _unmarked(span: Span) -> Span:
    marks = _MARKS.match(span.text)
    # The number of "# 4. Use Go" belongs to the title.
    heading = re.match(r"#{1,6}[ \t]+", span.text)
    return span.part(heading.end() if heading else marks.end() if marks else 0)


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0])
