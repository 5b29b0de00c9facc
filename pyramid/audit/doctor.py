"""Whether this installation and home can do their work, and what to do where they can't."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec

from pyramid.atoms.distiller import Distiller
from pyramid.documents.state import changed_paths, problems
from pyramid.errors import PyramidError
from pyramid.home.layout import find_layout
from pyramid.home.troubles import recent_troubles, trouble_log
from pyramid.models.catalog import NO_MODEL, embedder_for
from pyramid.models.llm_choice import command_fault, offers
from pyramid.store.llm_status import llm_failures, llm_status
from pyramid.store.space import Store
from pyramid.store.sqlite import SQLITE_VERSION

_LOW_DISK_BYTES = 200_000_000
_TROUBLES_SHOWN = 5


@dataclass(frozen=True)
class Finding:
    # "ok", "warning" or "fault".
    level: str
    about: str
    detail: str


def diagnose(home: str | None, space: str) -> Iterator[Finding]:
    yield Finding(
        "ok",
        "version",
        f"memory-pyramid {metadata.version('memory-pyramid')}, Python {sys.version.split()[0]}",
    )
    yield _sqlite()
    try:
        with closing(Store(find_layout(home, space, {}))) as store:
            yield from _home(store)
            yield from _work(store)
            yield from _search(store)
            yield from _llm(store)
            yield from _hooks(store)
    except PyramidError as error:
        yield Finding("fault", "home", str(error))


def _sqlite() -> Finding:
    version = tuple(map(int, SQLITE_VERSION.split(".")))
    # The releases that fixed a rare race between two writers and a checkpoint.
    if version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45):
        return Finding("ok", "SQLite", SQLITE_VERSION)
    return Finding(
        "warning",
        "SQLite",
        f"{SQLITE_VERSION} can, rarely, lose a commit under two writers. Use 3.51.3 or later.",
    )


def _home(store: Store) -> Iterator[Finding]:
    layout = store.layout
    yield Finding("ok", "home", str(layout.root))
    if os.name == "posix" and store.has_folder() and layout.home.stat().st_mode & 0o077:
        yield Finding(
            "warning", "privacy", f"Other users can look into {layout.home}. `chmod 700` makes it private."
        )
    if store.has_folder() and (free := shutil.disk_usage(layout.db).free) < _LOW_DISK_BYTES:
        yield Finding("warning", "disk", f"Only {free // 1_000_000} MB are free.")
    damage = store.damage()
    yield (
        Finding("fault", "databases", "; ".join(damage[:3]))
        if damage
        else Finding("ok", "databases", "PostgreSQL answers" if store.backend.is_shared else "intact")
    )


def _work(store: Store) -> Iterator[Finding]:
    if waiting := store.jobs.waiting(store.messages.last_seq()):
        yield Finding(
            "warning",
            "queue",
            f"{waiting:,} messages wait. Run `pyramid process`, or keep `pyramid watch` running.",
        )
    else:
        yield Finding("ok", "queue", "nothing waits")
    yield from (
        Finding("fault", "queue", f"{each}. `pyramid process` tries again.") for each in store.failures()
    )
    yield from (Finding("warning", "reader", notice) for notice in Distiller(store).notices())
    if changed := changed_paths(store):
        yield Finding(
            "warning", "files", f"{len(changed)} changed since they were last read. Run `pyramid sync`."
        )
    yield from (Finding("fault", "files", str(problem)) for problem in problems(store))
    if store.erasure_owed():
        yield Finding("fault", "erasure", "An erasure was interrupted. `pyramid sync` finishes it.")


def _hooks(store: Store) -> Iterator[Finding]:
    troubles = recent_troubles(store.layout)
    latest = {(each.event, each.reason): each for each in troubles}
    for each in sorted(latest.values(), key=lambda each: each.at)[-_TROUBLES_SHOWN:]:
        yield Finding("warning", "hooks", f"{each.at:%Y-%m-%d %H:%M}, {each.event}: {each.reason}")
    if len(troubles) > _TROUBLES_SHOWN:
        yield Finding("warning", "hooks", f"{trouble_log(store.layout)} lists all {len(troubles):,}.")


def _search(store: Store) -> Iterator[Finding]:
    name = store.settings.embedding_model
    if damage := store.index.db.faults():
        yield Finding("fault", "index", f"{damage[0]} Run `pyramid reindex`.")
    else:
        yield Finding("ok", "index", "GIN and pgvector" if store.backend.is_shared else "FTS5")
    if embedder := embedder_for(store.settings):
        yield Finding("ok", "embedding model", f"{embedder.name}, {embedder.dimensions} dimensions")
    elif name == NO_MODEL:
        yield Finding("ok", "embedding model", "switched off; recall uses keywords only")
    else:
        yield Finding(
            "warning",
            "embedding model",
            f"{name} could not be downloaded or reached; recall uses keywords only.",
        )


def _llm(store: Store) -> Iterator[Finding]:
    """It makes no request, which would cost money. `process` shows whether the model answers."""
    settings = store.settings
    if not (model := settings.llm):
        found = ", ".join(each.name for each in offers())
        yield Finding("ok", "LLM", f"none is set. `pyramid llm use NAME` takes one of these at hand: {found}")
    elif settings.calls_llm and not settings.llm_command and find_spec("litellm") is None:
        yield Finding("fault", "LLM", f"{model} is set, but litellm is not installed. Install the llm extra.")
    elif fault := command_fault(settings):
        yield Finding("fault", "LLM", fault)
    elif failures := llm_failures(store):
        yield Finding("fault", "LLM", f"{failures[-1]} `pyramid process` tries again.")
    elif (status := llm_status(store)) and status.paused:
        yield Finding("warning", "LLM", status.paused)
    else:
        yield Finding("ok", "LLM", model)
