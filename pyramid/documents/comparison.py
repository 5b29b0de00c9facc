"""Which line of an earlier version each block of a saved file came from."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from pyramid.documents.blocks import Block, Page
from pyramid.documents.line_text import comparable
from pyramid.documents.markup import named_atoms
from pyramid.documents.sections import BODY
from pyramid.store.rows import Line
from pyramid.text.words import similarity

# With no link to go by, a line that shares this much of its words with a vanished one is its rewording.
# One word changed in three ("Lives in Berlin") scores 0.67.
REWORDED_SIMILARITY = 0.6
# Comparing every vanished line with every new one is quadratic. Past this, they count as deleted and added.
_MAX_COMPARISONS = 40_000


@dataclass(frozen=True)
class Pair:
    block: Block
    # None for a new block.
    line: Line | None
    slot: str
    reworded: bool = False
    moved: bool = False
    # Reordered, emphasised, commented on or stripped of its link.
    handled: bool = False


@dataclass(frozen=True)
class Comparison:
    pairs: tuple[Pair, ...]
    gone: tuple[Line, ...]
    # The document ids in the saved file's markers, its first writer's first.
    markers: tuple[str, ...] = ()


def compare(lines: Sequence[Line], page: Page) -> Comparison:
    blocks = page.blocks
    found: dict[int, int] = {}

    def pair_by(of_line: Callable[[Line], Hashable], of_block: Callable[[Block], Hashable]) -> None:
        free: dict[Hashable, list[int]] = {}
        for index in sorted(set(range(len(lines))) - set(found.values())):
            if key := of_line(lines[index]):
                free.setdefault((key, lines[index].key.startswith("footnote:")), []).append(index)
        for index, block in enumerate(blocks):
            footnote = block.kind == "footnote"
            if index not in found and (waiting := free.get((of_block(block), footnote))):
                found[index] = waiting.pop(0)

    pair_by(
        lambda line: (comparable(line.text), _linked(line), line.section),
        lambda block: (comparable(block.text), block.atoms[:1], block.section),
    )
    pair_by(lambda line: (comparable(line.text), _linked(line)), lambda b: (comparable(b.text), b.atoms[:1]))
    pair_by(lambda line: comparable(line.text), lambda block: comparable(block.text))
    # An index or summary line only borrows its link from an atom, which may have a line of its own.
    pair_by(
        lambda line: (_linked(line), line.slot) if _linked(line) else None, lambda b: (b.atoms[:1], b.slot)
    )
    pair_by(
        lambda line: None if line.role in ("index", "summary") else _linked(line),
        lambda block: block.atoms[:1],
    )
    found |= _similar(lines, blocks, found)
    gone = set(range(len(lines))) - set(found.values())
    return Comparison(
        _pairs(lines, page, found), tuple(lines[index] for index in sorted(gone)), tuple(page.markers)
    )


def _linked(line: Line) -> tuple[str, ...]:
    return (line.atom,) if line.role == "footnote" and line.atom else named_atoms(line.written)[:1]


def _similar(lines: Sequence[Line], blocks: Sequence[Block], found: dict[int, int]) -> dict[int, int]:
    taken = set(found.values())
    old = [i for i, line in enumerate(lines) if i not in taken and line.role in ("item", "prose")]
    new = [
        i for i, block in enumerate(blocks) if i not in found and block.kind != "footnote" and not block.atoms
    ]
    if len(old) * len(new) > _MAX_COMPARISONS:
        return {}
    more: dict[int, int] = {}
    for score, j, i in sorted((similarity(lines[i].text, blocks[j].text), j, i) for i in old for j in new)[
        ::-1
    ]:
        if score >= REWORDED_SIMILARITY and j not in more and i not in taken:
            more[j] = i
            taken.add(i)
    return more


def _pairs(lines: Sequence[Line], page: Page, found: dict[int, int]) -> tuple[Pair, ...]:
    before, now = {line.section for line in lines}, {heading.text for heading in page.headings}

    def stayed(line: Line, block: Block) -> bool:
        renamed = line.section not in now and block.section not in before and block.slot in (BODY, line.slot)
        return line.section == block.section or renamed

    # Under a renamed heading, a new line belongs to the same part of the page as its neighbours.
    slots = {
        page.blocks[j].section: lines[i].slot for j, i in found.items() if stayed(lines[i], page.blocks[j])
    }
    order = [found[j] for j in sorted(found)]
    runs = SequenceMatcher(None, order, sorted(order), autojunk=False).get_matching_blocks()
    in_order = {index for run in runs for index in order[run.a : run.a + run.size]}
    pairs = []
    for j, block in enumerate(page.blocks):
        slot = block.slot or slots.get(block.section, BODY)
        if j not in found:
            pairs.append(Pair(block, None, slot))
            continue
        line = lines[found[j]]
        decorated = _bare(block.markdown) != _bare(line.written)
        reworded = comparable(block.text) != comparable(line.text)
        pairs.append(
            Pair(block, line, slot, reworded, not stayed(line, block), decorated or found[j] not in in_order)
        )
    return tuple(pairs)


def _bare(markdown: str) -> str:
    return "".join(markdown.replace("\\", "").split())
