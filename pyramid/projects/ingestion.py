"""Taking in what changed in a project since the last time."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from pyramid.errors import PyramidError
from pyramid.projects.claims import Reading, is_memory, is_readable, read_file
from pyramid.projects.git import Commit, is_blob
from pyramid.projects.history import commit_atom, take_history
from pyramid.projects.moves import Forgotten, Missing
from pyramid.projects.records import settle
from pyramid.projects.sources import READER, link_decisions, restate, withdraw
from pyramid.projects.tree import Tree, bytes_of, text_of
from pyramid.records import Ingested, Message, Problem
from pyramid.store.knowledge import FORGOTTEN, REDACTED, WITHDRAWN, Taken
from pyramid.store.messages import BLACKOUT
from pyramid.store.rows import Cause
from pyramid.store.space import Store
from pyramid.text.names import make_id
from pyramid.text.secrets import mask_secrets
from pyramid.text.times import now

# Files for each transaction, so that other writers get their turn and an interrupted run keeps its work.
_BATCH = 100
_FEW_FILES = 3


@dataclass(frozen=True)
class _Change:
    new: Taken
    before: Taken | None
    reading: Reading
    commit: Commit | None
    is_committed: bool


class Ingestion:
    def __init__(self, store: Store, tree: Tree) -> None:
        self._store, self._tree = store, tree
        self._known = store.knowledge.taken()
        self._by_key = {key: each for each in self._known for key in (each.spot, each.key)}
        self._project = self._name()
        self._problems = list(tree.problems)
        self._counts: Counter[str] = Counter()
        self._forgotten = Forgotten(tree, self._known)
        # Further names and texts by which forgotten files are now known.
        self._barred: list[Taken] = []
        present = {path for path in tree.files if os.path.lexists(f"{tree.root}/{path}")}
        missing = [
            each
            for each in self._known
            if each.project == self._project
            and each.kind in ("decision", "document", "code")
            and tree.covers(each.path)
            and each.path not in present
        ]
        self._missing = Missing(store, missing)

    def run(self, progress: Callable[[int, int | None], None] | None) -> Ingested:
        store, files = self._store, [path for path in self._tree.files if is_readable(path)]
        for start in range(0, len(files), _BATCH):
            changes = list(self._changes(files[start : start + _BATCH]))
            with store.write_lock.held():
                self._store_changes(changes)
            if progress:
                progress(min(start + _BATCH, len(files)), len(files))
        with store.write_lock.held():
            commits = self._take_history()
            with store.transaction():
                for each in self._barred:
                    store.knowledge.take(each)
                for each in self._missing.files:
                    self._withdraw(each)
                settle(store, link_decisions(store, self._project), Cause(READER))
        self._count_as_distilled()
        counts = self._counts
        return Ingested(
            self._project,
            decisions=counts["decision"],
            documents=counts["document"],
            code_files=counts["code"],
            commits=commits,
            removed=len(self._missing.files),
            unchanged=counts["unchanged"],
            forgotten=counts[FORGOTTEN],
            problems=tuple(self._problems),
        )

    def _count_as_distilled(self) -> None:
        """Sources arrive with their atoms, so they wait for the reader only behind other messages."""
        store = self._store
        with store.transaction():
            while batch := store.messages.after(store.jobs.queued, _BATCH):
                if any(each.kind not in ("document", "code", "commit") for each in batch.values()):
                    return
                store.jobs.skip_to(max(batch))

    def _name(self) -> str:
        """The folder's name, with a number if another project has that."""
        tree = self._tree
        for path in tree.files:
            known = self._by_key.get(make_id("f", tree.id, path))
            if known or ((known := self._by_key.get(self._spot(path))) and known.path == path):
                return known.project
        if known := self._by_key.get(make_id("f", tree.id)):
            return known.project
        taken, name = {each.project for each in self._known}, tree.root.name or "project"
        return next(n for n in (name, *(f"{name}-{i + 2}" for i in range(len(taken)))) if n not in taken)

    def _spot(self, path: str) -> str:
        return make_id("f", str(self._tree.root / path))

    def _changes(self, files: Sequence[str]) -> Iterator[_Change]:
        for path in files:
            try:
                if (data := bytes_of(self._tree.root, path)) is not None and (
                    change := self._change(path, data)
                ):
                    yield change
            except PyramidError as error:
                self._problems.append(Problem(path, None, f"not read: {error}"))

    def _change(self, path: str, data: bytes) -> _Change | None:
        tree, text = self._tree, text_of(data)
        key, fingerprint = make_id("f", tree.id, path), hashlib.sha256(text.encode()).hexdigest()[:32]
        before = self._by_key.get(key) or self._by_key.get(self._spot(path))
        if self._stays_out(path, before, fingerprint if text.strip() else ""):
            self._counts[FORGOTTEN] += 1
            return None
        if before and before.kind != WITHDRAWN and (before.key, before.fingerprint) == (key, fingerprint):
            self._counts["unchanged"] += 1
            return None
        # An empty `__init__.py` still makes a package.
        is_blank = not text.strip() and not before and not path.endswith(".py")
        if is_blank or (path.endswith(".md") and is_memory(text)):
            return None
        text = mask_secrets(text) if self._store.settings.mask_secrets else text
        reading = read_file(path, text, tree.root.name, self._paths)
        if reading.doubt:
            self._problems.append(Problem(path, None, reading.doubt))
        new = Taken(key, self._spot(path), self._project, path, reading.kind, fingerprint, "")
        before = before or self._missing.claim(new, reading)
        if before and before.is_redacted:
            if reading.kind != "code":
                self._leave(before, new)
                return None
            # The graph has none of the erased words, or the file would be forgotten whole.
            reading = replace(reading, text=path, facts={**reading.facts, **REDACTED})
        is_committed = path in self._blobs and is_blob(data, self._blobs[path])
        return _Change(new, before, reading, self._last_commit(path), is_committed)

    def _stays_out(self, path: str, before: Taken | None, fingerprint: str) -> bool:
        known = self._forgotten
        has_text = fingerprint in known.fingerprints
        if not (before.kind == FORGOTTEN if before else has_text or known.has_path(path)):
            return False
        if fingerprint and not (before and has_text):
            key = make_id("f", self._tree.id, path, *[fingerprint] * bool(before))
            self._barred.append(Taken(key, key, self._project, "", FORGOTTEN, fingerprint, ""))
        return True

    def _leave(self, redacted: Taken, new: Taken) -> None:
        """It keeps the text that it had, under its present name."""
        if redacted.fingerprint != new.fingerprint:
            advice = " `pyramid amend` changes its lifecycle." * (redacted.kind == "decision")
            self._problems.append(
                Problem(new.path, None, f"not updated, since part of it was erased.{advice}")
            )
        self._counts["unchanged"] += 1
        if redacted.key == new.key:
            return
        store = self._store
        with store.write_lock.held(), store.transaction():
            if redacted in store.knowledge.taken():
                store.knowledge.drop(redacted.key)
                store.knowledge.take(replace(redacted, key=new.key, spot=new.spot, path=new.path))

    def _store_changes(self, changes: Sequence[_Change]) -> None:
        store = self._store
        if not changes:
            return
        # `forget` may have run while the files were read.
        standing = set(store.knowledge.taken())
        changes = [each for each in changes if not each.before or each.before in standing]
        with store.messages_db.transaction():
            messages = [self._entry(each) for each in changes]
        store.messages_db.flush()
        with store.transaction():
            for change, message in zip(changes, messages, strict=True):
                if change.before:
                    store.knowledge.drop(change.before.key)
                if message is None or message.text.count(BLACKOUT) > change.reading.text.count(BLACKOUT):
                    store.knowledge.take(replace(change.new, kind=FORGOTTEN, path=""))
                    self._counts[FORGOTTEN] += 1
                else:
                    restate(store, change.new, change.before, change.reading, message)
                    self._counts[change.reading.kind] += 1

    def _entry(self, change: _Change) -> Message | None:
        new, commit, text = change.new, change.commit, change.reading.text or change.new.path
        conversation = f"{self._project}/{new.path}"
        last = (
            next(iter(self._store.messages.get([change.before.message]).values()), None)
            if change.before
            else None
        )
        if last and (last.conversation, last.text) == (conversation, text):
            return last
        version = (commit.id if commit else "") + ("" if change.is_committed else f"+{new.fingerprint[:12]}")
        at = commit.at if commit and change.is_committed else now()
        kind = "code" if new.kind == "code" else "document"
        message = Message("", text, "tool", READER, conversation, at, f"{new.path}@{version}", kind)
        stored, _ = self._store.messages.add(message)
        if stored and stored.text != text and BLACKOUT not in stored.text:
            # The same commit was read before with other settings, so the spans would not fit.
            stored, _ = self._store.messages.add(
                replace(message, external_id=make_id(f"{message.external_id}", text))
            )
        return stored

    def _withdraw(self, source: Taken) -> None:
        commit = self._last_commit(source.path) if source.kind == "decision" else None
        is_revert = commit and commit.subject.lower().startswith("revert")
        withdraw(self._store, source, commit_atom(commit.id) if commit and is_revert else None)

    def _take_history(self) -> int:
        tree = self._tree
        key = make_id("f", tree.id, *[tree.scope, "history"] * bool(tree.scope))
        head = tree.repository.head if tree.repository else ""
        if (known := self._by_key.get(key)) and known.fingerprint == head:
            return 0
        added = take_history(self._store, self._project, self._history, self._forgotten.has_path)
        self._store.knowledge.take(Taken(key, key, self._project, "", "history", head, ""))
        return added

    def _last_commit(self, path: str) -> Commit | None:
        if (repository := self._tree.repository) is None:
            return None
        if path in self._blobs and "_history" not in vars(self) and self._counts["asked"] < _FEW_FILES:
            # For a few files, this is quicker than reading the whole history.
            self._counts["asked"] += 1
            return next(iter(repository.history(path, 1)), None)
        return self._touched.get(path) or (
            self._history[0] if path in self._blobs and self._history else None
        )

    @cached_property
    def _history(self) -> list[Commit]:
        return self._tree.repository.history(self._tree.scope) if self._tree.repository else []

    @cached_property
    def _touched(self) -> dict[str, Commit]:
        return {path: commit for commit in reversed(self._history) for path in commit.files}

    @cached_property
    def _blobs(self) -> dict[str, str]:
        return self._tree.repository.blobs(self._tree.scope) if self._tree.repository else {}

    @cached_property
    def _paths(self) -> set[str]:
        tree = self._tree
        files = tree.repository.files("") if tree.repository and tree.scope else tree.files
        folders = map(PurePosixPath, {path.rpartition("/")[0] for path in files})
        kept = (path for path in files if not self._forgotten.has_path(path))
        return {*kept, *(str(each) for folder in folders for each in (folder, *folder.parents))} - {"."}
