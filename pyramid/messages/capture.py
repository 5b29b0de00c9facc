"""Storing the turns that a Claude Code log has gained. This needs no model and no other process."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from pyramid.errors import PyramidError
from pyramid.home.notes import read_note, write_note
from pyramid.messages.importers.drafts import Fault
from pyramid.messages.importers.growing_log import Place, follow
from pyramid.messages.importers.identity import digest
from pyramid.messages.incoming import append
from pyramid.store.space import Store
from pyramid.text.times import zone_named

# Claude Code writes its log in batches, so the reply that ended a turn may not be there when Stop fires.
_REPLY_SECONDS = 0.4
_POLL_SECONDS = 0.02


def await_log(log: Path, last_reply: str | None) -> None:
    deadline = time.monotonic() + _REPLY_SECONDS
    while last_reply and not log.is_file() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    if not log.is_file():
        raise PyramidError(f"there is no transcript at {log}.")


def store_turns(
    store: Store, log: Path, session: str | None, last_reply: str | None, complain: Callable[[str], None]
) -> None:
    deadline = time.monotonic() + _REPLY_SECONDS
    while True:
        size = log.stat().st_size
        latest = _store_new(store, log, session, complain)
        if not last_reply or (latest and _squeezed(last_reply).endswith(_squeezed(latest))):
            return
        while log.stat().st_size == size:
            if time.monotonic() > deadline:
                return
            time.sleep(_POLL_SECONDS)


def _store_new(store: Store, log: Path, session: str | None, complain: Callable[[str], None]) -> str | None:
    """Returns the last new message, if that is a reply."""
    note = store.layout.db / "transcripts" / f"{digest(str(log))}.json"
    try:
        place = Place(**read_note(note))
    except TypeError:
        place = Place()
    latest, faults = None, []
    for found, reached in follow(log, place, session, zone_named(store.settings.time_zone)):
        for each in found:
            if isinstance(each, Fault):
                faults.append(each)
            else:
                append(store, each)
                latest = each.text if each.role == "assistant" else None
        write_note(note, asdict(reached))
    if faults:
        more = f" {len(faults) - 1:,} more lines were skipped." if faults[1:] else ""
        complain(f"{log}, line {faults[0].line}: {faults[0].reason}{more}")
    return latest


def _squeezed(text: str) -> str:
    return "".join(text.split())
