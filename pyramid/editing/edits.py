"""What a person's edit of one file means for the atoms. The caller holds the write lock and a transaction."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches

from pyramid.atoms import acts
from pyramid.atoms.timeline import Timeline, supersede
from pyramid.documents.blocks import Block
from pyramid.documents.comparison import Comparison, Pair
from pyramid.documents.line_text import ADVISED, DISPUTE_LABEL, REPLACED_ON, comparable, says, statement_in
from pyramid.documents.patches import inert, located
from pyramid.documents.sections import HISTORY, INDEX, PINNED
from pyramid.errors import PyramidError
from pyramid.personas.slots import slot_for, slot_types
from pyramid.records import OWNER, Message
from pyramid.store.people import People
from pyramid.store.rows import PERSON, Cause, Document, Line, StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import make_id, slug
from pyramid.text.owners import project_name
from pyramid.text.times import now, parse_time
from pyramid.text.words import content_words, similarity

# A rewording that keeps this much of its words is still about the same thing, so it keeps its type and subject.
_SAME_MATTER = 0.5
_SAME_WORD = 0.7


class Edit:
    """One saved file. `add` runs for every saved file before any `delete`, so that a move is not a deletion."""

    _by = PERSON

    def __init__(self, store: Store, document: Document, comparison: Comparison, trusted: bool) -> None:
        """Not `trusted`: the text it was edited from is unknown, so only its new words count."""
        self._file = next(iter(comparison.markers), document.id)
        self._store, self._comparison, self._trusted = store, comparison, trusted
        self._timeline, self._people = Timeline(store), People(store)
        self.document = document
        self.lines: list[Line] = []
        self._gone = list(comparison.gone)
        self._revived: dict[str, StoredAtom] = {}
        self._held = {pair.line.atom for pair in comparison.pairs if pair.line and pair.line.role == "item"}

    def add(self) -> None:
        self.lines = [located(self._read(pair), pair.block) for pair in self._comparison.pairs]
        before = [*self._comparison.gone, *(pair.line for pair in self._comparison.pairs if pair.line)]
        was, now_pinned = _pinned(before), _pinned(self.lines)
        standing = {line.atom for line in self.lines if line.role in ("item", "prose")}
        for atom in self._store.atoms.get((was ^ now_pinned) & standing if self._trusted else ()).values():
            if atom.is_current:
                acts.pin(self._store, atom, atom.id in now_pinned, self.document.id)
        shown = {line.key for line in self.lines}
        self.document = replace(
            self.document, hidden=tuple(k for k in self.document.hidden if k not in shown)
        )

    def delete(self) -> None:
        keys = {line.key for line in self.lines}
        for line in self._gone:
            if line.key in keys:
                continue
            if line.role in ("index", "summary") or line.key.startswith("advice:"):
                self._hide(line.key)
            elif line.role == "history" and (atom := self._store.atoms.one(line.atom or "")):
                if atom.status == "superseded":
                    acts.retract(self._store, atom, self.document.id)
            elif line.role in ("item", "prose") and (atom := self._store.atoms.one(line.atom or "")):
                self._delete(atom)

    def _delete(self, atom: StoredAtom) -> None:
        here = self.document
        places = self._store.documents.placements([atom.id])
        moved_to = next((each for each in places if each.document != here.id and each.hold == "pasted"), None)
        if moved_to is None:
            disputes = self._store.conflicts.unresolved([atom.id])
            if newer := next((self._revived[c.newer] for c in disputes if c.newer in self._revived), None):
                # This save undoes one that brought the older back.
                supersede(self._store, atom, newer, acts.act(self._store, "moved", atom.id, here.id))
            elif atom.is_current:
                acts.retract(self._store, atom, here.id)
            return
        if here.kind == "persona":
            self._hide(atom.id)
        atom = replace(
            atom,
            scenario=moved_to.document if moved_to.kind == "scenario" else atom.scenario,
            typed_in=moved_to.document if atom.typed_in == here.id else atom.typed_in,
        )
        self._store.atoms.save(atom, "moved", acts.act(self._store, "moved", atom.id, here.id))

    def _hide(self, key: str) -> None:
        self.document = replace(self.document, hidden=(*self.document.hidden, key))

    def _read(self, pair: Pair) -> Line:
        block, line = pair.block, pair.line
        if line is None or (line.role == "kept" and not line.key and (pair.reworded or "~~" in line.written)):
            return inert(block) if block.struck else self._new(pair)
        if line.role == "history" and pair.moved and pair.slot != HISTORY and not pair.reworded:
            return self._placed(pair, self._store.atoms.one(line.atom or ""))
        if line.role == "history" and (pair.reworded or block.struck):
            self._gone.append(line)
            return self._corrected_history(pair, self._store.atoms.one(line.atom or ""))
        if line.role == "summary" and pair.slot == PINNED and not (pair.reworded or block.struck):
            # Its atoms are pinned, and take its place. A copy of their words would miss what becomes of them.
            for each in self._store.atoms.get(block.atoms).values():
                if each.is_current:
                    acts.pin(self._store, each, True, self.document.id)
            return replace(line, slot=PINNED)
        if line.role == "summary" and (pair.reworded or pair.moved or block.struck):
            # From here on these are a person's words, and the atoms that they drew on stay as they are.
            self._gone.append(line)
            return inert(block) if block.struck else self._typed(pair, None)
        if line.role not in ("item", "prose"):
            edited = pair.reworded or block.struck
            return replace(line, role="kept", hold="typed", written=block.markdown) if edited else line
        if block.struck:
            self._gone.append(line)
            return inert(block)
        atom = self._store.atoms.one(line.atom or "")
        if pair.reworded:
            return self._reworded(pair, line, atom)
        if pair.moved and atom:
            self._moved(atom, pair)
        if not (pair.moved or pair.handled):
            return line
        hold = "placed" if line.hold == "generated" else line.hold
        return replace(line, hold=hold, slot=pair.slot, written=block.markdown)

    def _reworded(self, pair: Pair, line: Line, atom: StoredAtom | None) -> Line:
        named = self._named(pair.block)
        if named and named.id != line.atom and says(pair.block.text, named):
            # The editor's undo brought back an earlier line.
            self._gone.append(line)
            return self._placed(pair, named)
        same_date = statement_in(pair.block.text)[1] in (None, statement_in(line.text)[1])
        if atom and same_date and says(pair.block.text, atom):
            return replace(
                line, hold="placed" if line.hold == "generated" else line.hold, written=pair.block.markdown
            )
        if (
            atom
            and atom.status == "superseded"
            and not atom.never_held
            and _respells(pair.block.text, line.text)
        ):
            # It was replaced while the editor was open. Its author has mended the old fact, not renewed it.
            self._gone.append(replace(line, key=f"history:{atom.id}", role="history"))
            self._corrected_history(pair, atom)
            return replace(line, key=f"corrected:{atom.id}", atom=None, hold="generated")
        return self._typed(pair, atom)

    def _new(self, pair: Pair) -> Line:
        block = pair.block
        named = self._named(block)
        if ADVISED.search(block.text):
            return inert(block)
        if block.kind == "footnote":
            ours = named and not self._trusted
            return (
                Line(f"footnote:{named.id}", named.id, "footnote", "generated")
                if named and ours
                else inert(block)
            )
        if role := self._about_an_atom(pair):
            if role == "history" and named and named.status == "retracted" and self._trusted:
                acts.restore(self._store, named)
            key = named and (named.id if role == "history" else named.scenario)
            return Line(f"{role}:{key}", named.id, role, "generated", pair.slot) if named else inert(block)
        if named and self._belongs(named) and says(block.text, named):
            return self._placed(pair, named)
        if block.by_llm and len(block.atoms) > 1:
            return self._summary(pair)
        # A second line with the same link is a new line that was started from a copy.
        return self._typed(
            pair, named if named and named.id not in self._held and self._belongs(named) else None
        )

    def _summary(self, pair: Pair) -> Line:
        """A model's line that was put back, or came from another home. It must not pass for a person's words."""
        block = pair.block
        for each in self._store.proposals.of_document(self.document.id):
            if each.atoms == block.atoms and comparable(each.text) == comparable(statement_in(block.text)[0]):
                self._store.proposals.put(replace(each, retired=False))
                return Line(each.id, each.atoms[0], "summary", "generated", pair.slot, block.markdown)
        return inert(block)

    def _about_an_atom(self, pair: Pair) -> str | None:
        if pair.block.atoms and pair.slot == INDEX and pair.block.markdown.startswith("["):
            return "index"
        return "history" if len(pair.block.atoms) > 1 and pair.slot == HISTORY else None

    def _named(self, block: Block) -> StoredAtom | None:
        return self._store.atoms.one(block.atoms[0]) if block.atoms else None

    def _belongs(self, atom: StoredAtom) -> bool:
        """A line copied to someone else's persona is a new statement about them."""
        return self.document.kind != "persona" or self._people.key(atom.owner) == self._people.key(
            self.document.key
        )

    def _placed(self, pair: Pair, atom: StoredAtom | None) -> Line:
        if atom is None:
            return inert(pair.block)
        hold = "typed" if atom.typed_in == self.document.id else "pasted" if self._trusted else "generated"
        if self._trusted and not atom.is_current:
            atom = self._revived[atom.id] = acts.restore(self._store, atom, self.document.id)
            if self.document.kind == "scenario":
                self._store.atoms.file_under([atom.id], self.document.id)
            hold = "typed" if hold == "typed" else "placed"
        self._held.add(atom.id)
        return Line(atom.id, atom.id, "item", hold, pair.slot, pair.block.markdown)

    def _moved(self, atom: StoredAtom, pair: Pair) -> None:
        if self.document.kind == "scenario":
            # The move may have ended it, or opened it again.
            self._store.documents.mark_linking_to(self.document.id)
        retyped = (
            self.document.kind == "persona"
            and pair.slot in slot_types(self.document.key)
            and slot_for(atom) != pair.slot
        )
        if atom.is_current and (retyped or atom.typed_in == self.document.id):
            type = slot_types(self.document.key)[pair.slot][0] if retyped else atom.type
            cause = acts.act(self._store, "moved", atom.id, self.document.id)
            self._store.atoms.save(replace(atom, type=type, section=pair.block.section), "moved", cause)

    def _corrected_history(self, pair: Pair, old: StoredAtom | None) -> Line:
        """The corrected words held for the period of the old ones, which are retracted."""
        text = statement_in(REPLACED_ON.sub("", pair.block.text))[0]
        if (
            pair.block.struck
            or not old
            or old.status != "superseded"
            or not (message := entry_for(self._store, self.document, pair.block, text))
        ):
            return inert(pair.block)
        atom, citation = acts.stated(self._store, message, "typed", old.owner)
        period = ("first_said", "last_said", "valid_from", "valid_until", "status", "superseded_by")
        atom = replace(
            atom, **{name: getattr(old, name) for name in (*period, "type", "personal", "scenario")}
        )
        atom = self._store.atoms.save(atom, "typed", Cause(PERSON, message.id, self.document.id))
        self._store.atoms.cite(citation)
        self._timeline.index(atom)
        self._store.atoms.save(replace(old, superseded_by=atom.id), "corrected", Cause(PERSON, message.id))
        self._store.atoms.put(old)
        return Line(f"history:{atom.id}", atom.id, "history", "generated", pair.slot, pair.block.markdown)

    def _typed(self, pair: Pair, old: StoredAtom | None) -> Line:
        store, document, block = self._store, self.document, pair.block
        text, date = (
            statement_in(block.text) if old or block.atoms else (DISPUTE_LABEL.sub("", block.text), None)
        )
        if old is None and (earlier := self._taken_back(text)):
            atom = acts.restore(store, earlier, document.id, self._by)
            self._held.add(atom.id)
            return Line(atom.id, atom.id, block.kind, "typed", pair.slot, block.markdown)
        if (message := acts.unused_entry(store, text) or entry_for(store, document, block, text)) is None:
            return inert(block)
        atom, citation = acts.stated(store, message, "typed", old.owner if old else self._person())
        atom = self._in_place(atom, pair, old)
        with suppress(PyramidError):
            atom = replace(atom, valid_from=parse_time(date)) if date else atom
        # Every home that reads this line gives it the same id.
        is_new_id = (
            block.atoms and old is None and block.kind == "item" and store.atoms.is_free(block.atoms[0])
        )
        atom = replace(atom, id=block.atoms[0] if is_new_id else store.atoms.free_id(self._file, text))
        cause = Cause(PERSON, message.id, document.id)
        corrects = old if old and old.is_current else None
        if corrects:
            acts.act(store, "corrected", corrects.id)
        atom = self._timeline.admit(atom, replace(citation, atom=atom.id), cause, corrects=corrects)
        self._held.add(atom.id)
        return Line(atom.id, atom.id, block.kind, "typed", pair.slot, block.markdown)

    def _taken_back(self, text: str) -> StoredAtom | None:
        """A line that its author deleted and now puts back keeps its id, which other homes may know it by."""
        atom = self._store.atoms.one(make_id("a", self._file, text))
        if (
            atom
            and atom.status == "retracted"
            and atom.typed_in == self.document.id
            and not atom.superseded_by
        ):
            return atom if self._store.atoms.retracted_by(atom.id) == self._by else None
        return None

    def _in_place(self, atom: StoredAtom, pair: Pair, old: StoredAtom | None) -> StoredAtom:
        """What a typed statement takes from where it stands, and from the line that it rewords."""
        document = self.document
        atom = replace(
            atom,
            typed_in=document.id,
            section=pair.block.section,
            kind="paragraph" if pair.block.kind == "prose" else "statement",
            personal=old.personal if old else document.kind == "persona",
            pinned=pair.slot == PINNED or bool(old and old.pinned and document.kind == "scenario"),
            scenario=document.id if document.kind == "scenario" else old.scenario if old else None,
        )
        if old and old.is_current and atom.valid_from == atom.first_said:
            atom = replace(atom, valid_from=min(old.valid_from, old.first_said))
        if old and similarity(statement_in(pair.block.text)[0], old.text) >= _SAME_MATTER:
            # The subject may be the very word that was corrected.
            kept = set(content_words(old.subject)) <= set(content_words(f"{atom.text} {old.owner} 用户的"))
            atom = replace(atom, type=old.type, subject=old.subject if kept else atom.subject)
        types = slot_types(self.document.key).get(pair.slot) if document.kind == "persona" else None
        if types and slot_for(atom) != pair.slot and atom.type not in types:
            atom = replace(atom, type=types[0])
        return atom

    def _person(self) -> str:
        key = self.document.key.partition("/")[0]
        if self._people.key(key) == OWNER:
            return OWNER
        if project_name(key):
            return key
        name = name if slug(name := re.split("[:：]", self.document.title)[0]) == key else key
        return next((each.title for each in self._store.documents.every("persona") if each.key == key), name)


def entry_for(store: Store, document: Document, block: Block, text: str) -> Message | None:
    """The L0 entry of typed words. The same edit read twice, after a crash, is one entry."""
    identity = make_id("e", document.id, store.documents.next_number(document.id), block.number, text)
    message, _ = store.messages.add(Message("", text, "user", OWNER, acts.EDITS, now(), identity, "edit"))
    store.messages_db.flush()
    return message


def _respells(new: str, old: str) -> bool:
    """Whether every word is still there, or one that is spelt much like it."""
    words = content_words(new)
    return all(get_close_matches(word, words, 1, _SAME_WORD) for word in content_words(old))


def _pinned(lines: list[Line]) -> set[str | None]:
    return {line.atom for line in lines if line.slot == PINNED and line.role in ("item", "prose")}
