"""What a file means that another home has written, such as one that git has pulled.

Its linked lines are that home's atoms, and keep their ids. A scenario lists every atom, so it says which hold.
A persona only picks some, so a line that leaves it retracts nothing. Any other line was typed, as in an `Edit`.
"""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from pyramid.atoms import acts
from pyramid.atoms.acts import SYNCED
from pyramid.atoms.statement_text import attributed
from pyramid.atoms.timeline import supersede
from pyramid.documents import markup
from pyramid.documents.blocks import Block
from pyramid.documents.comparison import Comparison, Pair
from pyramid.documents.line_text import REPLACED_ON, comparable, own_words, says, statement_in
from pyramid.documents.patches import inert, located
from pyramid.documents.sections import HISTORY, INDEX, PINNED, SOURCES
from pyramid.editing.edits import Edit
from pyramid.errors import PyramidError
from pyramid.personas.slots import slot_for, slot_types
from pyramid.records import OWNER, Message
from pyramid.store.rows import ELSEWHERE, Cause, Document, Line, Stale, StoredAtom, times_of
from pyramid.store.space import Store
from pyramid.text.names import make_id
from pyramid.text.owners import project_name
from pyramid.text.times import now, parse_time

# A home knows only that the other one kept an atom, and whether it gave it room on a persona.
_KEPT, _ON_A_PERSONA = 0.5, 0.75
_STATED = re.compile(r", (typed|remembered) \d{4}-\d\d-\d\d, m-")
_REPORTED = re.compile(r"\(reported by ([^()]+)\)(?:\s*\([^()]*\))*$")
_LAST_SAID = re.compile(r"\((?:said|说于) (\d{4}-\d\d-\d\d)\)")


class Arrival(Edit):
    _by = ELSEWHERE

    def __init__(
        self, store: Store, document: Document, comparison: Comparison, trusted: bool, muddled: bool = False
    ) -> None:
        """`muddled`: a merge has mixed two sides' headings, so where a line stands is nobody's choice."""
        super().__init__(store, document, comparison, trusted)
        self._muddled = muddled
        blocks = (pair.block for pair in comparison.pairs)
        self._quotes = {block.atoms[0]: block.text for block in blocks if block.kind == "footnote"}
        self._ended: list[Block] = []

    def add(self) -> None:
        super().add()
        # Its quotes are of messages that only the other home has, so they stay as they are.
        for place, pair in enumerate(self._comparison.pairs):
            block = pair.block
            if block.kind == "footnote" and (not pair.line or pair.reworded) and (atom := self._named(block)):
                line = Line(f"footnote:{atom.id}", atom.id, "footnote", "placed", SOURCES, block.markdown)
                self.lines[place] = located(line, block)

    def delete(self) -> None:
        for block in self._ended:
            self._end(block)
        shown = {line.atom for line in self.lines if line.role in ("item", "prose", "history")}
        self._drop_twins(shown)
        for key in {line.key for line in self._gone if line.role == "advice"} - {
            line.key for line in self.lines
        }:
            self._hide(key)
        gone = (line.atom for line in self._gone if line.role in ("item", "prose", "history"))
        for atom in self._store.atoms.get(id for id in gone if id not in shown).values():
            places = self._store.documents.placements([atom.id])
            homes = [p.document for p in places if p.kind == "scenario" and p.document != self.document.id]
            if self.document.kind == "persona":
                if atom.is_current and atom.typed_in == self.document.id and not homes:
                    acts.retract(self._store, atom, self.document.id, ELSEWHERE)
            elif homes:
                self._refile(atom, homes[0])
            elif atom.is_current or any(
                each.atom == atom.id for each in self._gone if each.role == "history"
            ):
                acts.retract(self._store, atom, self.document.id, ELSEWHERE)

    def _read(self, pair: Pair) -> Line:
        block, line = pair.block, pair.line
        if block.kind == "footnote":
            return line or inert(block)
        if not block.atoms or block.struck or block.by_llm:
            return super()._read(pair)
        atom = self._named(block)
        if pair.slot == INDEX and block.markdown.startswith("["):
            return Line(
                f"index:{atom and atom.scenario}",
                atom.id if atom else None,
                "index",
                "generated",
                INDEX,
                block.markdown,
            )
        is_same = line and line.atom == block.atoms[0] and line.role != "kept"
        if line and is_same and not pair.reworded and not (pair.moved and self.document.kind == "scenario"):
            if self._muddled and pair.moved:
                return replace(line, slot=pair.slot)
            return super()._read(replace(pair, handled=False))
        words = REPLACED_ON.sub("", block.text)
        atom = self._rewording(atom, words) if atom else self._ended_twin(block.atoms[0], words)
        if atom and not (self._belongs(atom) and _says(words, atom)):
            return super()._read(pair)
        if line and not is_same:
            self._gone.append(line)
        if (atom := atom or self._created(pair, words)) is None:
            return inert(block)
        self._held.add(atom.id)
        return self._in_persona(pair, atom) if self.document.kind == "persona" else self._listed(pair, atom)

    def _rewording(self, linked: StoredAtom, words: str) -> StoredAtom:
        """A reworded line keeps its old link for a while, and the other home may have met it like that."""
        atom: StoredAtom | None = linked
        seen = set()
        while atom and atom.id not in seen:
            if _says(words, atom):
                return atom
            seen.add(atom.id)
            atom = self._store.atoms.one(atom.superseded_by or "")
        return linked

    def _twins(self, id: str, text: str) -> list[StoredAtom]:
        """A typed line's id rests on its file's first marker. A merge can change that, and give it two ids."""
        ids = {make_id("a", marker, text) for marker in self._comparison.markers}
        return list(self._store.atoms.get(ids - {id} if id in ids else ()).values())

    def _ended_twin(self, id: str, words: str) -> StoredAtom | None:
        return next((each for each in self._twins(id, statement_in(words)[0]) if not each.is_current), None)

    def _drop_twins(self, shown: set[str | None]) -> None:
        """Every home keeps the same one."""
        for atom in self._store.atoms.get(shown).values():
            twins = self._twins(atom.id, atom.text) if atom.is_current else ()
            if any(each.is_current and each.id < atom.id and each.id in shown for each in twins):
                acts.retract(self._store, atom, self.document.id, ELSEWHERE)

    def _created(self, pair: Pair, words: str) -> StoredAtom | None:
        store, document, id = self._store, self.document, pair.block.atoms[0]
        (text, date), owner = statement_in(words), self._person()
        reporter, stated = _REPORTED.search(words), _STATED.search(self._quotes.get(id, ""))
        is_typed_here = document.kind == "scenario" and not date
        origin = (
            "typed" if is_typed_here else "reported" if reporter else stated[1] if stated else "extracted"
        )
        message = (
            acts.unused_entry(store, text)
            or store.messages.add(Message("", text, "user", owner, SYNCED, _day(date) or now(), id, SYNCED))[
                0
            ]
        )
        if message is None or message.text != text or not store.atoms.is_free(id):
            return None
        store.messages_db.flush()
        atom, citation = acts.stated(store, message, "typed", owner)
        is_bare = origin == "extracted" and not text.lower().startswith(owner.lower())
        atom = replace(
            atom,
            id=id,
            text=attributed(OWNER if project_name(owner) else owner, text) if is_bare else text,
            subject=owner,
            personal=False,
            origin=origin,
            made_by=reporter[1] if reporter else ELSEWHERE if origin == "extracted" else atom.made_by,
            weight=acts.WEIGHTS.get(origin, _KEPT),
            scenario=document.id if document.kind == "scenario" else None,
            typed_in=document.id if is_typed_here else None,
            section=pair.block.section if is_typed_here else None,
            **times_of(message.at),
        )
        citation = replace(citation, atom=id, wording=atom.text, origin=origin)
        store.matters.queue(id)
        return self._timeline.create(atom, citation, Cause(ELSEWHERE, message.id, document.id))

    def _in_persona(self, pair: Pair, atom: StoredAtom) -> Line:
        store, document, block = self._store, self.document, pair.block
        if atom.is_current and store.atoms.came_from_elsewhere(atom.id):
            said = _LAST_SAID.search(block.text)
            is_typed_here = atom.origin == "typed" and not atom.typed_in
            chosen = replace(
                atom,
                personal=True,
                type=slot_types(self.document.key)[pair.slot][0]
                if pair.slot in slot_types(self.document.key)
                and slot_for(atom) != pair.slot
                and not self._muddled
                else atom.type,
                weight=max(atom.weight, _ON_A_PERSONA),
                last_said=max(atom.last_said, _day(said and said[1]) or atom.last_said),
                typed_in=document.id if is_typed_here else atom.typed_in,
                section=block.section if is_typed_here else atom.section,
            )
            if chosen != atom:
                atom = store.atoms.save(chosen, "moved", Cause(ELSEWHERE, document=document.id))
        is_plain = markup.without_source_links(block.markdown) == markup.escape(block.text)
        hold = "generated" if is_plain and pair.slot in (*slot_types(self.document.key), PINNED) else "placed"
        return Line(
            atom.id,
            atom.id,
            "item",
            "typed" if atom.typed_in == document.id else hold,
            pair.slot,
            block.markdown,
        )

    def _listed(self, pair: Pair, atom: StoredAtom) -> Line:
        store, document, block = self._store, self.document, pair.block
        is_history = bool(REPLACED_ON.search(block.text))
        was_history = bool(pair.line and pair.line.role == "history")
        # A merge keeps a line that this home deleted if the line beside it changed, so that brings nothing back.
        is_back = (
            store.atoms.retracted_by(atom.id) == ELSEWHERE if atom.status == "retracted" else was_history
        )
        if is_back and not atom.is_current and not is_history:
            atom = acts.restore(store, atom, document.id, ELSEWHERE)
        # Where two homes filed one atom apart, both choose the same file.
        home = store.documents.one(atom.scenario)
        if atom.status != "retracted" and (home is None or document.path < home.path):
            self._refile(atom, document.id)
        if is_history:
            self._ended.append(block)
            if len(block.atoms) == 1 and atom.status != "superseded":
                return inert(block)
            return Line(f"history:{atom.id}", atom.id, "history", "generated", HISTORY, block.markdown)
        hold = "typed" if atom.typed_in == document.id else "generated"
        return Line(atom.id, atom.id, "item", hold, pair.slot, block.markdown)

    def _refile(self, atom: StoredAtom, scenario: str) -> None:
        if atom.scenario != scenario:
            typed_in = scenario if atom.typed_in and atom.typed_in == atom.scenario else atom.typed_in
            moved = replace(atom, scenario=scenario, typed_in=typed_in)
            self._store.documents.mark([atom.scenario], Stale.LATER)
            self._store.atoms.save(moved, "moved", Cause(ELSEWHERE, document=self.document.id))

    def _end(self, block: Block) -> None:
        atom, successor = self._named(block), self._store.atoms.one(block.atoms[-1])
        if atom is None or not atom.is_current:
            return
        if successor is None or successor.id == atom.id:
            acts.retract(self._store, atom, self.document.id, ELSEWHERE)
        elif self._store.atoms.last_successors([successor.id])[successor.id] != atom.id:
            supersede(self._store, atom, successor, Cause(ELSEWHERE, document=self.document.id))


def _says(line: str, atom: StoredAtom) -> bool:
    """A scenario may put the subject before the words, and a persona doesn't. A home may add a full stop."""
    forms = {comparable(each).rstrip(".。") for each in (own_words(atom), own_words(atom).partition(": ")[2])}
    return says(line, atom) or comparable(statement_in(line)[0]).rstrip(".。") in forms


def _day(date: str | None) -> datetime | None:
    with suppress(PyramidError):
        return parse_time(date) if date else None
    return None
