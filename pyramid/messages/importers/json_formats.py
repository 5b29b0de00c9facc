"""Telling the JSON formats apart by the shape of each record, and passing it to its reader."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, Any

from pyramid.messages.importers.blocks import content_parts, merged
from pyramid.messages.importers.chat_exports import read_chatgpt, read_claude
from pyramid.messages.importers.claude_code import ClaudeCodeLog, is_claude_code, rewound
from pyramid.messages.importers.codex import CodexLog, is_codex, rolled_back
from pyramid.messages.importers.cursor import is_cursor, read_cursor
from pyramid.messages.importers.drafts import ABANDONED, NO_WORDS, BadInput, Draft, Fault, Item
from pyramid.messages.importers.fields import find_fields, name_in
from pyramid.messages.importers.gemini import is_gemini, read_gemini
from pyramid.messages.importers.json_stream import LIST_KEYS, Record, json_records
from pyramid.messages.importers.plain_records import is_message, read_message
from pyramid.text.json_shapes import as_dict

# The first three share a reader: a list of API messages is the native format with content blocks.
JSON_FORMATS = (
    "native",
    "openai",
    "anthropic",
    "chatgpt",
    "claude",
    "claude-code",
    "codex",
    "gemini",
    "cursor",
)
_WHOLE_FILES = {"gemini": read_gemini, "cursor": read_cursor}
# How many records may come before the first one that shows the format.
_RECORDS_TO_DETECT = 200
# Such a file also holds atoms and documents, which must not be read as things that someone said.
_OWN_EXPORT = (
    "this was written by `pyramid export` or `pyramid backup`. "
    "Import an export by its own path, and give a backup to `pyramid restore`."
)


class UnknownFormat(BadInput):
    """The file holds no messages in a format that is known."""


def read_json(text: IO[str], format: str | None, again: Callable[[], IO[str]], file: Path) -> Iterator[Item]:
    """`again` opens the text once more: only the end of an agent's log shows what was taken back."""
    records = json_records(text)
    opening: list[Record | Fault] = []
    found = None
    for record in records:
        if isinstance(record, Record) and "pyramid_export" in as_dict(record.value):
            yield Fault(None, _OWN_EXPORT)
            return
        opening.append(record)
        found = format_of_record(record) if isinstance(record, Record) else None
        if found or len(opening) >= _RECORDS_TO_DETECT:
            break
    if not opening:
        return
    if found is None and format is None:
        if isinstance(opening[0], Fault):
            yield opening[0]
            return
        raise UnknownFormat('this JSON holds no messages in a known format. Each needs a "content".')
    wanted = "native" if format in ("openai", "anthropic") else format
    if found and wanted and found != wanted:
        raise UnknownFormat(f"this looks like the {found} format, not {format}. Leave out --format.")
    if found in _WHOLE_FILES:
        yield from _WHOLE_FILES[found](chain(opening, records), file)
        return
    items = _Reader(found or "native").read_all(chain(opening, records))
    if found in ("claude-code", "codex"):
        with again() as whole:
            items = without_abandoned(items, json_records(whole), found)
    yield from items


def without_abandoned(
    items: Iterable[Item], records: Iterable[Record | Fault], format: str
) -> Iterator[Item]:
    numbered = ((each.line, as_dict(each.value)) for each in records if isinstance(each, Record))
    lines = {line for span in (rolled_back if format == "codex" else rewound)(numbered) for line in span}
    return (
        replace(each, left_out=ABANDONED) if isinstance(each, Draft) and each.line in lines else each
        for each in items
    )


def format_of_record(record: Record) -> str | None:
    value = as_dict(record.value)
    if is_gemini(value) or is_gemini(record.wrapper or {}):
        return "gemini"
    return "cursor" if is_cursor(value) else _format_of(record.value)


def _format_of(value: object, depth: int = 0) -> str | None:
    if isinstance(value, list):
        return _format_of(value[0], depth + 1) if value and depth < 3 else None
    if not isinstance(value, dict):
        return None
    if "mapping" in value and (value.keys() & {"title", "current_node", "create_time"} or _has_nodes(value)):
        return "chatgpt"
    if "chat_messages" in value:
        return "claude"
    if is_codex(value):
        return "codex"
    if is_claude_code(value):
        return "claude-code"
    if (key := _list_key(value)) is not None:
        return next(filter(None, (_format_of(item, depth + 1) for item in value[key][:20])), None)
    return "native" if is_message(value) or "choices" in value else None


def _has_nodes(chat: dict[str, Any]) -> bool:
    return any("message" in as_dict(node) for node in as_dict(chat["mapping"]).values())


def _list_key(value: dict[str, Any]) -> str | None:
    if "content" in value or "role" in value:
        return None
    keys = {key.lower(): key for key in value if isinstance(value[key], list)}
    return next((keys[name] for name in LIST_KEYS if name in keys), None)


class _Reader:
    def __init__(self, format: str) -> None:
        self._format = format
        self._claude_code, self._codex = ClaudeCodeLog(), CodexLog()
        # Lists inside records count down, so that they never share a number with the file's own.
        self._inner_lists = 0

    def read_all(self, records: Iterable[Record | Fault]) -> Iterator[Item]:
        group = 0
        for record in records:
            if isinstance(record, Fault):
                yield record
                continue
            if record.group != group and record.wrapper:
                yield from self._read(_system_prompt(record.wrapper, record))
            group = record.group
            yield from self._read(record)
        yield from self._claude_code.finish()

    def _read(self, record: Record | None, place: str = "") -> Iterator[Item]:
        if record is None:
            return
        try:
            yield from self._drafts(record)
        except BadInput as error:
            yield Fault(record.line, f"{place}{error}")

    def _drafts(self, record: Record) -> Iterator[Item]:
        value, line = record.value, record.line
        if isinstance(value, list):
            yield from self._list(value, {}, line)
        elif not isinstance(value, dict):
            raise BadInput('this is not a JSON object. Write {"content": "..."} for each message.')
        elif (format := _format_of(value)) in ("chatgpt", "claude") and _list_key(value) is None:
            group = self._new_group()
            for item in (read_chatgpt if format == "chatgpt" else read_claude)(value, line):
                yield replace(item, group=group) if isinstance(item, Draft) else item
        elif (key := _list_key(value)) is not None:
            yield from self._list(value[key], {k: v for k, v in value.items() if k != key}, line)
        # A log has many kinds of record that are not messages, and gains more with each version.
        elif self._format == "codex" or format == "codex":
            yield from _counted(self._codex.read(value, line))
        elif self._format == "claude-code" or (format == "claude-code" and "content" not in value):
            yield from _counted(self._claude_code.read(value, line))
        elif self._format in ("chatgpt", "claude") and format is None:
            raise BadInput('this conversation has no "mapping" or "chat_messages".')
        elif value:
            yield _within(read_message(value, line), record)

    def _new_group(self) -> int:
        self._inner_lists -= 1
        return self._inner_lists

    def _list(self, items: list[Any], wrapper: dict[str, Any], line: int) -> Iterator[Item]:
        holder = Record(None, line, self._new_group(), wrapper)
        yield from self._read(_system_prompt(wrapper, holder))
        for number, item in enumerate(items, 1):
            yield from self._read(replace(holder, value=item), f"message {number}: ")


def _counted(items: Iterable[Item]) -> list[Item]:
    return list(items) or [NO_WORDS]


def _system_prompt(wrapper: dict[str, Any], holder: Record) -> Record | None:
    """Anthropic's API keeps the system prompt beside the list."""
    system = wrapper.get("system")
    parts = merged(content_parts(system, "system"), "system") if isinstance(system, str | list) else ()
    return replace(holder, value={"role": "system", "content": parts[0].text}) if parts else None


def _within(draft: Draft, record: Record) -> Draft:
    """The draft, with what the object around its list says of the conversation."""
    if record.group < 0:
        # One of many lists in a file: they may all open alike and number their messages from 1.
        draft = replace(draft, keeps_id=False)
    if record.wrapper and draft.user is None and not draft.speaker:
        draft = replace(draft, user=name_in(record.wrapper.get("user_id"), "user_id"))
    if not record.wrapper:
        return replace(draft, group=record.group) if record.group else draft
    keys = find_fields(record.wrapper)
    values = {field: record.wrapper[key] for field, key in keys.items()}
    name = draft.conversation or name_in(values.get("conversation"), "conversation")
    if name is None and isinstance(values.get("id"), str | int):
        # A bare "id" may be a row number that another file uses too, so the messages' ids cannot rest on it.
        name = name_in(values["id"], "id")
        draft = replace(draft, id=None)
    return replace(draft, conversation=name, began=values.get("at"), group=record.group)
