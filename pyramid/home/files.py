"""Finding, reading and replacing the Markdown files of a space, without losing a save made meanwhile."""

from __future__ import annotations

import hashlib
import os
import stat
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pyramid.home.layout import FILE_NAMES, FOLDERS
from pyramid.text.encodings import sure_encoding_of
from pyramid.text.limits import DOCUMENT_BYTES

TEMPORARY = ".pyramid-tmp"
# A file changed this recently could change again without its timestamps moving.
_SETTLED_NANOSECONDS = 2_000_000_000

_hashes: dict[str, tuple[tuple[int, ...], str]] = {}


class UnreadableError(Exception):
    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.reason, self.line = reason, line


@dataclass(frozen=True)
class File:
    text: str
    hash: str
    encoding: str


def is_document(name: str) -> bool:
    """Editors keep their swap and lock files beside the real one."""
    return name.lower().endswith((".md", ".markdown")) and not name.startswith((".", "~$", "#"))


def kind_of(path: str) -> str:
    return next(kind for kind, folder in FOLDERS.items() if path.startswith(f"{folder}/"))


def scan(root: Path) -> dict[str, str]:
    """A hash of each document's bytes, by its path within the space."""
    found = {}
    for kind, folder in FOLDERS.items():
        for parent, folders, names in os.walk(root / folder):
            folders[:] = [name for name in folders if not name.startswith(".")]
            within = Path(parent).relative_to(root).as_posix()
            only = FILE_NAMES.get(kind)
            for name in filter(is_document, (n for n in names if not only or n.lower() == only.lower())):
                if name.encode(errors="replace").decode() == name and (hash := hash_of(f"{parent}/{name}")):
                    found[f"{within}/{name}"] = hash
    return found


def hash_of(path: str) -> str | None:
    try:
        info = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call, for every file)
        stamp = (info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
        if (known := _hashes.get(path)) and known[0] == stamp:
            return known[1]
        if not stat.S_ISREG(info.st_mode):
            return None
        hash = digest(Path(path).read_bytes()) if info.st_size <= DOCUMENT_BYTES else f"large {stamp}"
    except FileNotFoundError:
        return None
    except OSError as error:
        return f"error {error.errno}"
    if time.time_ns() - max(info.st_mtime_ns, info.st_ctime_ns) > _SETTLED_NANOSECONDS:
        _hashes[path] = (stamp, hash)
    return hash


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def read(path: Path) -> File:
    return file_of(data_of(path))


def data_of(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(DOCUMENT_BYTES + 1)
    except OSError as error:
        raise UnreadableError(f"it can't be opened ({error.strerror})") from None


def file_of(data: bytes) -> File:
    if len(data) > DOCUMENT_BYTES:
        raise UnreadableError(f"it is larger than the limit of {DOCUMENT_BYTES:,} bytes; split it")
    try:
        text = data.decode(encoding := sure_encoding_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError("its encoding is not recognised; save it as UTF-8", line) from None
    if "\0" in text:
        raise UnreadableError("it has NUL characters, so it is damaged or not text")
    return File(text, digest(data), encoding)


def encoded(text: str, encoding: str) -> bytes:
    return text.encode(encoding, "xmlcharrefreplace")


def write(path: Path, text: str, encoding: str, expected: str | None) -> str | None:
    return write_data(path, encoded(text, encoding), expected)


def write_data(path: Path, data: bytes, expected: str | None) -> str | None:
    """Replace a file if it still has the expected hash (None: if there is none). The new hash, if written."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}{TEMPORARY}")
    try:
        with draft.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        done = _create(draft, path) if expected is None else _replace(draft, path, expected)
    finally:
        draft.unlink(missing_ok=True)
    return digest(data) if done else None


def _create(draft: Path, path: Path) -> bool:
    try:
        os.link(draft, path)
    except OSError:
        if path.exists():
            return False
        draft.replace(path)
    return True


def _replace(draft: Path, path: Path, expected: str) -> bool:
    try:
        draft.chmod(stat.S_IMODE(path.stat().st_mode))
        if digest(path.read_bytes()) != expected:
            return False
    except FileNotFoundError:
        return False
    if not _exchange(draft, path):
        draft.replace(path)
    elif digest(draft.read_bytes()) != expected:
        # Someone saved between the check and the swap: give them their file back.
        _exchange(draft, path)
        return False
    return True


def _exchange(first: Path, second: Path) -> bool:
    """Swap two files in one step, where the system can."""
    if sys.platform == "linux":
        import ctypes

        current_folder, exchange = -100, 2
        with suppress(AttributeError, OSError):
            swap = ctypes.CDLL(None).renameat2
            return bool(swap(current_folder, bytes(first), current_folder, bytes(second), exchange) == 0)
    return False


def remove_drafts(root: Path) -> None:
    """A writer that was killed leaves its draft behind. The caller holds the write lock."""
    for folder in FOLDERS.values():
        for draft in (root / folder).rglob(f"*{TEMPORARY}"):
            draft.unlink(missing_ok=True)
