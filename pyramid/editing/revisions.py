"""What a person's edit means in a file whose lines only cite memory, such as a skill: it changes no atom.

The caller holds the write lock and a transaction.
"""

from __future__ import annotations

import re
from dataclasses import replace

from pyramid.documents.comparison import Comparison, Pair
from pyramid.documents.patches import inert, located
from pyramid.editing.edits import entry_for
from pyramid.store.rows import Document, Line
from pyramid.store.space import Store
from pyramid.text.names import MESSAGE_ID


class Revision:
    """One saved file, read in the same two passes as an `Edit`."""

    def __init__(self, store: Store, document: Document, comparison: Comparison) -> None:
        self._store, self._comparison = store, comparison
        self.document = document
        self.lines: list[Line] = []

    def add(self) -> None:
        self.lines = [located(self._read(pair), pair.block) for pair in self._comparison.pairs]

    def delete(self) -> None:
        """A line that was deleted or struck is not proposed again, unless the person puts it back."""
        before = [*self._comparison.gone, *(pair.line for pair in self._comparison.pairs if pair.line)]
        keys = [line.key for line in before if line.key and not line.key.startswith("typed:")]
        shown = {line.key for line in self.lines}
        hidden = dict.fromkeys(key for key in (*self.document.hidden, *keys) if key not in shown)
        self.document = replace(self.document, hidden=tuple(hidden))

    def _read(self, pair: Pair) -> Line:
        block, line = pair.block, pair.line
        cites = [*(line.cites.split() if line else ()), *re.findall(MESSAGE_ID, block.markdown)]
        if block.struck or block.kind == "footnote":
            return replace(inert(block), cites=" ".join(dict.fromkeys(cites)))
        if line and line.role != "kept" and not pair.reworded:
            placed = (pair.moved or pair.handled) and line.hold == "generated"
            return replace(line, hold="placed", written=block.markdown) if placed else line
        if (entry := entry_for(self._store, self.document, block, block.text)) is None:
            return inert(block)
        return Line(
            key=line.key if line and line.key else f"typed:{entry.id}",
            atom=line.atom if line else next(iter(block.atoms), None),
            role=block.kind,
            hold="typed",
            slot=line.slot if line else pair.slot,
            written=block.markdown,
            # A rewording may keep words of what it cited, so erasing that must still reach it.
            cites=" ".join(dict.fromkeys([entry.id, *cites])),
        )
