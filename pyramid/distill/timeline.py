"""Placing a new atom among the others, by when things were said and never by when they arrived."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

from pyramid.distill.extraction import standalone
from pyramid.distill.supersession import Claim, Verdict, amend, judge, keys
from pyramid.records import OWNER
from pyramid.store.people import People
from pyramid.store.rows import Cause, Citation, StoredAtom
from pyramid.store.space import Store
from pyramid.text.mentions import mentions
from pyramid.text.names import make_id, slug
from pyramid.text.times import now
from pyramid.text.unicode import has_cjk
from pyramid.text.words import naming

# For each key, how many atoms on each side in time are compared. It keeps the cost of one more atom flat.
NEIGHBOURS = 10
# Whose wording a repeat keeps.
_STANDING = {"reported": 0, "extracted": 1, "remembered": 2, "typed": 3}

_third_person = lru_cache(maxsize=1024)(standalone)


class Timeline:
    """The caller holds the write lock and a transaction."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._people = People(store)

    def admit(
        self,
        new: StoredAtom,
        citation: Citation,
        cause: Cause,
        just_said: Sequence[StoredAtom] = (),
        corrects: StoredAtom | None = None,
        repeats: StoredAtom | None = None,
    ) -> StoredAtom:
        """Store a statement, as a new atom or as one more source of the atom that it repeats.

        `repeats` is an atom that a model took for the same, where the rules would not.
        """
        if amended := self._amended(new, citation, just_said):
            new, citation, corrects = amended
        near = self._store.atoms.sharing_keys(self._keys(new), new.last_said, NEIGHBOURS)
        adjacent = {atom.id for atom in just_said}
        rivals = {atom.id: atom for atom in (*near, *just_said) if self.comparable(atom, new)}
        rivals.pop(corrects.id if corrects else "", None)
        # What was replaced before this was said has no bearing on it, and reading a claim is the costly part.
        ends = self._store.atoms.first_said(atom.superseded_by for atom in rivals.values())
        open_then = (
            a
            for a in rivals.values()
            if a.status != "superseded" or ends.get(a.superseded_by, now()) > new.last_said
        )
        ordered = sorted(open_then, key=lambda atom: (atom.first_said, atom.seq or 0))
        vouched = repeats if repeats and repeats.is_current and self._may_merge(repeats, new) else None
        if repeated := self._repeated(new, ordered) or vouched:
            atom = self._repeat(repeated, new, citation, cause)
        else:
            atom = self._create(new, citation, cause)
            for rival in ordered:
                atom = self._weigh(atom, rival, rival.id in adjacent, cause)
        if corrects and new.origin == "typed":
            supersede(self._store, corrects, atom, cause, "corrected")
        elif corrects:
            self.replace(corrects, atom, cause)
        return atom

    def index(self, atom: StoredAtom) -> None:
        """Make an atom findable as a rival and by its entities. Call again when its words or aliases change."""
        named = self._store.mentions.names_still_in(atom.id, atom.text)
        self._store.mentions.set(atom.id, mentions(atom.text, atom.subject, atom.owner, named))
        # Only its own links retire a record, so it is nobody's rival.
        self._store.atoms.set_keys(atom, () if atom.is_record else self._keys(atom))

    def _keys(self, atom: StoredAtom) -> set[str]:
        return {make_id("k", key) for key in keys(self.claim(atom))}

    def claim(self, atom: StoredAtom) -> Claim:
        text, subject = atom.text, atom.subject
        if atom.origin in ("remembered", "typed"):
            text = _third_person(text, atom.owner, atom.first_said)
        if (person := self._people.key(atom.owner)) != slug(atom.owner):
            # One person under two names must read as one subject.
            name = (
                person.replace("-", " ").title() if person != OWNER else "用户" if has_cjk(text) else "User"
            )
            text = naming(atom.owner).sub(lambda _: name, text)
            subject = naming(atom.owner).sub(lambda _: OWNER if person == OWNER else name, subject)
        return Claim(text, subject, atom.type)

    def comparable(self, rival: StoredAtom, new: StoredAtom) -> bool:
        """One person's instructions, and what is said of their own circle, have no bearing on another's."""
        if rival.is_record:
            return False
        if self._people.key(rival.owner) == self._people.key(new.owner):
            return True
        same_subject = self._people.key(rival.subject) == self._people.key(new.subject)
        impersonal = not rival.personal and not new.personal
        return "instruction" not in (rival.type, new.type) and (same_subject or impersonal)

    def verdict(self, older: StoredAtom, newer: StoredAtom) -> Verdict:
        return judge(self.claim(older), self.claim(newer)).verdict

    def _amended(
        self, new: StoredAtom, citation: Citation, just_said: Sequence[StoredAtom]
    ) -> tuple[StoredAtom, Citation, StoredAtom] | None:
        for older in just_said:
            if older.is_current and (
                text := amend(Claim(older.text, older.subject, older.type), self.claim(new))
            ):
                # The new wording borrows from the earlier message, so erasing that one must reach it.
                borrowed = self._store.atoms.citations([older.id])[older.id][-1].message
                like = {name: getattr(older, name) for name in ("type", "subject", "personal", "weight")}
                return (
                    replace(new, text=text, **like),
                    replace(citation, wording=text, prompted_by=borrowed),
                    older,
                )
        return None

    def _repeated(self, new: StoredAtom, rivals: Sequence[StoredAtom]) -> StoredAtom | None:
        said = new.last_said
        for rival in reversed(rivals):
            if (
                rival.prose
                or new.prose
                or not self._may_merge(rival, new)
                or self.verdict(rival, new) is not Verdict.SAME
            ):
                continue
            if (ended := self._ended(rival)) and (
                said >= ended if rival.status == "superseded" else said > ended
            ):
                continue
            between = (each for each in rivals if said < each.first_said < rival.first_said)
            if not any(self.verdict(new, each) is Verdict.REPLACES for each in between):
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

    def _create(self, new: StoredAtom, citation: Citation, cause: Cause) -> StoredAtom:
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
            first_said=min(atom.first_said, new.first_said),
            last_said=max(atom.last_said, new.last_said),
            valid_from=min(atom.valid_from, new.valid_from),
        )
        atom = self._store.atoms.save(atom, "repeated", cause)
        self.index(atom)
        return atom

    def _weigh(self, new: StoredAtom, rival: StoredAtom, adjacent: bool, cause: Cause) -> StoredAtom:
        """Settle one pair, and return the new atom as it then stands."""
        if rival.status == "retracted":
            return new
        if (
            rival.first_said < new.first_said < rival.last_said
            and self.verdict(rival, new) is Verdict.REPLACES
        ):
            rival = self._split(rival, new, cause)
        older, newer = (rival, new) if rival.first_said <= new.first_said else (new, rival)
        judgement = judge(self.claim(older), self.claim(newer), adjacent)
        if judgement.verdict is Verdict.REPLACES:
            self.replace(older, newer, cause)
            return self._store.atoms.one(new.id) or new
        if judgement.verdict is Verdict.CONFLICT and older.is_current and newer.is_current:
            self._store.conflicts.open(older.id, newer.id, judgement.reason)
        return new

    def replace(self, older: StoredAtom, newer: StoredAtom, cause: Cause) -> None:
        """Supersede, or open a conflict where a person's hand protects the older."""
        if not older.is_current:
            successor = self._store.atoms.one(older.superseded_by or "")
            # A change that arrives late slots in between. A person's correction keeps its place.
            late = successor and successor.origin != "typed" and successor.first_said > newer.first_said
            if late and older.status == "superseded":
                supersede(self._store, older, newer, cause)
        elif reason := self._protection(older, newer):
            self._store.conflicts.open(older.id, newer.id, reason)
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
        if newer.origin == "reported" and older.origin != "reported":
            return "An agent's report disagrees with the person's own words."
        own_words = self._people.key(older.subject) == self._people.key(older.owner)
        if own_words and newer.origin != "typed" and not self._may_merge(older, newer):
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
    if action == "corrected":
        # It was wrong, so it never held.
        until = min(older.valid_from, older.first_said)
    ended = replace(older, status="superseded", superseded_by=newer.id, valid_until=until)
    return store.atoms.save(ended, action, cause)
