"""Skills as documents: drafts are merged into their files, and a person's approval is an edit of one."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import PurePosixPath

from pyramid.documents import markup
from pyramid.documents.approval import APPROVED, DRAFT, for_agents, status_of, with_status
from pyramid.documents.folder import folder_of, read, write
from pyramid.documents.front_matter import read_front_matter
from pyramid.documents.patches import Wanted
from pyramid.documents.regeneration import discard, lines_of
from pyramid.documents.sections import under
from pyramid.editing.kinds import propose
from pyramid.editing.reconcile import read_edits
from pyramid.errors import PyramidError
from pyramid.records import Skill
from pyramid.store.rows import Document, Stale
from pyramid.store.space import Store
from pyramid.store.steps import task_names, task_of
from pyramid.tasks.actions import CREATE, EDIT
from pyramid.tasks.logged import entries_of, logged_steps
from pyramid.tasks.skills.drafts import draft_skills
from pyramid.tasks.skills.lessons import STEPS, Draft
from pyramid.tasks.steps import StoredStep, load_steps
from pyramid.text.names import make_id

# Drafts rest on the latest tasks, which keeps the cost flat and the advice current.
_TASKS, _LOGS = 200, 30
# The Agent Skills format allows 64 characters: lower-case letters, digits and single hyphens.
_NAME_CHARACTERS = 52
_PERSONS_OWN = "skill:~"
_UNNAMED = "Notes"


def is_due(store: Store) -> bool:
    seq, erasure = store.memory_db.setting("drafted", (0, 0))
    return (
        erasure != store.messages.last_erasure()
        or bool(task_names(store, seq))
        or store.work.has_calls_after(seq)
    )


def redraft(store: Store) -> None:
    """Bring drafts up to date with the traces. An approved skill stays as it was approved."""
    cursor = (store.messages.last_seq(), store.messages.last_erasure())
    tasks = _latest(store)
    drafts = _drafts(store, tasks)
    with store.write_lock.held():
        if cursor[1] != store.messages.last_erasure():
            return
        read_edits(store)
        known = {document.id: document for document in store.documents.every("skill")}
        for id, draft in drafts.items():
            if id not in known or status_of(store, known[id]) == DRAFT:
                _propose(store, id, draft)
        for document in known.values():
            # Such as the first half of a routine, drafted while its tasks were still under way.
            outgrown = document.id not in drafts and not store.documents.ever_edited(document.id)
            if outgrown and _tasks_behind(store, document) <= {*tasks}:
                discard(store, document)
        store.memory_db.set("drafted", cursor)


def _latest(store: Store) -> list[str]:
    return [*task_names(store)[:_TASKS], *store.work.latest(_LOGS)]


def list_skills(store: Store, drafts: bool) -> list[Skill]:
    documents = [d for d in store.documents.every("skill") if drafts or status_of(store, d) == APPROVED]
    latest = _drafts(store, _latest(store)) if drafts and documents else {}
    return [_skill(store, document, latest.get(document.id)) for document in documents if document.version]


def approve(store: Store, name: str, approved: bool) -> Skill:
    """Approving a skill that is approved already takes in what was proposed for it since."""
    with store.write_lock.held():
        read_edits(store)
        document = next((d for d in store.documents.every("skill") if name in (_name(d), d.path)), None)
        if document is None:
            raise PyramidError(f'There is no skill "{name}" in this space. `pyramid skills` lists them.')
        if document.problem:
            raise PyramidError(f"{document.path} needs attention first. `pyramid sync` says why.")
        if approved != (status_of(store, document) == APPROVED):
            file = read(store, document.path)
            text = with_status(file.text, APPROVED if approved else DRAFT)
            if not write(store, document.path, text, file.encoding, document.hash):
                raise PyramidError(f"{document.path} was saved just now. Look at it, and try again.")
            read_edits(store)
        elif approved and (draft := _drafts(store, _latest(store)).get(document.id)):
            _propose(store, document.id, draft)
        return _skill(store, store.documents.one(document.id) or document, None)


def resting_on(store: Store, messages: Container[str]) -> list[str]:
    """The drafted skills of which any version cites one of these messages."""
    return [
        document.id
        for document in store.documents.every("skill")
        if not document.key.startswith(_PERSONS_OWN)
        if any(
            id in messages
            for version in store.documents.versions(document.id)
            for line in version.lines
            for id in line.cites.split()
        )
    ]


def drop_unfounded(store: Store, ids: Iterable[str]) -> None:
    """After an erasure. A skill's name and description come from its traces too, and go when those do."""
    for document in store.documents.get(ids).values():
        if document.id in _drafts(store, [*{*_latest(store), *_tasks_behind(store, document)}]):
            continue
        lines = lines_of(store, document)
        if any(line.hold == "typed" for line in lines) or (lines and status_of(store, document) == APPROVED):
            _unname(store, document)
        else:
            discard(store, document)


def _unname(store: Store, document: Document) -> None:
    folder_of(store).move(document.path, path := f"skills/{document.id}/SKILL.md")
    for version in store.documents.versions(document.id):
        # Line for line, so that the numbers of the lines below hold.
        lines = markup.split_lines(version.text)
        front, hiding = read_front_matter(lines).lines, False
        for index, line in enumerate(lines):
            key = re.match(r"name:|description:", line) if index < front else None
            hiding = bool(key) or (hiding and index < front and line[0].isspace())
            if hiding or line.startswith("# "):
                kept = (
                    f"{key[0]} {document.id if key[0] == 'name:' else _UNNAMED}"
                    if key
                    else f"# {_UNNAMED}" * (not hiding)
                )
                lines[index] = kept + line[len(line.rstrip("\r\n")) :]
        shown = tuple(
            replace(line, section=line.section.replace(document.title, _UNNAMED)) for line in version.lines
        )
        store.documents.put_version(replace(version, text="".join(lines), lines=shown))
    store.documents.put(
        replace(document, path=path, key=_PERSONS_OWN + document.id, title=_UNNAMED, stale=Stale.NOW)
    )


def _tasks_behind(store: Store, document: Document) -> set[str]:
    return {
        task
        for line in lines_of(store, document)
        for id in line.cites.split()
        if (task := task_of(store, id))
    }


def _drafts(store: Store, tasks: Sequence[str]) -> dict[str, Draft]:
    """By the id of its document."""
    runs = sorted(filter(None, (load_steps(store, task) for task in tasks)), key=lambda steps: steps[0].seq)
    runs += filter(None, (_logged(store, task) for task in reversed(tasks)))
    return {make_id("d", "skill", draft.name.lower()): draft for draft in reversed(draft_skills(runs))}


def _logged(store: Store, conversation: str) -> list[StoredStep]:
    """Every log has its commits and pull requests, in which there is nothing to learn."""
    steps = logged_steps(entries_of(store, conversation))
    doing = (each for each in steps if each.action.is_shell or each.action.kind in (EDIT, CREATE))
    return [each for each in doing if each.action.program.partition(" ")[0] not in ("git", "gh")]


def _propose(store: Store, id: str, draft: Draft) -> None:
    name = "-".join(re.findall("[a-z0-9]+", draft.name.lower()))
    if len(name) > _NAME_CHARACTERS or not draft.name.isascii():
        name = f"{name[:_NAME_CHARACTERS].rpartition('-')[0] or 'skill'}-{id[2:]}"
    document = Document(id, "skill", f"skills/{name}/SKILL.md", f"skill:{id}", draft.title)
    # The format allows no tags in a description.
    description = re.sub("[<>]", "", markup.one_line(draft.description))[:1_000]
    quoted = json.dumps(description, ensure_ascii=not description.isprintable())
    hidden = (store.documents.one(id) or document).hidden
    propose(store, document, _wanted(draft, hidden), {"name": name, "description": quoted})


def _wanted(draft: Draft, hidden: Container[str] = ()) -> list[Wanted]:
    wanted: dict[str, Wanted] = {}
    numbers = count(1)
    for lesson in draft.lessons:
        key = make_id("k", lesson.section, lesson.about)
        if key in wanted or key in hidden:
            continue
        links = " ".join(f"[{step.id}](../../{step.ref})" if step.ref else step.id for step in lesson.links)
        cites = dict.fromkeys(id for step in (*lesson.links, *lesson.quoted) for id in step.messages)
        bullet = f"{next(numbers)}. " if lesson.section == STEPS else ""
        wanted[key] = Wanted(
            key,
            "",
            "item",
            under(lesson.section),
            f"{lesson.text} {links}",
            "",
            "generated",
            " ".join(cites),
            bullet,
        )
    return list(wanted.values())


def _name(document: Document) -> str:
    return PurePosixPath(document.path).parent.name


def _skill(store: Store, document: Document, draft: Draft | None) -> Skill:
    version = store.documents.current(document)
    text, lines = (version.text, version.lines) if version else ("", ())
    status = status_of(store, document)
    settled = {*document.hidden, *(line.key for line in lines)}
    news = _wanted(draft, settled) if draft and status == APPROVED else []
    cited = dict.fromkeys(id for line in lines for id in line.cites.split())
    return Skill(
        name=_name(document),
        description=read_front_matter(markup.split_lines(text)).description or document.title,
        status=status,
        path=document.path,
        text=for_agents(text),
        steps=tuple(id for id in cited if task_of(store, id)),
        proposed=tuple(for_agents(each.written) for each in news),
    )
