"""Documents that live in the database, and this machine's folder as a copy of them that is kept in step.

A save here goes to the database, and is then read by the same merge as any other. If someone else has changed
the document meanwhile, the two sets of changes are joined first.
"""

from __future__ import annotations

from dataclasses import astuple, dataclass, replace

from pyramid.documents.local_folder import LocalFolder
from pyramid.home import files
from pyramid.home.notes import read_note, write_note
from pyramid.store.files import Files
from pyramid.store.rows import PRODUCT, Document
from pyramid.store.space import Store
from pyramid.text.secrets import mask_secrets


@dataclass(frozen=True)
class _Seen:
    """A file when it was last in step: its hash here and there, and the version that it then was."""

    here: str | None = None
    there: str | None = None
    version: int = 0
    # Why it can't be read. Such a file goes no further than this machine, and is not overwritten.
    line: int | None = None
    problem: str = ""


class SharedFolder:
    def __init__(self, store: Store) -> None:
        self._store, self._local, self._shared = store, LocalFolder(store.layout.root), Files(store.memory_db)

    def scan(self) -> dict[str, str]:
        return self._shared.hashes()

    def data(self, path: str) -> bytes | None:
        return self._shared.data(path)

    def write(self, path: str, data: bytes, expected: str | None) -> str | None:
        if self._shared.hash(path) != expected:
            return None
        seen = self._seen() if self._store.has_folder() else None
        if seen is not None and not (was := seen.get(path, _Seen())).problem:
            # Here first: a save that has just been made must stop this, as it would with no database.
            if not (hash := self._local.write(path, data, was.here)):
                return None
            self._note(seen | {path: _Seen(hash, hash, self._version(path))})
        self._shared.put(path, hash := files.digest(data), data)
        return hash

    def remove(self, path: str) -> None:
        self._shared.remove(path)
        if self._store.has_folder():
            self._local.remove(path)
            self._note(self._seen() | {path: _Seen()})

    def move(self, old: str, new: str) -> None:
        if (data := self.data(old)) is not None:
            if self._store.has_folder():
                self._local.move(old, new)
                seen = self._seen()
                self._note(seen | {new: replace(seen.pop(old, _Seen()), there=None), old: _Seen()})
            self.write(new, data, None)
            self.remove(old)

    def out_of_step(self) -> set[str]:
        if not self._store.has_folder():
            return set()
        seen, here, there = self._seen(), self._local.scan(), self.scan()
        return {
            path
            for path in seen.keys() | here.keys() | there.keys()
            if here.get(path) != (was := seen.get(path, _Seen())).here
            or (there.get(path) != was.there and not was.problem)
        }

    def problems(self) -> dict[str, tuple[int | None, str]]:
        return {path: (each.line, each.problem) for path, each in self._seen().items() if each.problem}

    def exchange(self) -> None:
        if not (paths := self.out_of_step()):
            return
        seen, here, there = self._seen(), self._local.scan(), self.scan()
        for path in sorted(paths):
            was = seen.get(path, _Seen())
            if here.get(path) == there.get(path):
                seen[path] = _Seen(here.get(path), there.get(path), self._version(path))
            elif here.get(path) == was.here:
                seen[path] = self._fetched(path, was, there.get(path))
            elif path in here:
                seen[path] = self._sent(path, was, here[path], there.get(path))
            elif was.here != was.there or there.get(path) != was.there:
                # Removing a file must not take away what someone else has written into it since.
                seen[path] = self._fetched(path, _Seen(), there.get(path))
            else:
                self._shared.remove(path)
                seen[path] = _Seen()
            self._note(seen)

    def _fetched(self, path: str, was: _Seen, hash: str | None) -> _Seen:
        """The file here follows the database, unless it has been saved since it was last looked at."""
        document = self._document(path)
        if was.here and document and document.problem:
            # Someone else's copy went missing or was cut short. That is no reason to lose this one.
            return replace(was, there=hash)
        if (data := self._shared.data(path)) is not None:
            written = self._local.write(path, data, was.here)
            return _Seen(written, hash, self._version(path)) if written else was
        if self._local.hash(path) not in (was.here, None):
            return was
        self._local.remove(path)
        return _Seen()

    def _sent(self, path: str, was: _Seen, hash: str, there: str | None) -> _Seen:
        from pyramid.documents.blocks import parse

        try:
            file = files.file_of(self._local.data(path) or b"")
            page = parse(file.text)
        except files.UnreadableError as error:
            return replace(was, here=hash, line=error.line, problem=error.reason)
        document, target = self._document(path), path
        marked = self._store.documents.get(page.markers).values()
        if was.there and not there and not document and (renamed := next(iter(marked), None)):
            document, target, there = renamed, renamed.path, self._shared.hash(renamed.path)
        text = mask_secrets(file.text) if self._store.settings.mask_secrets else file.text
        if there and there != was.there and document:
            text = self._joined(document, was.version or page.markers.get(document.id, 0), text)
        data = files.encoded(text, file.encoding)
        self._shared.put(target, sent := files.digest(data), data)
        version = self._store.documents.next_number(document.id) if document else 1
        if target != path:
            return _Seen(file.hash, sent)
        if sent != file.hash and not self._local.write(path, data, file.hash):
            # Saved again just now. The same changes are found once more, and make no difference twice.
            return replace(was, line=None, problem="")
        return _Seen(sent, sent, version)

    def _joined(self, document: Document, since: int, mine: str) -> str:
        from pyramid.documents.rebase import rebase

        versions = self._store.documents.versions(document.id)
        current = next((each for each in versions if each.number == document.version), None)
        base = next((each.text for each in versions if each.number == since), None)
        edited = any(each.by != PRODUCT and each.number > since for each in versions)
        if current is None or (base is None and since and not edited):
            return mine
        text, whole = rebase(base or "", mine, current.text)
        # A line that the product has moved to another file is found by the merge, which goes by atoms.
        return text if whole or edited else mine

    def _document(self, path: str) -> Document | None:
        return self._store.documents.at(path)

    def _version(self, path: str) -> int:
        # A version is stored before its file is written, so the last one is the file's.
        return self._store.documents.next_number(each.id) - 1 if (each := self._document(path)) else 0

    def _seen(self) -> dict[str, _Seen]:
        note = read_note(self._store.layout.working_copy)
        listed = note.get("files", {}) if note.get("of") == self._store.backend.identity else {}
        return {path: _Seen(*each) for path, each in listed.items()}

    def _note(self, seen: dict[str, _Seen]) -> None:
        listed = {path: astuple(each) for path, each in seen.items() if each.here or each.there}
        file = self._store.layout.working_copy
        write_note(file, read_note(file) | {"of": self._store.backend.identity, "files": listed})
