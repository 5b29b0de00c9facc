"""Storing the turns that an agent's log has gained. This needs no model and no other process."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from pyramid.errors import PyramidError
from pyramid.home.notes import read_note, write_note
from pyramid.messages.importers.drafts import Fault
from pyramid.messages.importers.formats import ReadOptions, read_messages
from pyramid.messages.importers.growing_log import Place, follow, is_claude_codes
from pyramid.messages.importers.identity import digest
from pyramid.messages.incoming import append
from pyramid.records import Incoming, Problem, Work
from pyramid.store.space import Store
from pyramid.text.times import zone_named

# An agent writes its log in batches, so the reply that ended a turn may not be there when its hook runs.
_REPLY_SECONDS = 0.4
_POLL_SECONDS = 0.02


class Log(NamedTuple):
    path: Path
    session: str | None
    # The hook knows these better than the log does. The branch serves where the log has none.
    project: str | None
    branch: str = ""


def await_log(log: Path, last_reply: str | None) -> None:
    deadline = time.monotonic() + _REPLY_SECONDS
    while last_reply and not log.is_file() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    if not log.is_file():
        raise PyramidError(f"there is no transcript at {log}.")


def store_turns(
    store: Store, log: Log, last_reply: str | None, complain: Callable[[str], None]
) -> str | None:
    """Returns the conversation of the last message that was read, if any was."""
    deadline, latest = time.monotonic() + _REPLY_SECONDS, None
    while True:
        size = log.path.stat().st_size
        latest = _store_new(store, log, complain) or latest
        is_there = (
            latest and latest.role == "assistant" and _squeezed(last_reply).endswith(_squeezed(latest.text))
        )
        while last_reply and not is_there and log.path.stat().st_size == size and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        if not last_reply or is_there or log.path.stat().st_size == size:
            return latest.conversation if latest else None


def _store_new(store: Store, log: Log, complain: Callable[[str], None]) -> Incoming | None:
    """Returns the last message that was read."""
    zone, read = zone_named(store.settings.time_zone), list[object]()
    if is_claude_codes(log.path):
        note = store.layout.db / "transcripts" / f"{digest(str(log.path))}.json"
        for found, reached in follow(log.path, _place(note), log.session, zone):
            read += _stored(store, found, log)
            write_note(note, asdict(reached))
    else:
        read += _stored(
            store, list(read_messages([log.path], ReadOptions(conversation=log.session, zone=zone))), log
        )
    if faults := [each for each in read if isinstance(each, Fault | Problem) and each.line]:
        more = f" {len(faults) - 1:,} more lines were skipped." if faults[1:] else ""
        complain(f"{log.path}, line {faults[0].line}: {faults[0].reason}{more}")
    return next((each for each in reversed(read) if isinstance(each, Incoming)), None)


def _place(note: Path) -> Place:
    try:
        return Place(**read_note(note))
    except TypeError:
        return Place()


def _stored(store: Store, found: Iterable[object], log: Log) -> Iterable[object]:
    with store.messages_db.transaction():
        for each in (each for each in found if isinstance(each, Incoming)):
            work = each.work or Work()
            append(
                store,
                replace(each, work=replace(work, project=log.project, branch=work.branch or log.branch)),
            )
    return found


def _squeezed(text: str | None) -> str:
    return "".join((text or "").split())
