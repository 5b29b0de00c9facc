"""What a coding agent is told at its start: its project's page, the work to take up, and the person's own page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pyramid.documents import sections
from pyramid.documents.line_text import own_words
from pyramid.documents.markup import one_line
from pyramid.home.projects import key_of_space
from pyramid.personas.context import PROJECT_TITLE, Entry, page_entries
from pyramid.personas.project_choice import CONVERSATIONS, last_work
from pyramid.records import Work
from pyramid.store import rows
from pyramid.store.atoms import AtomFilter
from pyramid.store.rows import StoredAtom
from pyramid.store.space import Store
from pyramid.store.views import with_sources
from pyramid.text.owners import owner_of

_LABELS = {rows.ASKED: "Asked: ", rows.ACHIEVED: "Done: ", rows.LEFT: "Left: ", rows.TO_DO: "To do: "}
_BY_THE_AGENT = " (reported by assistant)"
_NOTES = {sections.LESSONS: " (the assistant's findings)", sections.COMMANDS: ""}
_RECORDS, _RECORD_CHARACTERS = 5, 300
# Ranks, among those of `Entry`: before a page's own rules, just after them, and where there is room.
_IN_HAND, _LAST_WORK, _SPARE = -1.5, 0.05, 2.5


@dataclass(frozen=True)
class _Episode:
    store: Store
    atoms: list[StoredAtom]
    branch: str


def project_entries(
    stores: Sequence[Store], project: str, branch: str, in_hand: str | None, budget: int
) -> list[Entry]:
    """From every space that knows the project. `in_hand` is the conversation that goes on after a compaction."""
    owner = owner_of(project)
    page = [each for store in stores for each in page_entries(store, owner, budget)]
    shown = {each.id for each in page}
    # The page's own lines on the last work give way to these, which say when and where it was.
    work: list[Entry] = []
    if episode := _latest(stores, [[in_hand] if in_hand else [] for _ in stores]):
        work += _told(episode, "The work in hand", _IN_HAND)
    elif episode := _latest(stores, [store.work.latest(CONVERSATIONS, owner) for store in stores]):
        work += _told(episode, "Last work", _LAST_WORK)
        here = [store.work.latest(CONVERSATIONS, owner, branch) for store in stores]
        if branch and branch != episode.branch and (earlier := _latest(stores, here)):
            work += _told(earlier, "Last work on the present branch", _LAST_WORK * 2)
    stored = {id: atom for store in stores for id, atom in store.atoms.get(shown).items()}
    kept = [_plainer(each) for each in page if each.id in stored and not _is_work(each, stored[each.id])]
    place = 0 if in_hand else _leading(kept)
    return [
        *kept[:place],
        *work,
        *kept[place:],
        *(each for store in stores for each in _accepted(store, project)),
    ]


def _leading(entries: Sequence[Entry]) -> int:
    """How many stand before the last work: what is pinned, and the rules."""
    return max((n + 1 for n, each in enumerate(entries) if each.slot in ("", "instructions")), default=0)


def _is_work(entry: Entry, atom: StoredAtom) -> bool:
    return entry.slot in (sections.WORK, sections.OPEN) and atom.facet in (*rows.OUTCOME, *rows.UNFINISHED)


def _plainer(entry: Entry) -> Entry:
    """Whose words they are is said once, in the heading."""
    if entry.slot in _NOTES and entry.text.endswith(_BY_THE_AGENT):
        return replace(
            entry, section=entry.section + _NOTES[entry.slot], text=entry.text.removesuffix(_BY_THE_AGENT)
        )
    return entry


def _latest(stores: Sequence[Store], conversations: Sequence[Sequence[str]]) -> _Episode | None:
    found = []
    for store, own in zip(stores, conversations, strict=True):
        hidden = {key for page in store.documents.every("persona") for key in page.hidden}
        if atoms := [each for each in last_work(store, own) if each.id not in hidden]:
            last = max(atoms, key=lambda atom: atom.last_said)
            cited = store.atoms.citations([last.id])[last.id][-1].message
            found.append(_Episode(store, atoms, store.work.of([cited]).get(cited, Work()).branch))
    return max(found, key=lambda each: max(atom.last_said for atom in each.atoms), default=None)


def _told(episode: _Episode, heading: str, rank: float) -> Iterator[Entry]:
    day = max(atom.last_said for atom in episode.atoms).date()
    branch = f" on {one_line(episode.branch)}" * (episode.branch not in ("", "HEAD"))
    section = f"{heading}: {day}{branch} (but for what was asked, as the assistant reported it)"
    for place, atom in enumerate(episode.atoms):
        text = _LABELS.get(atom.facet or "", "") + one_line(own_words(atom))
        yield Entry(PROJECT_TITLE, section, text, atom.id, rank + place / 1_000, slot=sections.WORK)


def records_of(store: Store, project: str) -> list[StoredAtom]:
    """The decisions, constraints and lessons that were written down for it, the latest first."""
    current = store.atoms.select(AtomFilter(types=("constraint", "decision", "lesson"), status="current"))
    found = [atom for atom in reversed(current) if atom.is_record]
    cited = {id: each[0].message for id, each in store.atoms.citations(a.id for a in found).items() if each}
    work = store.work.of(cited.values())
    space = store.layout.space
    own = {id for id, message in cited.items() if work.get(message, Work()).project == project}
    return [atom for atom in found if project in (space, key_of_space(space)) or atom.id in own]


def _accepted(store: Store, project: str) -> Iterator[Entry]:
    records = with_sources(store, records_of(store, project)[: 2 * _RECORDS])
    for place, record in enumerate([each for each in records if each.lifecycle == "accepted"][:_RECORDS]):
        text = one_line(record.text + f" Because: {record.why}" * bool(record.why))[:_RECORD_CHARACTERS]
        yield Entry(PROJECT_TITLE, "On record", text, record.id, _SPARE + place)
