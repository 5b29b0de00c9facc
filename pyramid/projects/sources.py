"""Keeping the atoms of an ingested file in step with it. The caller holds the write lock and a transaction."""

from __future__ import annotations

import json
from dataclasses import replace

from pyramid.projects.claims import Claim, Reading
from pyramid.projects.decisions import find_referenced
from pyramid.projects.records import INGESTED, create, new_atom, settle
from pyramid.records import Message
from pyramid.store.knowledge import WITHDRAWN, Link, Standing, Taken
from pyramid.store.rows import Cause, StoredAtom
from pyramid.store.space import Store

READER = "ingest"
# What is still known of a file that is gone.
_OUTLASTING = ("atom", "number", "redacted")


def restate(store: Store, new: Taken, before: Taken | None, reading: Reading, message: Message) -> None:
    """A record keeps its atom through every edit, and so does a passage whose words are the same."""
    earlier = _atoms_of(store, before) if before else []
    by_words = {"" if atom.type == "decision" else atom.text: atom for atom in earlier}
    ids = [
        _state(store, claim, by_words.pop("" if claim.type == "decision" else claim.text, None), new, message)
        for claim in reading.claims
    ]
    for each in store.knowledge.standings(atom.id for atom in by_words.values()).values():
        is_record = store.atoms.get([each.atom])[each.atom].type == "decision"
        store.knowledge.put(replace(each, stated=WITHDRAWN if is_record else "superseded"))
    settle(store, [*ids, *(atom.id for atom in by_words.values())], Cause(READER, message.id))
    facts = {**reading.facts, "atom": ids[0]} if new.kind == "decision" else reading.facts
    packed = json.dumps(facts, ensure_ascii=False, separators=(",", ":"))
    store.knowledge.take(replace(new, message=message.id, facts=packed))


def _atoms_of(store: Store, source: Taken) -> list[StoredAtom]:
    return list(store.atoms.get(each.atom for each in store.atoms.citing([source.message])).values())


def _state(store: Store, claim: Claim, old: StoredAtom | None, source: Taken, message: Message) -> str:
    known = store.knowledge
    id = old.id if old else store.atoms.free_id(source.key, claim.text)
    atom = old or new_atom(id, claim.text, claim.type, message, source.project)
    since = claim.since or atom.valid_from
    atom = replace(atom, text=claim.text, subject=claim.subject or source.project, valid_from=since)
    if atom.valid_until and old and atom.valid_until == old.valid_from:
        atom = replace(atom, valid_until=since)
    for citation in store.atoms.citations([id])[id] if old else ():
        store.atoms.uncite(citation)
    if old:
        known.unlink(
            link for link in known.links_from([id]) if (link.kind, link.origin) == ("concerns", INGESTED)
        )
    spans = [(each.start, each.end) for each in claim.evidence] or [(0, len(message.text))]
    create(store, replace(atom, first_said=since, last_said=since), message, spans)
    standing = known.standings([id]).get(id) or Standing(id, "")
    said_before = old and claim.type == "decision" and standing.stated != WITHDRAWN and standing.said
    # What a person set with `amend` stands until the file's own status changes.
    stated = standing.stated if said_before == claim.lifecycle else claim.lifecycle
    known.put(
        replace(standing, stated=stated, said=claim.lifecycle, why=claim.why.start if claim.why else None)
    )
    known.link(Link(id, "concerns", each, message.id, INGESTED) for each in claim.concerns)
    return id


def withdraw(store: Store, source: Taken, revert: str | None) -> None:
    """The file is gone. A record that a revert took away is superseded by that commit."""
    atoms = _atoms_of(store, source)
    reverted = revert and store.atoms.one(revert)
    for each in store.knowledge.standings(atom.id for atom in atoms).values():
        store.knowledge.put(replace(each, stated="superseded" if reverted else WITHDRAWN, said=None))
    if revert and reverted:
        store.knowledge.link(Link(revert, "supersedes", atom.id, source.message, INGESTED) for atom in atoms)
    older = [link for link in store.knowledge.links_from(a.id for a in atoms) if link.kind == "supersedes"]
    store.knowledge.unlink(older)
    facts = {key: value for key, value in json.loads(source.facts).items() if key in _OUTLASTING}
    store.knowledge.take(replace(source, kind=WITHDRAWN, facts=json.dumps(facts)))
    settle(store, [*(atom.id for atom in atoms), *(link.target for link in older)], Cause(READER))


def link_decisions(store: Store, project: str) -> set[str]:
    """Either record may say that one replaces the other. Returns the atoms whose outcome may have changed."""
    sources = {e.path: e for e in store.knowledge.taken() if (e.project, e.kind) == (project, "decision")}
    facts = {path: json.loads(each.facts) for path, each in sources.items()}
    numbers = {path: each["number"] for path, each in facts.items()}
    ids = set(store.atoms.get(each["atom"] for each in facts.values()))
    links = []
    for path, own in facts.items():
        for side in ("newer", "older"):
            for other in {find_referenced(each, path, numbers) for each in own[side]} - {path}:
                if other and ids >= {own["atom"], facts[other]["atom"]}:
                    newer, older = (facts[other], own) if side == "newer" else (own, facts[other])
                    links.append(
                        Link(newer["atom"], "supersedes", older["atom"], sources[path].message, INGESTED)
                    )
    wanted = {(link.atom, link.target) for link in links}
    stored = [link for link in store.knowledge.superseding(ids) if link.origin == INGESTED]
    # A record that is no longer read, since part of it was erased, still replaces what it replaced.
    readable = ids | {
        id for id, atom in store.atoms.get(e.atom for e in stored).items() if atom.type != "decision"
    }
    store.knowledge.unlink(e for e in stored if e.atom in readable and (e.atom, e.target) not in wanted)
    store.knowledge.link(links)
    return ids
