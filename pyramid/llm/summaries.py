"""A few lines at the top of a digest or a wiki page, for a caller who is waiting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, replace

from pyramid.documents.patches import Wanted
from pyramid.llm import checks, lines
from pyramid.llm.prompts import TEXT, array, line_in, record, records_in, size_of, texts_in
from pyramid.llm.session import Request, Session
from pyramid.llm.stage import Aliases, fitting, room_in
from pyramid.scenarios.digests import evidence_of
from pyramid.scenarios.syntheses import summary_line
from pyramid.store.proposals import Synthesis
from pyramid.store.rows import Document, StoredAtom
from pyramid.store.space import Store

Asking = Callable[[], AbstractContextManager[Session]]

_MOST_LINES = 3
_MOST_ATOMS = 60
_LONGEST_ATOM = 500
_SCHEMA = record(lines=array(record(cites=array(TEXT, lines.MOST_CITED), text=TEXT), _MOST_LINES))


def shown_atoms(store: Store, atoms: Sequence[StoredAtom]) -> list[StoredAtom]:
    """The strongest. A summary would drop the mark on what is disputed, so that is left out."""
    disputed = store.conflicts.remarks(atom.id for atom in atoms)
    plain = [a for a in atoms if a.is_current and a.id not in disputed and len(a.text) <= _LONGEST_ATOM]
    return sorted(plain, key=lambda atom: -atom.strength)[:_MOST_ATOMS]


def sum_up(session: Session, document: Document, atoms: Sequence[StoredAtom]) -> list[Synthesis]:
    store, shown = session.store, Aliases()
    atoms = fitting(
        atoms, lambda atom: size_of(lines.dated(atom)), room_in(session.llm, store, "summary", 0.4)
    )
    by_alias = {shown.add("a", atom.id): atom for atom in atoms}
    data = {"title": document.title, "atoms": {alias: lines.dated(atom) for alias, atom in by_alias.items()}}
    drafts = {}
    for fields in records_in(session.ask(Request("summary", data, _SCHEMA)), "lines")[:_MOST_LINES]:
        text, cited = (
            line_in(fields, "text"),
            [by_alias[a] for a in texts_in(fields, "cites") if a in by_alias],
        )
        if len(cited) > 1 and not lines.flaw(text, cited):
            line = lines.drafted(document, text, cited, atoms, session.job.made_by)
            drafts[line.id] = line
    if not drafts:
        return []
    request = checks.request_for(store, {id: {"line": asdict(each)} for id, each in drafts.items()})
    verdicts = checks.verdicts_in(session.ask(request), request.shown)
    kinds = {checks.STATED: "summary", checks.INFERRED: "inference"}
    return [replace(each, kind=kinds[verdicts[id]]) for id, each in drafts.items() if verdicts[id] in kinds]


def as_lines(store: Store, document: Document, summary: Sequence[Synthesis]) -> list[Wanted]:
    return [
        replace(summary_line(store, document, each), role="item", cites=evidence_of(store, each.read))
        for each in summary
    ]
