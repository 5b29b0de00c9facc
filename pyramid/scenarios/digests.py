"""One day's page: what was learned and what changed, and the commitments and conflicts that were open."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from pyramid.documents import markup, sections
from pyramid.documents.line_text import notes
from pyramid.documents.patches import Wanted
from pyramid.home.layout import FOLDERS
from pyramid.store.atoms import AtomFilter
from pyramid.store.rows import Document, StoredAtom
from pyramid.store.space import Store
from pyramid.text.names import make_id, slug

# A page stays readable on the day of a large import. `list` has the rest.
_MOST_LINES = 60
# Nothing marks a promise as kept, so one with no date counts as open for this long.
_OPEN_FOR = timedelta(days=30)

Pair = tuple[StoredAtom, StoredAtom]


@dataclass(frozen=True)
class Day:
    learned: list[StoredAtom]
    changed: list[Pair]
    commitments: list[StoredAtom]
    conflicts: list[Pair]


def digest_document(day: date) -> Document:
    path = f"{FOLDERS['digest']}/{day}.md"
    return Document(make_id("d", "digest", str(day)), "digest", path, f"digest:{day}", f"Digest of {day}")


def day_of(store: Store, day: date) -> Day:
    """An atom belongs to the day it was said, in its speaker's time, and to the day it was recorded."""
    end = datetime.combine(day, time.max).astimezone()

    def on_the_day(atom: StoredAtom) -> bool:
        return day in (atom.first_said.date(), atom.recorded_at.astimezone().date())

    def by_then(atom: StoredAtom) -> bool:
        return atom.first_said.date() <= day or on_the_day(atom)

    atoms = {a.id: a for a in store.atoms.around(end - timedelta(days=2), end + timedelta(days=1))}
    news = {id: a for id, a in atoms.items() if on_the_day(a) and a.status != "retracted" and not a.prose}
    replaced = [atom for atom in store.atoms.replaced_by(news) if atom.status == "superseded"]
    # What a person corrected by hand was wrong, so only the correction is shown.
    changed = [(old, news[old.superseded_by or ""]) for old in replaced]
    changed = [(old, new) for old, new in changed if new.origin != "typed"]
    told = {atom.id for atom in (*replaced, *(new for _, new in changed))}
    wrong = {old.id for old in news.values() if old.valid_until and old.valid_until <= old.valid_from}
    promises = store.atoms.select(AtomFilter(types=["commitment"], status="current"))
    commitments = [a for a in promises if by_then(a) and _is_open(a, end)]
    told |= wrong | {atom.id for atom in commitments}
    disputes = store.conflicts.unresolved()
    sides = store.atoms.get(side for each in disputes for side in (each.older, each.newer))
    conflicts = [(sides[each.older], sides[each.newer]) for each in disputes if by_then(sides[each.newer])]
    return Day([atom for id, atom in news.items() if id not in told], changed, commitments, conflicts)


def _is_open(atom: StoredAtom, end: datetime) -> bool:
    due = atom.valid_until or max(atom.valid_from, atom.last_said) + _OPEN_FOR
    return due > end - timedelta(days=1)


def digest_lines(store: Store, document: Document, day: Day) -> list[Wanted]:
    strongest = {atom.id for atom in sorted(day.learned, key=lambda atom: -atom.strength)[:_MOST_LINES]}
    parts: dict[str, list[tuple[str, Sequence[StoredAtom]]]] = {
        "Learned": [(_worded(atom), [atom]) for atom in day.learned if atom.id in strongest],
        "Changed": [(f"{_worded(new)} Before: {_worded(old)}", [new, old]) for old, new in day.changed],
        "Open commitments": [(f"{a.last_said.date()}: {_worded(a)}", [a]) for a in day.commitments],
        "Conflicts": [(f"{_worded(new)} Against: {_worded(old)}", [new, old]) for old, new in day.conflicts],
    }
    lines = [
        _line(store, document, heading, text, atoms)
        for heading, entries in parts.items()
        for text, atoms in entries[-_MOST_LINES:]
    ]
    if left := [atom for atom in day.learned if atom.id not in strongest]:
        more = _line(
            store, document, "Learned", f"And {len(left):,} more, which `pyramid list` shows.", left[:1]
        )
        lines.insert(len(strongest), replace(more, key="more", markdown=more.markdown.replace("\\`", "`")))
    return lines


def evidence_of(store: Store, atoms: Sequence[str]) -> str:
    """The messages whose erasure must take a line away."""
    cited = (each for citations in store.atoms.citations(atoms).values() for each in citations)
    return " ".join(dict.fromkeys(id for each in cited for id in each.messages))


def _worded(atom: StoredAtom) -> str:
    unnamed = atom.origin != "extracted" and slug(atom.subject) not in f"{slug(atom.text)} user"
    return f"{atom.subject}: " * unnamed + atom.text + notes(atom, None)


def _line(store: Store, document: Document, heading: str, text: str, atoms: Sequence[StoredAtom]) -> Wanted:
    homes = store.documents.get(atom.scenario for atom in atoms)
    links = (
        markup.link("source", document.path, homes.get(a.scenario or "", document).path, a.id) for a in atoms
    )
    ids = [atom.id for atom in atoms]
    key, slot = f"{slug(heading)}:{'+'.join(ids)}", sections.under(heading)
    return Wanted(
        key, ids[0], "item", slot, markup.escape(text), " ".join(links), cites=evidence_of(store, ids)
    )
