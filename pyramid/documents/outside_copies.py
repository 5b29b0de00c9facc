"""Files that are written out of the home, such as exports and reports. Erasure can't clean one, but names it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pyramid.errors import PyramidError
from pyramid.store.space import Store


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """Private to its owner, and under its name only once it is whole."""
    if path.exists():
        raise PyramidError(f"{path} exists already. Choose another name, or remove it first.")
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(draft, flags, 0o600), "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise PyramidError(f"{path} can't be written: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def note_copy(store: Store, path: Path) -> None:
    """Remember a backup or export, so that a later erasure can name it."""
    with store.transaction():
        copies = [copy for copy in store.memory_db.setting("copies", []) if Path(copy).exists()]
        store.memory_db.set("copies", list(dict.fromkeys([*copies, str(path.absolute())])))
