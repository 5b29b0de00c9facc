"""A whole space as JSON Lines, and back."""

from __future__ import annotations

import base64
import hashlib
import io
import json
import re
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

from pyramid.documents.folder import folder_of
from pyramid.editing.reconcile import read_edits
from pyramid.errors import PyramidError
from pyramid.home import files
from pyramid.home.layout import FOLDERS
from pyramid.messages.titles import Titles
from pyramid.records import ROLES, Imported, Message, Metadata, Work
from pyramid.store import transfer
from pyramid.store.backend import FORMAT, refuse_newer
from pyramid.store.conversations import Conversations
from pyramid.store.messages import Cut
from pyramid.store.space import Store
from pyramid.tasks import projections
from pyramid.text.encodings import encoding_of
from pyramid.text.limits import DOCUMENT_BYTES
from pyramid.text.times import now, parse_time

_HEADER = "pyramid_export"
_HEAD_BYTES = 200


def export_lines(store: Store) -> Generator[str, None, None]:
    """One moment of the space, while others go on writing to it."""
    digest = hashlib.sha256()
    for record in _records(store):
        digest.update(_canonical(record))
        # Readers that split on Unicode line separators must still see one record a line.
        line = json.dumps(record, ensure_ascii=False)
        yield re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"
    # Without this line, a file that was cut short or damaged would restore as a different memory.
    yield json.dumps({"record": "end", "sha256": digest.hexdigest()}) + "\n"


def _canonical(record: object) -> bytes:
    """The same bytes after a tool has reordered the keys or rewritten 1.0 as 1."""
    items = record.items() if isinstance(record, dict) else ()
    plain = {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in items}
    return json.dumps(plain, sort_keys=True).encode()


def _records(store: Store) -> Iterator[dict[str, Any]]:
    with ExitStack() as snapshots:
        with store.write_lock.held():
            read_edits(store)
            folder = folder_of(store)
            found = {path: folder.data(path) for path in folder.scan()}
            contents = {
                path: data for path, data in found.items() if data is not None and len(data) <= DOCUMENT_BYTES
            }
            # Atoms first: the messages, read later, then include all that they cite.
            snapshots.enter_context(store.memory_db.snapshot())
            snapshots.enter_context(store.messages_db.snapshot())
        first_waiting = min(store.jobs.unfinished(), default=store.jobs.queued + 1)
        done = store.messages.count_before(first_waiting)
        yield {_HEADER: FORMAT, "space": store.layout.space, "at": now().isoformat(), "processed": done}
        for cut in store.messages.erasures().values():
            yield {"record": "erasure", **vars(cut)}
        for message, recorded_us in store.messages.every():
            yield {
                "record": "message",
                **vars(message),
                "at": message.at.isoformat(),
                "recorded_us": recorded_us,
            }
        for conversation, title in Conversations(store.messages_db).titles().items():
            yield {"record": "title", "conversation": conversation, "title": title}
        for id, work in store.work.every():
            yield {"record": "work", "message": id, **vars(work)}
        for table, row in transfer.every_row(store):
            yield {"record": table, **row}
        for name, data in contents.items():
            try:
                yield {"record": "file", "path": name, "text": data.decode()}
            except UnicodeDecodeError:
                yield {"record": "file", "path": name, "base64": base64.b64encode(data).decode()}


def restorer(store: Store, path: str) -> Callable[[], Imported] | None:
    """For `import`: what restores the file, if it is an export."""
    return (lambda: load(store, read_lines(path), path)) if is_export(path) else None


def is_export(path: str) -> bool:
    """Standard input ("-") is looked at without being consumed."""
    try:
        if path == "-":
            head = (
                sys.stdin.buffer.peek(_HEAD_BYTES) if isinstance(sys.stdin.buffer, io.BufferedReader) else b""
            )
        elif Path(path).is_file():
            with Path(path).open("rb") as stream:
                head = stream.read(_HEAD_BYTES)
        else:
            return False
    except OSError:
        return False
    text = head[:_HEAD_BYTES].decode(encoding_of(head), "ignore")
    return re.match(rf'\ufeff?\s*\{{(?:[^\n]*, ?)?"{_HEADER}" ?:', text) is not None


def read_lines(path: str) -> Iterator[str]:
    stream = sys.stdin.buffer if path == "-" else Path(path).open("rb")  # noqa: SIM115 (the wrapper closes it)
    assert isinstance(stream, io.BufferedReader)
    with io.TextIOWrapper(stream, encoding_of(stream.peek(_HEAD_BYTES))) as text:
        yield from text


def load(store: Store, lines: Iterable[str], name: str, replacing: bool = False) -> Imported:
    """All of an export or none of it. This space's own erasures hold; the caller then finishes them."""
    with store.worker_lock.held(), store.write_lock.held():
        if not replacing:
            read_edits(store)
        # Messages commit first. If the atoms then don't, the messages are simply distilled again.
        with store.transaction(), store.messages_db.transaction():
            if replacing:
                cuts = list(store.messages.erasures().values())
                transfer.wipe(store)
                store.messages.erase(cuts)
            loader = _Loader(store)
            loader.read(lines, name)
            loader.settle()
        folder = folder_of(store)
        if replacing:
            store.index.clear()
            folder.exchange()
            for path in folder.scan():
                folder.remove(path)
        for path, data in loader.files.items():
            folder.write(path, data, None)
        projections.rebuild(store)
    return Imported(loader.added, loader.known, ())


class _Loader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows = transfer.RowLoader(store)
        self._fresh = self._rows.whole and not store.messages.last_seq()
        self._titles = Titles(store)
        self._processed = 0
        self.added = self.known = 0
        self.files: dict[str, bytes] = {}

    def read(self, lines: Iterable[str], name: str) -> None:
        number, digest, started = 0, hashlib.sha256(), False
        try:
            for number, line in enumerate(lines, 1):  # noqa: B007 (an error names the number)
                if not line.strip():
                    continue
                record = json.loads(line.lstrip("\ufeff"))
                if record.get("record") == "end":
                    if record["sha256"] != digest.hexdigest():
                        raise PyramidError(
                            "the export has lost lines or was changed, so its checksum differs"
                        )
                    return
                digest.update(_canonical(record))
                if started:
                    self._take(record.pop("record"), record)
                else:
                    refuse_newer(int(record[_HEADER]), "it")
                    self._processed, started = int(record["processed"]), True
        except PyramidError as error:
            raise PyramidError(
                f"{name}, line {number}: {str(error).rstrip('.')}. Nothing was imported."
            ) from None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
            reason = f"the export is damaged ({type(error).__name__}: {error})"
            raise PyramidError(f"{name}, line {number}: {reason}. Nothing was imported.") from None
        raise PyramidError(f"{name}: the export is cut short. Nothing was imported.")

    def _take(self, kind: str, record: dict[str, Any]) -> None:
        if kind == "erasure":
            self._store.messages.erase([Cut(**record)])
        elif kind == "message":
            self._message(record)
        elif kind == "title":
            self._titles.offer(str(record["conversation"]), record["title"])
        elif kind == "work":
            for message in self._store.messages.get([record.pop("message")]).values():
                work = Work(**{name: str(value) for name, value in record.items()})
                self._store.work.note(message.id, message.conversation, work)
        elif kind == "file":
            data = record["text"].encode() if "text" in record else base64.b64decode(record["base64"])
            self.files |= {_checked(record["path"]): data} if self._rows.whole else {}
        elif kind in transfer.TABLES:
            self._rows.load(
                kind, {**record, "path": _checked(record["path"])} if kind == "documents" else record
            )
        else:
            raise PyramidError(f'"{kind}" is not a kind of record')

    def _message(self, record: dict[str, Any]) -> None:
        recorded_us, metadata = int(record.pop("recorded_us")), record.pop("metadata", None)
        if record["role"] not in ROLES or not all(isinstance(value, str | None) for value in record.values()):
            raise PyramidError("a message does not have the fields that an export writes")
        message = Message(
            **{**record, "at": parse_time(record["at"]), "metadata": metadata and Metadata(metadata)}
        )
        stored, new = self._store.messages.add(message, recorded_us)
        self._titles.note(message, stored)
        self.added, self.known = self.added + new, self.known + (not new)
        if self._fresh and self.added + self.known <= self._processed:
            self._store.jobs.skip_to(self._store.messages.last_seq())

    def settle(self) -> None:
        store = self._store
        self._rows.upgrade()
        self._titles.keep()
        erased = self._rows.erased_but_present()
        if erased or store.messages.last_erasure():
            store.memory_db.set("swept", 0)
            store.begin_erasure(erased, ())


def _checked(path: str) -> str:
    parts = PurePosixPath(path).parts
    inside = len(parts) > 1 and parts[0] in FOLDERS.values() and ".." not in parts and "\\" not in path
    if not inside or "\0" in path or not files.is_document(parts[-1]):
        raise PyramidError(f'"{path}" is not the path of a persona, scenario or other document')
    return path
