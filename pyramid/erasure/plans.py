"""Deciding what `forget` and `prune` take away. Nothing is changed here."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from pyramid.audit.traces import find_atom, find_message
from pyramid.documents.approval import approved_skills
from pyramid.documents.line_text import shortened
from pyramid.documents.regeneration import lines_of
from pyramid.erasure.related import related, sentences_at
from pyramid.errors import PyramidError
from pyramid.home.layout import ATOM_KINDS
from pyramid.records import OWNER, Erasure, Source
from pyramid.store.atoms import AtomFilter
from pyramid.store.messages import Cut, black_out
from pyramid.store.people import People
from pyramid.store.rows import Citation, Span, StoredAtom
from pyramid.store.space import Store
from pyramid.store.views import source_of
from pyramid.tasks.projections import files_of
from pyramid.text.metadata import texts_in
from pyramid.text.names import make_id, slug
from pyramid.text.person_name import PersonName, words_of
from pyramid.text.times import now
from pyramid.text.words import content_words, similarity

_SAME_PASSAGE = 0.6


@dataclass(frozen=True)
class Plan:
    cuts: Sequence[Cut] = ()
    # Atoms and documents that go whatever evidence they have left.
    atoms: Sequence[str] = ()
    documents: Sequence[str] = ()
    # Names to black out wherever else they stand: headings, comments, front matter and notes.
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Consequences:
    gone: set[str]
    # The citations that surviving atoms lose.
    lost: list[Citation]


def plan_for_id(store: Store, id: str) -> Plan:
    if id.startswith("m-"):
        return Plan(_every_version(store, [find_message(store, id).id]))
    if not id.startswith("a-"):
        raise PyramidError(f'"{id}" is not the id of a message (m-…) or an atom (a-…).')
    atom = find_atom(store, id)
    spans = _spans_of(store, [id])
    if atom.is_record and atom.type not in ("artifact", "rationale"):
        # Its file, commit or entry is about nothing else, and neither are those that amended it.
        amendments = [each["message"] for each in store.atoms.history(id) if each["action"] == "amended"]
        return Plan(_every_version(store, [*(cut.message for cut in spans), *amendments]), [id])
    ids = [id, *_other_wordings(store, atom, spans)]
    spans = _spans_of(store, ids)
    return Plan(_tidied(store, [*spans, *_in_other_versions(store, spans)]), ids)


def _other_wordings(store: Store, atom: StoredAtom, spans: Sequence[Cut]) -> list[str]:
    """An edited passage of an ingested file is a new atom, and the old one says much the same."""
    if atom.origin != "ingested":
        return []
    versions = {cut.message for cut in _every_version(store, [span.message for span in spans])}
    cited = store.atoms.citing(versions - {span.message for span in spans})
    others = store.atoms.get(each.atom for each in cited).values()
    return [each.id for each in others if similarity(each.text, atom.text) >= _SAME_PASSAGE]


def _every_version(store: Store, ids: Sequence[str]) -> list[Cut]:
    """Other versions of an ingested file hold the same words, under its present name or an earlier one."""
    revised = {each.atom for each in store.atoms.citing(ids)}
    steps = (each for id in revised for each in store.atoms.history(id))
    earlier = [each["message"] for each in steps if each["action"] in ("ingested", "revised")]
    files = {
        m.conversation
        for m in store.messages.get([*ids, *earlier]).values()
        if m.kind in ("document", "code")
    }
    others = (id for file in files for id in store.messages.matching(file).values())
    return [Cut(id) for id in dict.fromkeys([*ids, *others])]


def _in_other_versions(store: Store, spans: Sequence[Cut]) -> Iterator[Cut]:
    for span in spans:
        versions = store.messages.get(cut.message for cut in _every_version(store, [span.message]))
        if len(versions) > 1 and span.message in versions:
            words = re.escape(versions[span.message].text[span.start : span.end])
            yield from (
                Cut(id, *found.span())
                for id, each in versions.items()
                for found in re.finditer(words, each.text)
            )


def plan_for_conversation(store: Store, conversation: str) -> Plan:
    if not (ids := store.messages.matching(conversation).values()):
        raise PyramidError(f'There is no conversation "{conversation}" in this space.')
    return Plan([Cut(id) for id in ids])


def plan_for_person(store: Store, name: str) -> Plan:
    """All that they said, all that is known about them, and every sentence that names them."""
    people = People(store)
    keys = people.keys(name)
    speakers = [speaker for speaker in store.messages.speakers() if slug(speaker) in keys]
    names = [each for each in {*people.names(name), *speakers} if slug(each) != OWNER]
    everything = store.atoms.select(AtomFilter())
    atoms = {atom.id for atom in everything if slug(atom.owner) in keys or slug(atom.subject) in keys}
    named = [PersonName(each) for each in names]
    atoms |= {a.id for a in everything if any(p.search(a.text) or p.search(a.subject) for p in named)}
    documents = [
        each.id
        for each in store.documents.every()
        if each.key.partition("/")[0] in keys
        or (
            each.kind != "persona"
            and any(p.search(f"{each.title} {each.path.replace('-', ' ')}") for p in named)
        )
    ]
    # What stands in their files, or under a heading with their name, is about them without saying so.
    atoms |= {
        a.id for a in everything if a.typed_in in documents or any(p.search(a.section or "") for p in named)
    }
    cuts = [Cut(id) for id in store.messages.matching(speakers=speakers).values()]
    cuts += [*_spans_of(store, atoms), *_naming(store, named)]
    if not (cuts or documents or (names and related(store, [], set(), names))):
        raise PyramidError(f'Nothing in this space is by or about "{name}".')
    return Plan(_tidied(store, cuts), sorted(atoms), documents, names)


def plan_for_retention(store: Store, message_days: int, atom_days: int) -> Plan:
    """Atoms that ceased to hold long ago, and old messages that no remaining atom rests on."""
    if not (message_days or atom_days):
        raise PyramidError(
            "No retention is set. Set message_retention_days or atom_retention_days, or pass one."
        )
    today = now()
    everything = store.atoms.select(AtomFilter())
    ended = {
        atom.id: atom.changed_at if atom.status == "retracted" else atom.valid_until or atom.changed_at
        for atom in everything
        # What was rejected or replaced is what a project's records are kept for.
        if not atom.is_current and not atom.is_record
    }
    atoms = {id for id, at in ended.items() if atom_days and (today - at).days >= atom_days}
    # With its atom gone, nothing would mark a quote as outdated, so the words go too. An atom whose words
    # are also evidence for another has to wait for that one.
    while entangled := _entangled(store, atoms):
        atoms -= entangled
    cuts = _spans_of(store, atoms)
    if message_days:
        standing = store.atoms.citations(atom.id for atom in everything if atom.id not in atoms).values()
        evidence = {id for cited in standing for each in cited for id in each.messages}
        evidence |= _cited_by_kept_lines(store)
        # To prune any of these would be to forget the file or the link.
        evidence |= {each.message for each in store.knowledge.taken()}
        evidence |= {each.message for each in store.knowledge.links_from(store.knowledge.every_record())}
        old = store.messages.matching(said_by=today - timedelta(days=min(message_days, 700_000)))
        queued, waiting = store.jobs.queued, set(store.jobs.unfinished())
        cuts += [
            Cut(id) for seq, id in old.items() if seq <= queued and seq not in waiting and id not in evidence
        ]
    return Plan(_tidied(store, cuts), sorted(atoms))


def _cited_by_kept_lines(store: Store) -> set[str]:
    """What a person wrote or approved is never pruned, and so neither is what it rests on."""
    approved = {skill.id for skill in approved_skills(store)}
    return {
        id
        for document in store.documents.every()
        if document.kind not in ATOM_KINDS
        for line in lines_of(store, document)
        if line.hold != "generated" or document.id in approved
        for id in line.cites.split()
    }


def _entangled(store: Store, atoms: set[str]) -> set[str]:
    outcome = consequences(store, _spans_of(store, atoms), atoms)
    harmed = [
        *outcome.lost,
        *(c for cited in store.atoms.citations(outcome.gone - atoms).values() for c in cited),
    ]
    messages = {id for each in harmed for id in each.messages}
    return atoms & {citation.atom for citation in store.atoms.citing(messages)}


def _spans_of(store: Store, atoms: Iterable[str]) -> list[Cut]:
    return [Cut(c.message, c.start, c.end) for cited in store.atoms.citations(atoms).values() for c in cited]


def _naming(store: Store, names: Sequence[PersonName]) -> Iterator[Cut]:
    """The sentences and the external ids."""
    for message, _ in store.messages.every() if names else ():
        if spans := [span for name in names for span in name.spans(message.text)]:
            yield from sentences_at(message, spans)
        labels = words_of("\n".join([message.external_id or "", *texts_in(message.metadata)]))
        if any(name.search(labels) for name in names):
            yield Cut(message.id, 0, 0)


def _tidied(store: Store, cuts: Sequence[Cut]) -> list[Cut]:
    """A message with no word left goes whole."""
    by_message: dict[str, list[Cut]] = {}
    for cut in cuts:
        by_message.setdefault(cut.message, []).append(cut)
    left = {id: black_out(each.text, by_message[id]) for id, each in store.messages.get(by_message).items()}
    emptied = {id for id, text in left.items() if not any(character.isalnum() for character in text)}
    return list(dict.fromkeys(Cut(cut.message) if cut.message in emptied else cut for cut in cuts))


def with_related(store: Store, plan: Plan) -> Plan:
    return replace(plan, cuts=_tidied(store, [*plan.cuts, *_related(store, plan)]))


def _related(store: Store, plan: Plan) -> list[Cut]:
    return related(store, plan.cuts, consequences(store, plan.cuts, plan.atoms).gone, plan.names)


def related_sources(store: Store, plan: Plan) -> tuple[Source, ...]:
    cuts = _related(store, plan)
    messages = store.messages.get(cut.message for cut in cuts)
    sources = ((messages[cut.message], cut) for cut in cuts if cut.message in messages)
    return tuple(source_of(each, cut.start or 0, cut.end or len(each.text)) for each, cut in sources)


def with_rewordings(store: Store, cuts: Sequence[Cut]) -> list[Cut]:
    """A reworded line of a skill still holds words of what it cites, and so does the record of that edit."""
    touched, whole = {cut.message for cut in cuts}, {cut.message for cut in cuts if cut.start is None}
    cited = {
        id
        for document in store.documents.every()
        if document.kind not in ATOM_KINDS
        for version in store.documents.versions(document.id)
        for line in version.lines
        if line.hold == "typed" and touched.intersection(line.cites.split())
        for id in line.cites.split()
    }
    entries = store.messages.get(cited - whole).values()
    return [*cuts, *(Cut(entry.id) for entry in entries if entry.kind == "edit")]


def consequences(store: Store, cuts: Sequence[Cut], atoms: Iterable[str]) -> Consequences:
    by_message: dict[str, list[Cut]] = {}
    for cut in cuts:
        by_message.setdefault(cut.message, []).append(cut)

    def is_cut(span: Span | Citation) -> bool:
        own = by_message.get(span.message, ())
        return any(c.start is None or (c.start < span.end and span.start < (c.end or 0)) for c in own)

    lost = set(filter(is_cut, store.atoms.citing(by_message)))
    lost |= {each for each in store.atoms.needing(by_message) if any(map(is_cut, each.needs or ()))}
    # A short reply borrows its words from the question, so it can't outlive the question.
    lost |= set(store.atoms.prompted_by({cut.message for cut in cuts if cut.end != 0}))
    remaining = store.atoms.citations({each.atom for each in lost})
    gone = set(store.atoms.get(atoms)) | {id for id, cited in remaining.items() if lost.issuperset(cited)}
    return Consequences(gone, [each for each in lost if each.atom not in gone])


def preview(store: Store, plan: Plan) -> Erasure:
    outcome = consequences(store, plan.cuts, plan.atoms)
    kept = {citation.atom for citation in outcome.lost}
    places = {each.path for each in store.documents.placements(outcome.gone | kept)}
    places |= {document.path for document in store.documents.get(plan.documents).values()}
    cut = {each.message for each in plan.cuts}
    places |= files_of(store, cut)
    places |= {
        document.path
        for document in store.documents.every()
        if document.kind not in ATOM_KINDS
        and any(cut.intersection(line.cites.split()) for line in lines_of(store, document))
    }
    kept |= store.atoms.rewordings(outcome.gone)
    kept |= _reworded_summaries(store, outcome.gone)
    return Erasure(
        messages=tuple(cut.message for cut in plan.cuts if cut.start is None),
        redacted=tuple(dict.fromkeys(cut.message for cut in plan.cuts if cut.start is not None)),
        atoms=tuple(sorted(outcome.gone)),
        kept=tuple(sorted(kept)),
        files=tuple(sorted(places)),
        fingerprint=make_id("f", sorted(map(repr, plan.cuts)), sorted(plan.documents)),
    )


def _reworded_summaries(store: Store, gone: set[str]) -> set[str]:
    """Typed lines that share words with these atoms, on a page where a summary of them was edited away."""
    pages = {
        document.id
        for document in store.documents.every()
        if document.hidden
        for summary in store.proposals.of_document(document.id)
        if summary.id in document.hidden and gone.intersection(summary.atoms)
    }
    if not pages:
        return set()
    words = {word for atom in store.atoms.get(gone).values() for word in content_words(shortened(atom))}
    typed = (atom for atom in store.atoms.select(AtomFilter()) if atom.typed_in in pages)
    return {atom.id for atom in typed if words.intersection(content_words(atom.text))} - gone
