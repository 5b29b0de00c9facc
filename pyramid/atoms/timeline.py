"""Placing a new atom among the others, by when things were said and never by when they arrived."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from pyramid.atoms.claims import may_be_rivals, wording_key
from pyramid.atoms.labels import Verdict
from pyramid.documents.line_text import DATE_NOTE, own_words
from pyramid.store.people import People
from pyramid.store.rows import PERSON, Cause, Citation, Stale, StoredAtom
from pyramid.store.space import Store
from pyramid.text.mentions import mentions
from pyramid.text.times import micros

# How many atoms in the same words are looked at, on each side in time. It keeps the cost of one more atom flat.
_NEIGHBOURS = 10
# Whose wording a repeat keeps.
_STANDING = {"reported": 0, "extracted": 1, "remembered": 2, "typed": 3}
DISAGREE = "They seem to disagree, and nothing plainly says that it changed."

# By a rival's id: how the later said of it and the atom in hand bears on the earlier.
Verdicts = Mapping[str, Verdict]


class Timeline:
    """It runs no model: verdicts are handed in. The caller holds the write lock and a transaction."""

    def __init__(self, store: Store, leaving: Container[str] = ()) -> None:
        """Atoms that are `leaving` take in no repeat."""
        self._store, self._leaving = store, leaving
        self._people = People(store)

    def admit(
        self,
        new: StoredAtom,
        citation: Citation,
        cause: Cause,
        verdicts: Verdicts | None = None,
        corrects: StoredAtom | None = None,
    ) -> StoredAtom:
        """Store a statement, as a new atom or as one more source of the atom that it repeats.

        With no verdicts, only the very same words are a repeat, and a new atom is queued for the judge.
        """
        twins = self._store.atoms.sharing_keys([wording_key(new)], new.last_said, _NEIGHBOURS)
        same = (twin.id for twin in twins if twin.id not in self._leaving)
        known = {**(verdicts or {}), **dict.fromkeys(same, Verdict.SAME)}
        known.pop(corrects.id if corrects else "", None)
        rivals = self._open_rivals(new, known)
        if new.type == "instruction" and rivals:
            # Rules that are given in one breath are meant to hold together.
            beside = {each.atom for each in self._store.atoms.citing([citation.message])}
            rivals = [each for each in rivals if each.id not in beside or known[each.id] is Verdict.SAME]
        if repeated := self._repeated(new, rivals, known):
            atom = self._repeat(repeated, new, citation, cause)
        else:
            atom = self.create(new, citation, cause)
            if verdicts is None:
                self._store.matters.queue(atom.id)
            for rival in rivals:
                atom = self._weigh(atom, rival, known[rival.id], cause)
            self._dispute_corrections(atom, known, cause)
        if corrects and new.origin == "typed":
            self._inherit_conflicts(corrects, atom, cause)
            supersede(self._store, corrects, atom, cause, "corrected")
        elif corrects:
            self.replace(corrects, atom, cause)
        return atom

    def settle(self, atom: StoredAtom, verdicts: Verdicts, cause: Cause) -> None:
        """Apply the verdicts on an atom that was queued. Its id is out in the world, so it merges with none."""
        atoms = self._store.atoms
        disputed = {id for c in self._store.conflicts.unresolved([atom.id]) for id in (c.older, c.newer)}
        is_foreign = atoms.came_from_elsewhere(atom.id)
        for rival in self._open_rivals(atom, verdicts):
            # What came from another home was judged there, and a person may have had the last word.
            is_settled = rival.id in disputed or (is_foreign and atoms.came_from_elsewhere(rival.id))
            if not is_settled and rival.superseded_by != atom.id and atom.superseded_by != rival.id:
                atom = self._weigh(atom, rival, verdicts[rival.id], cause)
        self._dispute_corrections(atom, verdicts, cause)

    def _dispute_corrections(self, new: StoredAtom, verdicts: Verdicts, cause: Cause) -> None:
        """Words that a person corrected by hand, said again, disagree with the correction, however unlike it is."""
        atoms = self._store.atoms
        same = atoms.get(id for id, verdict in verdicts.items() if verdict is Verdict.SAME).values()
        ends = atoms.last_successors(each.id for each in same if each.never_held)
        for holding in atoms.get(ends.values()).values() if new.origin != "typed" and ends else ():
            if holding.is_current and verdicts.get(holding.id) is not Verdict.SAME and holding.id != new.id:
                self._dispute(holding, new, "Later words repeat what a person had corrected.", cause)

    def _inherit_conflicts(self, old: StoredAtom, new: StoredAtom, cause: Cause) -> None:
        """Rewording one side settles nothing, unless it now says what the other says."""
        for conflict in self._store.conflicts.unresolved([old.id]):
            older, newer = (new.id if id == old.id else id for id in (conflict.older, conflict.newer))
            sides = self._store.atoms.get([older, newer])
            if older != newer:
                self._dispute(sides[older], sides[newer], conflict.reason, replace(cause, document=None))

    def index(self, atom: StoredAtom) -> None:
        """Make an atom findable by its wording and its entities. Call again when its words or aliases change."""
        named = self._store.mentions.names_still_in(atom.id, atom.text)
        said = DATE_NOTE.sub("", own_words(atom))
        self._store.mentions.set(atom.id, mentions(said, atom.subject, atom.owner, named))
        # Only its own links retire a record, so it is nobody's rival.
        self._store.atoms.set_keys(atom, () if atom.is_record else [wording_key(atom)])

    def _open_rivals(self, new: StoredAtom, verdicts: Verdicts) -> list[StoredAtom]:
        """In the order they were said. What was replaced before `new` was said has no bearing on it."""
        related = (id for id, verdict in verdicts.items() if verdict is not Verdict.UNRELATED)
        rivals = [
            each for each in self._store.atoms.get(related).values() if may_be_rivals(self._people, each, new)
        ]
        ends = self._store.atoms.first_said(each.superseded_by for each in rivals)
        return sorted(
            (
                a
                for a in rivals
                if a.status != "superseded"
                or a.superseded_by not in ends
                or ends[a.superseded_by] > new.last_said
            ),
            key=lambda atom: (atom.first_said, atom.seq or 0),
        )

    def _repeated(
        self, new: StoredAtom, rivals: Sequence[StoredAtom], verdicts: Verdicts
    ) -> StoredAtom | None:
        said = new.last_said
        for rival in reversed(rivals):
            if (
                rival.prose
                or new.prose
                or not self._may_merge(rival, new)
                or verdicts[rival.id] is not Verdict.SAME
            ):
                continue
            if (ended := self._ended(rival)) and (
                said >= ended if rival.status == "superseded" else said > ended
            ):
                continue
            between = (each for each in rivals if said < each.first_said < rival.first_said)
            if not any(verdicts[each.id] is Verdict.REPLACES for each in between):
                return rival
        return None

    def _may_merge(self, rival: StoredAtom, new: StoredAtom) -> bool:
        """Each person's page rests on that person's words."""
        same_person = self._people.key(rival.owner) == self._people.key(new.owner)
        return same_person or not (rival.personal or new.personal)

    def _ended(self, atom: StoredAtom) -> datetime | None:
        """Saying it after this is news again. Saying it before is the same evidence, and revives nothing."""
        if atom.status == "retracted":
            return self._store.atoms.retracted_at(atom.id)
        if atom.status == "superseded":
            successor = self._store.atoms.one(atom.superseded_by or "")
            return successor.first_said if successor else atom.valid_until
        return atom.stated_until if atom.stated_until and atom.stated_until > atom.last_said else None

    def create(self, new: StoredAtom, citation: Citation, cause: Cause) -> StoredAtom:
        """Store an atom as it is, set against no other."""
        atom = self._store.atoms.save(new, new.origin, cause)
        self._store.atoms.cite(citation)
        self.index(atom)
        return atom

    def _repeat(self, atom: StoredAtom, new: StoredAtom, citation: Citation, cause: Cause) -> StoredAtom:
        self._store.atoms.cite(replace(citation, atom=atom.id))
        if _STANDING[new.origin] > _STANDING[atom.origin]:
            atom = replace(atom, text=new.text, origin=new.origin, made_by=new.made_by, type=new.type)
        if new.typed_in:
            atom = replace(atom, text=new.text, typed_in=new.typed_in, section=new.section)
        atom = replace(
            atom,
            mentions=self._store.atoms.mentions(atom.id),
            weight=max(atom.weight, new.weight),
            personal=atom.personal or new.personal,
            pinned=atom.pinned or new.pinned,
            facet=atom.facet or new.facet,
            ending=atom.ending or new.ending,
            first_said=min(atom.first_said, new.first_said),
            last_said=max(atom.last_said, new.last_said),
            valid_from=min(atom.valid_from, new.valid_from),
        )
        atom = self._store.atoms.save(atom, "repeated", cause)
        self.index(atom)
        return atom

    def _weigh(self, new: StoredAtom, rival: StoredAtom, verdict: Verdict, cause: Cause) -> StoredAtom:
        """Settle one pair, and return the new atom as it then stands."""
        if rival.status == "retracted":
            return new
        if rival.first_said < new.first_said < rival.last_said and verdict is Verdict.REPLACES:
            rival = self._split(rival, new, cause)
        older, newer = sorted((rival, new), key=lambda atom: (atom.first_said, atom.seq or 0))
        if verdict is Verdict.REPLACES:
            self.replace(older, newer, cause)
            return self._store.atoms.one(new.id) or new
        if verdict is Verdict.CONTRADICTS and older.is_current and newer.is_current:
            self._dispute(older, newer, DISAGREE, cause)
        elif self._may_merge(older, newer):
            self._store.matters.link(older.id, newer.id)
        return new

    def _dispute(self, older: StoredAtom, newer: StoredAtom, reason: str, cause: Cause) -> None:
        self._store.conflicts.open(older.id, newer.id, reason)
        # The files may show both already, and must now say that they disagree.
        shown = self._store.documents.placements([older.id, newer.id])
        self._store.documents.mark(
            (each.document for each in shown if each.document != cause.document), Stale.NOW
        )

    def replace(self, older: StoredAtom, newer: StoredAtom, cause: Cause) -> None:
        """Supersede, or open a conflict where a person's hand protects the older."""
        if not older.is_current:
            successor = self._store.atoms.one(older.superseded_by or "")
            # A change that arrives late slots in between. A person's correction keeps its place.
            late = successor and successor.origin != "typed" and successor.first_said > newer.first_said
            if late and older.status == "superseded":
                supersede(self._store, older, newer, cause)
        elif reason := self._protection(older, newer):
            self._dispute(older, newer, reason, cause)
        else:
            supersede(self._store, older, newer, cause)
            if newer.weight < older.weight:
                # "Moved to Lisbon" matters as much as the home that it replaces.
                self._store.atoms.put(replace(newer, weight=older.weight))

    def _protection(self, older: StoredAtom, newer: StoredAtom) -> str | None:
        if older.origin == "typed":
            return "Later words disagree with a line that a person wrote."
        if older.pinned:
            return "Later words disagree with a pinned line."
        steps = self._store.atoms.history(older.id)
        restored = (s["at_us"] for s in steps if (s["action"], s["by"]) == ("restored", PERSON))
        if max(restored, default=0) > micros(newer.last_said) > 0:
            return "A person brought back a line that this had replaced."
        if newer.origin == "reported" and older.origin != "reported":
            return "An agent's report disagrees with the person's own words."
        of_themselves = self._people.key(older.subject) == self._people.key(older.owner)
        if of_themselves and newer.origin != "typed" and not self._may_merge(older, newer):
            return "Someone else disagrees with what this person said of themselves."
        return None

    def _split(self, atom: StoredAtom, change: StoredAtom, cause: Cause) -> StoredAtom:
        """It was said, changed, and said again. The earlier time becomes an atom of its own, which ended."""
        store = self._store
        citations = store.atoms.citations([atom.id])[atom.id]
        early = [each for each in citations if each.said <= change.first_said]
        late = citations[len(early) :]
        if not early or not late:
            return atom
        first = replace(
            atom,
            id=store.atoms.free_id(early[0].message, early[0].start, "before"),
            seq=None,
            text=early[0].wording,
            origin=early[0].origin,
            last_said=early[-1].said,
            mentions=len(early),
            pinned=False,
            typed_in=None,
        )
        for each in early:
            store.atoms.uncite(each)
            store.atoms.cite(replace(each, atom=first.id))
        self.index(supersede(store, first, change, cause))
        for earlier in store.atoms.replaced_by([atom.id]):
            if earlier.last_said <= first.first_said:
                supersede(store, earlier, first, cause)
        since = late[0].said
        return store.atoms.save(
            replace(atom, first_said=since, valid_from=since, mentions=len(late)), "split", cause
        )


def supersede(
    store: Store, older: StoredAtom, newer: StoredAtom, cause: Cause, action: str = "superseded"
) -> StoredAtom:
    # "Moved last week" ends the old home last week, unless the old home was still affirmed after that.
    began = min(newer.valid_from, newer.first_said)
    until = began if began > older.last_said else max(newer.first_said, older.first_said)
    until = min(until, older.stated_until or until)
    if action in ("corrected", "rejected"):
        # It was wrong, so it never held.
        until = min(older.valid_from, older.first_said)
    ended = replace(older, status="superseded", superseded_by=newer.id, valid_until=until)
    return store.atoms.save(ended, action, cause)
