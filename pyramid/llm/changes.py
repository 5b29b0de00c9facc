"""Asking the model about pairs of atoms that the local judge left side by side.

Its verdict is one vote. It counts only if the model also got the control pairs right, and it replaces an atom
only where the local judge, if it reads the language, finds that plausible.
Any other disagreement is a conflict for a person to settle.
"""

from __future__ import annotations

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pyramid.atoms.claims import may_be_rivals
from pyramid.atoms.distiller import Distiller
from pyramid.llm.prompts import array, one_of, record, text_in
from pyramid.llm.session import Session
from pyramid.llm.support import FOLLOWS, NEGATION, claimed, is_english, unknown_detail
from pyramid.recall.query import Query
from pyramid.recall.search import search
from pyramid.store.people import People
from pyramid.store.rows import StoredAtom
from pyramid.store.space import Store
from pyramid.text.times import now

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder
    from pyramid.models.entailment import Entailment

_VERDICTS = ("both", "same", "replaces", "conflict")
# For each atom, and for one request.
_NEAREST = 3
_MOST_PAIRS = 40
_CANDIDATES = 10
_LONGEST_ATOM = 500
# What the local judge must give a replacement that the LLM has chosen too.
_PLAUSIBLE = 0.3
_RULED = {
    "same": "It takes two different statements for one.",
    "replaces": "It ends something that happened, or that can still hold.",
    "conflict": "It finds a conflict between statements that can both hold.",
}


@dataclass(frozen=True)
class Ruling:
    older: str
    newer: str
    verdict: str


@cache
def _controls() -> list[list[str]]:
    return list(tomllib.loads(Path(__file__).with_name("controls.toml").read_text(encoding="utf-8"))["pairs"])


def judge_changes(
    session: Session,
    proposed: Sequence[StoredAtom],
    stored: Sequence[StoredAtom],
    distiller: Distiller,
    entailment: Entailment | None,
    embedder: Embedder | None,
) -> tuple[list[Ruling], set[str]]:
    """The rulings that stand, and the atoms that the model saw. `proposed` atoms are not stored yet."""
    store = session.store
    found = (pair for atom in (*proposed, *stored) for pair in _pairs(store, atom, proposed, embedder))
    pairs = list({frozenset((older.id, newer.id)): (older, newer) for older, newer in found}.values())
    rulings = []
    for start in range(0, len(pairs), _MOST_PAIRS):
        part = pairs[start : start + _MOST_PAIRS]
        verdicts, trusted = _ask(session, [(older.text, newer.text) for older, newer in part])
        for (older, newer), verdict in zip(part, verdicts, strict=True):
            # Two stored atoms keep their ids, so only a proposal can turn out to be a repeat.
            if verdict not in _RULED or (verdict == "same" and (newer.seq or not older.seq)):
                continue
            session.count(1)
            if trusted and (upheld := _upheld(distiller, older, newer, verdict, entailment)):
                rulings.append(Ruling(older.id, newer.id, upheld))
            else:
                reason = _RULED[verdict] if trusted else "The model misjudged a control pair."
                cites = [atom.id for atom in (older, newer) if atom.seq]
                session.hold_back("change", f"{verdict}: {older.text} / {newer.text}", reason, cites)
    return rulings, {atom.id for pair in pairs for atom in pair}


def _pairs(
    store: Store,
    atom: StoredAtom,
    proposed: Sequence[StoredAtom],
    embedder: Embedder | None,
) -> Iterator[tuple[StoredAtom, StoredAtom]]:
    if not atom.is_current:
        return
    people, words = People(store), claimed(atom.text, atom.owner)
    query = Query(atom.text, now(), _CANDIDATES, "atom", only_relevant=True, skills=False, diffuses=False)
    hits = search(store, query, embedder)
    near = store.atoms.get(hit.id for hit in hits)
    settled = {side for each in store.conflicts.involving([atom.id]) for side in (each.older, each.newer)}
    rivals = [
        each
        for each in (
            *(near[hit.id] for hit in hits if hit.id in near),
            *(each for each in proposed if words & claimed(each.text, each.owner)),
        )
        if each.is_current
        and each.first_said != atom.first_said
        and each.id not in settled
        and len(each.text) <= _LONGEST_ATOM
        and may_be_rivals(people, each, atom)
        and people.key(each.subject) == people.key(atom.subject)
    ]
    for rival in rivals[:_NEAREST]:
        older, newer = (rival, atom) if rival.first_said < atom.first_said else (atom, rival)
        if older.last_said < newer.first_said:
            yield older, newer


def _ask(session: Session, pairs: Sequence[tuple[str, str]]) -> tuple[list[str], bool]:
    """A verdict for each pair, and whether those for the controls were right."""
    listed: list[Sequence[str]] = list(pairs)
    for number, control in enumerate(_controls()):
        listed.insert(number * (len(listed) + 1) // len(_controls()), control)
    aliases = [f"p{number}" for number in range(1, len(listed) + 1)]
    data = [{"id": id, "older": each[0], "newer": each[1]} for id, each in zip(aliases, listed, strict=True)]
    schema = record(verdicts=array(record(id=one_of(aliases), verdict=one_of(_VERDICTS)), len(aliases)))
    reply = session.ask("changes", {"pairs": data}, schema)["verdicts"]
    given = {text_in(each, "id"): text_in(each, "verdict").lower() for each in reply}
    answered = [(each, given.get(id, "")) for id, each in zip(aliases, listed, strict=True)]
    trusted = all(verdict == each[2] for each, verdict in answered if len(each) > 2)
    return [verdict for each, verdict in answered if len(each) == 2], trusted


def _upheld(
    distiller: Distiller, older: StoredAtom, newer: StoredAtom, verdict: str, entailment: Entailment | None
) -> str | None:
    odds = entailment.odds(older.text, newer.text) if entailment and is_english(older.text) else None
    if verdict == "same":
        agree = bool(NEGATION.search(older.text)) == bool(NEGATION.search(newer.text))
        old, new = claimed(older.text), claimed(newer.text)
        follows = odds.follows >= FOLLOWS if odds else 2 * len(old & new) > len(new)
        return verdict if agree and follows and not unknown_detail(newer.text, older.text) else None
    if older.type == "event" or (odds and odds.follows >= FOLLOWS):
        return None
    local = distiller.odds_of_change(older, newer)
    if verdict == "replaces" and (local is None or local >= _PLAUSIBLE):
        return verdict
    return "conflict" if odds is None or odds.contradicts >= FOLLOWS else None
