"""Scoring atoms, and putting what holds ahead of what it replaced, however well the old words match."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from pyramid.recall.candidates import Candidate, Evidence, Ranking
from pyramid.recall.cues import Cues
from pyramid.recall.query import Query
from pyramid.store.atoms import AtomFilter
from pyramid.store.links import atoms_by_message, cited_messages
from pyramid.store.rows import StoredAtom
from pyramid.store.space import Store
from pyramid.text.words import content_words, words

# What an atom loses or gains for each unit of strength by which it matches worse or better than its message.
# It gains less, because its message has already been credited with the turns around it.
WEAKER = 0.4
STRONGER = 0.15
# An atom says the same as its message in fewer words, so it wins a close call.
CONCISE = 0.08
# Enough for type and age to order atoms that match alike, and too little to bury a clear match.
PRIORITY = 0.08
# Words that no longer hold are still history: they rank below what replaced them, but can be found.
OUTDATED_SHARE = 0.8
# The query is about a statement if that has this share of the best match within its message.
AIMED_SHARE = 0.6
# A lone atom that quotes this share of its message is that message, and matches whatever the message does.
WHOLE_SHARE = 0.8
_STEP = 1e-4

# Past this many changes of one fact, the rest are passed over in one query.
_SINGLE_STEPS = 3
# Only the best few atoms bring their updates along. Further down, those would crowd out better matches.
_UPDATED = 3
# An update must have this share of the older one's score by itself, or the query is about the older.
_UPDATE_SHARE = 0.75


class Standings:
    """The ranked messages and their atoms, as they stood at the query's `as_of` and `known_at`."""

    def __init__(self, store: Store, query: Query, ranking: Ranking) -> None:
        self._store, self._query = store, query
        self.messages = ranking.messages
        self.atoms: dict[int, Candidate] = {}
        self.atoms_of = ranking.atoms_of
        self._priorities = ranking.priorities
        # That an atom is current is known from the index, so most are never read.
        self.stored: dict[int, StoredAtom] = {}
        self.holding = set(ranking.current) if query.as_of is None and query.known_at is None else set()
        # Superseded atoms whose time the query asks about.
        self.asked_for: set[int] = set()
        # For each atom, the messages that were found for its words.
        self._found_in: dict[int, list[int]] = {}
        self.read(ranking.atoms.keys() - self.holding)
        for seq in ranking.atoms_of:
            if atoms := self._atoms_in(seq):
                self._score_atoms(seq, {atom: ranking.atoms[atom] for atom in atoms})

    def status(self, message: int) -> str:
        """Of a message: "superseded" or "retracted" if none of its statements holds, or none that was asked for."""
        atoms = self._atoms_in(message)
        atoms = [atom for atom in atoms if message in self._found_in.get(atom, ())] or atoms
        return (
            "current" if not atoms or self.holding & {*atoms} else max(self.stored[a].status for a in atoms)
        )

    def is_rejected(self, atom: int) -> bool:
        return atom in self.stored and self.stored[atom].is_rejected

    def has_outdated_words(self, message: int) -> bool:
        return not (self.holding | self.asked_for).issuperset(self._atoms_in(message))

    def is_better_told_by_atoms(self, message: int) -> bool:
        """Part of it is outdated, and a part that matches has a current atom of its own."""
        found = (atom in self.holding and atom in self.atoms for atom in self._atoms_in(message))
        return self.has_outdated_words(message) and any(found)

    def outdated_names(self) -> set[str]:
        """The names and numbers that only statements which no longer hold have."""
        names: dict[bool, set[str]] = {True: set(), False: set()}
        self.read(self.holding if self.stored.keys() - self.holding else ())
        for seq, atom in self.stored.items():
            names[seq in self.holding | self.asked_for].update(_names(atom))
        return names[False] - names[True]

    def read_messages(self, seqs: Iterable[int]) -> None:
        """Make the status of further messages known."""
        found = atoms_by_message(self._store, {*seqs} - self.messages.keys())
        self.atoms_of |= found
        self.read(atom for atoms in found.values() for atom in atoms)

    def _atoms_in(self, message: int) -> list[int]:
        return [
            atom for atom in self.atoms_of.get(message, ()) if atom in self.holding or atom in self.stored
        ]

    def read(self, seqs: Iterable[int]) -> None:
        if not (unread := {*seqs} - self.stored.keys()):
            return
        wanted = AtomFilter(known_at=self._query.known_at, seqs=list(unread))
        read = {atom.seq or 0: atom for atom in self._store.atoms.select(wanted)}
        self.stored |= read
        if self._query.as_of is None:
            self.holding = self.holding - unread | {seq for seq, atom in read.items() if atom.is_current}
        else:
            then = replace(wanted, as_of=self._query.as_of, status="current")
            self.holding |= set(self._store.atoms.select_seqs(then))

    def _score_atoms(self, message: int, atoms: dict[int, Evidence]) -> None:
        """An atom takes the score of its best source, which knows the turns around it, and adjusts that."""
        source = self.messages[message]
        if len(atoms) == 1 and min(self.atoms_of[message].values()) >= WHOLE_SHARE:
            atoms = {seq: max(each, source.evidence) for seq, each in atoms.items()}
        best = max(each.strength for each in (source.evidence, *atoms.values()))
        for seq, evidence in atoms.items():
            lead = evidence.strength - source.evidence.strength
            adjusted = {
                "atom's own match": CONCISE + lead * (STRONGER if lead > 0 else WEAKER),
                "priority": PRIORITY * (self._priorities[seq] - 1),
            }
            scored = Candidate(evidence, source.score + sum(adjusted.values()), source.parts | adjusted)
            aimed = evidence.strength >= AIMED_SHARE * best
            if aimed and best:
                self._found_in.setdefault(seq, []).append(message)
            if (aimed or evidence.strength) and (
                seq not in self.atoms or scored.score > self.atoms[seq].score
            ):
                self.atoms[seq] = scored

    def follow_replacements(self, cues: Cues) -> None:
        if not (outdated := [seq for seq in self.atoms if seq in self.stored and seq not in self.holding]):
            return
        successors = self._successors(outdated)
        self.asked_for = {seq for seq in successors if self._asks_about_its_time(seq, cues)}
        quoted = {
            seq for seq, new in successors.items() if self._asks_for_old_words(seq, new)
        } | self.asked_for
        self._put_ahead([(new, old) for old, new in successors.items() if old not in quoted], "replaces")
        for message in {
            each for seq in outdated if seq not in quoted for each in self._found_in.get(seq, ())
        }:
            self.messages[message].move_to(self.messages[message].score * OUTDATED_SHARE, "outdated")
        self._put_ahead([(successors[old], old) for old in quoted], "replaces", OUTDATED_SHARE)
        former = [old for old in sorted(self.asked_for) if cues.asks_former or self._outlasts(old, cues)]
        self._put_ahead([(old, successors[old]) for old in former], "replaces")

    def _outlasts(self, seq: int, cues: Cues) -> bool:
        """It still held when the period that is asked about ended."""
        until = self.stored[seq].valid_until
        periods = [period for period in cues.periods if period.first <= self._query.now.date()]
        return bool(until and periods and periods[-1].end <= until.date())

    def _successors(self, outdated: list[int]) -> dict[int, int]:
        """For each atom whose line of successors reaches one that holds, that one."""
        found: dict[int, int] = {}
        reached, seen = {seq: seq for seq in outdated}, {(seq, seq) for seq in outdated}
        is_of_now = self._query.as_of is None and self._query.known_at is None
        for step in count():
            if not reached:
                break
            ids = {old: self.stored[seq].superseded_by for old, seq in reached.items()}
            if step == _SINGLE_STEPS and is_of_now:
                ends = self._store.atoms.last_successors(ids.values())
                ids = {old: ends.get(id) for old, id in ids.items()}
            seqs = {id: atom.seq or 0 for id, atom in self._store.atoms.get(ids.values()).items()}
            self.read(seqs.values())
            steps = {
                (old, seqs[id]) for old, id in ids.items() if id in seqs and seqs[id] in self.stored
            } - seen
            seen |= steps
            found |= {old: seq for old, seq in steps if seq in self.holding}
            reached = {old: seq for old, seq in steps if seq not in self.holding}
        return dict(sorted(found.items()))

    def _asks_about_its_time(self, seq: int, cues: Cues) -> bool:
        atom, today = self.stored[seq], self._query.now.date()
        # A date with no year stands for the last such date.
        periods = [period for period in cues.periods if period.first <= today][-1:]
        if atom.status != "superseded" or atom.valid_until is None or atom.valid_until <= atom.valid_from:
            return False
        held = (
            atom.valid_from.date() < each.end and each.first < atom.valid_until.date() for each in periods
        )
        return any(held) if periods else cues.asks_past

    def _asks_for_old_words(self, old: int, new: int) -> bool:
        """A search of messages for nothing but the old name or number is a search for where it was said."""
        if self._query.layer != "message":
            return False
        names = _names(self.stored[old])
        asked = set(content_words(self._query.text))
        return bool(asked) and asked <= set(names) - set(words(self.stored[new].text))

    def follow_updates(self, cues: Cues) -> None:
        """Of two statements on one matter that both hold, the newer goes first, unless the query asks for a time."""
        if cues.periods or cues.asks_past:
            return
        best = sorted(self.atoms.keys() & self.holding, key=lambda seq: -self.atoms[seq].score)[:_UPDATED]
        if not (best and (links := self._store.matters.newer_seqs(best))):
            return
        links += self._store.matters.newer_seqs({newer for _, newer in links} - {older for older, _ in links})
        sides = self.holding & self.atoms.keys()
        self.read(seq for link in links if sides.issuperset(link) for seq in link)
        sides &= self.stored.keys()
        pairs = [
            (self.stored[newer], self.stored[older]) for older, newer in links if {older, newer} <= sides
        ]
        # Oldest first, so that one which has just moved up takes its own betters along.
        pairs.sort(key=lambda pair: (pair[1].last_said, pair[1].seq))
        seqs = [(new.seq or 0, old.seq or 0) for new, old in pairs if new.last_said >= old.last_said]
        close = [
            (new, old) for new, old in seqs if self.atoms[new].score >= _UPDATE_SHARE * self.atoms[old].score
        ]
        self._put_ahead(close, "newer")

    def settle_conflicts(self) -> None:
        """The newer side goes first, unless it is an agent's report against the person's own words."""
        if not (disputed := self._store.conflicts.ever_disputed(self.atoms)):
            return
        conflicts = self._store.conflicts.unresolved(disputed)
        sides = self._store.atoms.get(side for each in conflicts for side in (each.older, each.newer))
        self.read(atom.seq or 0 for atom in sides.values())
        pairs = []
        for each in conflicts:
            if each.newer in sides and each.older in sides:
                first, second = sides[each.newer], sides[each.older]
                if first.origin == "reported" and second.origin != "reported":
                    first, second = second, first
                pairs.append((first, second))
        # Lowest first, so that a side which has just moved up takes its own betters along.
        pairs.sort(key=lambda pair: (pair[1].origin != "reported", pair[1].last_said, pair[1].seq))
        seqs = [(first.seq or 0, second.seq or 0) for first, second in pairs]
        self._put_ahead([pair for pair in seqs if self.holding.issuperset(pair)], "conflict")

    def _put_ahead(self, pairs: list[tuple[int, int]], stage: str, share: float = 1.0) -> None:
        """Lift the first atom of each pair, and the message that last said it, above the second and its messages."""
        if not pairs:
            return
        sources = cited_messages(self._store, {first for first, _ in pairs})
        self.read_messages(cited[-1] for cited in sources.values())
        for first, second in pairs:
            if second not in self.atoms or first not in sources:
                continue
            message = sources[first][-1]
            rivals = [self.messages[seq] for seq in self._found_in.get(second, ()) if seq != message]
            bar = share * max(each.score for each in (self.atoms[second], *rivals))
            successor = self.atoms.setdefault(first, Candidate())
            # "I quit Acme. I now work at Globex": the answer may stand beside the statement that ended the old one.
            beside = [
                (self.atoms[seq], 3)
                for seq in self._atoms_in(message)
                if seq in self.holding and seq in self.atoms and self.atoms[seq].evidence > successor.evidence
            ]
            for lifted, steps in (
                (self.messages.setdefault(message, Candidate()), 1),
                (successor, 2),
                *beside,
            ):
                if lifted.score < bar + steps * _STEP:
                    lifted.move_to(bar + steps * _STEP, stage)
                lifted.evidence = max(lifted.evidence, self.atoms[second].evidence)


def _names(atom: StoredAtom) -> list[str]:
    return words(" ".join(re.findall(r"(?<=\s)[A-Z\d]\w*", atom.text)))
