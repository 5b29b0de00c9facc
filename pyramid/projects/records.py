"""Writing records, and working out what their links make of them.

No record meets the judge that compares what people say: only a link retires one. The caller holds the write
lock and a transaction.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pyramid.atoms.acts import note_statement
from pyramid.atoms.timeline import Timeline
from pyramid.errors import PyramidError
from pyramid.projects.filters import find_record, from_root, successors
from pyramid.records import OWNER, RECORD_TYPES, Message, Metadata
from pyramid.store.knowledge import WITHDRAWN, Link, Standing
from pyramid.store.rows import PERSON, Cause, Citation, StoredAtom
from pyramid.store.space import Store
from pyramid.store.views import lifecycle_of
from pyramid.text.names import ATOM_ID
from pyramid.text.times import now

INGESTED = "ingested"
# A rejected record never held, which is what "retracted" says of any atom.
_STATUS = {"superseded": "superseded", "rejected": "retracted", WITHDRAWN: "retracted"}
# A record was written on purpose, like an agent's report. A commit or a passage is one among thousands.
_RECORD_WEIGHT, _OTHER_WEIGHT = 0.75, 0.4
_NO_SUBJECT = "the project"


@dataclass(frozen=True)
class Terms:
    """What may be said of a record besides its words. Each of `because` is an atom's id, or a reason."""

    lifecycle: str | None = None
    supersedes: Sequence[str] = ()
    because: Sequence[str] = ()
    concerns: Sequence[str] = ()


def write_record(
    store: Store,
    text: str,
    type: str,
    terms: Terms,
    at: datetime,
    by: str | None = None,
    subject: str | None = None,
    pinned: bool = False,
    metadata: Metadata | None = None,
) -> StoredAtom:
    """A record from plain values, with its L0 entry. `by` names the agent that reports it."""
    if type not in RECORD_TYPES:
        raise PyramidError(f"A {type} has no lifecycle or links. Use one of {', '.join(RECORD_TYPES)}.")
    terms = _checked(store, terms)
    message = note_statement(store, "\n".join([text, *_described(terms)]), at, by, metadata)
    atom = new_atom(store.atoms.free_id(message.id), text, type, message, subject or _NO_SUBJECT)
    atom = create(store, replace(atom, pinned=pinned), message, [(0, len(text))])
    return _apply(store, atom, replace(terms, lifecycle=terms.lifecycle or "accepted"), message)


def amend_record(store: Store, id: str, terms: Terms, by: str | None) -> StoredAtom:
    atom, terms = find_record(store, id), _checked(store, terms)
    if atom.type not in RECORD_TYPES:
        raise PyramidError(f"{atom.id} is a {atom.type}, which has no lifecycle or links.")
    if terms == Terms():
        raise PyramidError("Say what to change: lifecycle, supersedes, because or concerns.")
    if loop := {atom.id, *successors(store, atom.id)}.intersection(terms.supersedes):
        raise PyramidError(f"{atom.id} can't supersede {min(loop)}: that is itself, or what replaced it.")
    message = note_statement(store, "\n".join([f"amended {atom.id}", *_described(terms)]), now(), by)
    if terms.lifecycle in ("proposed", "accepted"):
        store.knowledge.unlink(store.knowledge.superseding([atom.id]))
    store.atoms.save(atom, "amended", _cause(message))
    return _apply(store, atom, terms, message)


def _checked(store: Store, terms: Terms) -> Terms:
    """Before L0 is written, so that a mistake leaves nothing behind."""
    older = [find_record(store, each) for each in terms.supersedes]
    if other := next((each for each in older if each.type not in RECORD_TYPES), None):
        raise PyramidError(f"{other.id} is a {other.type}, and a record supersedes only records.")
    for each in filter(_is_id, terms.because):
        find_record(store, each)
    concerns = tuple(from_root(store, each) for each in terms.concerns)
    return replace(terms, supersedes=tuple(each.id for each in older), concerns=concerns)


def _is_id(text: str) -> bool:
    return bool(re.fullmatch(ATOM_ID, text))


def _described(terms: Terms) -> list[str]:
    lines = [
        f"{name}: {each}" for name in ("supersedes", "concerns", "because") for each in vars(terms)[name]
    ]
    return [*[f"lifecycle: {terms.lifecycle}"] * bool(terms.lifecycle), *lines]


def _cause(message: Message) -> Cause:
    return Cause(PERSON if message.role == "user" else message.speaker, message.id)


def _apply(store: Store, atom: StoredAtom, terms: Terms, message: Message) -> StoredAtom:
    known, cause = store.knowledge, _cause(message)
    reasons = [each if _is_id(each) else _rationale(store, each, atom, message) for each in terms.because]
    targets = {"supersedes": terms.supersedes, "because": reasons, "concerns": terms.concerns}
    known.link(Link(atom.id, kind, t, message.id, "stated") for kind, each in targets.items() for t in each)
    # A decision from a conversation gets its standing when a link first needs it.
    for each in store.atoms.get([atom.id, *terms.supersedes]).values():
        if not known.standings([each.id]):
            held = lifecycle_of(each, None) or WITHDRAWN
            known.put(Standing(each.id, held, held, each.superseded_by))
    if terms.lifecycle:
        known.put(replace(known.standings([atom.id])[atom.id], stated=terms.lifecycle, settled=""))
    older = [link.target for link in known.links_from([atom.id]) if link.kind == "supersedes"]
    settle(store, [atom.id, *older], cause)
    return store.atoms.get([atom.id])[atom.id]


def _rationale(store: Store, text: str, of: StoredAtom, message: Message) -> str:
    start = message.text.rindex(f"\nbecause: {text}") + len("\nbecause: ")
    atom = new_atom(store.atoms.free_id(message.id, start), text, "rationale", message, of.subject)
    create(store, atom, message, [(start, start + len(text))])
    store.knowledge.put(Standing(atom.id, "accepted", "accepted"))
    return atom.id


def new_atom(id: str, text: str, type: str, message: Message, subject: str) -> StoredAtom:
    origin = {"user": "remembered", "assistant": "reported"}.get(message.role, INGESTED)
    return StoredAtom(
        id=id,
        text=text,
        type=type,
        subject=subject,
        owner=message.speaker if origin == INGESTED else OWNER,
        personal=False,
        origin=origin,
        made_by=_cause(message).by,
        weight=_RECORD_WEIGHT if type in RECORD_TYPES else _OTHER_WEIGHT,
        first_said=message.at,
        last_said=message.at,
        valid_from=message.at,
        recorded_at=now(),
        changed_at=now(),
        kind="record",
    )


def create(store: Store, atom: StoredAtom, message: Message, spans: Iterable[tuple[int, int]]) -> StoredAtom:
    atom = store.atoms.save(atom, "revised" if atom.seq else atom.origin, _cause(message))
    for start, end in spans:
        store.atoms.cite(Citation(atom.id, message.id, start, end, atom.text, atom.origin, message.at))
    if atom.type in RECORD_TYPES:
        Timeline(store).index(atom)
    return atom


def outcome(stated: str, newer: Sequence[tuple[str, str]]) -> tuple[str, str | None]:
    """A record's lifecycle and successor, from the ids and stated lifecycles of those that would replace it."""
    if stated in ("rejected", WITHDRAWN):
        return stated, None
    # A proposal replaces nothing until it is accepted.
    in_force = [id for id, state in newer if state in ("accepted", "superseded")]
    if in_force or stated == "superseded":
        return "superseded", next(iter(in_force or [id for id, state in newer if state != WITHDRAWN]), None)
    return stated, None


def settle(store: Store, ids: Iterable[str], cause: Cause) -> None:
    """An atom changes only when its outcome does, so what a person did to it since then stands."""
    standings = store.knowledge.standings(ids)
    links = store.knowledge.superseding(standings)
    rivals = store.knowledge.standings(link.atom for link in links)
    atoms = store.atoms.get([*standings, *rivals])
    newer: dict[str, list[tuple[str, str]]] = {}
    for link in sorted(links, key=lambda link: (atoms[link.atom].valid_from, atoms[link.atom].seq or 0)):
        newer.setdefault(link.target, []).append((link.atom, rivals[link.atom].stated))
    for id, standing in standings.items():
        lifecycle, successor = outcome(standing.stated, newer.get(id, ()))
        if (lifecycle, successor) == (standing.settled, standing.successor):
            continue
        store.knowledge.put(replace(standing, settled=lifecycle, successor=successor))
        atom = atoms[id]
        if atom.status == "retracted" and standing.settled in ("proposed", "accepted", "superseded"):
            continue
        ended = max(atoms[successor].valid_from if successor else now(), atom.valid_from)
        until = {"superseded": ended, "rejected": atom.valid_from}.get(lifecycle, atom.stated_until)
        status = _STATUS.get(lifecycle, "current")
        store.atoms.save(
            replace(atom, status=status, superseded_by=successor, valid_until=until), lifecycle, cause
        )
