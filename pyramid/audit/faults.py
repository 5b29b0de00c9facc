"""Verifying every message, quote, link, file and index entry."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote

from pyramid.documents.state import problems
from pyramid.home.layout import ATOM_KINDS
from pyramid.recall.indexer import index_faults
from pyramid.store.atoms import AtomFilter
from pyramid.store.messages import BLACKOUT
from pyramid.store.rows import CHANGED, FOUND, Citation, Document, Line, StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import ATOM_ID, MESSAGE_ID

_PAGE = 2_000
_LINK = re.compile(rf"(?<!\\)\]\(([^()#\s]+)#({ATOM_ID})\)")
_QUOTE = re.compile(rf'({MESSAGE_ID}): "(.*?)"(?: …)?(?= · [^"]*?{MESSAGE_ID}: "|$)')


def faults(store: Store) -> list[str]:
    """The caller holds the write lock, and has brought the files up to date."""
    atoms = {atom.id: atom for atom in store.atoms.select(AtomFilter())}
    return [
        *store.messages.tampering(store.jobs.queued),
        *store.failures(),
        *_atom_faults(store, atoms),
        *map(str, problems(store)),
        *_document_faults(store, atoms),
        *index_faults(store),
    ]


def _sums_up(atom: StoredAtom, cited: Sequence[Citation]) -> bool:
    """A line of an agent's work may name several files or commands, each from a call of its own."""
    is_of_calls = atom.facet in (CHANGED, FOUND) and len(cited) > 1
    return is_of_calls and all(each.wording.split()[-1] in atom.text for each in cited)


def _atom_faults(store: Store, atoms: Mapping[str, StoredAtom]) -> Iterator[str]:
    ids = list(atoms)
    for start in range(0, len(ids), _PAGE):
        citations = store.atoms.citations(ids[start : start + _PAGE])
        messages = store.messages.get(each.message for cited in citations.values() for each in cited)
        for id, cited in citations.items():
            if not cited:
                yield f"Atom {id} has no source."
            elif atoms[id].text not in {each.wording for each in cited} and not _sums_up(atoms[id], cited):
                yield f"Atom {id} no longer says what was recorded from its sources."
            for each in cited:
                if (message := messages.get(each.message)) is None:
                    yield f"Atom {id} cites message {each.message}, which is missing."
                elif not 0 <= each.start < each.end <= len(message.text):
                    yield f"Atom {id} quotes words that are not in message {each.message}."
                elif each.origin == "extracted" and BLACKOUT in message.text[each.start : each.end]:
                    yield f"Atom {id} quotes erased words of message {each.message}."
                elif each.origin == "extracted" and message.role != "user":
                    yield f"Atom {id} rests on {each.message}, which no person said."
    for atom in atoms.values():
        # A record may be deprecated with nothing in its place.
        unreplaced = not atom.is_current and not atom.superseded_by and store.knowledge.standings([atom.id])
        if atom.status == "superseded" and atom.superseded_by not in atoms and not unreplaced:
            yield f"Atom {atom.id} is superseded by {atom.superseded_by}, which is missing."
    yield from (f"Atom {id} is missing, though its sources remain." for id in store.atoms.orphaned())


def _document_faults(store: Store, atoms: Mapping[str, StoredAtom]) -> Iterator[str]:
    documents = store.documents.every()
    versions = {document.path: store.documents.current(document) for document in documents}
    shown = {path: {line.atom for line in each.lines} for path, each in versions.items() if each}
    for document in documents:
        version = versions[document.path]
        for line in version.lines if version else ():
            found = list(_quote_faults(store, line))
            # A file that waits for its next regeneration may lack links, or have old ones.
            if line.role != "kept" and not document.stale and not document.unreadable:
                found += _line_faults(store, document, line, atoms, shown)
            yield from (f"{document.path}, line {line.number}: {fault}" for fault in found)


def _quote_faults(store: Store, line: Line) -> Iterator[str]:
    quotes = _QUOTE.findall(line.text) if line.key.startswith("footnote:") else []
    messages = store.messages.get(id for id, _ in quotes) if quotes else {}
    for id, quote in quotes:
        if id in messages and _letters(quote) not in _letters(messages[id].text):
            yield f"the quote is not in message {id}. Delete the footnote to have it written again."


def _line_faults(
    store: Store,
    document: Document,
    line: Line,
    atoms: Mapping[str, StoredAtom],
    shown: Mapping[str, set[str | None]],
) -> Iterator[str]:
    cited = line.cites.split()
    for id in sorted({*cited} - store.messages.seqs(cited).keys()) if cited else ():
        yield f"message {id} is missing."
    if document.kind not in ATOM_KINDS or line.role == "advice":
        return
    if (atom := atoms.get(line.atom or "")) is None:
        yield f"atom {line.atom} is missing."
        return
    if line.role in ("item", "prose") and not atom.is_current:
        yield f"atom {atom.id} is {atom.status}, but is shown as current."
    for target, id in _LINK.findall(line.written) if line.role != "prose" else ():
        path = posixpath.normpath(posixpath.join(posixpath.dirname(document.path), unquote(target)))
        if id not in shown.get(path, ()) and store.documents.ever_marked(document.id):
            yield f"the link to {id} in {path} leads nowhere."


def _letters(text: str) -> str:
    return "".join(character for character in text if character.isalnum())
