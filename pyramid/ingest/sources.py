"""Turning paths into streams of bytes: files, folders, members of a zip, standard input."""

from __future__ import annotations

import io
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from pyramid.errors import PyramidError
from pyramid.records import Problem
from pyramid.text.unicode import well_formed

STDIN = "-"
# What agents and tools keep beside their logs. Some of it looks like messages, and none of it is.
_SKIPPED_FOLDERS = frozenset(
    {"tool-results", "todos", "file-history", "shell-snapshots", "paste-cache"}
    | {"node_modules", "__pycache__", "__MACOSX"}
)
_EXPORT = re.compile(r"conversations(-\d+)?\.json", re.IGNORECASE)
_BESIDE_AN_EXPORT = re.compile(
    r"(users?|message_feedback|model_comparisons|shared_conversations|projects|memories)\.json"
    r"|file[-_][0-9A-Za-z]{16,}.*"
)
_PIPE_BYTES_IN_MEMORY = 16_000_000


@dataclass(frozen=True)
class Entry:
    """A file on disk, or standard input if `path` is None."""

    path: Path | None
    # Named by the user, so it is a problem if it holds no messages.
    named: bool
    size: int

    @property
    def name(self) -> str:
        return "standard input" if self.path is None else well_formed(str(self.path))


@dataclass(frozen=True)
class Source:
    """Bytes that can be read from their start any number of times."""

    name: str
    named: bool
    opener: Callable[[], IO[bytes]]
    # Bytes on disk for each byte read: below 1 in a zip.
    weight: float = 1.0

    def open(self, on_read: Callable[[float], None] | None = None) -> IO[bytes]:
        return io.BufferedReader(_Cursor(self.opener(), on_read, self.weight))


class _Cursor(io.RawIOBase):
    """A position of its own in a stream that others may be reading. Closing it leaves that open."""

    def __init__(self, stream: IO[bytes], on_read: Callable[[float], None] | None, weight: float) -> None:
        self._stream, self._on_read, self._weight = stream, on_read, weight
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._stream.tell() != self._position:
            self._stream.seek(self._position)
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        if self._on_read:
            self._on_read(len(data) * self._weight)
        return len(data)


def total_bytes(paths: Sequence[str | Path]) -> int | None:
    """How many bytes `read_messages` will report for these paths; None if one of them is a pipe."""
    entries = [entry for entry in find_entries(paths) if isinstance(entry, Entry)]
    if any(entry.path is None or not entry.path.is_file() for entry in entries):
        return None
    return sum(entry.size for entry in entries)


def find_entries(paths: Sequence[str | Path]) -> list[Entry | Problem]:
    found: list[Entry | Problem] = []
    for given in paths:
        if given == STDIN:
            found.append(Entry(None, True, 0))
            continue
        name = well_formed(str(given))
        try:
            # An empty string, as from an unset variable, must not mean the current folder.
            size = os.stat(given).st_size  # noqa: PTH116
        except (FileNotFoundError, NotADirectoryError, ValueError):
            raise PyramidError(f"{name}: no such file or folder. Check the path.") from None
        except OSError as error:
            found.append(Problem(name, None, f"cannot be read: {error.strerror}."))
            continue
        path = Path(given)
        if path.is_dir():
            found += _walk(path) or [Problem(name, None, "the folder has no files to import.")]
        else:
            found.append(Entry(path, True, size))
    return found


def _walk(top: Path) -> list[Entry | Problem]:
    found: list[Entry | Problem] = []

    def refuse(error: OSError) -> None:
        found.append(Problem(well_formed(str(error.filename)), None, f"cannot be read: {error.strerror}."))

    for folder, folders, names in os.walk(top, onerror=refuse):
        folders[:] = sorted(name for name in folders if not _skipped(name))
        is_export = any(_EXPORT.fullmatch(name) for name in names)
        for name in sorted(names):
            path = Path(folder, name)
            if _skipped(name) or (is_export and _BESIDE_AN_EXPORT.fullmatch(name)):
                continue
            # Codex lists every prompt here a second time.
            if name == "history.jsonl" and "sessions" in folders:
                continue
            try:
                if path.is_file():
                    found.append(Entry(path, False, path.stat().st_size))
            except OSError as error:
                refuse(error)
    return found


def _skipped(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _SKIPPED_FOLDERS


def open_sources(entry: Entry, stack: ExitStack) -> Iterator[Source | Problem]:
    """The entry itself, or the members of a zip. They stay open until `stack` closes."""
    stream = _seekable(entry, stack)
    if stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
        yield Source(entry.name, entry.named, lambda: stream)
        return
    try:
        archive = stack.enter_context(zipfile.ZipFile(stream))
    except zipfile.BadZipFile:
        yield Problem(entry.name, None, "the zip is damaged or cut short. Download it again.")
        return
    if "[Content_Types].xml" in archive.namelist():
        if entry.named:
            yield Problem(entry.name, None, "this is an Office document. Save it as CSV or plain text.")
        return
    members = [
        member
        for member in sorted(archive.infolist(), key=lambda member: member.filename)
        if not member.is_dir() and not any(map(_skipped, PurePosixPath(member.filename).parts))
    ]
    exports = [member for member in members if _EXPORT.fullmatch(PurePosixPath(member.filename).name)]
    for member in exports or members:
        name = f"{entry.name}/{member.filename}"
        if member.flag_bits & 1:
            yield Problem(name, None, "it is protected by a password. Unpack the zip first.")
        else:
            weight = member.compress_size / max(member.file_size, 1)
            yield Source(name, bool(exports), partial(archive.open, member), weight)


def _seekable(entry: Entry, stack: ExitStack) -> IO[bytes]:
    if entry.path is None:
        pipe: IO[bytes] = sys.stdin.buffer
    else:
        pipe = stack.enter_context(entry.path.open("rb"))
        if entry.path.is_file():
            return pipe
    # Telling the format and the order of dates takes more than one pass, which a pipe does not allow.
    copy = stack.enter_context(tempfile.SpooledTemporaryFile(_PIPE_BYTES_IN_MEMORY))  # noqa: SIM115
    shutil.copyfileobj(pipe, copy)
    copy.seek(0)
    return copy
