"""Turning paths into streams of bytes: files, folders, what is packed, standard input."""

from __future__ import annotations

import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from pyramid.errors import PyramidError
from pyramid.messages.importers.drafts import BadInput
from pyramid.records import Problem
from pyramid.text.unicode import well_formed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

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
_ZIP, _GZIP, _ZSTANDARD = (b"PK\x03\x04", b"PK\x05\x06"), b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_PACKED = (".zip", ".gz", ".zst")
# A small file must not be able to fill the disk. Logs shrink by up to 50 times.
_DEPTH, _UNPACKED_TIMES, _UNPACKED_BYTES = 3, 200, 250_000_000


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
    is_export: bool = False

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
    """The entry itself, or what is packed in it. They stay open until `stack` closes."""
    stream = _seekable(entry, stack)
    room = max(_UNPACKED_BYTES, _UNPACKED_TIMES * stream.seek(0, io.SEEK_END))
    found = list(_Unpacker(stack, room).sources(Source(entry.name, entry.named, lambda: stream), 0))
    # What comes with an export, such as attached files, is not its owner's chat.
    is_export = any(isinstance(each, Source) and each.is_export for each in found)
    return (each for each in found if not is_export or not isinstance(each, Source) or each.is_export)


class _Unpacker:
    def __init__(self, stack: ExitStack, room: int) -> None:
        self._stack, self._room = stack, room

    def sources(self, source: Source, depth: int) -> Iterator[Source | Problem]:
        with source.open() as stream:
            magic = stream.read(4)
        if magic not in (*_ZIP, _ZSTANDARD) and not magic.startswith(_GZIP):
            yield source
        elif depth >= _DEPTH:
            yield Problem(source.name, None, f"it is packed more than {_DEPTH} levels deep. Unpack it first.")
        else:
            try:
                yield from self._inside(source, magic, depth)
            except BadInput as error:
                yield Problem(source.name, None, str(error))
            except (zipfile.BadZipFile, zlib.error, gzip.BadGzipFile, zstd.ZstdError, EOFError):
                kind = "zip" if magic in _ZIP else "compressed file"
                yield Problem(source.name, None, f"the {kind} is damaged or cut short. Download it again.")

    def _inside(self, source: Source, magic: bytes, depth: int) -> Iterator[Source | Problem]:
        if magic not in _ZIP:
            unpacked = self._copy(
                zstd.ZstdFile(source.open()) if magic == _ZSTANDARD else gzip.GzipFile(fileobj=source.open())
            )
            weight = source.weight * source.opener().seek(0, io.SEEK_END) / max(unpacked.tell(), 1)
            yield from self.sources(replace(source, opener=lambda: unpacked, weight=weight), depth + 1)
            return
        # Reading a zip jumps back and forth, which is slow within another.
        archive = self._stack.enter_context(
            zipfile.ZipFile(self._copy(source.open()) if depth else source.opener())
        )
        if "[Content_Types].xml" in archive.namelist():
            if source.named:
                yield Problem(source.name, None, "this is an Office document. Save it as CSV or plain text.")
            return
        members = [
            member
            for member in sorted(archive.infolist(), key=lambda member: member.filename)
            if not member.is_dir() and not any(map(_skipped, PurePosixPath(member.filename).parts))
        ]
        exports = [member for member in members if _EXPORT.fullmatch(PurePosixPath(member.filename).name)]
        for member in exports or members:
            name = f"{source.name}/{member.filename}"
            if member.flag_bits & 1:
                yield Problem(name, None, "it is protected by a password. Unpack the zip first.")
                continue
            self._spend(member.file_size * bool(depth))
            weight = source.weight * member.compress_size / max(member.file_size, 1)
            inner = Source(name, bool(exports), partial(archive.open, member), weight, bool(exports))
            yield from self.sources(inner, depth + 1) if name.lower().endswith(_PACKED) else [inner]

    def _copy(self, stream: io.BufferedIOBase | IO[bytes]) -> IO[bytes]:
        copy = self._stack.enter_context(tempfile.SpooledTemporaryFile(_PIPE_BYTES_IN_MEMORY))  # noqa: SIM115
        with stream:
            while chunk := stream.read(1 << 20):
                self._spend(len(chunk))
                copy.write(chunk)
        return copy

    def _spend(self, count: int) -> None:
        self._room -= count
        if self._room < 0:
            raise BadInput(f"it unpacks to more than {_UNPACKED_TIMES} times its size. Unpack it first.")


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
