"""Backups: a zip of each space's export, with the home's settings and templates."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath

from pyramid.documents.outside_copies import new_file, note_copy
from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE
from pyramid.store.space import Store
from pyramid.transfer.exports import export_lines, load

_EXPORT = "export.jsonl"
_DATABASE_URL = re.compile(rb"(?im)^.*postgres(?:ql)?://.*\n?")


def write_export(store: Store, path: Path) -> None:
    with new_file(path) as stream:
        stream.writelines(line.encode() for line in export_lines(store))
    note_copy(store, path)


def write_backup(store: Store, path: Path) -> None:
    """From the default space, every space of the home. From any other, that space alone."""
    layout = store.layout
    spaces = [layout.space]
    if layout.space == DEFAULT_SPACE:
        folders = (each.name for each in layout.home.glob("spaces/*") if each.is_dir())
        spaces += sorted(
            {*store.backend.spaces(), *(() if store.backend.is_shared else folders)} - {DEFAULT_SPACE}
        )
    with new_file(path) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for space in spaces:
            name = _EXPORT if space == layout.space else f"spaces/{space}/{_EXPORT}"
            with _opened(store, space) as each, archive.open(name, "w", force_zip64=True) as member:
                member.writelines(line.encode() for line in export_lines(each))
        for file in (layout.home / "config.toml", *layout.home.glob("templates/*")):
            if file.is_file():
                # The address of a database holds its password.
                data = (
                    _DATABASE_URL.sub(b"", file.read_bytes()) if file.suffix == ".toml" else file.read_bytes()
                )
                archive.writestr(file.relative_to(layout.home).as_posix(), data)
    for space in spaces:
        with _opened(store, space) as each:
            note_copy(each, path)


def restore_backup(store: Store, path: Path, overwrite: bool, settle: Callable[[Store], object]) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if _EXPORT not in names or archive.testzip():
                raise zipfile.BadZipFile
            spaces = _spaces_in(names, store.layout.space)
            for space in spaces:
                with _opened(store, space) as each:
                    if not overwrite and (each.messages.count() or each.documents.every()):
                        raise PyramidError(
                            f"{each.layout.root} holds memory, which restoring would replace. To go ahead, "
                            "pass --yes (in Python, overwrite=True). To keep it, restore into a new home."
                        )
            for space, name in spaces.items():
                with _opened(store, space) as each, archive.open(name) as member:
                    load(each, io.TextIOWrapper(member, "utf-8"), f"{path}: {name}", replacing=True)
                    note_copy(each, path)
                    settle(each)
            _restore_settings(archive, store.layout.home)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise PyramidError(
            f"{path} is not a whole backup written by `pyramid backup`. Nothing was changed."
        ) from None
    except OSError as error:
        raise PyramidError(f"{error.filename or path} can't be used: {error.strerror}.") from error


def _spaces_in(names: list[str], own: str) -> dict[str, str]:
    spaces = {own: _EXPORT}
    for name in names:
        parts = PurePosixPath(name).parts
        if len(parts) == 3 and (parts[0], parts[2]) == ("spaces", _EXPORT) and _is_plain(parts[1]):
            if own != DEFAULT_SPACE:
                raise PyramidError("This backup holds a whole home. Restore it without naming a space.")
            spaces[parts[1]] = name
    return spaces


def _is_plain(name: str) -> bool:
    return not name.startswith(".") and not set(name) & set("\\:\0")


def _restore_settings(archive: zipfile.ZipFile, home: Path) -> None:
    """Only where the home has none of its own. Paths of the old machine would hide what was just restored."""
    for name in archive.namelist():
        parts = PurePosixPath(name).parts
        if (
            name == "config.toml" or (len(parts) == 2 and parts[0] == "templates" and _is_plain(parts[1]))
        ) and not (home / name).exists():
            lines = archive.read(name).splitlines(keepends=True)
            located = (b"db_dir", b"seal_key_file") if name == "config.toml" else ()
            (home / name).parent.mkdir(exist_ok=True)
            (home / name).write_bytes(
                b"".join(b"# " * line.lstrip().startswith(located) + line for line in lines)
            )


@contextmanager
def _opened(store: Store, space: str) -> Iterator[Store]:
    if space == store.layout.space:
        yield store
    else:
        with closing(store.sibling(space)) as other:
            yield other
