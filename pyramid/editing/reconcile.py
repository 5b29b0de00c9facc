"""Reading what changed on disk: saved, new, renamed, missing and unreadable files.

Watcher events are only hints. The truth is each file's hash against the one last read or written.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from pyramid.documents import markup
from pyramid.documents.ancestry import Origin, origin_of
from pyramid.documents.blocks import Page, parse
from pyramid.documents.comparison import Comparison, compare
from pyramid.documents.folder import folder_of, read, write
from pyramid.documents.line_text import ADVISED, comparable
from pyramid.documents.patches import inert, without
from pyramid.documents.regeneration import discard, lines_of
from pyramid.documents.repository import is_checked_out, repository_of
from pyramid.documents.stamps import stamped
from pyramid.documents.state import changed_paths, problem_text, unread
from pyramid.editing.arrivals import Arrival
from pyramid.editing.saves import BULK_ITEMS, KEPT, Save
from pyramid.errors import PyramidError
from pyramid.home import files
from pyramid.home.layout import ATOM_KINDS, FILE_NAMES
from pyramid.records import OWNER
from pyramid.store.rows import Document, Line, Stale
from pyramid.store.space import Store
from pyramid.text.encodings import UTF_8
from pyramid.text.names import MESSAGE_ID, make_id, slug
from pyramid.text.owners import project_name
from pyramid.text.secrets import mask_secrets
from pyramid.text.unicode import is_chinese

log = logging.getLogger("pyramid")

# The erased words are not kept, so there is no telling whether such a line still has some of them.
_LEFT_OUT = (
    "%s, line %s: left out, because it links to something that was erased. "
    "If you typed new words there, add them again as a line with no link."
)
# How Syncthing, Dropbox, Nextcloud, Seafile and git's merge tools name the copies they make.
_SYNC_COPY = re.compile(
    r"(?i)sync-conflict|conflicted copy|case conflict|[(_ ]conflict[-_ ]?\(?\d|sfconflict|冲突副本"
    r"|_(?:BACKUP|BASE|LOCAL|REMOTE)_\d"
)


def read_edits(store: Store, saved: str | None = None) -> list[str]:
    """Take in every changed file, and return the paths of those that were read. `saved` is for `save`."""
    with store.write_lock.held():
        folder_of(store).exchange()
        on_disk = folder_of(store).scan()
        if not (changed := changed_paths(store, on_disk)):
            return []
        with store.transaction():
            return _Reconciliation(store, on_disk, changed, saved).run()


def save(store: Store, document: Document, text: str, encoding: str) -> bool:
    """Write a change to the current version as a new one, and read it. False if the file was saved meanwhile.

    The caller holds the write lock, and has read the edits.
    """
    current = store.documents.current(document)
    if current and not markup.MARKER.search(text):
        text += "".join(f"\n{markup.marker(*each)}\n" for each in markup.markers(current.text).items())
    text = markup.with_markers(text, markup.markers(current.text) if current else {})
    text, _ = stamped(text, (), document.id, store.documents.next_number(document.id))
    if is_written := bool(write(store, document.path, text, encoding, document.hash)):
        read_edits(store, document.path)
    return is_written


def revert(store: Store, document: Document, number: int) -> None:
    """Put an earlier text back, as an edit of the latest one. The caller holds the write lock."""
    version = next((each for each in store.documents.versions(document.id) if each.number == number), None)
    if version is None:
        raise PyramidError(
            f"{document.path} has no version {number}. `pyramid versions` lists those that are kept."
        )
    if not save(store, document, version.text, UTF_8):
        raise PyramidError(f"{document.path} was saved just now. Look at it, and try again.")


def _unnumbered(text: str, document: Document) -> str:
    return markup.with_markers(text, {**markup.markers(text), document.id: 0})


class _Reconciliation:
    def __init__(self, store: Store, on_disk: dict[str, str], changed: set[str], saved: str | None) -> None:
        self._store, self._on_disk, self._saved = store, on_disk, saved
        self._known = {document.path: document for document in store.documents.every()}
        self._absent = [document for path, document in self._known.items() if path not in on_disk]
        self._strays: dict[str, list[str]] = {}
        # An editor's undo changes one file. What changes several, such as a checkout, is no one's edit.
        self._is_one_file = len(changed) == 1

    def run(self) -> list[str]:
        store = self._store
        saves = []
        # Scenarios first, so that a line found in both kinds of file is at home in its scenario.
        for path in sorted(self._on_disk, key=lambda path: (files.kind_of(path) == "persona", path)):
            known = self._known.get(path)
            if (known is None or known.hash != self._on_disk[path]) and (save := self._read(path, known)):
                saves.append(save)
        for document in self._absent:
            self._miss(document, saves)
        for save in saves:
            save.finish()
        store.documents.set_strays(self._strays)
        return [save.path for save in saves]

    def _miss(self, document: Document, saves: Sequence[Save]) -> None:
        store = self._store
        lines = lines_of(store, document)
        if document.kind == "scenario" and any(save.unlists(document) for save in saves):
            Arrival(store, document, Comparison((), lines), True).delete()
            discard(store, document)
        elif document.kind == "digest" or (
            document.kind == "scenario" and document.hash and self._is_spent(lines)
        ):
            # It holds nothing of its own that memory needs.
            discard(store, document)
        elif document.hash:
            self._leave(
                document, None, problem_text(None, f"it is missing. {KEPT}", document.path), Stale.LATER
            )

    def _is_spent(self, lines: Sequence[Line]) -> bool:
        atoms = self._store.atoms.get(line.atom for line in lines).values()
        return bool(atoms) and all(atom.status == "retracted" for atom in atoms)

    def _read(self, path: str, known: Document | None) -> Save | None:
        try:
            file = read(self._store, path)
            page = self._cleaned(file.text, path)
            if not page.text.strip():
                if known and known.version:
                    self._leave(
                        known, file.hash, problem_text(None, f"it is empty. {KEPT}", path), Stale.LATER
                    )
                elif known:
                    self._leave(known, file.hash, "", Stale.NOW)
                else:
                    self._strays[path] = [file.hash, ""]
                return None
            if known and path != self._saved and self._cut_short(known, page):
                self._leave(
                    known, file.hash, problem_text(None, f"it was cut short. {KEPT}", path), Stale.LATER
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
        document = replace(document, path=path, hash=file.hash)
        current = self._store.documents.current(document)
        if current and path == self._saved:
            return Save(self._store, document, page, Origin(current, compare(current.lines, page)))
        if current and _unnumbered(page.text, document) == _unnumbered(current.text, document):
            # Git has put the current version back. A new number would make the file differ from its commit.
            self._leave(document, file.hash, "", Stale.NO)
            return None
        root = self._store.layout.root
        may_undo = self._is_one_file and not is_checked_out(root / path)
        origin = origin_of(self._store.documents, document, page, may_undo)
        if origin.is_copy and origin.base and origin.base.number != document.version:
            # Git would refuse to go back to the branch or stash of a file that has been written again.
            self._leave(document, file.hash, "", Stale.LATER if repository_of(root) else Stale.NOW)
            return None
        return Save(self._store, document, page, origin)

    def _cleaned(self, text: str, path: str) -> Page:
        """An editor that stayed open may save erased lines again. Neither they nor secrets are stored."""
        kind = files.kind_of(path)
        page = parse(mask_secrets(text) if self._store.settings.mask_secrets else text)
        erased = self._store.atoms.erased(id for block in page.blocks for id in block.quoting)
        if kind not in ATOM_KINDS:
            erased |= self._store.messages.erased(re.findall(MESSAGE_ID, page.text))
            erased |= self._store.atoms.erased(id for block in page.blocks for id in block.atoms)
        erased |= self._store.messages.erased(ADVISED.findall(page.text))
        if not erased:
            return page
        gone = [
            inert(b)
            for b in page.blocks
            if erased & {*(b.quoting if kind in ATOM_KINDS else b.atoms), *re.findall(MESSAGE_ID, b.markdown)}
        ]
        if numbers := [str(line.number) for line in gone if not line.key]:
            log.warning(_LEFT_OUT, path, ", ".join(numbers))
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
        if original := next((each for each in self._known.values() if each.id in page.markers), None):
            raise files.UnreadableError(
                f'it is a copy of {original.path}. To have it read as a new file, delete its "<!-- pyramid" line'
            )
        key = {"persona": "", "scenario": f"{self._whose(path, page)}/~"}.get(kind, f"{kind}:~") + slug(stem)
        if twin := next(
            (d for d in self._store.documents.every(kind) if d.key == key and kind == "persona"), None
        ):
            raise files.UnreadableError(f"{twin.path} is this person's persona already")
        language = "zh" if is_chinese(page.title or stem) else "en"
        return Document(make_id("d"), kind, path, key, stem.replace("-", " "), language)

    def _whose(self, path: str, page: Page) -> str:
        """Another home's scenario has the name of its person before its title, unless it is the owner's."""
        if project_name(folder := PurePosixPath(path).parent.name):
            return folder
        name, *topic = re.split("[:：]", page.title or "", maxsplit=1)
        personas = (PurePosixPath(path).stem for path in self._on_disk if files.kind_of(path) == "persona")
        return slug(name) if page.markers and topic and slug(name) in map(slug, personas) else OWNER

    def _resembles(self, document: Document, page: Page) -> bool:
        current = self._store.documents.current(document)
        if page.markers:
            return bool(page.markers.keys() & {document.id, *markup.markers(current.text if current else "")})
        before = {comparable(line.text) for line in (current.lines if current else ())}
        return 2 * len(before & {comparable(block.text) for block in page.blocks}) > len(before)
