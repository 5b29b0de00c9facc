"""Which of a search's hits a coding agent may be given."""

from __future__ import annotations

from collections.abc import Sequence

from pyramid.records import Hit, Work
from pyramid.store.space import Store
from pyramid.store.work import SOURCE
from pyramid.text.owners import owner_of, project_name


def within(store: Store, hits: Sequence[Hit], project: str | None) -> list[Hit]:
    """Without the hits of other projects."""
    owners = {
        id: atom.owner for id, atom in store.atoms.get(hit.id for hit in hits).items() if not atom.is_record
    }
    work = store.work.of(source.message for hit in hits for source in hit.sources[:1])

    def belongs(hit: Hit) -> bool:
        if hit.id in owners:
            return not project_name(owners[hit.id]) or (
                project is not None and owners[hit.id] == owner_of(project)
            )
        return all(work.get(source.message, Work(project)).project == project for source in hit.sources[:1])

    return list(filter(belongs, hits))


def beyond_reminders(store: Store, hits: Sequence[Hit]) -> list[Hit]:
    """Of a search's hits, those that are not of an agent's work."""
    atoms = store.atoms.get(hit.id for hit in hits)
    work = store.work.of(source.message for hit in hits for source in hit.sources)
    read = store.readings.get(hit.id for hit in hits)

    def is_offered(hit: Hit) -> bool:
        if not any(work.get(source.message, Work(part=SOURCE)).part != SOURCE for source in hit.sources):
            return True
        if hit.id in atoms:
            atom = atoms[hit.id]
            is_of_the_person = atom.personal and atom.type in ("fact", "preference", "relationship")
            return is_of_the_person or not project_name(atom.owner)
        # Until the reader has had a person's words, they are all there is.
        return hit.sources[0].role == "user" and hit.id not in read

    return list(filter(is_offered, hits))
