"""Noticing saved files. An event only says when to look; what changed is decided by content."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer

from pyramid.home.layout import FOLDERS

# An editor's save is several events. Wait for this much quiet, but never longer than the second figure.
_QUIET_SECONDS = 0.1
_LONGEST_SECONDS = 0.5
# Network drives send no events, and a folder that was replaced stops sending them.
_RESCAN_SECONDS = 0.7


class _Signal(FileSystemEventHandler):
    def __init__(self) -> None:
        self.changed = threading.Event()

    def on_any_event(self, event: FileSystemEvent) -> None:
        # Reading a file raises events too, and would make the watcher wake itself.
        if event.event_type not in ("opened", "closed_no_write"):
            self.changed.set()


def moments_to_look(root: Path, stop: threading.Event) -> Iterator[None]:
    """Yields at once, after every burst of changes, and now and then regardless, until stopped."""
    signal, observer = _Signal(), Observer()
    observer.daemon = True
    observer.start()
    try:
        for folder in FOLDERS.values():
            # With no watches left to give, rescanning alone serves. Editors save by renaming, so watch folders.
            with suppress(OSError):
                observer.schedule(signal, str(root / folder), recursive=True)
        while not stop.is_set():
            yield
            signal.changed.wait(_RESCAN_SECONDS)
            deadline = time.monotonic() + _LONGEST_SECONDS
            while signal.changed.is_set() and time.monotonic() < deadline:
                signal.changed.clear()
                time.sleep(_QUIET_SECONDS)
    finally:
        observer.stop()
