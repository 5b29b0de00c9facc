"""Reading messages again with the trained reader: those that an earlier version, or the provisional reader, read.

The old atoms go, unless a person has touched them. So do the replacements and conflicts that rested on them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from pyramid.atoms.new_atoms import Batch, prepare
from pyramid.atoms.provisional import PROVISIONAL
from pyramid.atoms.rivals import Rivals
from pyramid.atoms.shelf import VERSIONS, Shelf
from pyramid.atoms.turns import Read, read_messages
from pyramid.records import Reread, Statement
from pyramid.store.jobs import BATCH_MESSAGES
from pyramid.store.rows import ASKED, PERSON, Cause, Citation, Stale, StoredAtom
from pyramid.store.space import Store

REREAD = "reread"
_RULES = "rules-"
_EARLIER_READERS = tuple(f"reader-{version}+" for version in range(VERSIONS["reader"]))


def outdated(store: Store) -> list[str]:
    """The messages that were distilled without the present reader."""
    waiting = {each.id for each in store.messages.by_seq(store.jobs.unfinished()).values()}
    spoken = store.messages.spoken(None, None, store.jobs.queued)
    read = store.readings.get(spoken)
    current = {
        id for id, each in read.items() if not (each.awaits or each.reader.startswith(_EARLIER_READERS))
    }
    return [id for id in spoken if id not in waiting and id not in current]


def survey(store: Store, messages: Sequence[str]) -> Reread:
    dropped = len(disposable(store, messages))
    return Reread(
        len(messages), dropped, len({each.atom for each in store.atoms.citing(messages)}) - dropped, 0
    )


def disposable(store: Store, messages: Sequence[str]) -> dict[str, StoredAtom]:
    """The atoms of these messages that a local reader made, and that no person has touched."""
    cited = store.atoms.get(each.atom for each in store.atoms.citing(messages))
    local = (atom for atom in cited.values() if atom.made_by.startswith((_RULES, PROVISIONAL, "reader-")))
    return untouched(store, (atom for atom in local if atom.origin == "extracted"))


def untouched(store: Store, atoms: Iterable[StoredAtom]) -> dict[str, StoredAtom]:
    old = {atom.id: atom for atom in atoms}
    touched = {each.atom for each in store.documents.placements(old) if each.hold != "generated"}
    touched |= {s for c in store.conflicts.involving(old) if c.resolution for s in (c.older, c.newer)}
    touched |= {key for persona in store.documents.every("persona") for key in persona.hidden}
    touched |= store.atoms.referred_to(old)
    touched |= {a.superseded_by or "" for a in store.atoms.replaced_by(old) if a.origin == "typed"}
    return {
        id: atom
        for id, atom in old.items()
        if id not in touched and not atom.pinned and not _was_handled(store, atom)
    }


def _was_handled(store: Store, atom: StoredAtom) -> bool:
    # That a remembered or typed statement replaced it is a verdict of the old judge, not a person's act on it.
    steps = store.atoms.history(atom.id)
    return atom.status == "retracted" or any(s["by"] == PERSON and s["action"] != "superseded" for s in steps)


def reread(
    store: Store,
    shelf: Shelf,
    rivals: Rivals,
    messages: Sequence[str],
    take_edits: Callable[[], object],
    write_files: Callable[[], object],
    progress: Callable[[int, int | None], None] | None = None,
) -> None:
    """Each batch commits by itself, so it can be interrupted. The caller holds the worker lock."""
    leaving = disposable(store, messages)
    start = 0
    while ids := messages[start : start + BATCH_MESSAGES]:
        if progress:
            progress(start, len(messages))
        found = store.messages.get(ids)
        kept = _kept(store, ids)
        reads = read_messages(store, shelf, [found[id] for id in ids if id in found])
        batch = prepare(store, rivals, [_without(read, kept) for read in reads], leaving)
        with store.write_lock.held():
            take_edits()
            # If a person or an erasure got there first, the batch is read once more.
            if batch.stands(store) and kept == _kept(store, ids):
                with store.transaction():
                    _exchange(store, batch, disposable(store, ids))
                # At once, or a person might edit the line of an atom that is gone.
                write_files()
                start += len(ids)


def _kept(store: Store, messages: Sequence[str]) -> set[Citation]:
    going = disposable(store, messages)
    cited = [each for each in store.atoms.citing(messages) if each.atom not in going]
    # A whole request may have a rule in it too.
    atoms = store.atoms.get(each.atom for each in cited)
    return {each for each in cited if atoms[each.atom].facet != ASKED}


def _without(read: Read, kept: set[Citation]) -> Read:
    """Words that an atom which stays already rests on yield no second one, so a deleted line can't return."""

    def is_taken(new: Statement) -> bool:
        return any(c.message == new.message.id and c.start < new.end and new.start < c.end for c in kept)

    return replace(read, statements=[each for each in read.statements if not is_taken(each)])


def _exchange(store: Store, batch: Batch, going: dict[str, StoredAtom]) -> None:
    cause = Cause(REREAD)
    messages = [read.turn.message.id for read in batch.reads]
    for citation in store.atoms.citing(messages):
        if citation.atom in going:
            store.atoms.uncite(citation)
            for message in citation.messages:
                store.readings.note_dropped(message, citation.atom)
    # One that was said again later goes with the last of its messages.
    gone = [id for id, left in store.atoms.citations(going).items() if not left]
    staying = [
        *store.atoms.replaced_by(gone),
        *store.atoms.get(c.atom for c in store.atoms.citing(messages)).values(),
    ]
    for atom in {each.id: each for each in staying if each.id not in gone}.values():
        if atom.status == "superseded" and (atom.superseded_by in gone or _rules_replaced(store, atom)):
            atom = replace(atom, status="current", superseded_by=None, valid_until=atom.stated_until)
            store.atoms.save(atom, "restored", cause)
            store.matters.queue(atom.id)
        elif atom.superseded_by in gone:
            store.atoms.save(replace(atom, superseded_by=None), "lost its successor", cause)
    opponents = store.conflicts.remarks(gone)
    store.documents.mark(
        (each.document for each in store.documents.placements([*gone, *opponents])), Stale.NOW
    )
    store.atoms.remove(gone, erased=False)
    batch.store_in(store)


def _rules_replaced(store: Store, atom: StoredAtom) -> bool:
    last = [each for each in store.atoms.history(atom.id) if each["action"] in ("superseded", "corrected")][
        -1:
    ]
    return any(each["by"].startswith(_RULES) for each in last)
