"""Storing an LLM's atoms in the place of the reader's drafts. The caller holds the write lock and a transaction."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from pyramid.atoms.new_atoms import atom_of
from pyramid.atoms.old_atoms import untouched
from pyramid.atoms.timeline import Timeline
from pyramid.documents.line_text import INFERRED, shortened
from pyramid.llm.verifier import Proposed
from pyramid.records import Message, Proposal, Statement
from pyramid.store import rows
from pyramid.store.rows import SET_ASIDE, Cause, Citation, StoredAtom
from pyramid.store.space import Store
from pyramid.store.work import FAILURE
from pyramid.text.names import make_id
from pyramid.text.owners import project_name
from pyramid.text.times import now
from pyramid.text.words import content_words

REWORDED = "reworded"
SAID_ELSEWHERE = "Another atom says it now."
# What the log itself shows needs no other words.
_FROM_THE_LOG = (rows.COMMITTED, rows.CHANGED, rows.COMMAND, rows.FAILING, rows.TO_DO)
_REPORTED = {"learning": rows.FOUND, "decision": rows.CHOSEN, "event": rows.ACHIEVED, "commitment": rows.LEFT}


def drafts_of(store: Store, messages: Iterable[str]) -> dict[str, StoredAtom]:
    """The atoms of these messages that the model may reword or set aside: no person has touched them."""
    cited = store.atoms.get(each.atom for each in store.atoms.citing(messages)).values()
    return untouched(
        store,
        (
            a
            for a in cited
            if a.origin in ("extracted", "reported") and not a.prose and a.facet not in _FROM_THE_LOG
        ),
    )


def mark_of(atom: StoredAtom) -> str:
    """Tells whether a draft is still what the model saw."""
    return make_id("w", atom.text)


def keep(
    store: Store, proposed: Proposed, rewrites: Mapping[str, str], read: Iterable[str], made_by: str
) -> str | None:
    """Returns why it was not stored, if it wasn't.

    `rewrites` has the marks of the drafts that it stands for, and `read` those of their messages that the model saw.
    """
    spans = [*proposed.quotes, *proposed.borrowed]
    messages = store.messages.get(each.message for each in spans)
    new, citations = _built(store, proposed, messages, made_by)
    quoted = {each.message for each in proposed.quotes}
    drafts = drafts_of(store, quoted)
    for cited in store.atoms.citing(quoted):
        is_on_it = 2 * sum(each.shares(cited) for each in proposed.quotes) > min(
            cited.end - cited.start, sum(each.end - each.start for each in proposed.quotes)
        )
        if is_on_it and cited.atom not in drafts and (settled := store.atoms.one(cited.atom)):
            if _is_withdrawn(settled):
                return "A person removed or corrected what these words were taken to say."
            if settled.facet not in (SET_ASIDE, *_FROM_THE_LOG, rows.ASKED) and _is_alike(new, settled):
                return "A line that a person has handled says it already."
    named = drafts_of(store, (c.message for cited in store.atoms.citations(rewrites).values() for c in cited))
    old = [named[id] for id, mark in rewrites.items() if id in named and mark_of(named[id]) == mark]
    cause, timeline = Cause(made_by, citations[0].message), Timeline(store)
    heir = next((each for each in old if each.id in drafts and _may_take(store, each, new, quoted)), None)
    if heir:
        atom = _reword(store, heir, new, citations, {*read, *quoted}, cause)
    else:
        atom = timeline.admit(new, citations[0], cause, {})
        for each in citations[1:]:
            store.atoms.cite(replace(each, atom=atom.id))
    store.mentions.add_names(atom.id, proposed.names)
    timeline.index(atom)
    for draft in old:
        if draft.id != atom.id:
            discard(store, draft, quoted, SAID_ELSEWHERE, cause)
    store.llm_jobs.add("changes", [atom.id])
    return None


def disown(store: Store, proposed: Proposed, rewrites: Mapping[str, str], reason: str, made_by: str) -> None:
    """If the words were not the speaker's own, the drafts that were cut from them are no better."""
    quoted = {each.message for each in proposed.quotes}
    for draft in drafts_of(store, quoted).values():
        if rewrites.get(draft.id) == mark_of(draft):
            discard(store, draft, quoted, reason, Cause(made_by))


def _built(
    store: Store, proposed: Proposed, messages: Mapping[str, Message], made_by: str
) -> tuple[StoredAtom, list[Citation]]:
    first = proposed.quotes[0]
    chief = messages[first.message]

    def midnight(day: str | None, later: int) -> datetime | None:
        return (
            datetime.combine(date.fromisoformat(day), time(), chief.at.tzinfo) + timedelta(later)
            if day
            else None
        )

    since, until = midnight(proposed.since, 0), midnight(proposed.until, 1)
    ends = until and until > (since or chief.at) and proposed.type != "event"
    asked = [each.message for each in proposed.borrowed if messages[each.message].speaker != chief.speaker]
    statement = Statement(
        chief,
        first.start,
        first.end,
        proposed.text + f" {INFERRED}" * proposed.inferred,
        proposed.type,
        proposed.subject,
        proposed.personal,
        proposed.weight,
        since,
        until if ends else None,
        _failure_before(store, chief) or next(iter(asked), None),
        facet=proposed.facet,
    )
    atom, citation = atom_of(store, statement, made_by)
    if chief.role != "user":
        facet = _REPORTED[atom.type]
        atom = replace(
            atom, origin="reported", made_by=chief.role, subject="the project", personal=False, facet=facet
        )
    elif project_name(atom.owner) and atom.type == "context":
        atom = replace(atom, facet=rows.ASKED, personal=False)
    citation = replace(citation, origin=atom.origin, needs=(*proposed.quotes, *proposed.borrowed))
    said = [messages[each.message].at for each in proposed.quotes]
    return replace(atom, first_said=min(said), last_said=max(said)), [
        replace(citation, message=each.message, start=each.start, end=each.end, said=at)
        for each, at in zip(proposed.quotes, said, strict=True)
    ]


def _failure_before(store: Store, report: Message) -> str | None:
    """A lesson is tied to its error, so that the same error can bring it back."""
    before = store.messages.before(report.id, 1) if report.role != "user" else []
    return next(
        (id for id, work in store.work.of(each.id for each in before).items() if work.part == FAILURE), None
    )


def _is_withdrawn(atom: StoredAtom) -> bool:
    return (atom.status == "retracted" and atom.facet != SET_ASIDE) or atom.never_held


def _is_alike(new: StoredAtom, old: StoredAtom) -> bool:
    ours, theirs = ({word[:5] for word in content_words(shortened(each))} for each in (new, old))
    return 2 * len(ours & theirs) >= len(ours)


def _may_take(store: Store, draft: StoredAtom, new: StoredAtom, quoted: Container[str]) -> bool:
    """Whether the new wording can have its id, which files and agents may know."""
    return (draft.owner, draft.origin) == (new.owner, new.origin) and not _worded_elsewhere(
        store, draft, quoted
    )


def _worded_elsewhere(store: Store, draft: StoredAtom, messages: Container[str]) -> bool:
    return any(
        each.needs and each.message not in messages for each in store.atoms.citations([draft.id])[draft.id]
    )


def _reword(
    store: Store,
    old: StoredAtom,
    new: StoredAtom,
    citations: Sequence[Citation],
    read: Container[str],
    cause: Cause,
) -> StoredAtom:
    """It loses the sources that the model read and did not quote, which the local judge took for repeats."""
    before = store.atoms.citations([old.id])[old.id]
    going = [each for each in before if each.message in read]
    _uncite(store, going)
    for each in citations:
        failure = going[0].prompted_by if old.facet == rows.FOUND else None
        store.atoms.cite(replace(each, atom=old.id, prompted_by=failure or each.prompted_by))
    said = [each.said for each in store.atoms.citations([old.id])[old.id]]
    kept = ("id", "seq", "status", "superseded_by", "scenario", "recorded_at", "mentions", "ending")
    atom = replace(new, **{name: getattr(old, name) for name in kept}, first_said=said[0], last_said=said[-1])
    atom = replace(atom, valid_until=new.valid_until if old.is_current else old.valid_until)
    store.matters.drop(atom.id)
    return store.atoms.save(atom, REWORDED, cause)


def _uncite(store: Store, citations: Iterable[Citation]) -> None:
    for each in citations:
        store.atoms.uncite(each)
        # Old versions of the files still show those words, and erasure must find them.
        for message in each.messages:
            store.readings.note_dropped(message, each.atom)


def discard(store: Store, draft: StoredAtom, read: Container[str], reason: str, cause: Cause) -> None:
    """Where the model has worded it from other messages than those it now `read`, it only loses these."""
    if _worded_elsewhere(store, draft, read):
        cited = store.atoms.citations([draft.id])[draft.id]
        _uncite(store, (each for each in cited if each.message in read and not each.needs))
        store.atoms.save(draft, "lost a source", cause)
    else:
        set_aside(store, draft, reason, cause)


def set_aside(store: Store, atom: StoredAtom, reason: str, cause: Cause) -> None:
    """`proposals` lists it, and `retract --undo` brings it back."""
    store.atoms.save(replace(atom, status="retracted", facet=SET_ASIDE, superseded_by=None), SET_ASIDE, cause)
    store.proposals.hold_back(
        Proposal(make_id("p", atom.id), SET_ASIDE, atom.text, reason, "", (atom.id,), cause.by, now()),
        [atom.id, *(id for each in store.atoms.citations([atom.id])[atom.id] for id in each.messages)],
    )
    for older in store.atoms.replaced_by([atom.id]):
        if older.status == "superseded" and not older.never_held:
            revive(store, older, cause)
            store.llm_jobs.add("changes", [older.id])


def revive(store: Store, atom: StoredAtom, cause: Cause) -> None:
    store.atoms.save(
        replace(atom, status="current", superseded_by=None, valid_until=atom.stated_until), "restored", cause
    )
