"""The public interface. Each method checks its arguments and calls the package that does the work."""

from __future__ import annotations

import json
import os
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property, partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Self, TextIO

from pyramid.documents.state import find_document, needs_reading, problems
from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, find_layout
from pyramid.memory.parts import (
    across_spaces,
    acts,
    answers,
    audit_status,
    backups,
    canvas,
    catalog,
    code_answers,
    compaction,
    conversations,
    digests,
    drill,
    entities,
    exports,
    faults,
    filters,
    for_context,
    formats,
    home_projects,
    imports,
    ingestion,
    installs,
    lists,
    llm_history,
    llm_status,
    llm_wiki,
    loops,
    message_lists,
    offloads,
    persona_context,
    pipeline,
    plans,
    project_records,
    queries,
    recollection,
    reconcile,
    refresh,
    reminders,
    report_formats,
    reports,
    search,
    shares,
    skill_documents,
    sweep,
    task_steps,
    terms,
    traces,
    tree,
    wiki,
    worker_background,
)
from pyramid.messages.incoming import append, masked, metadata_from, said_at
from pyramid.records import (
    ATOM_TYPES,
    CANVAS_TOKENS,
    LAYERS,
    REPORT_FORMATS,
    RESOLUTIONS,
    STATUSES,
    Answer,
    Assignment,
    Atom,
    Code,
    Conflict,
    Conversation,
    Digest,
    Entity,
    Erasure,
    Estimate,
    Hit,
    Imported,
    Incoming,
    Ingested,
    LlmJob,
    Message,
    Problem,
    Proposal,
    Reread,
    Shared,
    Skill,
    Status,
    Step,
    Synced,
    Task,
    Trace,
    Version,
)
from pyramid.store.atoms import AtomFilter
from pyramid.store.people import People
from pyramid.store.space import Store
from pyramid.store.views import with_sources
from pyramid.text import arguments
from pyramid.text.limits import QUERY_CHARACTERS, REPLY_CHARACTERS, STATEMENT_CHARACTERS
from pyramid.text.metadata import checked as checked_metadata
from pyramid.text.metadata import where_of
from pyramid.text.times import now, zone_named

if TYPE_CHECKING:
    from pyramid.llm.session import Session
    from pyramid.models.embedder import Embedder

Time = datetime | str | None
PathLike = str | os.PathLike[str]
# A JSON object, or its text.
Object = Mapping[str, Any] | str | None
Several = str | Iterable[str] | None
# Called with how much is done, and the total if it is known.
Progress = Callable[[int, int | None], None]


class Memory:
    """One space of one home. Safe to share between threads; any number of processes may open the same home."""

    def __init__(
        self,
        home: PathLike | None = None,
        *,
        space: str = DEFAULT_SPACE,
        background: bool = True,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self._store = Store(
            find_layout(arguments.path(home, "home") if home else None, space, settings or {})
        )
        self._warned: set[Problem] = set()
        self._stop_background: Callable[[], object] = lambda: None
        if background:
            self._stop_background = weakref.finalize(
                self, worker_background.Background(self._store.layout).stop
            )

    @property
    def path(self) -> Path:
        """The folder of this space."""
        return self._store.layout.root

    def close(self) -> None:
        """Returns at once. Work that is still queued waits for the next worker."""
        self._stop_background()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Writing

    def append(
        self,
        text: str,
        *,
        role: str = "user",
        speaker: str | None = None,
        conversation: str = "default",
        at: Time = None,
        external_id: str | None = None,
        metadata: Object = None,
    ) -> Message:
        """Store one message. One that was erased before is not stored again, and comes back with no text."""
        said = said_at(at, self._store.settings)
        own = checked_metadata(metadata)
        return append(
            self._store, Incoming(text, role, speaker, conversation, said, external_id, metadata=own)
        )

    def add(
        self, messages: Any, conversation: str = "default", metadata: Object = None, *, all_new: bool = False
    ) -> list[Message]:
        """Store a provider's or framework's messages: the latest turn, or the whole history. Returns the new ones.

        With `all_new`, none is taken for a repetition.
        """
        conversation = arguments.name(conversation, "conversation")
        return message_lists.add(
            self._store, messages, conversation, checked_metadata(metadata), bool(all_new)
        )

    def remember(
        self,
        text: str,
        *,
        type: str | None = None,
        subject: str | None = None,
        pinned: bool = False,
        at: Time = None,
        by: str | None = None,
        lifecycle: str | None = None,
        supersedes: Several = None,
        because: Several = None,
        concerns: Several = None,
        metadata: Object = None,
    ) -> Atom:
        """Store one statement as an atom, in these words. `by` names the agent that reports it.

        With a lifecycle or a link it is a project's record: a decision, unless `type` says otherwise.
        """

        store = self._store
        text = masked(arguments.text(text, "text", STATEMENT_CHARACTERS).strip(), store.settings)
        (type,) = arguments.types(type) or (None,)
        subject, by = arguments.optional_name(subject, "subject"), arguments.optional_name(by, "by")
        said, own = said_at(at, store.settings), metadata_from(metadata, store.settings)
        is_record = (
            lifecycle is not None or supersedes or because or concerns or type not in (None, *ATOM_TYPES)
        )
        given = terms.checked(store, lifecycle, supersedes, because, concerns) if is_record else None
        with store.write_lock.held(), store.transaction():
            if given:
                atom = project_records.write_record(
                    store, text, type or "decision", given, said, by, subject, bool(pinned), own
                )
            else:
                atom = acts.remember(store, text, type, subject, bool(pinned), said, by, own)
            return with_sources(store, [atom])[0]

    def import_files(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        format: str | None = None,
        day_first: bool | None = None,
        conversation: str | None = None,
        me: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
        user: str | int | None = None,
    ) -> Imported:
        """Append the messages in files, folders and zips ("-" is standard input), or take in an export."""
        listed = [os.fspath(arguments.path(each, "paths")) for each in arguments.several(paths)]
        options = formats.ReadOptions(
            format,
            day_first,
            arguments.optional_name(conversation, "conversation"),
            arguments.optional_name(encoding, "encoding"),
            zone_named(self._store.settings.time_zone),
        )
        me = arguments.optional_name(me, "me")
        try:
            imported = imports.import_files(
                self._store,
                listed,
                options,
                progress,
                exports.restorer,
                me=me,
                user=arguments.optional_name(user, "user"),
                remember=acts.take_over,
            )
            if me:
                self._pipeline.claim(me.strip())
            return imported
        finally:
            if self._store.erasure_owed():
                self._pipeline.sync()

    def process(self, *, progress: Progress | None = None) -> None:
        """Finish all pending work now, L1 to L3."""
        # Before too, or a missing file would be written back without a word.
        self._read_edits()
        self._warn_of_problems()
        self._pipeline.process(progress)
        self._warn_of_problems()

    def sync(self) -> Synced:
        """Read hand edits now, and carry them to the other files."""
        paths = self._pipeline.sync() if needs_reading(self._store) or self._store.is_behind() else []
        refresh.finish_saves(self._store)
        found = problems(self._store)
        self._warned = set(found)
        return Synced(tuple(paths), tuple(found))

    def watch(self, *, on_edit: Callable[[Synced], None] | None = None) -> None:
        """Run the worker and the watcher in this thread, until it is interrupted."""
        loops.Worker(self._store, Event(), on_edit).run()

    def reread(self, *, dry_run: bool = False, progress: Progress | None = None) -> Reread:
        """Read again what an earlier version or the provisional reader read. All that a person touched stays."""
        return self._pipeline.reread_history(bool(dry_run), progress)

    # Reading

    def context(self, *, budget: int = 800, query: str | None = None, subject: str | None = None) -> str:
        """What an agent should know at startup. Only pinned items may take it past the budget of tokens."""
        budget, subject = arguments.number(budget, "budget"), arguments.optional_name(subject, "subject")
        self._read_edits()
        self._judge_queued()
        self._warn_of_problems()
        hits = []
        if query is not None and arguments.text(query, "query", QUERY_CHARACTERS, may_be_blank=True).strip():
            asked = arguments.text(query, "query", QUERY_CHARACTERS)
            hits = for_context.hits_for(self._store, asked, self._embedder())
        return persona_context.startup_context(self._store, budget, subject, hits)

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        layer: str | None = None,
        types: Iterable[str] | None = None,
        subject: str | None = None,
        conversation: str | None = None,
        as_of: Time = None,
        known_at: Time = None,
        budget: int | None = None,
        deep: bool = False,
        explain: bool = False,
        spaces: Iterable[str] | None = None,
        since: Time = None,
        until: Time = None,
        where: Object = None,
    ) -> list[Hit]:
        """The most relevant items, best first, each with its sources. `explain` fills in why each ranked.

        `spaces` names spaces of the home to search in place of this one; "*" is all of them.
        """

        asked = queries.Query(
            text=arguments.text(query, "query", QUERY_CHARACTERS, may_be_blank=True),
            now=now(),
            limit=arguments.number(limit, "limit"),
            layer=arguments.optional_choice(layer, "layer", LAYERS),
            types=arguments.types(types),
            subject=arguments.optional_name(subject, "subject"),
            conversation=arguments.optional_name(conversation, "conversation"),
            as_of=arguments.optional_time(as_of, "as_of"),
            known_at=arguments.optional_time(known_at, "known_at"),
            budget=arguments.optional_number(budget, "budget"),
            deep=bool(deep),
            explain=bool(explain),
            where=where_of(where),
            **arguments.period(since, until),
        )
        self._judge_queued()
        if spaces is None:
            return self._search(self._store, asked)
        return across_spaces.best_of(
            [self._search(each, asked) for each in across_spaces.stores(self._store, spaces)],
            asked.limit,
            asked.budget,
        )

    def answer(
        self,
        question: str,
        *,
        limit: int = 10,
        subject: str | None = None,
        as_of: Time = None,
    ) -> Answer:
        """A reply from memory, with citations. With no LLM, or if it fails, the best quotes."""
        store = self._store
        question = masked(arguments.text(question, "question", STATEMENT_CHARACTERS), store.settings)
        asked = queries.Query(
            question,
            now(),
            arguments.number(limit, "limit"),
            subject=arguments.optional_name(subject, "subject"),
            as_of=arguments.optional_time(as_of, "as_of"),
        )
        self._read_edits()
        self._judge_queued()
        return answers.answer(store, asked, self._embedder(), self._asking)

    def atoms(
        self,
        *,
        types: Iterable[str] | None = None,
        subject: str | None = None,
        status: str | None = "current",
        as_of: Time = None,
        known_at: Time = None,
        changed_since: Time = None,
        entity: str | None = None,
        not_types: Iterable[str] | None = None,
        not_subject: str | None = None,
        not_status: str | None = None,
        not_entity: str | None = None,
        lifecycle: Several = None,
        not_lifecycle: Several = None,
        concerns: str | None = None,
        has_rationale: bool | None = None,
        successors_of: str | None = None,
        where: Object = None,
    ) -> list[Atom]:
        """Every atom that passes all the filters, oldest first. A lifecycle or a chain lifts "current"."""
        self._judge_queued()
        of_records = terms.record_filter(lifecycle, not_lifecycle, concerns, has_rationale, successors_of)
        status = None if of_records.looks_back and status == "current" else status
        wanted = AtomFilter(
            types=arguments.types(types),
            subjects=None
            if subject is None
            else People(self._store).keys(arguments.name(subject, "subject")),
            status=arguments.optional_choice(status, "status", STATUSES),
            as_of=arguments.optional_time(as_of, "as_of"),
            known_at=arguments.optional_time(known_at, "known_at"),
            changed_since=arguments.optional_time(changed_since, "changed_since"),
        )
        excluded = lists.Exclusions(
            types=arguments.types(not_types) or (),
            subject=arguments.optional_name(not_subject, "not_subject"),
            status=arguments.optional_choice(not_status, "not_status", STATUSES),
            entity=arguments.optional_name(not_entity, "not_entity"),
        )
        atoms = lists.list_atoms(self._store, wanted, arguments.optional_name(entity, "entity"), excluded)
        if asked := where_of(where):
            atoms = [atom for atom in atoms if any(asked.allows(each.metadata) for each in atom.sources)]
        return filters.narrowed(self._store, atoms, of_records)

    def log(
        self,
        *,
        conversation: str | None = None,
        limit: int | None = None,
        offset: int = 0,
        where: Object = None,
    ) -> list[Message]:
        """Messages in the order they were said, and then in the order they arrived."""
        conversation = arguments.optional_name(conversation, "conversation")
        limit, offset = arguments.optional_number(limit, "limit"), arguments.number(offset, "offset")
        return self._store.messages.log(
            _conversation(self._store, conversation), limit, offset, where_of(where)
        )

    def conversations(self, limit: int | None = None, offset: int = 0) -> list[Conversation]:
        """Each with its title, dates and a summary. The one with the latest message comes first."""
        limit, offset = arguments.optional_number(limit, "limit"), arguments.number(offset, "offset")
        return conversations.list_conversations(self._store, limit, offset)

    def entities(self, *, name: str | None = None) -> list[Entity]:
        """The people, places and things that current atoms name, with their relations."""
        return entities.list_entities(self._store, arguments.optional_name(name, "name"))

    def status(self) -> Status:
        """What each layer holds, and what work is waiting or has failed."""
        return audit_status.status_of(self._store)

    # Correcting

    def pin(self, id: str, *, undo: bool = False) -> Atom:
        """Keep an atom in the startup context, as moving its line under Pinned does."""
        with self._pipeline.changing():
            atom = acts.pin(self._store, traces.find_atom(self._store, arguments.name(id, "id")), not undo)
        return with_sources(self._store, [atom])[0]

    def retract(self, id: str, *, undo: bool = False) -> Atom:
        """Withdraw an atom, as deleting its line does. `undo` also brings back one that was superseded."""
        with self._pipeline.changing():
            atom = (acts.restore if undo else acts.retract)(
                self._store, traces.find_atom(self._store, arguments.name(id, "id"))
            )
        return with_sources(self._store, [atom])[0]

    def retract_file(self, path: str) -> list[Atom]:
        """Withdraw everything that a file shows, or last showed, and remove the file."""
        with self._pipeline.changing():
            atoms = acts.retract_document(
                self._store, find_document(self._store, arguments.name(path, "path"))
            )
        return with_sources(self._store, atoms)

    def conflicts(self, *, resolved: bool = False) -> list[Conflict]:
        """The open conflicts; with `resolved`, the others too."""
        self._judge_queued()
        stored = self._store.conflicts
        return lists.list_conflicts(self._store, stored.every() if resolved else stored.unresolved())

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
        store = self._store
        how = None if undo else arguments.choice(how, "how", RESOLUTIONS)
        if note is not None:
            note = masked(arguments.text(note, "note", STATEMENT_CHARACTERS), store.settings)
        elif how == "annotate":
            raise PyramidError("To annotate a conflict, give a note.")
        with self._pipeline.changing():
            if (conflict := store.conflicts.one(arguments.name(id, "id"))) is None:
                raise PyramidError(f'There is no conflict "{id}". `pyramid conflicts` lists them.')
            acts.resolve(store, conflict, how, None if undo else note, keep)
            return lists.list_conflicts(store, [store.conflicts.one(id) or conflict])[0]

    def merge_entity(self, name: str, *, into: str) -> None:
        """Say that two names are one entity."""
        with self._store.write_lock.held(), self._store.transaction():
            entities.merge(self._store, arguments.name(name, "name"), arguments.name(into, "into"))

    def split_entity(self, name: str, *, atoms: Iterable[str] = ()) -> None:
        """Part a name from those it was taken for; with `atoms`, say that there it means another entity."""
        ids = [arguments.name(id, "atoms") for id in arguments.several(atoms)]
        with self._store.write_lock.held(), self._store.transaction():
            entities.split(self._store, arguments.name(name, "name"), ids)

    def versions(self, path: str) -> list[Version]:
        """The kept versions of a file, oldest first."""
        self._read_edits()
        document = find_document(self._store, arguments.name(path, "path"))
        return [Version(v.number, v.at, v.by, v.text) for v in self._store.documents.versions(document.id)]

    def revert(self, path: str, *, version: int) -> None:
        """Put an earlier version of a file back. Memory follows, as it does any edit."""
        with self._store.write_lock.held():
            self._pipeline.take_edits()
            document = find_document(self._store, arguments.name(path, "path"))
            reconcile.revert(self._store, document, arguments.number(version, "version"))
        self._pipeline.refresh()

    # Auditing and erasing

    def trace(self, id_or_location: str) -> Trace:
        """From an id, or a place such as "personas/user.md:12", to the words behind it and what rests on it."""
        target = arguments.name(id_or_location, "id_or_location")
        self._read_edits()
        found = traces.trace(self._store, target)
        titles = conversations.titles_of(self._store, (each.conversation for each in found.messages))
        return replace(found, conversation_titles=tuple(sorted(titles.items())))

    def report(
        self,
        id: str | None = None,
        *,
        subject: str | None = None,
        format: str = "html",
        path: PathLike | None = None,
    ) -> str:
        """An audit report on a fact (an id or a place) or a person, as HTML or CSV. `path` names a new file for it."""
        format = arguments.choice(format, "format", REPORT_FORMATS)
        if (id is None) == (subject is None):
            raise PyramidError("Say what to report on: either an id or a subject.")
        self._read_edits()
        if id is not None:
            report = reports.report_on_fact(self._store, arguments.name(id, "id"))
        else:
            report = reports.report_on_person(self._store, arguments.name(subject, "subject"))
        text = report_formats.formatted(self._store, report, format)
        if path is not None:
            reports.write_report(self._store, arguments.path(path, "path"), text)
        return text

    def check(self) -> list[str]:
        """Every fault in the messages, quotes, links, files and index. Empty if all is sound."""
        with self._store.write_lock.held():
            if damage := self._store.damage():
                return damage
            self._pipeline.sync()
            return faults.faults(self._store)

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
        settings = self._store.settings
        messages = arguments.number(
            settings.message_retention_days if message_days is None else message_days, "message_days"
        )
        atoms = arguments.number(
            settings.atom_retention_days if atom_days is None else atom_days, "atom_days"
        )
        return self._erase(partial(plans.plan_for_retention, self._store, messages, atoms), dry_run, shown)

    # Copying

    def export(self, file: PathLike | TextIO) -> None:
        """Write everything, to a new file or an open one, as JSON Lines that `import_files` restores whole."""
        self._read_edits()
        if isinstance(file, str | os.PathLike) or not hasattr(file, "writelines"):
            backups.write_export(self._store, arguments.path(file, "file"))
        else:
            with closing(exports.export_lines(self._store)) as lines:
                file.writelines(lines)

    def backup(self, path: PathLike) -> None:
        """Write a zip that `restore` reads. Safe while other processes are writing."""
        self._read_edits()
        backups.write_backup(self._store, arguments.path(path, "path"))

    def restore(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Go back to a backup. What this home has erased stays erased."""
        backups.restore_backup(self._store, arguments.path(path, "path"), overwrite, pipeline.sync)

    def share(self, item: str, *, to: str, evidence: bool = False, dry_run: bool = False) -> Shared:
        """Copy a record, an approved skill or a wiki page into another space. `dry_run` shows all that would go."""
        item = arguments.name(item, "item")
        self._read_edits()
        return shares.share(self._store, item, to, bool(evidence), bool(dry_run), pipeline.sync)

    def reindex(self) -> None:
        """Throw the search index away and build it again from messages, atoms and files."""
        self._store.reset_index()
        self._pipeline.take_edits()
        self._pipeline.index_everything()

    # With an LLM

    def digest(self, day: date | datetime | str | None = None) -> Digest:
        """Write the page of a day, by default today, into `digests/`. Writing it again keeps hand edits."""
        day = arguments.day(day)
        self._pipeline.sync()
        return digests.write_digest(
            self._store, day, lambda: self._asking("page", "The digest has no summary.")
        )

    def redistil(
        self, *, conversation: str | None = None, since: Time = None, dry_run: bool = False
    ) -> Estimate:
        """Queue the messages that the present model and prompt have not read. `process` does the work."""
        conversation = arguments.optional_name(conversation, "conversation")
        return llm_history.redistil(
            self._store,
            _conversation(self._store, conversation),
            arguments.optional_time(since, "since"),
            bool(dry_run),
        )

    def proposals(self, *, limit: int | None = None, offset: int = 0) -> list[Proposal]:
        """What an LLM proposed and verification held back, and what it set aside, newest first, with reasons."""
        self._read_edits()
        limit, offset = arguments.optional_number(limit, "limit"), arguments.number(offset, "offset")
        return self._store.proposals.held_back(limit, offset)

    def next_work(self, *, again: bool = False) -> Assignment | None:
        """With `llm_model = "agent"`, the next piece of the LLM's work. `again` takes back what is out."""
        return self._pipeline.hand_out(bool(again))

    def submit_work(self, id: str, reply: str | Mapping[str, Any]) -> LlmJob:
        """Hand in the reply to a piece of work, as JSON. If it can't be used, the error says why."""
        text = json.dumps(reply, default=str) if isinstance(reply, Mapping) else reply
        job = self._pipeline.take_back(
            arguments.name(id, "id"), arguments.text(text, "reply", REPLY_CHARACTERS)
        )
        return llm_status.shown_job(job)

    # Long tasks

    def offload(
        self,
        output: str | bytes,
        *,
        task: str = "default",
        command: str | None = None,
        tool: str | None = None,
        exit_code: int | None = None,
        goal: str | None = None,
        at: Time = None,
        external_id: str | None = None,
    ) -> Step:
        """Store a tool's output whole as the next step of a task. `str` of the result is its stand-in."""
        return offloads.offload(self._store, output, task, command, tool, exit_code, goal, at, external_id)

    def canvas(self, task: str | None = None, *, budget: int = CANVAS_TOKENS) -> str:
        """A task as a Mermaid flowchart: by default, the one with the latest step."""
        budget = arguments.number(budget, "budget")
        task = drill.find_task(self._store, None if task is None else offloads.task_name(self._store, task))
        return canvas.draw(
            task_steps.load_goal(self._store, task) or task, task_steps.load_steps(self._store, task), budget
        )

    def tasks(self) -> list[Task]:
        """Every task, the one with the latest step first."""
        return task_steps.list_tasks(self._store)

    def steps(self, node: str) -> list[Step]:
        """The steps under a node of a canvas, or all those of a task."""
        return [
            task_steps.as_step(step)
            for step in drill.steps_under(self._store, offloads.task_name(self._store, node, "node"))
        ]

    def drill(self, node: str, *, lines: str | Sequence[int] | None = None, match: str | None = None) -> str:
        """A step's output as it was given, or some lines of it. For folded steps or a task, their stand-ins."""
        match = None if match is None else arguments.text(match, "match", QUERY_CHARACTERS)
        span = None if lines is None else arguments.line_range(lines)
        return drill.drill(self._store, offloads.task_name(self._store, node, "node"), span, match)

    def compact(
        self,
        messages: Sequence[Any],
        *,
        budget: int | None = None,
        task: str | None = None,
        system: str | Sequence[Any] | None = None,
    ) -> list[Any]:
        """An OpenAI or Anthropic message list, made small. `system` counts towards the budget, and is not returned."""
        budget = arguments.optional_number(budget, "budget")
        task = None if task is None else offloads.task_name(self._store, task)
        return compaction.compact_given(self._store, messages, budget, task, system)

    def skills(self, *, drafts: bool = False) -> list[Skill]:
        """The approved skills. With `drafts`, also all that waits for a person, which no agent should get."""
        self._read_edits()
        if drafts:
            self._pipeline.draft_skills()
        return skill_documents.list_skills(self._store, bool(drafts))

    def approve_skill(self, name: str, *, undo: bool = False) -> Skill:
        """Let agents have a skill, as setting its status in the file does. Again, to take in proposed lines."""
        self._read_edits()
        return skill_documents.approve(self._store, arguments.name(name, "name"), not undo)

    def install_skills(self, folder: PathLike) -> list[Skill]:
        """Copy the approved skills into an agent's own skills folder."""
        skills = self.skills()
        installs.install(self._store, skills, arguments.path(folder, "folder").expanduser())
        return skills

    # Projects

    def ingest(self, path: PathLike, *, progress: Progress | None = None) -> Ingested:
        """Take in a project's decision records, documents, code and git history, and write its wiki."""
        if path == "":
            raise PyramidError('"path" is empty. For the working folder, pass ".".')
        project = tree.find_tree(arguments.path(path, "path"), self._store.layout.home)
        self._read_edits()
        result = ingestion.Ingestion(self._store, project).run(progress)
        if key := home_projects.project_of(str(project.root)):
            self._store.work.note_sources(result.project, key)
        wiki.write_wiki(self._store)
        if self._store.settings.calls_llm:
            llm_wiki.sum_up_wiki(
                self._store, lambda: self._asking("page", "The wiki goes without summaries.")
            )
        return result

    def amend(
        self,
        id: str,
        *,
        lifecycle: str | None = None,
        supersedes: Several = None,
        because: Several = None,
        concerns: Several = None,
        by: str | None = None,
    ) -> Atom:
        """Change a record's lifecycle, or add links to it. Its words and its history stay."""
        id, by = arguments.name(id, "id"), arguments.optional_name(by, "by")
        given = terms.checked(self._store, lifecycle, supersedes, because, concerns)
        with self._pipeline.changing():
            atom = project_records.amend_record(self._store, id, given, by)
        return with_sources(self._store, [atom])[0]

    def code(self, symbol: str, *, depth: int = 3) -> Code:
        """Where a symbol or file is defined, who calls it, what a change affects and which records concern it."""
        self._read_edits()
        return code_answers.answer(
            self._store, arguments.name(symbol, "symbol").strip(), arguments.number(depth, "depth")
        )

    # What the methods above share

    @cached_property
    def _pipeline(self) -> pipeline.Pipeline:
        return pipeline.Pipeline(self._store)

    @cached_property
    def _recollection(self) -> recollection.Recollection:
        return recollection.Recollection(self._store)

    @cached_property
    def _reminders(self) -> reminders.Reminders:
        return reminders.Reminders(self._store)

    def _embedder(self) -> Embedder | None:
        return catalog.embedder_for(self._store.settings)

    def _asking(self, kind: str, instead: str) -> AbstractContextManager[Session]:
        return self._pipeline.llm_queue.asking(kind, instead)

    def _search(self, store: Store, asked: queries.Query) -> list[Hit]:
        if store.erasure_owed():
            pipeline.Pipeline(store).take_edits()
        if asked.conversation:
            asked = replace(asked, conversation=_conversation(store, asked.conversation))
        return conversations.with_places(store, search.search(store, asked, self._embedder()))

    def _erase(
        self, plan: Callable[[], plans.Plan], dry_run: bool, shown: str | None, related: bool | None = None
    ) -> Erasure:
        self._read_edits()
        return sweep.erase(
            self._store, plan, self._embedder, dry_run, arguments.optional_name(shown, "shown"), related
        )

    def _read_edits(self) -> None:
        if needs_reading(self._store):
            self._pipeline.sync()

    def _judge_queued(self) -> None:
        """`remember` waits for no model, so whoever reads next has the judge look at what it stored."""
        if self._store.matters.queued(limit=1):
            self._pipeline.distiller.judge_queued()

    def _warn_of_problems(self) -> None:
        found = problems(self._store)
        for problem in found:
            if problem not in self._warned:
                # Only now, as it would add a twentieth to a cold `context`.
                import logging

                logging.getLogger("pyramid").warning("%s", problem)
        self._warned = set(found)


def _conversation(store: Store, name: str | None) -> str | None:
    return name and conversations.find_conversation(store, name)
