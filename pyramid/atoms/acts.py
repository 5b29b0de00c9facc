"""What people and agents do to memory on purpose: state, retract, restore, pin and resolve.

Each act leaves an entry in L0. The caller holds the write lock and a transaction.
"""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import replace
from datetime import datetime

from pyramid.atoms.dates import with_dates
from pyramid.atoms.timeline import Timeline, supersede
from pyramid.documents.regeneration import discard
from pyramid.errors import PyramidError
from pyramid.home.layout import ATOM_KINDS
from pyramid.records import OWNER, Message, Metadata
from pyramid.store.people import People
from pyramid.store.rows import (
    PERSON,
    SET_ASIDE,
    Cause,
    Citation,
    Document,
    Stale,
    StoredAtom,
    StoredConflict,
    times_of,
)
from pyramid.store.space import Store
from pyramid.text.limits import STATEMENT_CHARACTERS, check_length
from pyramid.text.names import make_id, slug
from pyramid.text.times import now
from pyramid.text.unicode import CJK

EDITS = "edits"
REMEMBERED = "remembered"
SYNCED = "synced"
# Above nearly all that is extracted, and for an agent's report, below a core fact in the person's own words.
WEIGHTS = {"typed": 1.0, "remembered": 0.9, "reported": 0.75}
_INHERITED_PIN = "pinned in place of the atom it replaced"
_CHINESE_NAME = re.compile(f"[{CJK}]{{2,3}}")


def stated(store: Store, message: Message, origin: str, owner: str) -> tuple[StoredAtom, Citation]:
    """The atom of an L0 entry that is one statement, kept in its own words."""
    # Here, since it loads NumPy.
    from pyramid.atoms.provisional import guess

    meaning = guess(message.text)
    dated = with_dates(message.text, message.at, meaning.type)
    atom = StoredAtom(
        id=store.atoms.free_id(message.id),
        # A typed line must read back as it stands in its file.
        text=message.text if origin == "typed" else dated.text,
        type=meaning.atom_type,
        subject=meaning.subject(owner),
        owner=owner,
        personal=True,
        origin=origin,
        made_by=message.speaker if origin == "reported" else PERSON,
        weight=WEIGHTS[origin],
        **times_of(message.at, dated.valid_from, dated.valid_until),
    )
    return atom, Citation(atom.id, message.id, 0, len(message.text), atom.text, origin, message.at)


def note_statement(
    store: Store, text: str, at: datetime, by: str | None, metadata: Metadata | None = None
) -> Message:
    """The L0 entry of what a person states, or the agent `by` reports."""
    role, speaker = ("assistant", by) if by else ("user", OWNER)
    entry = Message("", text, role, speaker, REMEMBERED, at, kind="remembered", metadata=metadata)
    message, _ = store.messages.add(entry)
    assert message
    store.messages_db.flush()
    return message


def remember(
    store: Store,
    text: str,
    type: str | None,
    subject: str | None,
    pinned: bool,
    at: datetime,
    by: str | None,
    metadata: Metadata | None = None,
) -> StoredAtom:
    message = note_statement(store, text, at, by, metadata)
    return admit_remembered(store, message, type, subject, pinned)


def take_over(store: Store, message: Message) -> bool:
    """Another program's memory becomes an atom in its words, reported by that program. False if it was known."""
    check_length(message.text, STATEMENT_CHARACTERS, "The memory")
    with store.write_lock.held(), store.transaction():
        stored, is_new = store.messages.add(replace(message, kind="remembered"))
        if stored and is_new:
            store.messages_db.flush()
            admit_remembered(store, stored)
    return is_new


def admit_remembered(
    store: Store, message: Message, type: str | None = None, subject: str | None = None, pinned: bool = False
) -> StoredAtom:
    owner = subject if subject and _is_person(store, subject) else OWNER
    atom, citation = stated(store, message, "remembered" if message.role == "user" else "reported", owner)
    atom = replace(atom, type=type or atom.type, subject=subject or atom.subject, pinned=pinned)
    return Timeline(store).admit(atom, citation, Cause(atom.made_by, message.id))


def unused_entry(store: Store, text: str) -> Message | None:
    """One that a lost `memory.db` left without its atom. Beside a second, it would escape that atom's erasure."""
    entries = store.messages.with_text(EDITS, text)
    return next((each for each in entries if each.kind == "edit" and not store.atoms.citing([each.id])), None)


def _is_person(store: Store, subject: str) -> bool:
    """A subject gets a persona if it has one, has spoken, or is written like a name."""
    if any(persona.key == People(store).key(subject) for persona in store.documents.every("persona")):
        return True
    parts = subject.split()
    named = 0 < len(parts) <= 3 and all(
        part.istitle() and not re.search(r"\d|['’]s$", part) for part in parts
    )
    return (
        named
        or bool(_CHINESE_NAME.fullmatch(subject))
        or slug(subject) in map(slug, store.messages.speakers())
    )


def act(store: Store, what: str, id: str, document: str | None = None, by: str = PERSON) -> Cause:
    """Record an act that has no words of its own. The entry names an id only, so it never needs erasing."""
    message, _ = store.messages.add(Message("", f"{what} {id}", "user", OWNER, EDITS, now(), kind="action"))
    return Cause(by, message.id if message else None, document)


def retract(store: Store, atom: StoredAtom, document: str | None = None, by: str = PERSON) -> StoredAtom:
    if atom.status == "retracted":
        return atom
    cause = act(store, "retracted", atom.id, document, by)
    return store.atoms.save(replace(atom, status="retracted"), "retracted", cause)


def retract_document(store: Store, document: Document) -> list[StoredAtom]:
    """A person's answer to an emptied or missing file: yes, all of it goes."""
    if document.kind not in ATOM_KINDS:
        # Its lines only cite memory, so nothing is retracted, but it must not be proposed again.
        store.messages.add(
            Message("", f"dropped {document.id}", "user", OWNER, EDITS, now(), document.id, "action")
        )
        discard(store, document)
        return []
    version = store.documents.current(document)
    ids = [
        line.atom for line in (version.lines if version else ()) if line.role in ("item", "prose", "history")
    ]
    atoms = {**store.atoms.get(ids), **{atom.id: atom for atom in store.atoms.in_scenario(document.id)}}
    retracted = [retract(store, atom) for atom in atoms.values() if atom.status != "retracted"]
    discard(store, document)
    return retracted


def was_dropped(store: Store, document: str) -> bool:
    return store.messages.has_had(EDITS, document)


def restore(store: Store, atom: StoredAtom, document: str | None = None, by: str = PERSON) -> StoredAtom:
    """Undo a retraction, or else a supersession."""
    if atom.is_current:
        return atom
    cause = act(store, "restored", atom.id, document, by)
    if atom.facet == SET_ASIDE:
        atom = replace(atom, facet=None)
        store.proposals.drop(make_id("p", atom.id))
    if atom.status == "retracted" and atom.superseded_by and document is None:
        return store.atoms.save(replace(atom, status="superseded"), "restored", cause)
    _dispute_with_what_holds(store, atom)
    current = replace(atom, status="current", superseded_by=None, valid_until=atom.stated_until)
    return store.atoms.save(current, "restored", cause)


def _dispute_with_what_holds(store: Store, revived: StoredAtom) -> None:
    """Its successor may have been replaced in its turn."""
    latest = store.atoms.last_successors([revived.superseded_by]).get(revived.superseded_by)
    if latest and latest != revived.id:
        store.conflicts.open(revived.id, latest, "A person brought back a line that this had replaced.")
        store.documents.mark((each.document for each in store.documents.placements([latest])), Stale.NOW)


def pin(store: Store, atom: StoredAtom, pinned: bool, document: str | None = None) -> StoredAtom:
    if pinned and not atom.is_current:
        raise PyramidError(
            f"{atom.id} is {atom.status}. Bring it back first: pyramid retract {atom.id} --undo"
        )
    if atom.pinned == pinned:
        return atom
    action = "pinned" if pinned else "unpinned"
    return store.atoms.save(replace(atom, pinned=pinned), action, act(store, action, atom.id, document))


def resolve(
    store: Store, conflict: StoredConflict, how: str | None, note: str | None, keep: str | None
) -> None:
    """With no `how`, undo the resolution. `keep` names the side that supersedes the other: by default, the newer."""
    sides = store.atoms.get([conflict.older, conflict.newer])
    if keep is not None and (keep not in sides or how != "supersede"):
        raise PyramidError(f'"keep" goes with supersede, and must be {conflict.older} or {conflict.newer}.')
    if how and conflict.resolution == "supersede":
        raise PyramidError(
            f"{conflict.id} is resolved already. Undo that first: pyramid resolve {conflict.id} --undo"
        )
    if how == "supersede" and not all(side.is_current for side in sides.values()):
        raise PyramidError(f"{conflict.id} has lapsed: one of its atoms no longer holds.")
    if how is None and conflict.resolution is None:
        raise PyramidError(f"{conflict.id} is not resolved, so there is nothing to undo.")
    cause = act(store, f"resolved ({how})" if how else "reopened", conflict.id)
    winner = sides[keep or conflict.newer]
    for side in sides.values():
        if how == "supersede" and side is not winner:
            supersede(store, side, winner, cause, "superseded" if side.id == conflict.older else "rejected")
        elif how == "supersede" and not side.pinned and any(each.pinned for each in sides.values()):
            store.atoms.save(replace(side, pinned=True), _INHERITED_PIN, cause)
        elif conflict.resolution == "supersede":
            _undo_supersession(store, side, sides, cause)
        else:
            store.atoms.save(side, "resolved" if how else "reopened", cause)
    store.conflicts.resolve(conflict.id, how, note)


def _undo_supersession(store: Store, side: StoredAtom, sides: Container[str | None], cause: Cause) -> None:
    if side.status == "superseded" and side.superseded_by in sides:
        _dispute_with_what_holds(store, side)
        side = replace(side, status="current", superseded_by=None, valid_until=side.stated_until)
    pins = [change["action"] for change in store.atoms.history(side.id) if "pinned" in change["action"]]
    if pins[-1:] == [_INHERITED_PIN]:
        side = store.atoms.save(replace(side, pinned=False), "unpinned", cause)
    store.atoms.save(side, "reopened", cause)
