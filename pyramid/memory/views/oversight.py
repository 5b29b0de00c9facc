"""What needs a person's eye: whether anything has changed, open conflicts, drafts and the startup context."""

from __future__ import annotations

from pyramid.home.files import digest
from pyramid.memory.views.markdown import Json
from pyramid.memory.views.visit import PAGE, Visit
from pyramid.recall.lists import list_conflicts
from pyramid.text.tokens import count_tokens


def pulse(visit: Visit) -> Json:
    """The page asks for this every second, and loads its view again when the stamp has changed."""
    store = visit.store
    last, is_admin = store.messages.last_seq(), visit.allows("admin")
    waiting, conflicts = store.jobs.waiting(last), len(store.conflicts.unresolved())
    drafts = sum(map(visit.is_draft, store.documents.every("skill"))) if is_admin else 0
    state = (
        (last, waiting, store.atoms.last_change(), store.messages.last_erasure()),
        (store.documents.hashes(), store.documents.strays(), store.jobs.failed(), store.llm_jobs.latest(1)),
    )
    return {
        "stamp": digest(repr(state).encode()),
        "space": store.layout.name,
        "may_write": visit.allows("write"),
        "is_admin": is_admin,
        "has_messages": bool(last and store.messages.after(0, 1)),
        "waiting": waiting,
        "to_review": conflicts + drafts,
    }


def conflicts(visit: Visit) -> Json:
    stored, offset = visit.store.conflicts, visit.number("offset")
    found = (
        [each for each in stored.every() if each.resolution]
        if visit.optional("resolved")
        else stored.unresolved()
    )
    return {
        "count": len(found),
        "conflicts": list_conflicts(visit.store, found[::-1][offset : offset + PAGE]),
        "has_more": len(found) > offset + PAGE,
    }


def skills(visit: Visit) -> list[Json]:
    return [vars(each) for each in visit.memory.skills(drafts=True)]


def context(visit: Visit) -> Json:
    budget = visit.number("budget", visit.store.settings.startup_budget)
    text = visit.memory.context(
        budget=budget, query=visit.optional("query"), subject=visit.optional("subject")
    )
    return {"text": text, "tokens": count_tokens(text), "budget": budget}
