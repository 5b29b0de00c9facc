"""What went wrong in hooks. They must not disturb the agent, so they leave word here for `doctor`."""

from __future__ import annotations

import json
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from pyramid.home.layout import Layout
from pyramid.home.notes import shared_folder
from pyramid.text.times import now, parse_time

# A hook that fails on every prompt must not fill the disk. Past this size, the older half goes.
_LOG_BYTES = 200_000
_RECENT = timedelta(days=3)


class Trouble(NamedTuple):
    at: datetime
    event: str
    reason: str


def trouble_log(layout: Layout) -> Path:
    return shared_folder(layout) / "hooks.log"


def note_trouble(layout: Layout, event: str, reason: str) -> None:
    """`reason` must hold nothing that was said: `forget` does not reach this file."""
    shared_folder(layout, create=True)
    log = trouble_log(layout)
    with log.open("ab") as stream:
        stream.write(json.dumps([now().isoformat(), event[:40], reason[:500]]).encode() + b"\n")
        size = stream.tell()
    if size > _LOG_BYTES:
        log.write_bytes(log.read_bytes()[-_LOG_BYTES // 2 :].partition(b"\n")[2])


def recent_troubles(layout: Layout) -> list[Trouble]:
    log, found = trouble_log(layout), []
    for line in log.read_bytes().splitlines() if log.is_file() else ():
        with suppress(Exception):
            at, event, reason = json.loads(line)
            found.append(Trouble(parse_time(at), str(event), str(reason)))
    return [each for each in found if now() - each.at < _RECENT]
