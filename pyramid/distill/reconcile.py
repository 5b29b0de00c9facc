"""Reading what changed on disk: saved, new, renamed, missing and unreadable files.

Watcher events are only hints. The truth is each file's hash against the one last read or written.
"""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import PurePosixPath

from pyramid.atoms.timeline import Timeline
from pyramid.distill.edits import Edit
from pyramid.distill.revisions import Revision
from pyramid.documents import files, markup
from pyramid.documents.folder import folder_of, read, write
from pyramid.documents.matching import Comparison, compare
from pyramid.documents.parsing import Page, parse
from pyramid.documents.patching import inert, without
from pyramid.documents.state import changed_paths, problem_text, unread
from pyramid.documents.wording import comparable
from pyramid.errors import PyramidError
from pyramid.home import ATOM_KINDS, FILE_NAMES
from pyramid.records import OWNER
from pyramid.store.people import People
from pyramid.store.rows import PERSON, Cause, Document, Stale, StoredVersion
from pyramid.store.space import Store
from pyramid.text.decoding import Encoding
from pyramid.text.names import MESSAGE_ID, make_id, slug
from pyramid.text.secrets import mask_secrets
from pyramid.text.times import now
from pyramid.text.unicode import is_chinese

# A save that leaves none of more than this many items looks like an accident.
BULK_ITEMS = 3
# How Syncthing, Dropbox, Nextcloud, Seafile and git's merge tools name the copies they make.
_SYNC_COPY = re.compile(
    r"(?i)sync-conflict|conflicted copy|case conflict|[(_ ]conflict[-_ ]?\(?\d|sfconflict|冲突副本"
    r"|_(?:BACKUP|BASE|LOCAL|REMOTE)_\d"
)
_KEPT = (
    "Nothing was retracted, and `pyramid process` writes its lines back. To drop them: pyramid retract {path}"
)


def read_edits(store: Store) -> list[str]:
    """Take in every changed file, and return the paths of those that were read."""
    with store.write_lock.held():
        folder_of(store).exchange()
        on_disk = folder_of(store).scan()
        if not changed_paths(store, on_disk):
            return []
        with store.transaction():
            return _Reconciliation(store, on_disk).run()


def revert(store: Store, document: Document, number: int) -> None:
    """Put an earlier text back, and read it as an edit of the latest one. The caller holds the write lock."""
    version = next((each for each in store.documents.versions(document.id) if each.number == number), None)
    if version is None:
        raise PyramidError(
            f"{document.path} has no version {number}. `pyramid versions` lists those that are kept."
        )
    current = store.documents.current(document)
    stamp = markup.marker(document.id, current.marker) if current and current.marker else ""
    text = markup.MARKER.sub(stamp, version.text, count=1)
    if not write(store, document.path, text, Encoding(), document.hash):
        raise PyramidError(f"{document.path} was saved just now. Look at it, and try again.")
    read_edits(store)


class _Reconciliation:
    def __init__(self, store: Store, on_disk: dict[str, str]) -> None:
        self._store = store
        self._on_disk = on_disk
        self._known = {document.path: document for document in store.documents.every()}
        self._absent = [document for path, document in self._known.items() if path not in on_disk]
        self._strays: dict[str, list[str]] = {}

    def run(self) -> list[str]:
        store = self._store
        saves = []
        # Scenarios first, so that a line found in both kinds of file is at home in its scenario.
        for path in sorted(self._on_disk, key=lambda path: (files.kind_of(path) == "persona", path)):
            known = self._known.get(path)
            if (known is None or known.hash != self._on_disk[path]) and (save := self._read(path, known)):
                saves.append(save)
        for document in self._absent:
            if document.kind == "digest":
                # It holds nothing of its own that memory needs, and is written only when asked for.
                store.documents.remove(document.id)
            elif document.hash:
                self._leave(
                    document, None, problem_text(None, f"it is missing. {_KEPT}", document.path), Stale.LATER
                )
        for edit, version in saves:
            edit.delete()
            store.documents.adopt(edit.document, version)
        store.documents.set_strays(self._strays)
        return [edit.document.path for edit, _ in saves]

    def _read(self, path: str, known: Document | None) -> tuple[Edit | Revision, StoredVersion] | None:
        try:
            file = read(self._store, path)
            page = self._cleaned(file.text, files.kind_of(path))
            if not page.text.strip():
                if known and known.version:
                    self._leave(
                        known, file.hash, problem_text(None, f"it is empty. {_KEPT}", path), Stale.LATER
                    )
                elif known:
                    self._leave(known, file.hash, "", Stale.NOW)
                else:
                    self._strays[path] = [file.hash, ""]
                return None
            if known and self._cut_short(known, page):
                self._leave(
                    known, file.hash, problem_text(None, f"it was cut short. {_KEPT}", path), Stale.LATER
                )
                return None
            document = known or self._identify(path, page)
        except files.UnreadableError as error:
            problem = unread(error.line, error.reason, path)
            if known:
                self._leave(known, self._on_disk[path], problem, known.stale, unreadable=True)
            else:
                self._strays[path] = [self._on_disk[path], problem]
            return None
        if page.text != file.text:
            document = replace(document, stale=Stale.NOW)
        return self._absorb(self._described(replace(document, path=path, hash=file.hash), page), page)

    def _cleaned(self, text: str, kind: str) -> Page:
        """An editor that stayed open may save erased lines again. Neither they nor secrets are stored."""
        page = parse(mask_secrets(text) if self._store.settings.mask_secrets else text)
        erased = self._store.atoms.erased(id for block in page.blocks for id in block.quoting)
        if kind not in ATOM_KINDS:
            erased |= self._store.messages.erased(re.findall(MESSAGE_ID, page.text))
            erased |= self._store.atoms.erased(id for block in page.blocks for id in block.atoms)
        if not erased:
            return page
        gone = [
            inert(b)
            for b in page.blocks
            if erased & {*(b.quoting if kind in ATOM_KINDS else b.atoms), *re.findall(MESSAGE_ID, b.markdown)}
        ]
        return parse(without(page.text, gone, lambda _: True)[0])

    def _cut_short(self, document: Document, page: Page) -> bool:
        """Only its end is missing, and with it most of its items or half of a link: a failed write."""
        current = self._store.documents.current(document)
        if current is None or not current.text.startswith(page.text):
            return False
        lines = markup.split_lines(page.text)
        items = [line for line in current.lines if line.role in ("item", "prose")]
        lost = sum(line.number > len(lines) for line in items)
        torn = re.search(r"(?:\]\([^)]*|\[[^\]]*|<a [^>]*)$", lines[-1]) and not lines[-1].endswith(
            ("\n", "\r")
        )
        return bool(torn and current.text != page.text) or (lost > BULK_ITEMS and 2 * lost > len(items))

    def _leave(
        self, document: Document, hash: str | None, problem: str, stale: Stale, unreadable: bool = False
    ) -> None:
        stale = max(stale, document.stale)
        self._store.documents.put(
            replace(document, hash=hash, problem=problem, stale=stale, unreadable=unreadable)
        )

    def _identify(self, path: str, page: Page) -> Document:
        """The document that a file at a new path is: a renamed one, or a new one."""
        kind, stem = files.kind_of(path), PurePosixPath(path).stem
        stem = PurePosixPath(path).parent.name if kind in FILE_NAMES else stem
        if _SYNC_COPY.search(stem):
            raise files.UnreadableError(
                "it looks like a sync conflict. Move what you want into the original and delete it"
            )
        for document in self._absent:
            if document.kind == kind and self._resembles(document, page):
                self._absent.remove(document)
                # Links to it must follow.
                self._store.documents.mark_linking_to(document.id)
                return replace(document, stale=Stale.LATER) if document.stale else document
        if original := next((each for each in self._known.values() if each.id == page.document), None):
            raise files.UnreadableError(
                f'it is a copy of {original.path}. To have it read as a new file, delete its "<!-- pyramid" line'
            )
        key = {"persona": "", "scenario": f"{OWNER}/~"}.get(kind, f"{kind}:~") + slug(stem)
        if twin := next(
            (d for d in self._store.documents.every(kind) if d.key == key and kind == "persona"), None
        ):
            raise files.UnreadableError(f"{twin.path} is this person's persona already")
        language = "zh" if is_chinese(page.title or stem) else "en"
        return Document(make_id("d"), kind, path, key, stem.replace("-", " "), language)

    def _resembles(self, document: Document, page: Page) -> bool:
        if page.document:
            return page.document == document.id
        current = self._store.documents.current(document)
        before = {comparable(line.text) for line in (current.lines if current else ())}
        return 2 * len(before & {comparable(block.text) for block in page.blocks}) > len(before)

    def _described(self, document: Document, page: Page) -> Document:
        if document.kind != "persona":
            return replace(document, title=page.title or document.title)
        heading = page.title if page.title and slug(page.title) == document.key else None
        return replace(
            document, title=page.front.name or heading or document.title, aliases=page.front.aliases
        )

    def _absorb(self, document: Document, page: Page) -> tuple[Edit | Revision, StoredVersion]:
        store = self._store
        before = store.documents.get([document.id]).get(document.id)
        comparison, trusted = self._compare(document, page)
        lost = [line for line in comparison.gone if line.role in ("item", "prose")]
        survivors = any(pair.line and pair.line.role in ("item", "prose") for pair in comparison.pairs)
        problem = None
        if len(lost) > BULK_ITEMS and not survivors:
            problem = problem_text(None, f"all {len(lost)} of its items are gone. {_KEPT}", document.path)
            comparison = replace(comparison, gone=())
        # A scenario that is all a person's own is left as it is until the product has something to add.
        waits = document.kind == "persona" or problem or store.documents.ever_marked(document.id)
        stale = max(document.stale, Stale.LATER if waits else Stale.NO)
        document = replace(document, problem=problem, unreadable=False, stale=stale)
        store.documents.put(document)
        if before is None or (before.title, before.aliases) != (document.title, document.aliases):
            self._renamed(document, before)
        edit = (
            Edit(store, document, comparison, trusted)
            if document.kind in ATOM_KINDS
            else Revision(store, document, comparison)
        )
        edit.add()
        number = store.documents.next_number(document.id)
        edit.document = replace(edit.document, version=number)
        marker = page.marker if page.document == document.id else None
        version = StoredVersion(document.id, number, marker, PERSON, now(), page.text, tuple(edit.lines))
        store.documents.put_version(version)
        store.documents.adopt(edit.document, version)
        return edit, version

    def _compare(self, document: Document, page: Page) -> tuple[Comparison, bool]:
        """Against the version that the editor had open, so that lines written since don't count as deleted."""
        documents = self._store.documents
        current = documents.current(document)
        if page.document == document.id:
            if base := documents.latest_from(document.id, page.marker):
                return compare(base.lines, page), True
            return replace(compare(current.lines if current else (), page), gone=()), False
        bases = [each.lines for each in (current, documents.latest_from(document.id, None)) if each] or [()]
        return min((compare(lines, page) for lines in bases), key=_distance), True

    def _renamed(self, document: Document, before: Document | None) -> None:
        store = self._store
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


def _distance(comparison: Comparison) -> int:
    return len(comparison.gone) + sum(pair.line is None or pair.reworded for pair in comparison.pairs)
