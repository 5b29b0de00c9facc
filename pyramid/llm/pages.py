"""The model's plan of a persona or of a scenario's briefing: which atoms stand where, and lines that join several."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from pyramid.documents import sections
from pyramid.documents.regeneration import lines_of
from pyramid.llm import lines
from pyramid.llm.prompts import (
    TEXT,
    Fields,
    array,
    line_in,
    one_of,
    record,
    records_in,
    size_of,
    text_in,
    texts_in,
)
from pyramid.llm.session import Request, Session, made_by
from pyramid.llm.stage import Aliases, Stage, fitting
from pyramid.models.llm import BadReplyError
from pyramid.personas.selection import candidates_for, fixed_on
from pyramid.personas.slots import composed_slots
from pyramid.scenarios.briefing import COMPOSED, is_briefing
from pyramid.scenarios.general_pages import general_page
from pyramid.scenarios.syntheses import standing
from pyramid.store.people import People
from pyramid.store.proposals import Composition, Place
from pyramid.store.rows import Document, Stale, StoredAtom
from pyramid.store.space import Store
from pyramid.text.owners import project_name
from pyramid.text.times import now

# A page of fewer atoms is its own summary.
FEWEST_ATOMS = 3
_LONGEST_ATOM = 500
_MOST_LINES = 60
# A page is planned again once this share of its atoms has come or gone, or for one of this strength.
_NEW_SHARE, _STRONG = 0.1, 0.8
# In the background, no more often than this.
_PAGE_SECONDS = 900.0
_LINE_TOKENS = 8
_PARTS = (
    "instructions",
    "facts",
    "people",
    "preferences",
    "goals",
    "now",
    *COMPOSED,
    sections.LESSONS,
    *sections.ENDED,
)
_LINE = record("part", "cites", part=one_of(_PARTS), cites=array(TEXT, lines.MOST_CITED), text=TEXT)


class Composing(Stage):
    """A persona has a request to itself. Scenarios share one."""

    kind = "page"
    prompt = "persona"
    schema = record(pages=array(record(page=TEXT, lines=array(_LINE, _MOST_LINES)), 30))

    def gather(self, waiting: Sequence[str], eager: bool) -> tuple[Sequence[str], Sequence[str]]:
        store, due, resting = self.store, {}, set()
        for document in sorted(
            store.documents.get(waiting).values(), key=lambda each: each.kind == "persona"
        ):
            last = store.proposals.composition(document.id)
            if last and not eager and (now() - last.at).total_seconds() < _PAGE_SECONDS:
                resting.add(document.id)
            elif self._is_due(document, atoms := self._atoms(document), last):
                due[document] = sum(map(_size, atoms))
        together = [each for each in due if each.kind == "scenario"] or list(due)[:1]
        chosen = fitting(together[: min(self.most, 30)], due.__getitem__, self.room)
        keeping = resting | {each.id for each in due}
        return [each.id for each in chosen], [id for id in waiting if id not in keeping]

    def _atoms(self, document: Document) -> list[StoredAtom]:
        """As many as fit, oldest first. Of a scenario, the latest are as much needed as the strongest."""
        store = self.store
        if document.kind == "persona":
            found = candidates_for(store, document)
        elif is_briefing(document, lines_of(store, document)):
            found = sorted(
                store.atoms.in_scenario(document.id), key=lambda atom: atom.last_said, reverse=True
            )
            found = found[:10] + sorted(found[10:], key=lambda atom: -atom.strength)
        else:
            found = []
        plain = (a for a in found if a.is_current and not a.prose and len(a.text) <= _LONGEST_ATOM)
        return sorted(fitting(plain, _size, self.room), key=lambda atom: (atom.last_said, atom.seq))

    def _is_due(self, document: Document, atoms: Sequence[StoredAtom], last: Composition | None) -> bool:
        if len(atoms) < FEWEST_ATOMS or document.unreadable:
            return False
        if last is None or last.made_by != made_by(self.store, _prompt(document)):
            return True
        ids, changed = {atom.id for atom in atoms}, self.store.atoms.reworded_since(last.atoms, last.at)
        shown = (id for place in last.lines if place.synthesis not in document.hidden for id in place.atoms)
        if any(id not in ids or id in changed for id in shown):
            return True
        new = [atom for atom in atoms if atom.id not in last.atoms or atom.id in changed]
        return len(new) >= max(2, _NEW_SHARE * len(atoms)) or any(atom.strength >= _STRONG for atom in new)

    def request(self, inputs: Sequence[str]) -> Request | None:
        store, shown, pages = self.store, Aliases(), []
        documents = list(store.documents.get(inputs).values())
        for document in documents:
            page: dict[str, object] = {"page": shown.add("p", document.id), "title": document.title}
            atoms = self._atoms(document)
            if document.kind == "scenario":
                page["atoms"] = {shown.add("a", id): text for id, text in self._noted(atoms).items()}
            else:
                page |= self._of_a_persona(document, atoms, shown)
            pages.append(page)
        return Request(_prompt(documents[0]), {"pages": pages}, self.schema, shown) if documents else None

    def _noted(self, atoms: Sequence[StoredAtom]) -> dict[str, str]:
        remarks = self.store.conflicts.remarks(atom.id for atom in atoms)
        return {a.id: lines.dated(a) + (f" ({remarks[a.id]})" if a.id in remarks else "") for a in atoms}

    def _of_a_persona(
        self, persona: Document, atoms: Sequence[StoredAtom], shown: Aliases
    ) -> dict[str, object]:
        homes = self.store.documents.get(atom.scenario for atom in atoms)
        topics: dict[str, dict[str, str]] = {}
        for atom, text in zip(atoms, self._noted(atoms).values(), strict=True):
            home = homes.get(atom.scenario or "")
            topic = home.title if home and not general_page(home) else "Other"
            topics.setdefault(topic, {})[shown.add("a", atom.id)] = text
        fixed = fixed_on(self.store, persona)[:_MOST_LINES]
        for atom in fixed:
            shown.add("f", atom.id)
        return {
            **({"kind": "coding"} if project_name(persona.key) else {}),
            **({"already_there": [atom.text[:_LONGEST_ATOM] for atom in fixed]} if fixed else {}),
            "atoms": topics,
        }

    def apply(self, session: Session, reply: Fields) -> None:
        store, job = self.store, session.job
        given = {text_in(each, "page"): records_in(each, "lines") for each in records_in(reply, "pages")}
        by_page: dict[str, list[str]] = {}
        for alias in job.shown:
            if alias[0] == "p":
                by_page[page := alias] = []
            elif alias[0] == "a":
                by_page[page].append(alias)
        if lacking := [alias for alias in by_page if alias not in given]:
            raise BadReplyError(f"The reply has no lines for the page {lacking[0]}.")
        with session.committing():
            for alias, own in by_page.items():
                found = store.atoms.get(job.shown[each] for each in own)
                atoms = {each: found[job.shown[each]] for each in own if job.shown[each] in found}
                if document := store.documents.one(job.shown[alias]):
                    _adopt(session, document, given[alias][:_MOST_LINES], atoms)


def _prompt(document: Document) -> str:
    return "persona" if document.kind == "persona" else "briefing"


def _size(atom: StoredAtom) -> int:
    return size_of(lines.dated(atom)) + _LINE_TOKENS


def _adopt(
    session: Session, document: Document, given: Sequence[Fields], atoms: Mapping[str, StoredAtom]
) -> None:
    """A line that is held back, or still waits for its second look, shows as the atoms that it cites."""
    store, job = session.store, session.job
    slots = composed_slots(document.key) if document.kind == "persona" else COMPOSED
    before = {each.id: each for each in standing(store, document) if each.kind != "title"}
    removed = [each for each in store.proposals.of_document(document.id) if each.id in document.hidden]
    places: list[Place] = []
    ending = {}
    for fields in given:
        slot, text = text_in(fields, "part"), line_in(fields, "text")
        cited = [atoms[alias] for alias in texts_in(fields, "cites") if alias in atoms][: lines.MOST_CITED]
        if slot in sections.ENDED and cited:
            ending = {cited[-1].id: slot}
        if slot not in slots or not cited:
            continue
        if slot == "instructions":
            # Nothing becomes an order by being put under that heading.
            cited = [atom for atom in cited if atom.type in ("instruction", "preference")]
        session.count()
        line = lines.drafted(document, text, cited, list(atoms.values()), job.made_by)
        if any(2 * len({*each.atoms} & {*line.atoms}) > len(line.atoms) for each in removed):
            session.hold_back(
                "summary", text, "A person deleted or reworded a line about these atoms.", line.atoms
            )
        elif len(cited) < 2 or not text:
            places += (Place(slot, (id,)) for id in line.atoms)
        else:
            places.append(Place(slot, line.atoms, line.id))
            if reason := lines.flaw(text, cited):
                session.hold_back("summary", text, reason, line.atoms)
            elif line.id not in before or before[line.id].text != text:
                session.put_to_a_second_look("summary", text, line.read, {"line": asdict(line)})
    if not places and document.kind == "persona":
        # What is there is better than an empty page.
        there = {
            line.atom: line.slot for line in lines_of(store, document) if line.role in ("item", "summary")
        }
        places = [Place(there[a.id], (a.id,)) for a in atoms.values() if there.get(a.id) in slots]
    last = store.proposals.composition(document.id)
    # A deleted line keeps its place, should it be put back.
    places += (each for each in (last.lines if last else ()) if each.synthesis in document.hidden)
    for old in store.proposals.of_document(document.id):
        if old.kind != "title" and not old.retired and all(old.id != each.synthesis for each in places):
            store.proposals.put(replace(old, retired=True))
    for atom in (
        store.atoms.get(each.id for each in atoms.values()).values() if document.kind == "scenario" else ()
    ):
        if atom.ending != ending.get(atom.id):
            store.atoms.put(replace(atom, ending=ending.get(atom.id)))
            store.documents.mark_linking_to(document.id)
    ids = tuple(atom.id for atom in atoms.values())
    store.proposals.compose(Composition(document.id, tuple(places), ids, job.made_by, job.at))
    store.documents.mark([document.id], Stale.NOW)


def queue_pages(store: Store) -> None:
    """Those that changes have touched. What a person stated is compared and filed too, as the model never reads it."""
    seen, last = store.memory_db.setting("composed"), store.atoms.last_change()
    if seen == last:
        return
    changes = store.atoms.changes_after(seen)
    atoms = store.atoms.get(change["atom"] for change in changes).values()
    owners = {People(store).key(owner) for owner in {atom.owner for atom in atoms}}
    touched = {atom.scenario for atom in atoms if atom.scenario}
    touched |= {each.id for each in store.documents.every("persona") if each.key in owners}
    stated = (change["atom"] for change in changes if change["action"] in ("typed", "remembered"))
    with store.transaction():
        store.llm_jobs.add("changes", dict.fromkeys(stated))
        store.llm_jobs.add("page", sorted(touched - {*store.llm_jobs.waiting_inputs("page")}))
        store.memory_db.set("composed", last)
