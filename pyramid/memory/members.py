"""The `Memory` of one of an app's users. It holds nothing open, and looks their memory up at each call."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from pyramid.errors import PyramidError, RemovedError
from pyramid.home.layout import Layout
from pyramid.memory.memory import Memory

# These make the user's memory if there is none. The others find a blank one, which all such users share.
_MAKING = (
    *("append", "add", "remember", "import_files", "restore", "offload", "compact", "ingest"),
    *("merge_entity", "split_entity", "digest", "redistil", "prune", "next_work", "watch"),
)
# No watcher stays with a user, and these don't look for edits themselves.
_AFTER_EDITS = ("recall", "atoms")
# These may have used up a stream.
_UNREPEATABLE = ("import_files", "export")
_TRIES, _PAUSE_SECONDS = 100, 0.05


class Member(Memory):
    def __init__(self, layout: Layout, open: Callable[[bool], Memory]) -> None:
        """`open` takes whether to make the memory if there is none."""
        self._layout, self._open = layout, open

    @property
    def path(self) -> Path:
        return self._layout.root

    def close(self) -> None:
        """There is nothing to close."""

    def _call(self, name: str, given: tuple[object, ...], named: dict[str, object]) -> object:
        """A call that meets the user's erasure is made again, as if it had come just after."""
        if named.get("spaces") is not None:
            raise PyramidError('A user\'s memory reaches no other. Leave out "spaces".')
        for _ in range(_TRIES):
            memory = None
            try:
                memory = self._open(name in _MAKING)
                if name in _AFTER_EDITS:
                    memory._read_edits()
                return getattr(memory, name)(*given, **named)
            except (PyramidError, OSError) as error:
                is_gone = isinstance(error, RemovedError) or (
                    memory and not memory._store.backend.is_current()
                )
                if not is_gone or name in _UNREPEATABLE:
                    raise
            time.sleep(_PAUSE_SECONDS)
        raise RemovedError("This user's erasure was cut off. Erase them again.")


def _forwarded(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: Member, /, *given: object, **named: object) -> object:
        return self._call(method.__name__, given, named)

    return call


for _name, _method in inspect.getmembers(Memory, inspect.isfunction):
    if not _name.startswith("_") and _name not in vars(Member):
        setattr(Member, _name, _forwarded(_method))
