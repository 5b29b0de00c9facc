"""What the reader is shown: a stretch of a message, after the words that led up to it. Training uses this too."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from pyramid.records import Message
from pyramid.text.prose import BLANK, TYPED_CHARACTERS, prose, split_sentences

if TYPE_CHECKING:
    from pyramid.models.tuned import Vocabulary

# In word pieces. The cost of a message grows with these, and nearly all that a span points at is this near.
PASSAGE = 110
_BEFORE = 36
_OPENING = 24
TURNS_BEFORE = 3
_MOST_CHARACTERS_PER_PIECE = 12
_UNSEEN = re.compile(rf"{BLANK}[{BLANK}\s]*|[\r\n]\s*")


@dataclass(frozen=True)
class Turn:
    message: Message
    # What people and the assistant said just before, nearest first.
    before: tuple[Message, ...] = ()
    # The speaker's earlier message that began a role-play or the like, if that still goes on.
    frame: Message | None = None
    # They stopped a coding agent to say it.
    is_correction: bool = False


class Piece(NamedTuple):
    id: int
    # None for a marker that nobody said.
    message: Message | None = None
    start: int = 0
    end: int = 0
    # It stands for code, a log or the like.
    is_blank: bool = False


@dataclass(frozen=True)
class Passage:
    pieces: list[Piece]
    # The pieces that are to be judged. Those before them are context.
    own: range

    @property
    def ids(self) -> list[int]:
        return [piece.id for piece in self.pieces]


def passages(turn: Turn, vocabulary: Vocabulary, size: int = PASSAGE) -> list[Passage]:
    """A long message is cut between sentences. Its later parts see how it began, which says what they are."""
    message = turn.message
    pieces: list[Piece] = []
    starts: set[int] = set()
    for offset, part in prose(message.text):
        pieces += _pieces(vocabulary, message, offset, part)
        starts |= {offset + start for start, _ in split_sentences(part)}
    framing = _framing(turn, vocabulary)
    found = []
    for first, last in _cuts(pieces, starts, size):
        if first:
            opening = pieces[: min(first, _OPENING)]
            latest = pieces[max(len(opening), first - _OPENING) : first]
            context = [*_marker(vocabulary, "start:"), *opening, *latest]
        else:
            context = _before(turn, vocabulary)
        lead = [Piece(vocabulary.first), *framing, *context, Piece(vocabulary.last)]
        own = range(len(lead), len(lead) + last - first)
        found.append(Passage([*lead, *pieces[first:last], Piece(vocabulary.last)], own))
    return found


def alone(text: str, vocabulary: Vocabulary) -> Passage:
    """A statement as it will stand on a page, with nothing around it."""
    lead = [Piece(vocabulary.first), *_marker(vocabulary, "alone:"), Piece(vocabulary.last)]
    pieces = _marker(vocabulary, text)[:PASSAGE]
    return Passage([*lead, *pieces, Piece(vocabulary.last)], range(len(lead), len(lead) + len(pieces)))


def _cuts(pieces: Sequence[Piece], starts: set[int], size: int) -> Iterator[tuple[int, int]]:
    first = 0
    while first < len(pieces):
        last = len(pieces)
        if last - first > size:
            # A long sentence is better kept whole, up to a point.
            places = (*range(first + size, first, -1), *range(first + size, min(first + 2 * size, last)))
            last = next((n for n in places if pieces[n].start in starts), min(first + 2 * size, last))
        yield first, last
        first = last


def _framing(turn: Turn, vocabulary: Vocabulary) -> list[Piece]:
    """Whose voice it is, if not the person's own."""
    if turn.message.role == "assistant":
        return _marker(vocabulary, "agent report:")
    if turn.frame is None:
        return []
    opening = _pieces(vocabulary, turn.frame, 0, turn.frame.text[: _OPENING * _MOST_CHARACTERS_PER_PIECE])
    return [*_marker(vocabulary, "role:"), *(Piece(piece.id) for piece in opening[:_OPENING])]


def _before(turn: Turn, vocabulary: Vocabulary) -> list[Piece]:
    context: list[Piece] = []
    for earlier in turn.before[:TURNS_BEFORE]:
        room = _BEFORE - len(context)
        # The end of a long paste is not what its sender was talking about.
        if room < _BEFORE // 3 or (earlier.role == "user" and len(earlier.text) > TYPED_CHARACTERS):
            break
        offset = max(len(earlier.text) - room * _MOST_CHARACTERS_PER_PIECE, 0)
        who = (
            "bot:"
            if earlier.role != "user"
            else "me:"
            if earlier.speaker == turn.message.speaker
            else "friend:"
        )
        ending = _pieces(vocabulary, earlier, offset, earlier.text[offset:])[-room:]
        context = [*_marker(vocabulary, who), *ending, *context]
    return context


def _marker(vocabulary: Vocabulary, text: str) -> list[Piece]:
    return [Piece(id) for id, _, _ in vocabulary.pieces(text)]


def _pieces(vocabulary: Vocabulary, message: Message, offset: int, text: str) -> list[Piece]:
    """Tokenizers drop line breaks, so each run of them, or of blanked text, gets a sign of its own."""
    signed = _UNSEEN.sub(lambda run: ("§" if run[0][0] == BLANK else "¶").ljust(len(run[0])), text)
    return [
        Piece(id, message, offset + start, offset + end, BLANK in text[start:end])
        for id, start, end in vocabulary.pieces(signed)
    ]
