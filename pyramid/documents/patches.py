"""Bringing a file up to date by changing only the lines that need it. Every other byte stays."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from pyramid.documents import markup
from pyramid.documents.blocks import Block, Heading, parse
from pyramid.documents.line_text import ADVISED, DISPUTE_LABEL, comparable
from pyramid.documents.sections import BODY, ORDER, PINNED, heading_of, slot_of, under
from pyramid.home.files import UnreadableError
from pyramid.store.conflicts import DISPUTED
from pyramid.store.rows import Line
from pyramid.text.names import slug

_LISTED = re.compile(rf"{markup.BULLET.pattern}|\\?\[\^[^\]\s]+\]:")


@dataclass(frozen=True)
class Wanted:
    """A line that the file should have. Where a person holds the line, only `link`, pinning and disputes apply."""

    key: str
    atom: str
    role: str
    slot: str
    markdown: str
    link: str = ""
    hold: str = "generated"
    cites: str = ""
    # Such as "2. ", for a line of a numbered list.
    bullet: str = ""
    # What its atom's conflicts add to it: that one is open, or a person's note.
    remark: str | None = None

    @property
    def is_disputed(self) -> bool:
        return self.remark == DISPUTED

    @property
    def noted(self) -> bool:
        return self.remark not in (None, DISPUTED)

    @property
    def written(self) -> str:
        return f"{self.markdown} {self.link}".strip()


@dataclass(eq=False)
class _Piece:
    """A block, a heading, or one line that is neither."""

    text: str
    line: Line | None = None
    heading: Heading | None = None

    @property
    def blank(self) -> bool:
        return not self.text.strip()

    @property
    def listed(self) -> bool:
        return _LISTED.match(self.text) is not None


def patch(
    text: str, lines: Sequence[Line], wanted: Sequence[Wanted], language: str
) -> tuple[str, list[Line]]:
    """The new text, and what each of its blocks stands for."""
    draft = _Draft(text, lines, language)
    draft.join_repeated_headings()
    by_key = {each.key: each for each in wanted}
    pinned = {line.key for line in lines if line.slot == PINNED and line.role != "kept"}
    firsts: dict[str, Line] = {}
    for each in sorted(lines, key=lambda line: line.hold == "generated"):
        firsts.setdefault(each.key, each)
    moving: dict[str, _Piece] = {}
    for piece in list(draft.pieces):
        if (line := piece.line) is None or line.role == "kept":
            continue
        if (want := by_key.get(line.key)) is None or (
            line.hold == "generated" and line.role == "item" and line.slot != want.slot
        ):
            draft.remove(piece)
        elif line is not (first := firsts[line.key]) and (
            line.hold == "generated"
            or line.role == "footnote"
            or (line.role == "item" and (line.written, line.section) == (first.written, first.section))
        ):
            # A merge has left two.
            draft.remove(piece)
        elif line.hold == "generated":
            draft.rewrite(piece, want)
        else:
            draft.relink(piece, want)
            unpinned = line.slot == PINNED and want.slot != PINNED
            if unpinned or (want.slot == PINNED and line.key not in pinned and line.role == "item"):
                moving[line.key] = _Piece(piece.text, piece.line)
                draft.remove(piece, keep_comments=False)
    draft.insert_missing(wanted, moving)
    draft.drop_emptied_headings()
    return draft.finish()


def without(text: str, lines: Sequence[Line], goes: Callable[[Line], bool]) -> tuple[str, list[Line]]:
    """The text with some lines cut out whole, for erasure. It works by line numbers, so it cannot fail."""
    cut = {number for line in lines if goes(line) for number in range(line.number, line.last + 1)}
    physical = markup.split_lines(text)
    kept, shift = [], {}
    for number, each in enumerate(physical, 1):
        if number not in cut:
            kept.append(each)
            shift[number] = number - len(kept)
    moved = [
        replace(line, number=line.number - shift[line.number], last=line.last - shift[line.number])
        for line in lines
        if line.number in shift
    ]
    return "".join(kept), moved


def inert(block: Block) -> Line:
    """A block that is kept as it is and stands for no atom."""
    key = f"footnote:{block.atoms[0]}" if block.kind == "footnote" else ""
    if not key and (advised := ADVISED.search(block.text)):
        line = Line(
            f"advice:{advised[1]}", None, "kept", "typed", block.slot, block.markdown, cites=advised[1]
        )
        return located(line, block)
    return located(Line(key, None, "kept", "typed", block.slot, block.markdown), block)


def located(line: Line, block: Block) -> Line:
    return replace(line, text=block.text, section=block.section, number=block.number, last=block.last)


class _Draft:
    def __init__(self, text: str, lines: Sequence[Line], language: str) -> None:
        self._language = language
        self._end = next(iter(re.findall(r"\r\n|\r|\n", text[:10_000])), "\n")
        self._emptied: set[str] = set()
        physical = markup.split_lines(text)
        starts: dict[int, Line | Heading] = {each.number: each for each in parse(text).headings}
        starts |= {line.number: line for line in lines}
        self.pieces: list[_Piece] = []
        number = 1
        while number <= len(physical):
            found = starts.get(number)
            last = found.last if found else number
            piece = _Piece("".join(physical[number - 1 : last]))
            piece.line = found if isinstance(found, Line) else None
            piece.heading = found if isinstance(found, Heading) else None
            self.pieces.append(piece)
            number = last + 1

    def remove(self, piece: _Piece, keep_comments: bool = True) -> None:
        at = self.pieces.index(piece)
        self._emptied.add(piece.line.slot if piece.line else BODY)
        comments = markup.COMMENT.findall(piece.text) if keep_comments else []
        after = self.pieces[at + 1] if at + 1 < len(self.pieces) else None
        if comments:
            self.pieces[at] = _Piece(" ".join(comments) + self._end)
        elif at and self.pieces[at - 1].blank and (after is None or after.blank):
            del self.pieces[at - 1 : at + 1]
        elif after and after.line and not after.listed:
            # Without the gap, the text below would run into the block above.
            self.pieces[at] = _Piece(self._end)
        else:
            del self.pieces[at]

    def rewrite(self, piece: _Piece, want: Wanted) -> None:
        assert piece.line
        piece.line = replace(piece.line, cites=want.cites, noted=want.noted)
        if piece.line.written != want.written or not piece.text.startswith(want.bullet):
            bullet = markup.BULLET.match(piece.text)
            comments = "".join(f" {comment}" for comment in markup.COMMENT.findall(piece.text))
            piece.text = self._render(want, bullet[0] if bullet else "- ", comments)
            piece.line = replace(piece.line, atom=want.atom or None, written=want.written, text="")

    def relink(self, piece: _Piece, want: Wanted) -> None:
        assert piece.line
        piece.line = replace(piece.line, hold="placed" if piece.line.hold == "pasted" else piece.line.hold)
        if piece.line.role != "item":
            return
        is_mislabelled = want.is_disputed != bool(DISPUTE_LABEL.search(piece.text))
        if is_mislabelled or (want.link and comparable(want.link) not in comparable(piece.text)):
            end = piece.text[len(piece.text.rstrip("\r\n")) :]
            words = DISPUTE_LABEL.sub("", markup.without_source_links(piece.text)).rstrip()
            after = (f"({DISPUTED})" * want.is_disputed, want.link)
            piece.text = " ".join([words, *filter(None, after)]) + end
            piece.line = replace(piece.line, text="")

    def insert_missing(self, wanted: Sequence[Wanted], moving: dict[str, _Piece]) -> None:
        present = {piece.line.key: piece for piece in self.pieces if piece.line}
        previous: dict[str, _Piece] = {}
        for want in wanted:
            piece = present.get(want.key)
            if piece is None:
                beside = previous.get(want.slot)
                style = re.match("[*+] ", beside.text) if beside else None
                piece = moving.get(want.key) or _Piece(self._render(want, style[0] if style else "- "))
                line = piece.line or Line(
                    want.key, want.atom or None, want.role, want.hold, written=want.written, noted=want.noted
                )
                piece.line = replace(line, slot=want.slot, cites=line.cites or want.cites)
                self._insert(self._past(beside) if beside else self._start_of(want.slot), piece)
            elif not piece.line or piece.line.slot != want.slot or piece.text[:1].isspace():
                continue
            elif want.slot == BODY and piece.line.hold != "generated":
                # It may stand under a person's own heading, where new lines don't belong.
                continue
            previous[want.slot] = piece

    def _render(self, want: Wanted, bullet: str, comments: str = "") -> str:
        lead = f"[^{want.atom}]: " if want.role == "footnote" else want.bullet or bullet
        return f"{lead}{want.written}{comments}{self._end}"

    def _past(self, piece: _Piece) -> int:
        """The place after a block and whatever is nested in it."""
        at = self.pieces.index(piece) + 1
        for index in range(at, len(self.pieces)):
            if not self.pieces[index].blank:
                if not self.pieces[index].text[0].isspace():
                    break
                at = index + 1
        return at

    def _start_of(self, slot: str) -> int:
        for index, piece in enumerate(self.pieces):
            line = piece.line
            held = line and line.slot == slot and (slot != BODY or line.hold == "generated")
            if held and piece.listed and not piece.text[0].isspace():
                return index
        slots = {i: slot_of(p.heading.text) for i, p in enumerate(self.pieces) if p.heading and self._part(p)}
        if slot not in ORDER:
            own = slug(heading_of(slot, self._language))
            slots = {i: slot for i, p in enumerate(self.pieces) if p.heading and slug(p.heading.text) == own}
        if slot != BODY and slot in slots.values():
            heading = next(index for index, each in slots.items() if each == slot)
            later = [i for i, piece in enumerate(self.pieces) if piece.heading and i > heading]
        else:
            later = [i for i, each in slots.items() if each != BODY and ORDER.index(each) > ORDER.index(slot)]
        at = min(later, default=len(self.pieces))
        while at and self.pieces[at - 1].blank:
            at -= 1
        if slot != BODY and slot not in slots.values():
            title = heading_of(slot, self._language)
            piece = _Piece(f"## {title}{self._end}", heading=Heading(0, 0, 2, title))
            self._insert(at, piece)
            return self.pieces.index(piece) + 1
        return at

    def _part(self, piece: _Piece) -> bool:
        """Whether a heading names a part of the page, and not the page."""
        first = next(each for each in self.pieces if each.heading)
        return bool(piece.heading) and (
            piece is not first or (first.heading or Heading(0, 0, 0, "")).level > 1
        )

    def _insert(self, at: int, piece: _Piece) -> None:
        before = self.pieces[at - 1] if at else None
        after = self.pieces[at] if at < len(self.pieces) else None
        for each in (before, piece):
            if each and not each.text.endswith(("\n", "\r")):
                each.text += self._end
        nested = bool(before and before.text[:1].isspace())
        gap_before = before and not before.blank and not ((before.listed or nested) and piece.listed)
        gap_after = after and not after.blank and not (after.listed and piece.listed)
        self.pieces[at:at] = [
            *[_Piece(self._end)] * bool(gap_before),
            piece,
            *[_Piece(self._end)] * bool(gap_after),
        ]

    def join_repeated_headings(self) -> None:
        """A merge can leave one of the product's headings twice in a row."""
        for before, piece in pairwise([piece for piece in self.pieces if piece.heading]):
            assert piece.heading
            slot = slot_of(piece.heading.text)
            if (
                piece.text == before.text
                and slot != BODY
                and piece.heading.text == heading_of(slot, self._language)
            ):
                self.remove(piece)

    def drop_emptied_headings(self) -> None:
        for piece in [piece for piece in self.pieces if piece.heading]:
            assert piece.heading
            own = under(piece.heading.text)
            slot = own if own in self._emptied else slot_of(piece.heading.text)
            if slot in self._emptied - {BODY, PINNED} and piece.heading.text == heading_of(
                slot, self._language
            ):
                below = next(
                    (each for each in self.pieces[self.pieces.index(piece) + 1 :] if not each.blank), None
                )
                if below is None or (below.heading and below.heading.level <= piece.heading.level):
                    self.remove(piece)

    def finish(self) -> tuple[str, list[Line]]:
        """Read the result back: a line that the next reading missed would be taken for a person's deletion."""
        text = "".join(piece.text for piece in self.pieces)
        blocks = {block.number: block for block in parse(text).blocks}
        lines, number = [], 1
        for piece in self.pieces:
            if line := piece.line:
                block = blocks.pop(number, None)
                if block is None or (line.text and comparable(line.text) != comparable(block.text)):
                    if line.role == "kept":
                        number += len(markup.split_lines(piece.text))
                        continue
                    raise UnreadableError(
                        "new lines would not read as items; close any open code fence", number
                    )
                written = line.written if line.hold == "generated" else block.markdown
                lines.append(located(replace(line, written=written), block))
            number += len(markup.split_lines(piece.text))
        return text, sorted([*lines, *map(inert, blocks.values())], key=lambda line: line.number)
