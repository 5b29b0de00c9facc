"""From the reader's scores for each word piece to the spans that it keeps. Pure."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pyramid.atoms.labels import MARKS
from pyramid.atoms.passages import Passage
from pyramid.models.tuned import Floats
from pyramid.text.prose import split_sentences
from pyramid.text.unicode import CJK

# All in log-odds, and chosen by reading spans. How much a piece's own score counts beside those of the two ends:
_PIECE_SHARE = 0.35
# What a sentence's best piece is lifted to, so that a doubtful sentence still offers its likeliest span.
_BEST_PIECE = 3.0
# What an end gains at the edge of its sentence, and loses with no punctuation beside it. Whole clauses read well.
_AT_EDGE = 1.5
_MID_CLAUSE = 1.5
# With no punctuation beside it, an end must score this much. A doubtful cut there leaves a fragment.
_SURE_BEGIN, _SURE_END = 2.0, -2.5
_BEGIN_AT_PAUSE = 0.0
_PAUSES = ",;:.!?()–—-，；：。！？、\n"
_LONGEST_PAIR = 200
_PAIRED = re.compile(
    "|".join(f"{a}[^{a}{b}\n]*{b}" for a, b in ((r"\(", r"\)"), '""', "``", "“”", "《》", "（）"))
)
_JOINED = re.compile(rf"[^\W{CJK}][-'’.,:/_@]?\Z")
_JOINING = re.compile(rf"[-'’.,:/_@]?[^\W{CJK}]")
_BREAK = re.compile(r"\r?\n\s*(?:\n|[-*•#]|\d+[.)])")


@dataclass(frozen=True)
class Stretch:
    """Pieces of a passage, both ends included."""

    first: int
    last: int

    def of(self, values: Floats) -> Floats:
        return values[self.first : self.last + 1]


def splits_word(text: str, place: int) -> bool:
    """Whether a cut here would be inside a word, a contraction, a number or a path."""
    before, after = _JOINED.search(text[max(place - 2, 0) : place]), _JOINING.match(text, place)
    return bool(before and after and len(before[0]) + len(after[0]) < 4)


def balanced(text: str, start: int, end: int) -> tuple[int, int]:
    """A span takes in the other half of any bracket or quotation that it has half of."""
    near = max(text.rfind("\n", 0, start) + 1, start - _LONGEST_PAIR)
    for pair in _PAIRED.finditer(text, near, end + _LONGEST_PAIR):
        if pair.start() < start < pair.end() <= end:
            start = pair.start()
        if start <= pair.start() < end < pair.end():
            end = pair.end()
    return start, end


def _sentences(passage: Passage, text: str) -> Iterator[list[int]]:
    start, end = passage.pieces[passage.own[0]].start, passage.pieces[passage.own[-1]].end
    for offset, sentence in split_sentences(text[start:end]):
        if within := [
            n for n in passage.own if 0 <= passage.pieces[n].start - start - offset < len(sentence)
        ]:
            yield within


def stretches(passage: Passage, text: str, marks: Floats) -> Iterator[Stretch]:
    """The likeliest set of spans that don't overlap, by Viterbi's method."""
    keep, begin, end = (marks[:, MARKS.index(name)].tolist() for name in ("keep", "begin", "end"))
    for sentence in _sentences(passage, text):
        lift = max(_BEST_PIECE - max(keep[n] for n in sentence), 0)
        for number in sentence:
            piece = passage.pieces[number]
            keep[number] += lift
            if text[max(piece.start - 3, 0) : piece.start].rstrip(" ")[-1:] not in _PAUSES:
                # In a run-on, the end of one clause shows where the next begins.
                is_sure = begin[number] + max(end[number - 1], 0) > _SURE_BEGIN
                begin[number] = begin[number] - _MID_CLAUSE if is_sure else -math.inf
            elif number != sentence[0] and begin[number] < _BEGIN_AT_PAUSE:
                begin[number] = -math.inf
            if text[piece.end : piece.end + 3].lstrip(" ")[:1] not in _PAUSES:
                end[number] = end[number] - _MID_CLAUSE if end[number] > _SURE_END else -math.inf
        last = next(
            (n for n in reversed(sentence) if text[passage.pieces[n].start] not in _PAUSES), sentence[-1]
        )
        begin[sentence[0]] += _AT_EDGE
        end[last] += _AT_EDGE
    # The best score with no span open, with its spans; and the same with one open, with its first piece.
    closed: tuple[float, tuple[Stretch, ...]] = (0.0, ())
    opened: tuple[float, tuple[Stretch, ...], int] | None = None
    for number in passage.own:
        piece = passage.pieces[number]
        if piece.is_blank or _BREAK.match(text, piece.start):
            opened = None
            continue
        may_begin = not splits_word(text, piece.start) and text[piece.start] not in ".,;:!?)\r\n，。"
        if may_begin and (opened is None or closed[0] + begin[number] > opened[0]):
            opened = (closed[0] + begin[number], closed[1], number)
        if opened:
            opened = (opened[0] + _PIECE_SHARE * keep[number], opened[1], opened[2])
            if not splits_word(text, piece.end) and opened[0] + end[number] > closed[0]:
                closed = (opened[0] + end[number], (*opened[1], Stretch(opened[2], number)))
    yield from closed[1]
