"""Titles and summaries for scenarios and personas. The model proposes operations; the merge writes the file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pyramid.documents.regeneration import lines_of
from pyramid.llm import support
from pyramid.llm.prompts import SWITCH, TEXT, Fields, array, one_of, record, text_in, texts_in
from pyramid.llm.session import Session
from pyramid.llm.support import Evidence, claimed
from pyramid.models.catalog import load_embedder
from pyramid.records import OWNER
from pyramid.scenarios.syntheses import standing
from pyramid.store.llm_jobs import StoredJob
from pyramid.store.proposals import Synthesis
from pyramid.store.rows import PRODUCT, Document, Stale, StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import ATOM_ID, make_id
from pyramid.text.unicode import has_cjk, is_chinese
from pyramid.text.words import similarity

if TYPE_CHECKING:
    from pyramid.models.entailment import Entailment

# A page of fewer atoms is its own summary. Of more, the model sees the strongest.
FEWEST_ATOMS = 3
_MOST_ATOMS = 40
_LONGEST_ATOM = 500
MOST_ITEMS = 3
_LONGEST_ITEM = 300
_LONGEST_TITLE = 60
# A page is looked at again once this share of its atoms is new, so that one more fact seldom costs a request.
_NEW_SHARE = 0.25
# An item this like another, or like one that a person deleted, is that item.
_SAME_ITEM = 0.7


def shown_atoms(store: Store, atoms: Sequence[StoredAtom]) -> list[StoredAtom]:
    """A summary would drop the marks on what is disputed or only reported, so those are left out."""
    disputed = store.conflicts.remarks(atom.id for atom in atoms)
    plain = [
        atom
        for atom in atoms
        if atom.is_current
        and atom.origin != "reported"
        and atom.id not in disputed
        and len(atom.text) <= _LONGEST_ATOM
    ]
    strongest = {atom.id for atom in sorted(plain, key=lambda atom: -atom.strength)[:_MOST_ATOMS]}
    return [atom for atom in plain if atom.id in strongest]


def page_atoms(store: Store, document: Document) -> list[StoredAtom]:
    ids = [line.atom or "" for line in lines_of(store, document) if line.role == "item"]
    found = store.atoms.get(ids)
    return shown_atoms(store, [found[id] for id in dict.fromkeys(ids) if id in found and found[id].scenario])


def is_due(store: Store, document: Document, last: StoredJob | None, made_by: str) -> bool:
    atoms = {atom.id for atom in page_atoms(store, document)}
    if len(atoms) < FEWEST_ATOMS or document.unreadable:
        return False
    if last is None or last.made_by != made_by:
        return True
    in_use = [each for each in store.proposals.of_document(document.id) if not each.retired]
    lapsed = any(not atoms.issuperset(each.atoms) and each.id not in document.hidden for each in in_use)
    return lapsed or len(atoms.symmetric_difference(last.inputs)) >= max(2, _NEW_SHARE * len(atoms))


def compose(session: Session, entailment: Entailment | None) -> None:
    store = session.store
    erasures = store.messages.last_erasure()
    document = store.documents.one(session.job.target)
    atoms = page_atoms(store, document) if document else []
    if document is None or len(atoms) < FEWEST_ATOMS:
        return store.llm_jobs.remove([session.job])
    before = [each for each in standing(store, document) if each.kind != "title"]
    earlier = [each for each in store.proposals.of_document(document.id) if each.id in document.hidden]
    items, title = propose_items(session, document, atoms, before, earlier, entailment)
    with store.write_lock.held(), store.transaction():
        if not store.llm_jobs.stands(session.job):
            return None
        if store.erased_since(erasures):
            store.llm_jobs.update(session.job)
            return None
        if document := store.documents.one(document.id):
            _adopt(store, document, items, title)
        session.finish(atom.id for atom in atoms)
    return None


def propose_items(
    session: Session,
    document: Document,
    atoms: Sequence[StoredAtom],
    before: Sequence[Synthesis],
    deleted: Sequence[Synthesis],
    entailment: Entailment | None,
) -> tuple[list[Synthesis], Synthesis | None]:
    """The page's summary after the model's operations, and the title that it gave."""
    by_alias = {f"a{number}": atom for number, atom in enumerate(atoms, 1)}
    items = {f"s{number}": each for number, each in enumerate(before, 1)}
    session.job = replace(session.job, inputs=tuple(atom.id for atom in atoms))
    reply = _ask(session, document, by_alias, items)
    # The present items were in view too, and with them the words of what they were made from.
    read = tuple(dict.fromkeys([*session.job.inputs, *(id for each in before for id in each.read)]))
    blank = Synthesis("", document.id, "summary", "", (), read, session.job.made_by)
    for operation in reply["operations"]:
        op, alias, text = (" ".join(text_in(operation, name).split()) for name in ("op", "item", "text"))
        if op == "remove":
            items.pop(alias, None)
            continue
        session.count(1)
        cited = [by_alias[each] for each in texts_in(operation, "cites") if each in by_alias]
        others = [each for key, each in items.items() if (op, alias) != ("replace", key)]
        flagged = isinstance(operation, dict) and operation.get("inferred") is True
        kind, cited, reason = _weigh(session.store, text, cited, flagged, entailment)
        ids = tuple(atom.id for atom in cited)
        item = replace(
            blank, id=make_id("summary", document.id, sorted(ids)), kind=kind, text=text, atoms=ids
        )
        if reason := reason or _redundant(item, others, deleted):
            session.hold_back("summary", text, reason, ids)
        else:
            items[alias if op == "replace" and alias in items else item.id] = item
    return list(items.values()), _title(session, document, text_in(reply, "title"), atoms, blank)


def _ask(
    session: Session, document: Document, atoms: Mapping[str, StoredAtom], items: Mapping[str, Synthesis]
) -> Fields:
    operation = record(
        op=one_of(("add", "replace", "remove") if items else ("add",)),
        item=TEXT,
        cites=array(one_of(atoms), 6),
        text=TEXT,
        inferred=SWITCH,
    )
    data = {
        "title": document.title,
        "atoms": [{"id": alias, "text": _named(atom)} for alias, atom in atoms.items()],
        "summary": [{"id": alias, "text": each.text} for alias, each in items.items()],
    }
    return session.ask("page", data, record(title=TEXT, operations=array(operation, MOST_ITEMS + len(items))))


def _named(atom: StoredAtom) -> str:
    """A line that was typed on someone's page may not say whom it is about."""
    return atom.text if atom.origin == "extracted" else f"{atom.subject}: {atom.text}"


def _weigh(
    store: Store, text: str, cited: Sequence[StoredAtom], flagged: bool, entailment: Entailment | None
) -> tuple[str, list[StoredAtom], str | None]:
    """Its kind, the atoms that it really draws on, and why it can't stand."""
    if not cited:
        return "summary", [], "It cites no atom of its page."
    if not text or len(text) > _LONGEST_ITEM or re.search(ATOM_ID, text):
        return "summary", list(cited), "It is not one short sentence."
    words = claimed(text, cited[0].owner)
    drawn = list(cited) if flagged else [atom for atom in cited if words & claimed(atom.text, atom.owner)]
    if len(drawn) < 2:
        return "summary", list(cited), "It draws on fewer than two atoms."
    said = " ".join(map(_named, drawn))
    evidence = Evidence(said, said, cited[0].owner, support.is_english(said) or support.is_english(text))
    if reason := support.unknown_detail(text, said) or support.other_language(text, said):
        return "summary", drawn, reason
    bearing = [atom.text for atom in drawn if words & claimed(atom.text, atom.owner)]
    if reason := support.changed_force(text, bearing) if bearing else None:
        return "summary", drawn, reason
    if not (reason := support.beyond(text, evidence, entailment)):
        return "inference" if flagged else "summary", drawn, None
    contradicts = (
        entailment and evidence.english and entailment.odds(said, text).contradicts >= support.FOLLOWS
    )
    if flagged and not contradicts:
        return (
            "inference",
            drawn,
            support.far_fetched(text, evidence, load_embedder(store.settings.embedding_model)),
        )
    return "inference", drawn, reason


def _redundant(item: Synthesis, others: Sequence[Synthesis], deleted: Sequence[Synthesis]) -> str | None:
    def repeats(each: Synthesis) -> bool:
        shared = len({*each.atoms} & {*item.atoms})
        return 2 * shared > len(item.atoms) or similarity(each.text, item.text) >= _SAME_ITEM

    if any(map(repeats, deleted)):
        return "A person deleted or reworded a summary of these atoms."
    if any(map(repeats, others)):
        return "It repeats another item."
    return "The page has enough items." if len(others) >= MOST_ITEMS else None


def _title(
    session: Session, document: Document, title: str, atoms: Sequence[StoredAtom], blank: Synthesis
) -> Synthesis | None:
    title = " ".join(title.strip("\"'“”.。").split())
    owner = atoms[0].owner
    words = claimed(title, owner)
    if not words or not _may_be_titled(session.store, document) or words <= claimed(document.title):
        return None
    session.count(1)
    cited = [atom for atom in atoms if words & claimed(atom.text, owner)]
    said = " ".join([document.title, *(atom.text for atom in cited)])
    # A title may sum up with one word of its own, but it must fit at least half of the page.
    new = words - claimed(said)
    if len(title) > _LONGEST_TITLE or len(new) > 1 + has_cjk(title) or len(new) == len(words):
        reason = "It says more than the page's atoms."
    elif 2 * len(cited) < len(atoms):
        reason = "It fits less than half of the page."
    elif not (reason := support.unknown_detail(title.lower(), said) or ""):
        if not document.key.startswith(f"{OWNER}/") and owner not in title:
            title = f"{owner}：{title}" if is_chinese(title) else f"{owner}: {title}"
        ids = tuple(atom.id for atom in cited)
        return replace(blank, id=make_id("title"), kind="title", text=title, atoms=ids)
    session.hold_back("title", title, reason, (atom.id for atom in cited))
    return None


def _may_be_titled(store: Store, document: Document) -> bool:
    """Not a person's own file, not one of a period, and not one whose heading a person has changed."""
    if document.kind != "scenario" or "@" in document.key or "/~" in document.key:
        return False
    titles = {each.text for each in store.proposals.of_document(document.id) if each.kind == "title"}
    saves = _headings(store, document)
    return document.title in titles or all(by == PRODUCT or now == was for was, now, by in saves)


def _headings(store: Store, document: Document) -> Iterator[tuple[str, str, str]]:
    """For each kept version: the heading before it, its own, and who wrote it."""
    was = None
    for version in store.documents.versions(document.id):
        heading = next(iter(re.findall(r"(?m)^# +(.*?)\s*$", version.text)), "")
        yield heading if was is None and version.by == PRODUCT else was or "", heading, version.by
        was = heading


def _adopt(store: Store, document: Document, items: Sequence[Synthesis], title: Synthesis | None) -> None:
    title = title if title and _may_be_titled(store, document) else None
    kept, plain = {each.id for each in items}, document.title
    for old in store.proposals.of_document(document.id):
        plain = old.plain_title if old.kind == "title" and old.text == document.title else plain
        if not old.retired and (bool(title) if old.kind == "title" else old.id not in kept):
            store.proposals.put(replace(old, retired=True))
    for each in (*items, *([replace(title, plain_title=plain)] if title else [])):
        store.proposals.put(each)
    store.documents.mark([document.id], Stale.NOW)
