"""`refs/*.md` and `canvases/*.jsonl`: copies of what L0 holds, for people and their tools. They are never read back."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Sequence
from pathlib import Path

from pyramid.documents import markup
from pyramid.errors import PyramidError
from pyramid.home.files import TEMPORARY
from pyramid.home.notes import read_note, write_note
from pyramid.store.space import Store
from pyramid.store.steps import OUTPUT, parts_of, task_names
from pyramid.tasks.steps import NewStep, StoredStep, add_steps, as_step, load_steps, original
from pyramid.text.names import MESSAGE_ID, make_id, slug
from pyramid.text.unicode import as_bytes

_OUR_LINE = re.compile(rf'\{{"id": "{MESSAGE_ID}", "task": '.encode())


def record(store: Store, task: str, steps: Sequence[NewStep], goal: str | None = None) -> None:
    """Store steps and write their files. The lock keeps a file from appearing after its erasure."""
    with store.task_lock.held():
        add_steps(store, task, steps, goal)
        _catch_up(store, task)


def steps_file(task: str) -> str:
    """Names that differ only by case or punctuation get a file each, and none leaves the folder."""
    name = slug(task)
    return f"canvases/{name if name == task and name.isascii() else make_id(f'{name}~', task)}.jsonl"


def files_of(store: Store, messages: Container[str]) -> set[str]:
    """The files that hold these messages' words."""
    return {
        path
        for task in task_names(store)
        for part in parts_of(store, task)
        if part.kind == OUTPUT and part.id in messages
        for path in (steps_file(task), f"refs/{part.id}.md")
    }


def restore_missing(store: Store) -> None:
    if not store.has_folder():
        return
    for task in task_names(store):
        with store.task_lock.held():
            _catch_up(store, task)
            outputs = (part for part in parts_of(store, task) if part.kind == OUTPUT)
            missing = {p.step for p in outputs if not (store.layout.root / f"refs/{p.id}.md").exists()}
            for step in load_steps(store, task, missing) if missing else ():
                _write_ref(store, step)


def rebuild(store: Store, changed: Container[str] | None = None) -> None:
    """After messages were erased or replaced. `changed` names them; without it, any may have been."""
    if not store.has_folder():
        return
    root = store.layout.root
    with store.task_lock.held():
        tasks = {root / steps_file(task): load_steps(store, task) for task in task_names(store)}
        standing = {step.id for steps in tasks.values() for step in steps}
        for path in (*root.glob("refs/*"), *root.glob("canvases/*")):
            is_ref = re.fullmatch(rf"{MESSAGE_ID}\.md", path.name) and path.stem not in standing
            is_task = path.suffix == ".jsonl" and path not in tasks and _is_ours(path)
            if is_ref or is_task or path.name.endswith(TEMPORARY):
                path.unlink(missing_ok=True)
        for path, steps in tasks.items():
            _write(path, b"".join(map(_line, steps)))
            for step in steps:
                # A call that was erased whole has left no id to go by.
                if changed is None or not step.call or any(id in changed for id in step.messages):
                    _write_ref(store, step)


def follow_erasures(store: Store) -> None:
    """In a working copy, the files must also lose what another machine has erased."""
    if store.has_erased_files():
        last = store.messages.last_erasure()
        rebuild(store)
        note = store.layout.working_copy
        write_note(note, read_note(note) | {"erasures": last})


def rewrite_steps(store: Store, task: str) -> None:
    if not store.has_folder():
        return
    with store.task_lock.held():
        _write(store.layout.root / steps_file(task), b"".join(map(_line, load_steps(store, task))))


def _is_ours(path: Path) -> bool:
    return path.is_file() and bool(_OUR_LINE.search(path.read_bytes()))


def _catch_up(store: Store, task: str) -> None:
    if not store.has_folder():
        return
    path = store.layout.root / steps_file(task)
    outputs = [part for part in parts_of(store, task) if part.kind == OUTPUT]
    data = path.read_bytes() if path.is_file() else b""
    done = data.count(b"\n")
    last = data[:-1].rpartition(b"\n")[2]
    if data and not (data.endswith(b"\n") and done <= len(outputs) and outputs[done - 1].id.encode() in last):
        data, done = b"", 0
    if steps := load_steps(store, task, {part.step for part in outputs[done:]}):
        for step in steps:
            _write_ref(store, step)
        _write(path, data + b"".join(map(_line, steps)))


def _line(step: StoredStep) -> bytes:
    fields = {**vars(as_step(step)), "at": step.at.isoformat()}
    del fields["stand_in"]
    line = json.dumps(fields, ensure_ascii=False)
    # Readers that split on Unicode line separators must still see one step a line.
    return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line).encode() + b"\n"


def _write_ref(store: Store, step: StoredStep) -> None:
    if message := store.messages.get([step.id]).get(step.id):
        text = original(message)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
        title = markup.escape(f"{step.id}: {step.action.command[:300]}")
        page = f"# {title}\n\nTask {markup.escape(step.task)}, {step.at.isoformat(' ', 'seconds')}\n\n"
        _write(store.layout.root / step.ref, as_bytes(f"{page}{fence}text\n{text}\n{fence}\n"))


def _write(path: Path, data: bytes) -> None:
    draft = path.with_name(TEMPORARY)
    try:
        if not (path.is_file() and path.read_bytes() == data):
            path.parent.mkdir(exist_ok=True)
            draft.write_bytes(data)
            draft.replace(path)
    except OSError as error:
        raise PyramidError(
            f"{path} can't be written: {error.strerror}. The step is stored, and `pyramid process` writes it."
        ) from error
