"""A line that the model composes from several atoms of a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pyramid.llm import details
from pyramid.store.proposals import Synthesis
from pyramid.store.rows import Document, Stale, StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import make_id

MOST_CITED = 5
_LONGEST = 400


def dated(atom: StoredAtom) -> str:
    """As the model is shown it. A line that was typed on someone's page may not say whom it is about."""
    about = "" if atom.origin in ("extracted", "reported") else f"{atom.subject}: "
    by = " (the assistant's report)" * (atom.origin == "reported")
    return f"{atom.last_said.date()} {about}{atom.text}{by}"


def evidence(store: Store, atoms: Sequence[str]) -> list[str]:
    return [dated(atom) for atom in sorted(store.atoms.get(atoms).values(), key=lambda atom: atom.last_said)]


def flaw(text: str, cited: Sequence[StoredAtom]) -> str | None:
    said = [dated(atom) for atom in cited]
    if reason := details.misshapen(text, _LONGEST):
        return reason
    return details.UNKNOWN_NAME if details.unsupported_name(text, said) else None


def drafted(
    document: Document, text: str, cited: Sequence[StoredAtom], shown: Sequence[StoredAtom], made_by: str
) -> Synthesis:
    """It is erased with the atoms that it cites, and with any other in view that may have lent it a word."""
    ids = tuple(atom.id for atom in sorted(cited, key=lambda atom: -atom.strength))
    lenders = details.lenders(text, (atom.text for atom in cited), {atom.id: atom.text for atom in shown})
    id = make_id("summary", document.id, sorted(ids))
    return Synthesis(id, document.id, "summary", text, ids, (*ids, *lenders), made_by)


def keep(store: Store, line: Mapping[str, Any], inferred: bool) -> None:
    lists: dict[str, Any] = {name: tuple(line[name]) for name in ("atoms", "read")}
    store.proposals.put(Synthesis(**{**line, **lists, "kind": "inference" if inferred else "summary"}))
    store.documents.mark([line["document"]], Stale.NOW)
