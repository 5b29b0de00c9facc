"""Taking in one saved file as a new version. The caller holds the write lock and a transaction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pyramid.atoms.timeline import Timeline
from pyramid.documents.ancestry import Origin
from pyramid.documents.blocks import Page, parse
from pyramid.documents.comparison import compare
from pyramid.documents.patches import inert, located
from pyramid.documents.rebase import rebase
from pyramid.documents.stamps import await_stamp, stamped
from pyramid.documents.state import problem_text
from pyramid.editing.arrivals import Arrival
from pyramid.editing.edits import Edit
from pyramid.editing.revisions import Revision
from pyramid.home import files
from pyramid.home.layout import ATOM_KINDS
from pyramid.store.people import People
from pyramid.store.rows import PERSON, PRODUCT, Cause, Document, Line, Stale, StoredVersion
from pyramid.store.space import Store
from pyramid.text.names import slug
from pyramid.text.times import now

# A save that leaves none of more than this many items looks like an accident.
BULK_ITEMS = 3
KEPT = (
    "Nothing was retracted, and `pyramid process` writes its lines back. To drop them: pyramid retract {path}"
)


class Save:
    """What it adds counts at once. What it deletes waits for `finish`, so that a move is not a deletion."""

    def __init__(self, store: Store, document: Document, page: Page, origin: Origin) -> None:
        self._store, self._origin, self.path = store, origin, document.path
        self._before, self._current = store.documents.one(document.id), store.documents.current(document)
        base, current = origin.base, self._current
        is_stale = bool(base and current and base.number < current.number)
        self._joined = self._with_unseen_edits(page) if is_stale and not origin.is_foreign else None
        comparison, problem = origin.comparison, None
        lost = [line for line in comparison.gone if line.role in ("item", "prose")]
        survivors = any(pair.line and pair.line.role in ("item", "prose") for pair in comparison.pairs)
        if len(lost) > BULK_ITEMS and not survivors and not origin.is_foreign:
            problem = problem_text(None, f"all {len(lost)} of its items are gone. {KEPT}", document.path)
            comparison, self._joined = replace(comparison, gone=()), None
        # A scenario that is all a person's own is left as it is until the product has something to add.
        waits = (
            document.kind == "persona"
            or problem
            or origin.is_foreign
            or store.documents.ever_marked(document.id)
        )
        lacks_lines = (is_stale or (current and not base)) and not origin.is_foreign
        stale = max(document.stale, Stale.NOW if lacks_lines else Stale.LATER if waits else Stale.NO)
        document = replace(
            _described(document, self._joined or page), problem=problem, unreadable=False, stale=stale
        )
        store.documents.put(document)
        if self._before is None or (self._before.title, self._before.aliases) != (
            document.title,
            document.aliases,
        ):
            _renamed(store, document, self._before)
        is_trusted = bool(base or not current or origin.is_foreign)
        self._edit: Edit | Revision
        if document.kind not in ATOM_KINDS:
            self._edit = Revision(store, document, comparison)
        elif origin.is_foreign:
            headings = [(each.level, each.text) for each in page.headings]
            is_muddled = document.kind == "persona" and len(set(headings)) < len(headings)
            self._edit = Arrival(store, document, comparison, is_trusted, is_muddled)
        else:
            self._edit = Edit(store, document, comparison, is_trusted)
        self._edit.add()
        number, marker = store.documents.next_number(document.id), page.markers.get(document.id)
        self._version = StoredVersion(
            document.id, number, marker, PERSON, now(), page.text, tuple(self._edit.lines)
        )
        self._edit.document = replace(self._edit.document, version=number)
        store.documents.put_version(self._version)
        store.documents.adopt(self._edit.document, self._version)

    def unlists(self, scenario: Document) -> bool:
        """Whether another home has taken a scenario off this persona, as it does when the last item goes."""
        if not (self._origin.is_foreign and self._origin.base):
            return False
        link = f"/{scenario.path}#"
        return link in self._origin.base.text and link not in self._version.text

    def finish(self) -> None:
        store, origin, version = self._store, self._origin, self._version
        self._edit.delete()
        document = self._edit.document
        if self._joined and self._current:
            # The file follows at its next regeneration, which is now.
            number = version.number + 1
            lines = _carried(self._joined, [*self._current.lines, *version.lines])
            text, lines = stamped(self._joined.text, lines, document.id, number)
            version = StoredVersion(document.id, number, number, PRODUCT, now(), text, tuple(lines))
            store.documents.put_version(version)
            document = replace(document, version=number)
        elif not (origin.is_foreign or origin.is_copy):
            await_stamp(store, document)
        store.documents.adopt(document, version)

    def _with_unseen_edits(self, page: Page) -> Page | None:
        """Atoms would bring back the lines that others have typed since, but not their headings, notes or aliases."""
        base, current = self._origin.base, self._current
        if not (base and current and self._store.documents.edited_after(base)):
            return None
        try:
            return parse(rebase(base.text, page.text, current.text)[0])
        except files.UnreadableError:
            return None


def _carried(page: Page, known: Sequence[Line]) -> Sequence[Line]:
    return [
        located(pair.line, pair.block) if pair.line else inert(pair.block)
        for pair in compare(sorted(known, key=lambda line: line.hold == "generated"), page).pairs
    ]


def _described(document: Document, page: Page) -> Document:
    if document.kind != "persona":
        return replace(document, title=page.title or document.title)
    heading = page.title if page.title and slug(page.title) == document.key else None
    return replace(document, title=page.front.name or heading or document.title, aliases=page.front.aliases)


def _renamed(store: Store, document: Document, before: Document | None) -> None:
    if document.kind != "persona":
        store.documents.mark_linking_to(document.id)
        store.proposals.retire_titles(document.id)
        return
    store.documents.mark(
        (each.id for each in store.documents.every("persona") if each != document), Stale.NOW
    )
    timeline, names = Timeline(store), People(store).keys(document.key)
    parted = {slug(name) for name in ((before.title, *before.aliases) if before else ())} - {*names}
    for atom in store.atoms.owned_by([*parted, *(key for key in names if key != document.key)]):
        timeline.index(atom)
        if slug(atom.owner) in parted:
            # The change gives them a persona of their own again.
            store.atoms.save(atom, "alias removed", Cause(PERSON, document=document.id))
