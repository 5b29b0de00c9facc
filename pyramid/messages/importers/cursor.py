"""Cursor's agent transcripts. They have no ids, no tool results and no folder, and a time only in some prompts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from pyramid.messages.importers.blocks import spoken_parts
from pyramid.messages.importers.drafts import NO_WORDS, Draft, Fault, Item
from pyramid.messages.importers.json_stream import Record
from pyramid.text.json_shapes import as_dict, string_in
from pyramid.text.screens import Screen

_ELEMENT = re.compile(r"<(\w{1,40})(?: [^<>]{0,300})?>(.*?)</\1>", re.DOTALL)
_TIME = re.compile(r"<timestamp>\w+, (.{10,40}) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")
_NOT_SAID = re.compile(r"\s*\[REDACTED\]\s*$|<timestamp>.*?</timestamp>\s*")
_TRANSCRIPTS = "agent-transcripts"


def is_cursor(record: dict[str, Any]) -> bool:
    return record.keys() == {"role", "message"} and isinstance(
        as_dict(record["message"]).get("content"), list
    )


def read_cursor(records: Iterable[Record | Fault], file: Path) -> Iterator[Item]:
    screen, folder = Screen(), _folder(file)
    conversation = f"cursor-{file.stem}" if _TRANSCRIPTS in file.parts else None
    saved = datetime.fromtimestamp(file.stat().st_mtime, UTC).isoformat() if file.is_file() else None
    for record in records:
        if isinstance(record, Fault) or not is_cursor(value := as_dict(record.value)):
            yield record if isinstance(record, Fault) else NO_WORDS
            continue
        blocks = [each for each in map(as_dict, value["message"]["content"]) if not _is_own_call(each)]
        role = "user" if value["role"] == "user" else "assistant"
        at = _time(" ".join(string_in(each, "text") for each in blocks)) if role == "user" else None
        content = [{**each, "text": _words(string_in(each, "text"), role)} for each in blocks]
        role, parts = spoken_parts(content, role, file.parent.name == "subagents", screen)
        yield Draft(
            record.line,
            role,
            parts,
            None,
            conversation,
            None,
            at,
            began=saved,
            time_identifies=False,
            folder=folder,
        )


def _is_own_call(block: dict[str, Any]) -> bool:
    given = as_dict(block.get("input"))
    return (string_in(given, "server") or string_in(given, "namespace")).removeprefix("user-") == "pyramid"


def _words(text: str, role: str) -> str:
    """Whatever stands outside the query was put there by the editor, and so was a query within an attached file."""
    elements = _ELEMENT.findall(text) if role == "user" and "</user_query>" in text else []
    if elements:
        return "\n\n".join(words.strip() for tag, words in elements if tag == "user_query")
    return _NOT_SAID.sub("", text)


def _time(text: str) -> str | None:
    with suppress(ValueError):
        if found := _TIME.search(text):
            offset = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
            zone = timezone(-offset if found[2] == "-" else offset)
            return datetime.strptime(found[1], "%b %d, %Y, %I:%M %p").replace(tzinfo=zone).isoformat()
    return None


def _folder(file: Path) -> str:
    """Its folder is named after the project's path, with a dash for all but letters and digits."""
    name = next((each.parent.name for each in file.absolute().parents if each.name == _TRANSCRIPTS), "")
    drive, _, rest = name.partition("-")
    root, path = (Path(f"{drive}:/"), rest) if Path(f"{drive}:/").is_absolute() else (Path("/"), name)
    return "" if name in ("", "empty-window") else str(next(_folders_named(root, path), name))


def _folders_named(top: Path, name: str) -> Iterator[Path]:
    with suppress(OSError):
        for each in sorted(top.iterdir()):
            start = re.sub("[^a-zA-Z0-9]+", "-", each.name).strip("-")
            if start == name:
                yield each
            elif name.startswith(f"{start}-"):
                yield from _folders_named(each, name.removeprefix(f"{start}-"))
