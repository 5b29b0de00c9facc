"""The model's sorting of atoms into scenarios, which it names and merges."""

from __future__ import annotations

from collections.abc import Sequence

from pyramid.llm import details
from pyramid.llm.lines import dated
from pyramid.llm.prompts import TEXT, Fields, array, line_in, record, records_in, size_of, texts_in
from pyramid.llm.session import Request, Session
from pyramid.llm.stage import Aliases, Stage, fitting
from pyramid.scenarios.general_pages import NAMED, general_page
from pyramid.scenarios.refiling import Refiling
from pyramid.store.people import People
from pyramid.store.rows import COMMAND, Document, StoredAtom
from pyramid.text.owners import project_name

_LONGEST_TITLE = 70
_EXAMPLES, _EXAMPLE_CHARACTERS = 2, 120
# Of a request's room.
_FOR_SCENARIOS = 0.3
_LINE_TOKENS = 12


class Sorting(Stage):
    kind = prompt = "filing"
    schema = record(
        "scenarios",
        scenarios=array(
            record("title", "atoms", title=TEXT, continues=array(TEXT, 10), atoms=array(TEXT, 200)), 60
        ),
        loose=array(TEXT, 200),
    )

    def gather(self, waiting: Sequence[str], eager: bool) -> tuple[Sequence[str], Sequence[str]]:
        """People's atoms go together, as they may share a plan. Each project's go alone."""
        atoms = self._standing(waiting)
        group = _group(next(iter(atoms.values()))) if atoms else None
        own = sorted(
            (a for a in atoms.values() if _group(a) == group), key=lambda atom: (atom.owner, atom.first_said)
        )
        room = int(self.room * (1 - _FOR_SCENARIOS))
        chosen = fitting(own[: self.most], lambda atom: size_of(dated(atom)) + _LINE_TOKENS, room)
        return [atom.id for atom in chosen], [id for id in waiting if id not in atoms]

    def _standing(self, ids: Sequence[str]) -> dict[str, StoredAtom]:
        return {
            id: atom
            for id, atom in self.store.atoms.get(ids).items()
            if atom.status != "retracted"
            and not atom.prose
            and atom.origin != "typed"
            and atom.facet != COMMAND
        }

    def request(self, inputs: Sequence[str]) -> Request | None:
        store, shown = self.store, Aliases()
        atoms = sorted(
            self._standing(inputs).values(), key=lambda atom: (atom.owner, atom.first_said, atom.seq)
        )
        if not (atoms := [atom for atom in atoms if atom.type != "instruction"]):
            return None
        owners = {key for atom in atoms for key in People(store).keys(atom.owner)}
        said = store.atoms.last_said_by_scenario(sorted(owners))
        homes = {atom.scenario for atom in atoms}
        threads = [each for each in store.documents.get(said).values() if not general_page(each)]
        threads.sort(
            key=lambda each: (NAMED not in each.key, each.id not in homes, -said[each.id].timestamp())
        )
        described = ((each, self._described(each, inputs)) for each in threads)
        listed = fitting(
            ((each, about) for each, about in described if about),
            lambda each: size_of(each[1]),
            int(self.room * _FOR_SCENARIOS),
        )
        scenarios = [{"id": shown.add("s", each.id), **about} for each, about in listed]
        kind = {"kind": "coding"} if _group(atoms[0]) else {}
        data = {
            **kind,
            "scenarios": scenarios,
            "atoms": {shown.add("a", atom.id): dated(atom) for atom in atoms},
        }
        return Request(self.prompt, data, self.schema, shown)

    def _described(self, scenario: Document, sorting: Sequence[str]) -> dict[str, object]:
        """Nothing for one that holds only atoms which are being sorted, and in which nobody has written."""
        atoms = [a for a in self.store.atoms.in_scenario(scenario.id) if a.is_current and a.id not in sorting]
        if not atoms and not self.store.documents.ever_edited(scenario.id):
            return {}
        best = sorted(atoms, key=lambda atom: -atom.strength)[:_EXAMPLES]
        return {
            "title": scenario.title,
            "size": len(atoms),
            "has": [atom.text[:_EXAMPLE_CHARACTERS] for atom in best],
        }

    def skip(self, inputs: Sequence[str]) -> None:
        rules = [atom for atom in self._standing(inputs).values() if atom.type == "instruction"]
        Refiling(self.store, self.store.settings.llm).loosen(rules)

    def apply(self, session: Session, reply: Fields) -> None:
        store, job = self.store, session.job
        with session.committing():
            refiling, atoms = Refiling(store, job.made_by), self._standing(job.inputs)
            free = {alias: atoms[id] for alias, id in job.shown.items() if id in atoms}
            for fields in records_in(reply, "scenarios"):
                own = [free.pop(alias) for alias in texts_in(fields, "atoms") if alias in free]
                ids = [job.shown.get(alias) for alias in texts_in(fields, "continues")]
                found = store.documents.get(ids)
                homes = [found[id] for id in ids if id and id in found]
                refiling.gather(self._title(session, fields, own, homes), own, homes)
            loose = (free[alias] for alias in texts_in(reply, "loose") if alias in free)
            refiling.loosen([*loose, *(atom for atom in atoms.values() if atom.type == "instruction")])

    def _title(
        self, session: Session, fields: Fields, own: Sequence[StoredAtom], homes: Sequence[Document]
    ) -> str:
        """Empty if it does not pass."""
        title = line_in(fields, "title").strip('"“”.。')
        atoms = [*own, *(atom for each in homes for atom in self.store.atoms.in_scenario(each.id))]
        said = [*(each.title for each in homes), *map(dated, atoms)]
        if not title or not atoms:
            return ""
        session.count()
        # Capitals mean nothing in a title that has them on every word.
        is_unknown = not title.istitle() and details.unsupported_name(title, said)
        if reason := details.misshapen(title, _LONGEST_TITLE) or (
            details.UNKNOWN_NAME if is_unknown else None
        ):
            session.hold_back("title", title, reason, (atom.id for atom in atoms[:3]))
        return "" if reason else title


def _group(atom: StoredAtom) -> str | None:
    return atom.owner if project_name(atom.owner) else None
