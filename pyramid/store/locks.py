"""Locks between threads and processes, which the system releases when their holder dies."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pyramid.errors import LockBusyError, PyramidError, RemovedError

if TYPE_CHECKING:
    from filelock import BaseFileLock

WAIT_SECONDS = 300.0
_POLL_SECONDS = 0.005


class Lock(ABC):
    """Re-entrant within a thread."""

    @abstractmethod
    def held(self, wait: float = WAIT_SECONDS) -> AbstractContextManager[None]:
        """Raises LockBusyError after waiting that many seconds."""


class FileLock(Lock):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._local = threading.local()

    @contextmanager
    def held(self, wait: float = WAIT_SECONDS) -> Iterator[None]:
        import filelock

        # filelock would make the folder again.
        if not self._path.parent.is_dir():
            raise RemovedError(f"{self._path.parent} was removed.")
        lock: BaseFileLock = self._local.__dict__.setdefault("lock", filelock.FileLock(self._path))
        try:
            lock.acquire(timeout=wait, poll_interval=_POLL_SECONDS)
        except filelock.Timeout:
            raise LockBusyError(f"Another process has held {self._path} for {wait:g} seconds.") from None
        except OSError as error:
            raise PyramidError(f"{self._path} can't be locked: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()
