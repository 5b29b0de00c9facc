"""L1 to L2 and L3: file new atoms, then rewrite only the documents that changes have touched."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from pyramid.documents.folder import folder_of
from pyramid.documents.regeneration import discard, regenerate
from pyramid.documents.stamps import stamp_saves
from pyramid.editing.kinds import wanted_lines
from pyramid.editing.reconcile import read_edits
from pyramid.lazy import Lazy
from pyramid.records import OWNER
from pyramid.scenarios.assignment import Filing
from pyramid.scenarios.syntheses import titled
from pyramid.store.people import People
from pyramid.store.rows import Document, Stale, StoredAtom
from pyramid.store.space import Store

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder
    from pyramid.scenarios import threads
else:
    # It loads NumPy, which reading an edit does without.
    threads = Lazy("pyramid.scenarios.threads")

# A file that someone keeps saving under us stays stale until the next refresh.
_ATTEMPTS = 3


def refresh(store: Store, embedder: Callable[[], Embedder | None], level: Stale = Stale.NOW) -> None:
    """With `Stale.LATER`, files that a person has just edited get their links too."""
    for _ in range(_ATTEMPTS):
        erasure, unfiled = store.messages.last_erasure(), store.atoms.unfiled()
        found = threads.find_threads(store, unfiled, embedder()) if unfiled else None
        with store.write_lock.held():
            read_edits(store)
            with store.transaction():
                filing, seen = Filing(store), {atom.id for atom in unfiled}
                if found and erasure == store.messages.last_erasure():
                    filing.file([atom for atom in store.atoms.unfiled() if atom.id in seen], found)
                _mark_touched(store, filing)
        # Scenarios first: a persona's links lead into them.
        stale = sorted(store.documents.stale(level), key=lambda document: document.kind == "persona")
        written = [_write(store, document.id) for document in stale]
        if all(written) and not store.atoms.has_unfiled() and not store.is_behind():
            return


def finish_saves(store: Store, quiet_seconds: float = 0) -> None:
    """A typed line gets its link with its file's stamp. Another home knows the line by that link."""
    stamp_saves(store, quiet_seconds, lambda document: document.problem or _write(store, document.id))


def _mark_touched(store: Store, filing: Filing) -> None:
    changes = store.atoms.changes_after(store.memory_db.setting("refreshed"))
    changed = store.atoms.get(change["atom"] for change in changes)
    atoms = {id: atom for id, atom in changed.items() if not atom.is_record}
    # An atom that arrived after the threads were found waits, with all that followed it, for the next round.
    waiting = {atom.id for atom in store.atoms.unfiled()}
    people = People(store)
    owned: dict[str, list[StoredAtom]] = {}
    for atom in atoms.values():
        owned.setdefault(people.key(atom.owner), []).append(atom)
    personas = {person: filing.persona_for(each).id for person, each in owned.items()}
    touching = {id: {atom.scenario, personas[people.key(atom.owner)]} for id, atom in atoms.items()}
    for place in store.documents.placements(atoms):
        touching[place.atom].add(place.document)
    for older in store.atoms.replaced_by(atoms):
        touching[older.superseded_by or ""].add(older.scenario)
    for id, others in _opponents(store, list(atoms)).items():
        touching[id] |= others
    edited = {change["document"] for change in changes}
    elsewhere = {each for c in changes for each in touching.get(c["atom"], ()) if each != c["document"]}
    # A file that was just saved may still be open, so it is rewritten at once only for news from elsewhere.
    news = {each for c in changes if not c["document"] for each in touching.get(c["atom"], ())}
    store.documents.mark(elsewhere & edited, Stale.LATER)
    store.documents.mark(elsewhere - edited | news, Stale.NOW)
    store.documents.mark(
        (atom.scenario for atom in atoms.values() if atom.pinned or atom.personal), Stale.LATER
    )
    first_waiting = next((change["seq"] for change in changes if change["atom"] in waiting), None)
    store.memory_db.set(
        "refreshed", store.atoms.last_change() if first_waiting is None else first_waiting - 1
    )


def _opponents(store: Store, ids: list[str]) -> dict[str, set[str | None]]:
    """The documents that show the other side of each atom's conflicts, and so say whether it is disputed."""
    found: dict[str, set[str | None]] = {}
    wanted = set(ids)
    for conflict in store.conflicts.involving(ids):
        documents = {place.document for place in store.documents.placements([conflict.older, conflict.newer])}
        for side in wanted & {conflict.older, conflict.newer}:
            found.setdefault(side, set()).update(documents)
    return found


def _write(store: Store, id: str) -> bool:
    with store.write_lock.held():
        document = store.documents.one(id)
        if document is None or not document.stale or document.unreadable:
            return True
        wanted = wanted_lines(store, document)
        if not wanted and _disposable(store, document):
            return _remove(store, document)
        return regenerate(store, titled(store, document), wanted)


def _disposable(store: Store, document: Document) -> bool:
    """An empty file goes, unless a person has written in it or it is the owner's persona."""
    is_owners = document.kind == "persona" and document.key == OWNER
    return not is_owners and not store.documents.ever_edited(document.id)


def _remove(store: Store, document: Document) -> bool:
    """False if the file has changed since it was last read. The caller holds the write lock."""
    if folder_of(store).scan().get(document.path) != document.hash:
        return False
    discard(store, document)
    return True
