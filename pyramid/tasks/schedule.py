"""When to compact, and how far.

The history is replayed from its start, so the answer needs no stored state, and stays the same from one turn
to the next until a new step is due. Between steps a list only grows at its end, and its prefix stays cached.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from pyramid.tasks.turns import Turn

# The latest turns stay as they are: an edit is mostly written from the output just before it.
RECENT_TURNS = 2
# With no budget, a step is taken once this many older turns hold this many tokens, so that about two requests
# in three extend the one before. A flood of output goes once the agent has answered it.
_STEP_TURNS = 3
_STEP_TOKENS = 1_100
_FLOOD_TOKENS = 2_500
# What a turn that stays costs once its results are replaced.
_STAYING_TOKENS = 200
# Room for the summary and a few ordinary turns.
_TIGHT_TOKENS = 4_000


@dataclass(frozen=True)
class Shape:
    # The turns before this one are compacted.
    cut: int
    # Sizes are from a sweep with scripts/benchmarks/replay.py, which is flat around them.
    # Tokens for the canvas, for the list of names, and for the last compacted turns to be shown with stand-ins.
    canvas: int = 300
    names: int = 350
    shown: int = 0
    # The characters that a compacted turn keeps of each long text or argument of the assistant's.
    said: int = 200
    # The assistant's replies to people are cut as well.
    cuts_replies: bool = False
    # How many turns followed the cut when this step was taken. Later ones must not change what it shows.
    recent: int = 1


def shapes(turns: Sequence[Turn], done: int, opening: int, budget: int | None) -> Iterator[Shape]:
    """The shape that is due and then, for a budget that it misses, ever smaller ones.

    `done` turns came already compacted, and what precedes all turns has `opening` tokens.
    """
    if budget is None:
        yield _by_weight(turns, done)
        return
    room = max(budget - opening, 0)
    # The summary grows with the room, within bounds. Turns with stand-ins share what is past a tight budget.
    canvas, names = min(max(room // 30, 260), 800), min(max(room // 12, 200), 1_500)
    shown = max(room - _TIGHT_TOKENS, 0) // 4
    cut = _by_room(turns, done, room, canvas + names + shown + _STAYING_TOKENS)
    yield Shape(cut, canvas, names, shown)
    for recent in (RECENT_TURNS, 1):
        cut = max(len(turns) - recent, 0)
        yield Shape(cut, canvas=260, names=250)
        yield Shape(cut, canvas=220, names=150, said=120, cuts_replies=True)
    yield Shape(max(len(turns) - 1, 0), canvas=0, names=0, said=30, cuts_replies=True)


def _by_weight(turns: Sequence[Turn], cut: int) -> Shape:
    totals = [0, *accumulate(turn.tokens * bool(turn.results) for turn in turns)]
    recent = RECENT_TURNS
    for seen in range(cut + 2, len(turns) + 1):
        keep = 1 if totals[seen - 1] - totals[seen - 2] >= _FLOOD_TOKENS else RECENT_TURNS
        waiting = totals[seen - keep] - totals[cut]
        if waiting >= (_STEP_TOKENS if seen - keep - cut >= _STEP_TURNS else _FLOOD_TOKENS):
            cut, recent = seen - keep, keep
    return Shape(cut, recent=recent)


def _by_room(turns: Sequence[Turn], cut: int, room: int, summary: int) -> int:
    """A step is taken when the budget is reached, and frees half of it."""
    totals = [0, *accumulate(turn.tokens for turn in turns)]
    kept = [0, *accumulate(_staying(turn) for turn in turns)]

    def size(cut: int, end: int) -> int:
        return summary * bool(cut) + kept[cut] + totals[end] - totals[cut]

    for end in range(cut + 1, len(turns) + 1):
        if size(cut, end) > room:
            while cut < end - RECENT_TURNS and size(cut, end) > room // 2:
                cut += 1
            if size(cut, end) > room:
                cut = max(cut, end - 1)
    return cut


def _staying(turn: Turn) -> int:
    return turn.stays * (min(turn.tokens, _STAYING_TOKENS) if turn.results else turn.tokens)
