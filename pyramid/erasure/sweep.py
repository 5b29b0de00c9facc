"""Carrying an erasure through every layer, file, version and index.

L0 goes first and records what went. The rest follows from that record, so a crash only delays it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from pyramid.atoms.timeline import Timeline
from pyramid.documents import markup
from pyramid.documents.blocks import is_composed
from pyramid.documents.line_text import says, statement_in
from pyramid.documents.patches import without
from pyramid.documents.regeneration import discard
from pyramid.documents.sections import SUMMARY
from pyramid.editing.reconcile import read_edits
from pyramid.editing.refresh import refresh
from pyramid.erasure.copies import copies_of, documents_copied_as, erase_copies, names_of, shared_into
from pyramid.erasure.leftovers import Words, conversations_naming, leftovers, words_to_look_for
from pyramid.erasure.names import black_out_names
from pyramid.erasure.plans import (
    Consequences,
    Plan,
    consequences,
    preview,
    related_sources,
    with_related,
    with_rewordings,
)
from pyramid.erasure.titles import ERASURE, named_after_erased_words, rename, retitle
from pyramid.errors import ChangedError
from pyramid.home import files
from pyramid.projects.wiki import write_wiki
from pyramid.recall.indexer import drop_erased
from pyramid.records import Erasure
from pyramid.store.additions import Additions
from pyramid.store.gists import Gists
from pyramid.store.messages import Cut
from pyramid.store.rows import Document, Line, Stale, StoredAtom, StoredVersion
from pyramid.store.space import Store
from pyramid.store.steps import orphaned_summaries
from pyramid.tasks import projections
from pyramid.tasks.skills.documents import drop_unfounded, resting_on
from pyramid.tasks.summaries import with_dependents
from pyramid.text.names import slug

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

_OUT_OF_REACH = "PostgreSQL's dead rows, log and backups, and working copies that have not synced since"


def erase(
    store: Store,
    make_plan: Callable[[], Plan],
    embedder: Callable[[], Embedder | None],
    dry_run: bool,
    shown: str | None = None,
    related: bool | None = None,
) -> Erasure:
    """What is `related` is taken if that is True, listed if it is False, and not looked for if it is None."""
    with store.write_lock.held():
        read_edits(store)
        plan = with_related(store, make_plan()) if related else make_plan()
        plan = replace(plan, cuts=with_rewordings(store, with_dependents(store, plan.cuts)))
        result = replace(
            preview(store, plan), related=related_sources(store, plan) if related is False else ()
        )
        if shown not in (None, result.fingerprint):
            raise ChangedError(
                "Nothing was erased: what would go has changed since it was shown. Look again."
            )
        originals = (*result.messages, *result.redacted, *result.atoms, *plan.documents)
        result = replace(result, spaces=names_of(store, copies_of(store, originals, plan.names)))
        result = replace(result, not_cleaned=(_OUT_OF_REACH,) * store.backend.is_shared)
        if dry_run or not (plan.cuts or plan.atoms or plan.documents):
            return result
        words = words_to_look_for(store, result.atoms, plan.names)
        store.messages.erase(plan.cuts)
        store.messages_db.flush()
        store.begin_erasure(plan.atoms, plan.documents, plan.names)
        busy = finish_erasure(store, embedder)
        left = [*busy, *leftovers(store, result.atoms, words), *conversations_naming(store, plan.names)]
    # With this space's lock let go, or two spaces that erase each other's copies would wait for each other.
    left += _finish_elsewhere(store, shared_into(store), embedder, words)
    return replace(result, not_cleaned=tuple(dict.fromkeys([*left, *result.not_cleaned])))


def _finish_elsewhere(
    store: Store, spaces: Iterable[str], embedder: Callable[[], Embedder | None], words: Words
) -> list[str]:
    """In the spaces that had copies, and in those that they shared them on to."""
    left = []
    for folder in spaces:
        with closing(store.sibling(folder)) as other:
            if other.erasure_owed():
                left += [*finish_erasure(other, embedder), *leftovers(other, (), words)]
                left += _finish_elsewhere(other, shared_into(other), embedder, words)
    return left


def finish_erasure(store: Store, embedder: Callable[[], Embedder | None]) -> list[str]:
    """Do whatever is still owed. Returns the databases whose logs another reader kept from being emptied."""
    with store.write_lock.held():
        owed = store.erasure_owed()
        if owed is None:
            return []
        # A restored backup may hold a summary that this home never had of words that it erased.
        store.messages.erase(map(Cut, orphaned_summaries(store)))
        last = store.messages.last_erasure()
        cuts = list(store.messages.erasures(store.memory_db.setting("swept")).values())
        cut = {each.message for each in cuts if each.end != 0}
        projections.rebuild(store, cut)
        outcome = consequences(store, cuts, owed["atoms"])
        erase_copies(store, copies_of(store, [*cut, *outcome.gone, *owed["documents"]], owed["names"]))
        cut_pages = [each.id for each in store.documents.every("wiki") if _cites(store, each, cut)]
        shaken = {*cut, *outcome.gone, *(each.atom for each in outcome.lost), *store.readings.dropped(cut)}
        titles = {each.id: each.title for each in store.documents.every()}
        with store.transaction():
            skills = resting_on(store, cut)
            _sweep(store, outcome, [*owed["documents"], *documents_copied_as(store, cut)], cut)
            store.knowledge.erase(cut, (each.message for each in cuts if each.start is None))
            store.readings.remove(each.message for each in cuts if each.start is None)
            drop_unfounded(store, skills)
            # Each is made from the turns around its atom too.
            Gists(store.memory_db).clear()
            black_out_names(store, owed["names"])
            # It stays owed until the bytes are gone too, but the names must not be among those bytes.
            store.end_erasure()
            store.begin_erasure((), ())
            store.memory_db.set("swept", last)
        files.remove_drafts(store.layout.root)
        refresh(store, embedder)
        for page in write_wiki(store):
            if page.id in cut_pages:
                rename(store, page)
        refresh(store, embedder)
        # A name or a title has no id to go by, and after a crash the ids are no longer known.
        is_wider = owed["names"] or titles.items() - {
            (each.id, each.title) for each in store.documents.every()
        }
        Additions(store.messages_db).erase(None if is_wider or not cuts else shaken)
        clean = {"index.db": drop_erased(store), "memory.db": store.memory_db.scrub()}
        clean["messages.db"] = store.messages_db.scrub()
        if all(clean.values()):
            store.end_erasure()
        return [f"{store.layout.db / name}-wal" for name, done in clean.items() if not done]


def _cites(store: Store, document: Document, messages: set[str]) -> bool:
    versions = store.documents.versions(document.id)
    return any(messages.intersection(line.cites.split()) for each in versions for line in each.lines)


def _sweep(store: Store, outcome: Consequences, doomed: Iterable[str], cut: set[str]) -> None:
    gone = store.atoms.get(outcome.gone)
    shaken = {citation.atom for citation in outcome.lost}
    touched = [each.document for each in store.documents.placements([*gone, *shaken])]
    for citation in outcome.lost:
        store.atoms.uncite(citation)
    reworded = {atom.id for atom in store.atoms.get(shaken).values() if _fall_back(store, atom)}
    for older in store.atoms.replaced_by(gone):
        if older.id not in gone:
            _outlive_successor(store, older, gone)
    # The other side of a conflict is no longer disputed.
    opponents = store.conflicts.remarks(gone)
    touched += [each.document for each in store.documents.placements(opponents)]
    store.atoms.remove(list(gone))
    store.mentions.drop_orphaned_rulings()
    store.jobs.forget_errors()
    store.llm_jobs.forget_errors()
    former = store.readings.dropped(cut)
    shaken |= former
    unsaid = {*gone, *reworded, *(former - store.atoms.get(former).keys())}
    retitled = _erase_proposals(store, [*cut, *gone, *shaken])
    summaries = {statement_in(each)[0] for each in store.proposals.texts_in_use()}
    nameless = named_after_erased_words(
        store, {a.scenario for a in (gone | store.atoms.get(shaken)).values()}
    )
    dropped = [
        *store.documents.get(doomed).values(),
        *(each for each in nameless if not store.documents.ever_edited(each.id)),
    ]
    renamed = [each for each in nameless if each not in dropped]
    unlisted = {*retitled, *(document.id for document in (*dropped, *renamed))}

    def goes(line: Line) -> bool:
        if line.key.partition(":")[2] in unlisted or cut.intersection(line.cites.split()):
            return True
        if line.role == "summary":
            return statement_in(line.text)[0] not in summaries
        if line.role == "kept":
            quotes_all = line.key.startswith("footnote:") or line.slot == SUMMARY or is_composed(line.written)
            quoted = markup.named_atoms(line.written)[: None if quotes_all else 1]
            named = {*quoted, line.key.partition(":")[2]}
            return bool(named & {*gone, *shaken}) or any(says(line.text, atom) for atom in gone.values())
        noted = line.hold == "generated" and line.noted and line.atom in opponents
        # An LLM has reworded it, and its old wording may have said more.
        was_said = line.hold == "generated" and line.atom in former
        return noted or was_said or line.atom in unsaid or (line.role == "footnote" and line.atom in shaken)

    for document in store.documents.every():
        _scrub_versions(store, document, goes, [*dropped, *renamed])
    store.documents.mark(touched, Stale.NOW)
    for document in dropped:
        if store.settings.llm:
            store.llm_jobs.add("filing", (atom.id for atom in store.atoms.in_scenario(document.id)))
        store.documents.mark_linking_to(document.id)
        discard(store, document)
    for document in store.documents.get(each.id for each in renamed).values():
        rename(store, document)


def _erase_proposals(store: Store, ids: list[str]) -> set[str]:
    """Returns the scenarios that get their plain titles back."""
    erased = store.proposals.erase(ids)
    titles = [each for each in erased if each.kind == "title"]
    for each in titles:
        if scenario := store.documents.one(each.document):
            retitle(store, scenario, each.text, each.plain_title)
    store.documents.mark((each.document for each in erased), Stale.NOW)
    return {each.document for each in titles}


def _fall_back(store: Store, atom: StoredAtom) -> bool:
    """Let an atom say only what its remaining sources say. True if that changes its line."""
    left = store.atoms.citations([atom.id])[atom.id]
    basis = next((each for each in left if (each.wording, each.origin) == (atom.text, atom.origin)), left[0])
    changed = (basis.wording, basis.origin) != (atom.text, atom.origin)
    first = left[0].said
    atom = replace(atom, first_said=first, last_said=left[-1].said, mentions=store.atoms.mentions(atom.id))
    if changed:
        subject = atom.subject if slug(atom.subject) in slug(basis.wording) else atom.owner
        typed_in = atom.typed_in if basis.origin == "typed" else None
        atom = replace(
            atom,
            text=basis.wording,
            origin=basis.origin,
            subject=subject,
            typed_in=typed_in,
            valid_from=first,
        )
        store.matters.drop(atom.id)
    Timeline(store).index(store.atoms.save(atom, "lost a source", ERASURE))
    return changed


def _outlive_successor(store: Store, atom: StoredAtom, gone: Mapping[str, StoredAtom]) -> None:
    """Memory becomes what it would be had the erased words never been said."""
    successor, rejected, seen = atom.superseded_by, atom.status == "retracted", set()
    while successor and successor in gone and successor not in seen:
        seen.add(successor)
        rejected |= gone[successor].origin == "typed" or gone[successor].status == "retracted"
        successor = gone[successor].superseded_by
    if successor and successor not in gone and successor != atom.id:
        atom = replace(atom, superseded_by=successor)
    elif any(each.stated == "superseded" for each in store.knowledge.standings([atom.id]).values()):
        # Its own source says that it no longer holds.
        atom = replace(atom, superseded_by=None)
    else:
        # What a person corrected by hand stays out, even when the correction goes.
        status = "retracted" if rejected else "current"
        atom = replace(atom, status=status, superseded_by=None, valid_until=atom.stated_until)
    store.atoms.save(atom, "retracted" if atom.status == "retracted" else "lost its successor", ERASURE)


def _scrub_versions(
    store: Store, document: Document, goes: Callable[[Line], bool], nameless: list[Document]
) -> None:
    for version in store.documents.versions(document.id):
        text, lines = without(version.text, version.lines, goes)
        scrubbed = replace(version, text=text, lines=tuple(lines))
        for each in nameless:
            scrubbed = _replaced(scrubbed, f"{PurePosixPath(each.path).name}#a-", f"{each.id}.md#a-")
        if scrubbed != version:
            store.documents.put_version(scrubbed)
            if version.number == document.version:
                store.documents.adopt(replace(document, stale=Stale.NOW), scrubbed)


def _replaced(version: StoredVersion, old: str, new: str) -> StoredVersion:
    if old not in version.text:
        return version
    lines = [
        replace(line, written=line.written.replace(old, new), section=line.section.replace(old, new))
        for line in version.lines
    ]
    return replace(version, text=version.text.replace(old, new), lines=tuple(lines))
