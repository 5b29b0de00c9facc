"""Adding this memory to a client's configuration, and taking it out again, without harm to the rest."""

from __future__ import annotations

import copy
import difflib
import json
import os
import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from pyramid.agents import json_edits
from pyramid.agents.clients import Config, ConfigFile, Program, config_files
from pyramid.errors import PyramidError
from pyramid.home import files
from pyramid.home.layout import DEFAULT_SPACE, Layout
from pyramid.home.notes import read_note, shared_folder, write_note
from pyramid.text.encodings import encoding_of
from pyramid.text.secrets import mask_secrets

# Claude Code keeps its history of projects in the same file, which can grow to many megabytes.
_CONFIG_BYTES = 100_000_000
_SHOWN_LINE_CHARACTERS = 2_000


@dataclass(frozen=True)
class Change:
    path: Path
    # None where there is no file.
    before: str | None
    after: str | None
    encoding: str
    hash: str | None
    # What undoing must leave as it found it, though it is empty: "file", the section, or keys within that.
    found: list[str]

    @property
    def diff(self) -> str:
        old, new = ((text or "").splitlines() for text in (self.before, self.after))
        lines = difflib.unified_diff(old, new, str(self.path), str(self.path), n=1, lineterm="")
        # Other servers' keys live in these files. A file that is all one line changes at its end.
        masked = (mask_secrets(line) for line in lines)
        return "\n".join(
            line if len(line) <= _SHOWN_LINE_CHARACTERS else f"{line[0]}…{line[-_SHOWN_LINE_CHARACTERS:]}"
            for line in masked
        )


def connect(client: str, layout: Layout, space: str, *, undo: bool, dry_run: bool) -> list[Change]:
    """The files that change. Every file is read and checked before any is written."""
    note = shared_folder(layout) / "connections.json"
    found = read_note(note)
    program = None if undo else _program(layout, space)
    sections: dict[Path, list[ConfigFile]] = {}
    for file in config_files(client):
        sections.setdefault(file.path, []).append(file)
    planned = [_plan(each, program, found.get(str(path), ["file"])) for path, each in sections.items()]
    changes = [change for change in planned if change.before != change.after]
    if changes and not dry_run:
        for change in changes:
            if change.before is not None and not os.access(change.path, os.W_OK):
                raise PyramidError(
                    f"{change.path} is read-only. Nothing was changed; --dry-run shows the change."
                )
        if not undo:
            shared_folder(layout, create=True)
            write_note(note, {str(change.path): change.found for change in changes} | found)
        for change in changes:
            _write(change)
        if undo and note.exists():
            undone = {str(change.path) for change in changes}
            write_note(note, {path: each for path, each in found.items() if path not in undone})
    return changes


def _program(layout: Layout, space: str) -> list[str]:
    """In full, as a desktop app has neither the shell's PATH nor its variables."""
    # -P keeps a project's own `pyramid` folder from being taken for this package.
    program = [Path(sys.executable).as_posix(), "-P", "-m", "pyramid", "--home", layout.home.as_posix()]
    return program if space == DEFAULT_SPACE else [*program, "--space", space]


def _plan(sections: list[ConfigFile], program: Program, was_there: list[str]) -> Change:
    """For all the sections of one file."""
    file = sections[0]
    is_toml = file.path.suffix == ".toml"
    try:
        data = _bytes(file.path)
        encoding = encoding_of(data or b"")
        text = None if data is None else data.decode(encoding)
        config = _parsed(text, is_toml)
        wanted = config
        for each in sections:
            wanted = _wanted(each, wanted, program, was_there)
        after = text
        if _canonical(wanted) != _canonical(config):
            if not is_toml:
                after = json_edits.rewritten(text if text and text.strip() else "{}\n", wanted)
            else:
                after = _toml_rewritten(text or "", file.section, wanted)
            if not wanted and "file" not in was_there and after.strip() in ("", "{}"):
                after = None
    except UnicodeDecodeError:
        raise PyramidError(f"{file.path} is not in UTF-8. Nothing was changed.") from None
    except (ValueError, RecursionError) as error:
        kind = "TOML" if is_toml else "JSON"
        raise PyramidError(f"{file.path} is not valid {kind}: {error}. Nothing was changed.") from None
    except PyramidError as error:
        raise PyramidError(f"{file.path}: {error}. Nothing was changed.") from None
    found = ["file"] * (text is not None) + [key for key in file.required if key in config]
    for each in (each for each in sections if config.get(each.section) is not None):
        found += [each.section, *(key for key, value in config[each.section].items() if value == [])]
    return Change(file.path, text, after, encoding, None if data is None else files.digest(data), found)


def _bytes(path: Path) -> bytes | None:
    try:
        if path.stat().st_size > _CONFIG_BYTES:
            raise PyramidError(f"it is larger than the limit of {_CONFIG_BYTES:,} bytes")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise PyramidError(f"it can't be read ({error.strerror})") from None


def _parsed(text: str | None, is_toml: bool) -> Config:
    if not text or not text.strip():
        return {}
    config = tomllib.loads(text) if is_toml else json_edits.read(text)
    if not isinstance(config, dict):
        raise PyramidError("it does not hold a JSON object")
    return config


def _wanted(file: ConfigFile, config: Config, program: Program, was_there: list[str]) -> Config:
    before = config.get(file.section)
    if before is not None and not isinstance(before, dict):
        raise PyramidError(f'"{file.section}" must hold named entries, not {type(before).__name__}')
    section = copy.deepcopy(before or {})
    file.change(section, program)
    if section == (before or {}):
        return config
    section |= {key: [] for key in before or {} if key in was_there and key not in section}
    if program:
        return {**({} if any((before or {}).values()) else file.required), **config, file.section: section}
    added = set() if any(section.values()) else file.required.keys() - was_there
    added |= set() if section or file.section in was_there else {file.section}
    return {key: value for key, value in {**config, file.section: section}.items() if key not in added}


def _toml_rewritten(text: str, section: str, wanted: Config) -> str:
    plain = text.replace("\r\n", "\n")
    # A table at the end brings a blank line with it, and would leave that behind when it goes.
    ending = plain[len(plain.rstrip("\n")) :] if plain.strip() else "\n"
    # Among dotted keys, a new heading would take the keys below it for its own.
    for inline in (False, True):
        document = tomlkit.parse(plain)
        if section not in document:
            document[section] = tomlkit.table(is_super_table=True)
        _update(document[section], wanted.get(section, {}), inline)
        if section not in wanted:
            del document[section]
        written = tomlkit.dumps(document).rstrip("\n") + ending
        if _canonical(tomllib.loads(written)) == _canonical(wanted):
            return _with_line_ends_of(text, written)
    raise PyramidError(f'"{section}" is laid out in a way that can\'t be changed safely')


def _with_line_ends_of(text: str, written: str) -> str:
    """Lines that stay keep their own ends, in a file that has both kinds. New ones get the first line's."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", each) for each in (text, written))
    ending = "\r\n" if old and old[0].endswith("\r\n") else "\n"
    lines = [line.replace("\n", ending) for line in new]
    matcher = difflib.SequenceMatcher(None, [line.replace("\r\n", "\n") for line in old], new)
    for before, after, count in matcher.get_matching_blocks():
        lines[after : after + count] = old[before : before + count]
    return "".join(lines)


def _update(table: Any, wanted: Config, inline: bool) -> None:
    for key in [key for key in table if key not in wanted]:
        del table[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and (key in table or inline):
            _update(table.setdefault(key, tomlkit.inline_table()), value, inline)
        elif table.get(key) != value:
            table[key] = value


def _canonical(config: Config) -> str:
    """For comparing: NaN is not equal to itself."""
    return json.dumps(config, default=str, sort_keys=True)


def _write(change: Change) -> None:
    if change.after is None:
        change.path.resolve().unlink()
        return
    # These files hold keys, so not even a draft may be readable by others.
    mask = os.umask(0o077)
    try:
        if files.write(change.path, change.after, change.encoding, change.hash) is None:
            raise PyramidError(f"{change.path} was saved by another program just now. Run this again.")
    finally:
        os.umask(mask)
