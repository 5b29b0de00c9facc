"""The four layers around one line, atom or message, and the lists that lead to them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pyramid.audit.traces import trace
from pyramid.documents.folder import read
from pyramid.errors import PyramidError
from pyramid.home import files
from pyramid.home.layout import FOLDERS
from pyramid.memory.views.markdown import Json, rows_of
from pyramid.memory.views.visit import PAGE, Visit
from pyramid.messages.conversations import summary_of, titles_of
from pyramid.records import OWNER, Message, Trace
from pyramid.store import lists
from pyramid.store.people import People
from pyramid.store.rows import Document
from pyramid.store.space import Store
from pyramid.text.names import fold

# What fits beside each other. The rest is a link away.
_MOST_ATOMS = 30
_MOST_REPLACED = 10
_MOST_SCENARIOS = 3
_MOST_QUOTED = 8
# The filter looks at the titles of this many of the latest conversations.
_MOST_FILTERED = 5_000
_TURNS_AROUND = 3
# Tool output can run to megabytes. This much of a message is sent, around its first quote.
_MESSAGE_CHARACTERS = 4_000
# Of the message that a person opened: as much as a browser lays out without a pause.
_OPENED_CHARACTERS = 200_000


def pyramid(visit: Visit) -> Json:
    store = visit.store
    opened = visit.document() if visit.optional("file") else None
    target = visit.optional("atom") or visit.optional("message")
    if target is None and opened and visit.optional("line"):
        target = f"{opened.path}:{visit.number('line')}"
    if target is None:
        opened = opened or _first_document(store)
        return {"library": _library(visit), "document": opened and _document(store, opened)}
    traced = trace(store, target, _MOST_REPLACED + 1)
    atoms = traced.atoms[:_MOST_ATOMS]
    stored = store.atoms.get(atom.id for atom in atoms)
    places = [each for each in store.documents.placements(stored) if each.role != "index"]
    documents = store.documents.get(each.document for each in places)
    showing = [each for each in (opened, *documents.values()) if each]
    scenarios = list({each.id: each for each in showing if each.kind == "scenario"}.values())
    top = opened if opened and opened.kind != "scenario" else None
    top = top or next((each for each in showing if each.kind == "persona"), None)
    if any(atom.is_record for atom in stored.values()):
        top = top or next((each for each in showing if each.kind == "wiki"), None)
    top = top or _persona_of(store, next((atom.owner for atom in stored.values()), OWNER))
    return {
        "top": top and _document(store, top),
        "scenarios": [_document(store, each) for each in scenarios[:_MOST_SCENARIOS]],
        "atoms": atoms,
        "more_atoms": len(traced.atoms) - len(atoms),
        "places": [{**vars(each), "title": documents[each.document].title} for each in places],
        "successors": {a.id: a.text for a in store.atoms.get(a.superseded_by for a in atoms).values()},
        "replaces": traced.replaces[:_MOST_REPLACED],
        "replaces_more": len(traced.replaces) > _MOST_REPLACED,
        "history": traced.history[-PAGE:],
        "disputed": [side for c in store.conflicts.unresolved(stored) for side in (c.older, c.newer)],
        **_evidence(store, traced),
    }


def _first_document(store: Store) -> Document | None:
    return (
        _persona_of(store, OWNER)
        or next((each for kind in ("persona", "scenario") for each in store.documents.every(kind)), None)
        or store.documents.at(f"{FOLDERS['wiki']}/index.md")
    )


def _persona_of(store: Store, name: str) -> Document | None:
    key = People(store).key(name)
    return next((each for each in store.documents.every("persona") if each.key == key), None)


def _library(visit: Visit) -> list[Json]:
    is_admin = visit.allows("admin")
    shelves: dict[str, list[tuple[str, str]]] = {kind: [] for kind in FOLDERS}
    for each in visit.store.documents.every():
        if each.version and (is_admin or not visit.is_draft(each)):
            shelves.setdefault(each.kind, []).append((each.path, each.title))
    return [{"kind": kind, "documents": shelf} for kind, shelf in shelves.items() if shelf]


def _document(store: Store, document: Document) -> Json:
    version = store.documents.current(document)
    source = version.text if version else ""
    if document.unreadable:
        # Its last good version is shown, but the file itself is what needs mending.
        try:
            source = read(store, document.path).text
        except files.UnreadableError:
            source = ""
    return {
        "path": document.path,
        "kind": document.kind,
        "title": document.title,
        "problem": (document.problem or "").partition(":")[2],
        "is_unreadable": document.unreadable,
        "source": source,
        "rows": rows_of(document, version) if version else [],
    }


def _evidence(store: Store, traced: Trace) -> Json:
    """Each quoted message among the turns around it, by conversation."""
    every = list(dict.fromkeys(source.message for source in traced.sources))
    quoted = store.messages.get(every[-_MOST_QUOTED:])
    found = dict(quoted)
    for message in quoted.values():
        if message.kind not in ("edit", "remembered", "synced"):
            for beside in (store.messages.before, store.messages.following):
                found |= {each.id: each for each in beside(message.id, _TURNS_AROUND)}
    seqs = store.messages.seqs(found)
    ordered = sorted(found.values(), key=lambda message: (message.at, seqs.get(message.id, 0)))
    threads: dict[str, list[Json]] = {}
    for turn in _turns(store, ordered, {atom.id for atom in traced.atoms}, traced.id):
        threads.setdefault(turn["conversation"], []).append({**turn, "is_quoted": turn["id"] in quoted})
    return {
        "titles": titles_of(store, threads),
        "threads": list(threads.values()),
        "more_messages": len(every) - len(quoted),
    }


def _turns(
    store: Store, messages: Sequence[Message], highlighted: set[str] | None, opened: str = ""
) -> list[Json]:
    citations = store.atoms.citing(message.id for message in messages)
    turns = []
    for message in messages:
        own = [each for each in citations if each.message == message.id]
        spans = [(each.start, each.end) for each in own if highlighted is None or each.atom in highlighted]
        parts = _parts(
            message.text, spans, _OPENED_CHARACTERS if message.id == opened else _MESSAGE_CHARACTERS
        )
        turns.append({**vars(message), "text": None, "parts": parts, "atoms": len({c.atom for c in own})})
    return turns


def _parts(text: str, spans: Iterable[tuple[int, int]], most: int) -> list[tuple[str, bool]]:
    """Cut here, into words and whether they are quoted, because a browser counts characters differently."""
    ordered = sorted(spans)
    is_long = len(text) > most and ordered
    place = max(ordered[0][0] - most // 4, 0) if is_long else 0
    stop, parts = place + most, [("… " * bool(place), False)]
    for start, end in ordered:
        if end > place:
            gap = text[place:start]
            parts += [(gap if len(gap) <= most else " … ", False)]
            parts += [(text[max(start, place) : end], True)]
            place = end
    stop = max(stop, place)
    parts += [(text[place:stop] + " …" * (stop < len(text)), False)]
    return [part for part in parts if part[0]]


def conversations(visit: Visit) -> Json:
    store, words, offset = visit.store, fold(visit.optional("q") or ""), visit.number("offset")
    found = lists.conversations(store, _MOST_FILTERED if words else offset + PAGE + 1)
    if words:
        titles = titles_of(store, (each.name for each in found))
        found = [each for each in found if words in fold(f"{titles[each.name]}\n{each.name}")]
    shown = found[offset : offset + PAGE]
    titles = titles_of(store, (each.name for each in shown))
    return {
        "conversations": [
            {**each._asdict(), "title": titles[each.name], "summary": summary_of(store, each.name)}
            for each in shown
        ],
        "has_more": len(found) > offset + PAGE,
    }


def conversation(visit: Visit) -> Json:
    name = visit.name("name")
    if not (count := visit.store.messages.count(name)):
        raise PyramidError(f'There is no conversation "{name}" in this space.')
    opened, offset = visit.optional("turn"), visit.number("offset")
    if opened and not visit.optional("offset"):
        offset = lists.place_in_conversation(visit.store, opened) // PAGE * PAGE
    messages = visit.memory.log(conversation=name, limit=PAGE + 1, offset=offset)
    return {
        "title": titles_of(visit.store, [name])[name],
        "offset": offset,
        "count": count,
        "turns": _turns(visit.store, messages[:PAGE], None),
        "has_more": len(messages) > PAGE,
    }
