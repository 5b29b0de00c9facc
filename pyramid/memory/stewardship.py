"""The part of `Memory` that corrects, audits, erases and copies what it holds."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, TextIO

from pyramid.documents.state import find_document, problems
from pyramid.errors import PyramidError
from pyramid.memory.facade import Facade
from pyramid.messages.incoming import masked
from pyramid.records import Atom, Conflict, Entity, Erasure, Reread, Status, Trace, Version
from pyramid.store.views import with_sources
from pyramid.text import arguments
from pyramid.text.limits import STATEMENT_CHARACTERS

if TYPE_CHECKING:
    from pyramid.erasure.plans import Plan

RESOLUTIONS = ("supersede", "retain", "annotate")
REPORT_FORMATS = ("html", "csv")


class Stewardship(Facade):
    def trace(self, id_or_location: str) -> Trace:
        """From an id, or a place such as "personas/user.md:12", to the words behind it and what rests on it."""
        from pyramid.audit.traces import trace

        target = arguments.name(id_or_location, "id_or_location")
        self._read_edits()
        return trace(self._store, target)

    def report(
        self,
        id: str | None = None,
        *,
        subject: str | None = None,
        format: str = "html",
        path: str | os.PathLike[str] | None = None,
    ) -> str:
        """An audit report on a fact (an id or a place) or a person, as HTML or CSV. `path` names a new file for it."""
        from pyramid.audit import report_formats, reports

        format = arguments.choice(format, "format", REPORT_FORMATS)
        if (id is None) == (subject is None):
            raise PyramidError("Say what to report on: either an id or a subject.")
        self._read_edits()
        if id is not None:
            report = reports.report_on_fact(self._store, arguments.name(id, "id"))
        else:
            report = reports.report_on_person(self._store, arguments.name(subject, "subject"))
        if format == "csv":
            text = report_formats.as_csv(report)
        else:
            text = report_formats.as_html(report, self._store.layout.template("report.html"))
        if path is not None:
            reports.write_report(self._store, arguments.path(path, "path"), text)
        return text

    def pin(self, id: str, *, undo: bool = False) -> Atom:
        """Keep an atom in the startup context, as moving its line under Pinned does."""
        from pyramid.atoms.acts import pin
        from pyramid.audit.traces import find_atom

        with self._pipeline.changing():
            atom = pin(self._store, find_atom(self._store, arguments.name(id, "id")), not undo)
        return with_sources(self._store, [atom])[0]

    def retract(self, id: str, *, undo: bool = False) -> Atom:
        """Withdraw an atom, as deleting its line does. `undo` also brings back one that was superseded."""
        from pyramid.atoms.acts import restore, retract
        from pyramid.audit.traces import find_atom

        with self._pipeline.changing():
            atom = (restore if undo else retract)(
                self._store, find_atom(self._store, arguments.name(id, "id"))
            )
        return with_sources(self._store, [atom])[0]

    def retract_file(self, path: str) -> list[Atom]:
        """Withdraw everything that a file shows, or last showed, and remove the file."""
        from pyramid.atoms.acts import retract_document

        with self._pipeline.changing():
            atoms = retract_document(self._store, find_document(self._store, arguments.name(path, "path")))
        return with_sources(self._store, atoms)

    def conflicts(self, *, resolved: bool = False) -> list[Conflict]:
        """The open conflicts; with `resolved`, the others too."""
        from pyramid.recall.lists import list_conflicts

        self._judge_queued()
        stored = self._store.conflicts
        return list_conflicts(self._store, stored.every() if resolved else stored.unresolved())

    def resolve(
        self,
        id: str,
        *,
        how: str | None = None,
        note: str | None = None,
        keep: str | None = None,
        undo: bool = False,
    ) -> Conflict:
        """Let one atom "supersede" the other (the newer, or `keep`), "retain" both, or "annotate" them with a note."""
        from pyramid.atoms.acts import resolve
        from pyramid.recall.lists import list_conflicts

        store = self._store
        how = None if undo else arguments.choice(how, "how", RESOLUTIONS)
        if note is not None:
            note = masked(arguments.text(note, "note", STATEMENT_CHARACTERS), store.settings)
        elif how == "annotate":
            raise PyramidError("To annotate a conflict, give a note.")
        with self._pipeline.changing():
            if (conflict := store.conflicts.one(arguments.name(id, "id"))) is None:
                raise PyramidError(f'There is no conflict "{id}". `pyramid conflicts` lists them.')
            resolve(store, conflict, how, None if undo else note, keep)
            return list_conflicts(store, [store.conflicts.one(id) or conflict])[0]

    def entities(self, *, name: str | None = None) -> list[Entity]:
        """The people, places and things that current atoms name, with their relations."""
        from pyramid.recall.entities import list_entities

        return list_entities(self._store, arguments.optional_name(name, "name"))

    def merge_entity(self, name: str, *, into: str) -> None:
        """Say that two names are one entity."""
        from pyramid.recall.entities import merge

        with self._store.write_lock.held(), self._store.transaction():
            merge(self._store, arguments.name(name, "name"), arguments.name(into, "into"))

    def split_entity(self, name: str, *, atoms: Iterable[str] = ()) -> None:
        """Part a name from those it was taken for; with `atoms`, say that there it means another entity."""
        from pyramid.recall.entities import split

        ids = [arguments.name(id, "atoms") for id in ([atoms] if isinstance(atoms, str) else atoms)]
        with self._store.write_lock.held(), self._store.transaction():
            split(self._store, arguments.name(name, "name"), ids)

    def versions(self, path: str) -> list[Version]:
        """The kept versions of a file, oldest first."""
        self._read_edits()
        document = find_document(self._store, arguments.name(path, "path"))
        return [Version(v.number, v.at, v.by, v.text) for v in self._store.documents.versions(document.id)]

    def revert(self, path: str, *, version: int) -> None:
        """Put an earlier version of a file back. Memory follows, as it does any edit."""
        from pyramid.editing.reconcile import revert

        with self._store.write_lock.held():
            self._pipeline.take_edits()
            document = find_document(self._store, arguments.name(path, "path"))
            revert(self._store, document, arguments.number(version, "version"))
        self._pipeline.refresh()

    def forget(
        self,
        id: str | None = None,
        *,
        conversation: str | None = None,
        subject: str | None = None,
        related: bool = False,
        dry_run: bool = False,
        shown: str | None = None,
    ) -> Erasure:
        """Erase a message, atom, conversation or person from every layer and from the bytes on disk.

        `related` also takes what a dry run lists under that name. With a dry run's fingerprint as `shown`, it
        refuses if anything else would go.
        """
        from pyramid.erasure import plans

        given = [
            partial(plan, self._store, arguments.name(value, what))
            for plan, value, what in (
                (plans.plan_for_id, id, "id"),
                (plans.plan_for_conversation, conversation, "conversation"),
                (plans.plan_for_person, subject, "subject"),
            )
            if value is not None
        ]
        if len(given) != 1:
            raise PyramidError("Say what to forget: one of an id, a conversation and a subject.")
        return self._erase(given[0], dry_run, shown, bool(related))

    def prune(
        self,
        *,
        message_days: int | None = None,
        atom_days: int | None = None,
        dry_run: bool = False,
        shown: str | None = None,
    ) -> Erasure:
        """Erase what is past its retention, but for the evidence of what still stands."""
        from pyramid.erasure.plans import plan_for_retention

        settings = self._store.settings
        messages = arguments.number(
            settings.message_retention_days if message_days is None else message_days, "message_days"
        )
        atoms = arguments.number(
            settings.atom_retention_days if atom_days is None else atom_days, "atom_days"
        )
        return self._erase(partial(plan_for_retention, self._store, messages, atoms), dry_run, shown)

    def _erase(
        self, plan: Callable[[], Plan], dry_run: bool, shown: str | None, related: bool | None = None
    ) -> Erasure:
        from pyramid.erasure.sweep import erase

        self._read_edits()
        return erase(
            self._store, plan, self._embedder, dry_run, arguments.optional_name(shown, "shown"), related
        )

    def status(self) -> Status:
        """What each layer holds, and what work is waiting or has failed."""
        from pyramid.atoms.distiller import Distiller
        from pyramid.store.llm_status import llm_failures, llm_status

        store = self._store
        documents = [document.kind for document in store.documents.every()]
        atoms = store.atoms.counts()
        return Status(
            path=str(store.layout.root),
            messages=store.messages.count(),
            atoms=atoms.get("current", 0),
            superseded=atoms.get("superseded", 0),
            retracted=atoms.get("retracted", 0),
            scenarios=documents.count("scenario"),
            personas=documents.count("persona"),
            conflicts=len(store.conflicts.unresolved()),
            waiting=store.jobs.waiting(store.messages.last_seq()),
            failed=(*store.failures(), *llm_failures(store)),
            problems=tuple(problems(store)),
            llm=llm_status(store),
            notices=tuple(Distiller(store).notices()),
        )

    def check(self) -> list[str]:
        """Every fault in the messages, quotes, links, files and index. Empty if all is sound."""
        from pyramid.audit.faults import faults

        with self._store.write_lock.held():
            if damage := self._store.damage():
                return damage
            self._pipeline.sync()
            return faults(self._store)

    def export(self, file: str | os.PathLike[str] | TextIO) -> None:
        """Write everything, to a new file or an open one, as JSON Lines that `import_files` restores whole."""
        from pyramid.transfer.backups import write_export
        from pyramid.transfer.exports import export_lines

        self._read_edits()
        if isinstance(file, str | os.PathLike) or not hasattr(file, "writelines"):
            write_export(self._store, arguments.path(file, "file"))
        else:
            with closing(export_lines(self._store)) as lines:
                file.writelines(lines)

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write a zip that `restore` reads. Safe while other processes are writing."""
        from pyramid.transfer.backups import write_backup

        self._read_edits()
        write_backup(self._store, arguments.path(path, "path"))

    def restore(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Go back to a backup. What this home has erased stays erased."""
        from pyramid.transfer.backups import restore_backup
        from pyramid.worker.pipeline import Pipeline

        restore_backup(
            self._store, arguments.path(path, "path"), overwrite, lambda store: Pipeline(store).sync()
        )

    def reread(
        self, *, dry_run: bool = False, progress: Callable[[int, int | None], None] | None = None
    ) -> Reread:
        """Read again what an earlier version or the provisional reader read. All that a person touched stays."""
        return self._pipeline.reread_history(bool(dry_run), progress)

    def reindex(self) -> None:
        """Throw the search index away and build it again from messages, atoms and files."""
        self._store.reset_index()
        self._pipeline.take_edits()
        self._pipeline.index_everything()
